"""How much of a pixel at a boundary each of two labels covers.

Two things tell. Its colour lies between those of the two labels nearby. And followed through the views along
the front's disparity, it changes by the back's share of what passes behind, which parts even like surfaces.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.masks import near_boundaries
from lfseg.core.mixing import NOISE, Colour, colour_at, dot, mixture, plus
from lfseg.core.progress import Progress
from lfseg.core.threads import bands, thread_map
from lfseg.geometry.cameras import project, project_back
from lfseg.lightfield import View
from lfseg.scene import Scene
from lfseg.scene.witnesses import Witnesses, colour_between, colour_in

RADIUS = 2  # pixels from a boundary within which a pixel can be weighed
_REACH = 4  # pixels within which a label's colours are sampled
_PURITY = np.array([0.05, 0.4], np.float32)  # the weight of a sample 1 and 2 pixels from a boundary
_PARALLAX_WEIGHT = 3.0
_BAND = 2048  # pixels
_NO_GAIN = np.ones(3, np.float32)


class EdgeMix(NamedTuple):
    """What the views say of some pixels at a boundary."""

    #: int32: the nearest other label.
    rival: np.ndarray
    #: The share that the rival covers, and the inverse of that estimate's variance.
    share: np.ndarray
    precision: np.ndarray


class Labelled(NamedTuple):
    """One view. All but `step` are maps."""

    picture: np.ndarray
    labels: np.ndarray
    disparity: np.ndarray
    purity: np.ndarray
    step: float


def matte(
    scene: Scene,
    labels: np.ndarray,
    pixels: np.ndarray,
    use_depth: bool,
    progress: Progress = None,
    at: View | None = None,
) -> EdgeMix:
    """Weigh flat `pixels` of view `at` or the centre, within `RADIUS` of a boundary of int32 `labels`."""
    field, purity = scene.field, np.ones(labels.shape, np.float32)
    for radius in (2, 1):
        purity.put(near_boundaries(labels, radius), _PURITY[radius - 1])
    step = float(scene.step) if use_depth else np.inf
    at = at or field.centre
    view = Labelled(field.picture(*at), labels, scene.depth(at), purity, step)
    witnesses = Witnesses.of(field, at, far=True)
    result = EdgeMix(np.empty(len(pixels), np.int32), *np.empty((2, len(pixels))))

    def weigh(band: tuple[int, int]) -> None:
        part = slice(*band)
        _weigh(view, witnesses, pixels[part], EdgeMix(*(each[part] for each in result)))

    thread_map(weigh, bands(len(pixels), _BAND), progress, "Placing boundaries")
    return result


@bare_kernel
def _weigh(view: Labelled, witnesses: Witnesses, pixels: np.ndarray, out: EdgeMix) -> None:
    labels, disparity = view.labels, view.disparity
    for i in range(len(pixels)):
        y, x = pixels[i] // labels.shape[1], pixels[i] % labels.shape[1]
        other = _nearest_other(labels, y, x)
        share, precision = _by_colour(view, y, x, labels[other])
        share, precision = with_parallax(
            view, witnesses, y, x, disparity[y, x], disparity[other], share, precision
        )
        out.rival[i], out.share[i], out.precision[i] = labels[other], share, precision


@inline
def _nearest_other(labels: np.ndarray, y: int, x: int) -> tuple[int, int]:
    nearest, least = (y, x), np.inf
    for row in range(max(y - RADIUS, 0), min(y + RADIUS + 1, labels.shape[0])):
        for col in range(max(x - RADIUS, 0), min(x + RADIUS + 1, labels.shape[1])):
            if labels[row, col] != labels[y, x] and (row - y) ** 2 + (col - x) ** 2 < least:
                nearest, least = (row, col), (row - y) ** 2 + (col - x) ** 2
    return nearest


@inline
def _sample(view: Labelled, y: int, x: int, label: int, axis: Colour) -> tuple[Colour, float]:
    """The mean colour of a label about a pixel, and the variance of its product with `axis`."""
    colour, squares, total = (0.0, 0.0, 0.0), 0.0, 0.0
    for row in range(max(y - _REACH, 0), min(y + _REACH + 1, view.labels.shape[0])):
        for col in range(max(x - _REACH, 0), min(x + _REACH + 1, view.labels.shape[1])):
            if view.labels[np.uint32(row), np.uint32(col)] == label:
                weight = view.purity[row, col] / (2 + (row - y) ** 2 + (col - x) ** 2) ** 2
                seen = colour_at(view.picture, row, col)
                colour, total = plus(colour, weight, seen), total + weight
                squares += weight * dot(seen, axis) ** 2
    mean = plus((0.0, 0.0, 0.0), 1 / total, colour)
    return mean, squares / total - dot(mean, axis) ** 2


@inline
def _by_colour(view: Labelled, y: int, x: int, rival: int) -> tuple[float, float]:
    """The rival's share, and its precision: the contrast of the two sides over their own texture."""
    own = other = contrast = (0.0, 0.0, 0.0)
    for _ in range(2):  # the first pass finds the contrast, along which the second measures the texture
        own, own_texture = _sample(view, y, x, view.labels[y, x], contrast)
        other, other_texture = _sample(view, y, x, rival, contrast)
        contrast = plus(other, -1.0, own)
    doubt = (own_texture + other_texture) / (2 * (dot(contrast, contrast) + 1))
    share, precision = mixture(colour_at(view.picture, y, x), (own, doubt), (other, doubt), 0.0)
    return min(max(share, 0.0), 1.0), precision


