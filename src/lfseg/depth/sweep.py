"""The shear sweep: how badly each pixel matches the other views at each disparity."""

from typing import Any

import numpy as np

from lfseg.core.kernels import inline, kernel
from lfseg.core.progress import Progress
from lfseg.core.threads import bands, thread_map
from lfseg.depth.lanes import LANES, full, load, store
from lfseg.depth.stack import BLUE, COVER, DETAIL, LUMA, NO_RAY, PAD, RED, SECTORS, Stack


def sweep(stack: Stack, levels: np.ndarray, progress: Progress = None) -> np.ndarray:
    """The cost volume, ``(H, W, 64)`` uint8."""
    height, width = stack.planes.shape[2] - 2, stack.planes.shape[3] - 2 * PAD
    volume = np.empty((height, width, LANES), np.uint8)
    thread_map(lambda rows: _sweep(stack, levels, *rows, volume), bands(height, 16), progress, "Matching")
    return volume


@inline
def _sample(planes: np.ndarray, at: int, pitch: int, w: Any) -> Any:
    upper = load(planes, at) * w[0] + load(planes, at + 1) * w[1]
    return upper + load(planes, at + pitch) * w[2] + load(planes, at + pitch + 1) * w[3]


@kernel
def _sweep(stack: Stack, levels: np.ndarray, top: int, bottom: int, volume: np.ndarray) -> None:
    planes, baselines, offsets, sectors = stack
    height, width = volume.shape[:2]
    pitch = planes.shape[3]
    plane = planes.shape[2] * pitch
    sums, counts = np.empty((SECTORS, LANES), np.int16), np.empty((SECTORS, LANES), np.int16)
    costs = np.full((LANES, LANES), 255, np.uint8)
    for y in range(top, bottom):
        for x in range(0, width, LANES):
            here = (y + 1) * pitch + x + PAD
            for level in range(len(levels)):
                for sector in range(SECTORS):
                    total, count = full(0), full(0)
                    for view in range(sectors[sector], sectors[sector + 1]):
                        sy = y + 1 - levels[level] * baselines[view, 0] + offsets[view, 0]
                        sx = x + PAD - levels[level] * baselines[view, 1] + offsets[view, 1]
                        if not (1 <= sy <= height and 0 <= sx < width + PAD):
                            continue
                        fy, fx = sy - int(sy), sx - int(sx)
                        w1, w2, w3 = int(128 * fx * (1 - fy)), int(128 * fy * (1 - fx)), int(128 * fx * fy)
                        w = (128 - w1 - w2 - w3, w1, w2, w3)
                        at = view * 5 * plane + int(sy) * pitch + int(sx)
                        cost = full(0)
                        for k, shift in ((LUMA, 5), (DETAIL, 5), (RED, 6), (BLUE, 6)):
                            sample = _sample(planes, at + k * plane, pitch, w)
                            cost += abs(sample - load(planes, here + k * plane) * 128) >> shift
                        seen = load(planes, at + COVER * plane + int(fx + 0.5)) <= NO_RAY - 1
                        total += min(cost, 120) & seen
                        count = count - seen
                    store(sums, sector * LANES, total)
                    store(counts, sector * LANES, count)
                best = full(255)
                for first in range(SECTORS):
                    total, count = full(40), full(0)
                    for k in range(4):
                        total += load(sums, (first + k) % SECTORS * LANES)
                        count += load(counts, (first + k) % SECTORS * LANES)
                    best = min(best, (total + ((count <= 0) & 40)) * 2 // max(count, 1))
                store(costs, level * LANES, best)
            for i in range(min(LANES, width - x)):
                for level in range(LANES):
                    volume[y, x + i, level] = costs[level, i]
