"""How a stage of depth is shared among the cores.

Each call gets a fixed band of rows, so results do not depend on the number of threads, and what a stage holds
in between stays in the processor's cache.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lfseg.core.threads import bands, thread_map

_ROWS, _PIXELS, _LEAST_PIXELS = 32, 1 << 15, 2048  # a band has at least so many rows, or so many pixels


def banded(
    stage: Callable[..., Sequence[np.ndarray]],
    inputs: Sequence[Any],
    reach: int,
    into: Sequence[np.ndarray] = (),
) -> list[np.ndarray]:
    """``stage(*inputs)``, a band at a time. Its outputs may depend on rows up to `reach` away.

    Arrays end in ``(H, W)``, and outputs have channels before that. Rows are those of the first input; others
    may have half as many, if `reach` is even. One too large to hold is a function of ``(start, stop)``.
    The first outputs go `into` given arrays, which may be inputs that the stage reads pixel by pixel.
    """
    (height, width), outputs, first = inputs[0].shape[-2:], list(into), threading.Lock()

    def work(band: tuple[int, int]) -> None:
        start, stop = max(band[0] - reach, 0), min(band[1] + reach, height)
        parts = stage(
            *(each(start, stop) if callable(each) else _rows(each, start, stop, height) for each in inputs)
        )
        with first:
            for part in parts[len(outputs) :]:
                shape = len(part), part.shape[1] * height // (stop - start), part.shape[2]
                outputs.append(np.empty_like(part, shape=shape))
        for output, part in zip(outputs, parts, strict=True):
            _rows(output, *band, height)[:] = _rows(part, band[0] - start, band[1] - start, stop - start)

    rows = max(_ROWS, 4 * reach, _PIXELS // width)
    count = 2 * -(-height // (2 * rows)) if height * width > _LEAST_PIXELS else 1  # even, for two cores
    thread_map(work, bands(height, 4 * -(-height // (4 * count))))
    return outputs


def _rows(array: np.ndarray, start: int, stop: int, height: int) -> np.ndarray:
    own = array.shape[-2]
    return array[..., start * own // height : stop * own // height, :]
