"""Semi-global matching (Hirschmüller): each pixel's best disparity, given its neighbours' along straight paths."""

import numpy as np

from lfseg.core.kernels import kernel
from lfseg.core.threads import bands, thread_map
from lfseg.depth.lanes import LANES, beside, full, load, lowest, store


def choose_levels(volume: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fractional level of each pixel, and its confidence."""
    level, confidence = np.empty((2, *volume.shape[:2]), np.float32)
    thread_map(lambda rows: _choose(volume, *rows, level, confidence), bands(len(volume), 64))
    return level, confidence


@kernel
def _choose(volume: np.ndarray, top: int, bottom: int, level: np.ndarray, confidence: np.ndarray) -> None:
    height, width = volume.shape[:2]
    totals = np.zeros((bottom - top, width, LANES), np.int16)
    order = np.arange(LANES).astype(np.int16)
    for sign in (1, -1):
        paths = np.zeros((width, LANES), np.int16)
        first, last = (max(top - 32, 0), bottom) if sign > 0 else (min(bottom + 32, height) - 1, top - 1)
        for y in range(first, last, sign):
            along = full(0)
            for i in range(width):
                x = i if sign > 0 else width - 1 - i
                cost = load(volume, (y * width + x) * LANES)
                down = load(paths, x * LANES)
                a, b = beside(down)
                down = cost + min(min(down, min(a, b) + 10), 80)
                store(paths, x * LANES, down - lowest(down))
                a, b = beside(along)
                along = cost + min(min(along, min(a, b) + 10), 80)
                along = along - lowest(along)
                if top <= y < bottom:
                    at = ((y - top) * width + x) * LANES
                    store(totals, at, load(totals, at) + along + down)
    for y in range(top, bottom):
        for x in range(width):
            total = load(totals, ((y - top) * width + x) * LANES)
            least = lowest(total)
            best = lowest(load(order, 0) + min(total - least, 1) * LANES)
            rival = lowest(total + ((abs(load(order, 0) - best) <= 2) & 8000))
            low, high = totals[y - top, x, max(best - 1, 0)], totals[y - top, x, min(best + 1, LANES - 1)]
            level[y, x] = best + (low - high) / (2 * max(low + high - 2 * least, 1))
            confidence[y, x] = (rival - least) / (rival + 1)
