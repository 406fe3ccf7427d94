"""How a stage of the network is shared among the cores.

Each call gets a fixed band of rows, so results do not depend on the number of threads, and what a stage holds
in between stays in the processor's cache.
"""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from lfseg.core.threads import bands, thread_map

_ROWS, _PIXELS, _LEAST_PIXELS = 32, 1 << 15, 2048  # a band has at least so many rows, or so many pixels


def banded(
    stage: Callable[..., Sequence[np.ndarray]], inputs: Sequence[np.ndarray], reach: int
) -> list[np.ndarray]:
    """``stage(*inputs)``, a band at a time. Its outputs may depend on rows up to `reach` away.

    Arrays are ``(channels, H, W)``, in any order in memory.
    Rows are those of the first input. Other arrays may have half as many, if `reach` is even.
    """
    height, width = inputs[0].shape[-2:]
    outputs: list[np.ndarray] = []
    first = threading.Lock()

    def work(band: tuple[int, int]) -> None:
        start, stop = max(band[0] - reach, 0), min(band[1] + reach, height)
        parts = stage(*(_rows(each, start, stop, height) for each in inputs))
        with first:
            if not outputs:
                shapes = [
                    (len(part), part.shape[1] * height // (stop - start), part.shape[2]) for part in parts
                ]
                outputs.extend(
                    np.empty_like(part, shape=shape) for shape, part in zip(shapes, parts, strict=True)
                )
        for output, part in zip(outputs, parts, strict=True):
            _rows(output, *band, height)[:] = _rows(part, band[0] - start, band[1] - start, stop - start)

    rows = max(_ROWS, 4 * reach, _PIXELS // width)
    count = 2 * -(-height // (2 * rows)) if height * width > _LEAST_PIXELS else 1  # even, for two cores
    thread_map(work, bands(height, 4 * -(-height // (4 * count))))
    return outputs


def _rows(array: np.ndarray, start: int, stop: int, height: int) -> np.ndarray:
    own = array.shape[-2]
    return array[..., start * own // height : stop * own // height, :]
