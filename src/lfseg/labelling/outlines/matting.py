"""How much of a pixel at a boundary each of two labels covers.

The pixel's colour is ``alpha * front + (1 - alpha) * back``. The front's colour is guessed from its pixels
nearby, and the back's is seen from the views that look past the front. Followed along the front's disparity,
the pixel changes by ``1 - alpha`` times what passes behind it, which parts even surfaces painted alike.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.progress import Progress
from lfseg.core.threads import bands, thread_map
from lfseg.labelling.outlines.blend import NOISE, add_sample, blend_cost, summarise
from lfseg.labelling.outlines.outline import Outline, near_boundaries
from lfseg.labelling.outlines.witnesses import Witnesses, colour_in, own_colour

RADIUS = 2  # pixels from a boundary within which a pixel can be weighed
_REACH = 4  # pixels within which a label's colours are sampled
_PURITY = np.array([0.01, 0.3, 1.0])  # the weight of a sample 1, 2 and more pixels from a boundary
_ALPHAS = np.array([0.0, 0.2, 0.4, 0.6, 0.8, 1.0])
_FOR_BLENDING = 1.0  # nats
_PARALLAX_WEIGHT = 3.0  # half the number of independent samples that the witnesses are worth
_BAND = 2048  # pixels
# The sets of colours: the two labels' pixels nearby, and the very point behind as other views show it.
_FRONT, _BACK, _PAST = 0, 1, 2


class Matte(NamedTuple):
    """What the views say of some pixels at a boundary."""

    #: int32: the nearest other label.
    rival: np.ndarray
    #: Minus the log odds that the rival covers more than half.
    cost: np.ndarray
    #: The expected share that the pixel's own label covers.
    share: np.ndarray


class _Scene(NamedTuple):
    outline: Outline
    witnesses: Witnesses
    #: uint8: each pixel's entry in `_PURITY`.
    layer: np.ndarray
    step: float


def matte(
    outline: Outline, witnesses: Witnesses, step: float, pixels: np.ndarray, progress: Progress = None
) -> Matte:
    """Weigh flat `pixels`, each within `RADIUS` of a boundary, between its label and the nearest other.

    Other views are asked where the two differ in disparity by more than `step`.
    """
    layer = np.full(outline.labels.shape, len(_PURITY) - 1, np.uint8)
    for radius in range(len(_PURITY) - 1, 0, -1):
        layer.put(near_boundaries(outline.labels, radius), radius - 1)
    scene = _Scene(outline, witnesses, layer, step)
    result = Matte(np.empty(len(pixels), np.int32), np.empty(len(pixels)), np.empty(len(pixels)))

    def weigh(band: tuple[int, int]) -> None:
        part = slice(*band)
        _weigh(scene, pixels[part], np.empty((3, 4, 4)), Matte(*(each[part] for each in result)))

    thread_map(weigh, bands(len(pixels), _BAND), progress, "Placing boundaries")
    return result


@bare_kernel
def _weigh(scene: _Scene, pixels: np.ndarray, moments: np.ndarray, out: Matte) -> None:
    labels, disparity = scene.outline.labels, scene.outline.disparity
    for i in range(len(pixels)):
        y, x = pixels[i] // labels.shape[1], pixels[i] % labels.shape[1]
        other = _nearest_other(labels, y, x)
        in_front = disparity[y, x] >= disparity[other]
        front, back = ((y, x), other) if in_front else (other, (y, x))
        for k in range(moments.size):
            moments[k // 16, k // 4 % 4, k % 4] = 0
        _sample_sides(scene, y, x, labels[front], labels[back], moments)
        if disparity[front] > disparity[back] + scene.step:
            _look_past(scene, y, x, disparity[front], disparity[back], moments)
        behind = _PAST if moments[_PAST, 3, 3] > 0 else _BACK
        summarise(moments, _FRONT)
        summarise(moments, behind)
        change = passing = both = 0.0
        if behind == _PAST:
            change, passing, both = _follow_front(scene, y, x, disparity[front], disparity[back], moments)

        covered = bare = mean = 0.0
        for k in range(len(_ALPHAS)):
            alpha = _ALPHAS[k]
            cost = blend_cost(moments, _FRONT, behind, alpha, own_colour(scene.witnesses, y, x))
            unexplained = change - 2 * (1 - alpha) * both + (1 - alpha) ** 2 * passing
            cost += _PARALLAX_WEIGHT * np.log(unexplained + 3 * NOISE) + _FOR_BLENDING * (0 < alpha < 1)
            likelihood = np.exp(-cost)
            covered += likelihood * (alpha > 0.5)
            bare += likelihood * (alpha < 0.5)
            mean += likelihood * alpha
        mean /= covered + bare
        out.rival[i] = labels[other]
        out.cost[i] = np.log(covered / bare if in_front else bare / covered)
        out.share[i] = mean if in_front else 1 - mean


@inline
def _nearest_other(labels: np.ndarray, y: int, x: int) -> tuple[int, int]:
    nearest, least = (y, x), np.inf
    for row in range(max(y - RADIUS, 0), min(y + RADIUS + 1, labels.shape[0])):
        for col in range(max(x - RADIUS, 0), min(x + RADIUS + 1, labels.shape[1])):
            if labels[row, col] != labels[y, x] and (row - y) ** 2 + (col - x) ** 2 < least:
                nearest, least = (row, col), (row - y) ** 2 + (col - x) ** 2
    return nearest


@inline
def _sample_sides(scene: _Scene, y: int, x: int, front: int, back: int, moments: np.ndarray) -> None:
    labels = scene.outline.labels
    for row in range(max(y - _REACH, 0), min(y + _REACH + 1, labels.shape[0])):
        for col in range(max(x - _REACH, 0), min(x + _REACH + 1, labels.shape[1])):
            label = labels[np.uint32(row), np.uint32(col)]
            if label == front or label == back:  # noqa: SIM109 (a tuple is slow in a kernel)
                weight = _PURITY[scene.layer[row, col]] / (2 + (row - y) ** 2 + (col - x) ** 2) ** 2
                add_sample(
                    moments,
                    _FRONT if label == front else _BACK,
                    own_colour(scene.witnesses, row, col),
                    weight,
                )


@inline
def _clear_disparity(scene: _Scene, y: float, x: float) -> float:
    """The disparity at a place, or infinity at a boundary and past the frame."""
    if -0.5 < y < scene.layer.shape[0] - 0.5 and -0.5 < x < scene.layer.shape[1] - 0.5:
        row, col = np.uint32(y + 0.5), np.uint32(x + 0.5)
        if scene.layer[row, col] > 0:
            return scene.outline.disparity[row, col]
    return np.inf


@inline
def _look_past(scene: _Scene, y: int, x: int, front: float, back: float, moments: np.ndarray) -> None:
    """Sample the point behind a pixel in each view in which no part of the front has moved over it."""
    positions, gap = scene.witnesses.positions, front - back
    for k in range(1, len(positions)):
        if _clear_disparity(scene, y + gap * positions[k, 0], x + gap * positions[k, 1]) <= back + scene.step:
            add_sample(moments, _PAST, colour_in(scene.witnesses, k, y, x, back), 1.0)


@inline
def _follow_front(
    scene: _Scene, y: int, x: int, front: float, back: float, moments: np.ndarray
) -> tuple[float, float, float]:
    """The mean square change of a pixel over the views, that of what passes behind, and their product."""
    witnesses, gap = scene.witnesses, front - back
    here = own_colour(witnesses, y, x)
    change = passing = both = 0.0
    count = 0
    for k in range(1, len(witnesses.positions)):
        at_y, at_x = y - gap * witnesses.positions[k, 0], x - gap * witnesses.positions[k, 1]
        if abs(_clear_disparity(scene, at_y, at_x) - back) <= scene.step:
            followed, passed = colour_in(witnesses, k, y, x, front), colour_in(witnesses, 0, at_y, at_x, 0.0)
            count += 1
            for channel in range(3):
                a, b = followed[channel] - here[channel], passed[channel] - moments[_PAST, 3, channel]
                change, passing, both = change + a * a, passing + b * b, both + a * b
    count = max(count, 1)
    return change / count, passing / count, both / count
