"""The small network that weighs an object's cues against its rival's. `training.tracking` makes it."""

from functools import cache
from pathlib import Path

import numpy as np

from lfseg.depth.convolution import Layer, convolve, layer

NETWORK = Path(__file__).with_name("judge.npz")
#: The gaps between the taps of its 3x3 convolutions.
GAPS = (1, 2, 4, 1)


def judged(cues: np.ndarray) -> np.ndarray:
    """The logits that the pixels of a box are an object's."""
    layers = _layers()
    x = convolve(layers["first.2"], convolve(layers["first.0"], cues, False), True)
    for k, gap in enumerate(GAPS):
        for row, col in np.ndindex(x[0, :gap, :gap].shape):  # pixels that lie `gap` apart meet no others
            part = x[:, row::gap, col::gap]
            part[:] = convolve(layers[f"blocks.{k}"], part, True, part)
    return 4 * convolve(layers["last.3"], convolve(layers["last.1"], x, True), True)[0]


@cache
def _layers() -> dict[str, Layer]:
    with np.load(NETWORK) as stored:
        names = {name.rpartition(".")[0] for name in stored}
        return {name: layer(stored[f"{name}.weight"], stored[f"{name}.bias"]) for name in names}