@inline
def with_parallax(
    view: Labelled,
    witnesses: Witnesses,
    y: int,
    x: int,
    own: float,
    other: float,
    share: float,
    precision: float,
) -> tuple[float, float]:
    """The `share` of the side at disparity `other` and its `precision`, with what the other views add."""
    if abs(own - other) <= view.step:
        return share, precision
    behind, weight = _by_parallax(view, witnesses, y, x, max(own, other), min(own, other))
    change = (behind if own > other else 1 - behind) - share
    return share + change * weight / (precision + weight), precision + weight


@inline
def _by_parallax(
    view: Labelled, witnesses: Witnesses, y: int, x: int, front: float, back: float
) -> tuple[float, float]:
    """The back's share, as the slope of the pixel's colour on what passes behind it; and its precision."""
    sum_seen = sum_passed = (0.0, 0.0, 0.0)
    count = change = passing = both = 0.0
    for k in range(len(witnesses.poses)):
        at_y, at_x = project(witnesses.poses[k], y, x, front)
        at_y, at_x = project_back(witnesses.poses[k], at_y, at_x, back)
        seen, passed = (
            colour_in(witnesses, k, y, x, front),
            colour_between(view.picture, at_y, at_x, _NO_GAIN),
        )
        if np.isnan(seen[0] + passed[0]):
            continue
        row, col = int(at_y + 0.5), int(at_x + 0.5)
        if view.purity[row, col] > _PURITY[0] and abs(view.disparity[row, col] - back) <= view.step:
            sum_seen, sum_passed, count = plus(sum_seen, 1.0, seen), plus(sum_passed, 1.0, passed), count + 1
            change, passing, both = (
                change + dot(seen, seen),
                passing + dot(passed, passed),
                both + dot(seen, passed),
            )
    if count < 2:
        return 0.0, 0.0
    change -= dot(sum_seen, sum_seen) / count
    passing -= dot(sum_passed, sum_passed) / count - 1
    both -= dot(sum_seen, sum_passed) / count
    share = min(max(both / passing, 0.0), 1.0)
    unexplained = change - 2 * share * both + share**2 * passing
    return share, _PARALLAX_WEIGHT * passing / (unexplained + count * NOISE**2)
