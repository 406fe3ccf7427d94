"""Disparity where the views say too little: specks of chance matches, and blank backdrops."""

from functools import partial

import numpy as np

from lfseg.core.disjoint import find
from lfseg.core.kernels import bare_kernel
from lfseg.core.threads import thread_map
from lfseg.depth.features import AROUND

_LEAST_EVIDENCE = 1.5  # the summed confidence of a surface
_CHANCE, _CREDIBLE = 0.05, 3.0  # a mean confidence that noise reaches, and the sum past it that it does not
_STRIDE = 4  # the length of a step within one colour, in levels of contrast
_UNREACHED = 1 << 30
_LEAST_BACKDROP, _LEAST_PIXELS = 0.004, 64  # the first is a share of the view
_RIM_CONFIDENCE, _RIM_QUANTILE = 0.2, 0.02


def patch_sums(disparity: np.ndarray, jump: float, values: np.ndarray) -> np.ndarray:
    """For each pixel, the sum of `values` over all that it reaches in steps of less than a `jump`."""
    patches = _components(
        np.abs(np.diff(disparity, axis=1)) < jump, np.abs(np.diff(disparity, axis=0)) < jump
    )
    return np.bincount(patches.ravel(), values.ravel()).take(patches)


def remove_specks(disparity: np.ndarray, confidence: np.ndarray, contrast: np.ndarray, jump: float) -> None:
    """Hand each patch that a `jump` cuts off, and that has little evidence, to its most alike neighbours.

    First, what lies behind every credible patch is brought up to the farthest of them. A sensor's fixed noise
    matches as if it were infinitely far, faintly but all over a blank wall.
    """
    evidence, beyond_chance = thread_map(
        partial(patch_sums, disparity, jump), (confidence, confidence - _CHANCE)
    )
    credible = beyond_chance > _CREDIBLE
    if (sample := disparity[::2, ::2][credible[::2, ::2]]).size:
        farthest = np.quantile(sample, _RIM_QUANTILE / 2)
        behind = ~credible & (disparity < farthest) & (evidence >= _LEAST_EVIDENCE)
        if behind.mean() > _LEAST_BACKDROP:
            disparity[behind], confidence[behind] = farthest, 0
            by_area = _LEAST_EVIDENCE / (_LEAST_BACKDROP * behind.size)  # so that a large area stays there
            evidence = patch_sums(disparity, jump, confidence + by_area * behind)
    weak = evidence < _LEAST_EVIDENCE
    confidence[weak] = 0
    _grow(np.flatnonzero(weak), contrast, weak * np.int32(_UNREACHED), disparity)


def find_backdrops(picture: np.ndarray, contrast: np.ndarray) -> list[np.ndarray]:
    """For each exact colour of a large area that meets the frame, the flat pixels of all its large areas."""
    areas = _components(contrast[:, :-1, 0] == 0, contrast[:-1, :, 1] == 0)
    large = np.flatnonzero(np.bincount(areas.ravel()) >= max(_LEAST_BACKDROP * areas.size, _LEAST_PIXELS))
    framed = np.isin(large, np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]]))
    colours = picture.reshape(-1, 3)[large] @ (1, 1 << 8, 1 << 16)
    return [np.flatnonzero(np.isin(areas, large[colours == each])) for each in np.unique(colours[framed])]


def flatten_backdrops(disparity: np.ndarray, confidence: np.ndarray, backdrops: list[np.ndarray]) -> None:
    """Put each backdrop as far back as its outline goes.

    An outline belongs to the area or to something in front of it, so the area is nowhere nearer than that.
    """
    clear = confidence > _RIM_CONFIDENCE
    for area in backdrops:
        rim = area[clear.take(area)]
        outline = disparity.take(rim) if rim.size else disparity[clear]
        disparity.put(area, np.quantile(outline, _RIM_QUANTILE) if outline.size else 0)
        confidence.put(area, 0)


def _components(right: np.ndarray, down: np.ndarray) -> np.ndarray:
    """For each pixel, the flat index of the first pixel to which links to the `right` and `down` join it."""
    first = np.arange(right.shape[0] * down.shape[1], dtype=np.int32)
    _join(right, down, first)
    return first.reshape(right.shape[0], down.shape[1])


@bare_kernel
def _join(right: np.ndarray, down: np.ndarray, first: np.ndarray) -> None:
    height, width = right.shape[0], down.shape[1]
    for y in range(height):
        for x in range(width):
            at = y * width + x
            if x and right[y, x - 1]:
                first[at] = first[at - 1]
            if y and down[y - 1, x] and first[at] != first[at - width]:
                a, b = find(first, at), find(first, at - width)
                first[max(a, b)] = min(a, b)
    for at in range(len(first)):
        first[at] = first[first[at]]


@bare_kernel
def _grow(pixels: np.ndarray, contrast: np.ndarray, distance: np.ndarray, disparity: np.ndarray) -> None:
    """Copy to each of `pixels` from the nearest other, along paths on which contrast counts as distance."""
    height, width = disparity.shape
    for turn in range(4):
        for i in range(len(pixels)):
            y, x = divmod(pixels[-1 - i if turn % 2 else i], width)
            for way in range(len(AROUND)):
                row, col = y + AROUND[way, 0], x + AROUND[way, 1]
                if 0 <= row < height and 0 <= col < width:
                    through = distance[row, col] + contrast[y, x, way] + _STRIDE
                    if through < distance[y, x]:
                        distance[y, x], disparity[y, x] = through, disparity[row, col]
