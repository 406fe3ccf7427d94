"""Labels for all views, from those of the bundles and the outline in one view.

A ray takes its bundle's label. Near a boundary, rounding may have put it in the wrong bundle, so there it is
free: each surface about it is followed back to the outline, and the nearest that really covers it wins.
Where the outline leaves that in doubt, the ray's own colour tells.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.lazy import PerView
from lfseg.labelling.outlines.outline import Outline, near_boundaries
from lfseg.lightfield import View
from lfseg.scene import Scene
from lfseg.scene.visibility import UNSEEN, split_by_view

FREE_WITHIN = 2  # pixels from a boundary within which rays are free
_NEARNESS = np.array([0.06, 0.5, 1.0, 0.5, 0.06])  # the weight of a neighbour, along each axis
_WINDOW = (2 * FREE_WITHIN + 1) ** 2
_BY_COLOUR = 1.5  # pixels by which a colour that only one label has can overrule the outline
_FAINT = 20.0  # a difference in grey levels, summed over the channels, that says little
_UNLIKE = 1000.0  # more than any such difference


class Labelling(NamedTuple):
    """What is known once one view and all the scene points have labels."""

    outline: Outline
    #: ``(n,)``: the int32 label and the float32 disparity of each point.
    labels: np.ndarray
    disparity: np.ndarray
    #: ``(n, 3)`` uint8.
    colour: np.ndarray
    #: The least change of disparity that is a depth edge.
    step: float


class _Onlooker(NamedTuple):
    """A view that is being labelled, with its camera relative to the source view's."""

    #: ``(H, W)``: the point that each pixel shows.
    shown: np.ndarray
    picture: np.ndarray
    gain: np.ndarray
    baseline: np.ndarray
    shift: np.ndarray


class _Surfaces(NamedTuple):
    """Scratch for the surfaces about one ray: each one's label, mean disparity, and weight of rays."""

    label: np.ndarray
    disparity: np.ndarray
    weight: np.ndarray
    #: The least difference between the ray's colour and those of the surface's points.
    misfit: np.ndarray


def label_seen(scene: Scene, view: View, outline: Outline) -> tuple[Labelling, np.ndarray]:
    """Label each point as the pixel of `view` that shows it, and give the mask of those it hides."""
    pixels = scene.sightings(view)
    hidden = pixels == UNSEEN
    disparity = np.where(hidden, scene.points.disparity, outline.disparity.take(pixels))
    labels, step = outline.labels.take(pixels), scene.step
    return Labelling(outline, labels, disparity, scene.points.colour, step), hidden


def label_rays(
    scene: Scene,
    source: View,
    labelling: Labelling,
    values: np.ndarray,
    kept: tuple[np.ndarray, np.ndarray] | None = None,
) -> PerView:
    """The lazy 4D labels, as `values` of them. `kept` is sorted flat rays, and values for them."""
    field = scene.field
    fixed = (
        {view: (pixels, kept[1][part]) for view, part, pixels in split_by_view(kept[0], field)}
        if kept
        else {}
    )

    def make(row: int, col: int) -> np.ndarray:
        labels = labelling.outline.labels
        if (row, col) != source:
            index = scene.shown((row, col))
            labels = labelling.labels.take(index)
            baseline, shift = (each[row, col] - each[source] for each in (field.positions, field.offsets))
            picture = np.require(field.picture(row, col), requirements=["C", "W"])
            onlooker = _Onlooker(index, picture, field.cameras.gains[row, col], baseline, shift)
            surfaces = _Surfaces(np.empty(_WINDOW, np.int32), *np.empty((3, _WINDOW)))
            _decide(labelling, onlooker, near_boundaries(labels, FREE_WITHIN), surfaces, labels)
        result = values.take(labels)
        if (row, col) in fixed:
            result.put(*fixed[row, col])
        return result

    return PerView(field.shape, values.dtype, make)


@bare_kernel
def _decide(
    labelling: Labelling, onlooker: _Onlooker, free: np.ndarray, surfaces: _Surfaces, labels: np.ndarray
) -> None:
    baseline, shift = onlooker.baseline, onlooker.shift
    for pixel in free:
        y, x = pixel // labels.shape[1], pixel % labels.shape[1]
        count = _gather(labelling, onlooker, y, x, surfaces)
        nearest, best = -np.inf, -np.inf
        for k in range(count):
            label, disparity = surfaces.label[k], surfaces.disparity[k]
            at_y, at_x = y + disparity * baseline[0] - shift[0], x + disparity * baseline[1] - shift[1]
            inside, hidden = _cover(labelling, label, disparity, at_y, at_x)
            inside += hidden * _lead(surfaces, count, k, labelling.step)
            inside += _BY_COLOUR * _resemblance(surfaces, count, k)
            # Of those that cover the ray the nearest wins, and if none does, the one that comes closest.
            if (inside > 0 and disparity > nearest) or (nearest == -np.inf and inside > best):
                labels[y, x], best = label, inside
                nearest = disparity if inside > 0 else nearest


@inline
def _gather(labelling: Labelling, onlooker: _Onlooker, y: int, x: int, surfaces: _Surfaces) -> int:
    """Group the rays about one by label and depth, and give the number of groups."""
    index, count = onlooker.shown, 0
    for row in range(max(y - FREE_WITHIN, 0), min(y + FREE_WITHIN + 1, index.shape[0])):
        for col in range(max(x - FREE_WITHIN, 0), min(x + FREE_WITHIN + 1, index.shape[1])):
            point = np.uint32(index[row, col])
            label, disparity, k = labelling.labels[point], labelling.disparity[point], 0
            while k < count and (
                surfaces.label[k] != label or abs(surfaces.disparity[k] - disparity) > labelling.step
            ):
                k += 1
            if k == count:
                surfaces.label[k], surfaces.disparity[k], surfaces.weight[k] = label, disparity, 0
                surfaces.misfit[k] = _UNLIKE
                count += 1
            misfit = 0.0
            for c in range(3):
                misfit += abs(onlooker.picture[y, x, c] * onlooker.gain[c] - labelling.colour[point, c])
            surfaces.misfit[k] = min(surfaces.misfit[k], misfit)
            weight = _NEARNESS[row - y + FREE_WITHIN] * _NEARNESS[col - x + FREE_WITHIN]
            surfaces.weight[k] += weight
            surfaces.disparity[k] += (disparity - surfaces.disparity[k]) * weight / surfaces.weight[k]
    return count


@inline
def _cover(labelling: Labelling, label: int, disparity: float, y: float, x: float) -> tuple[float, float]:
    """How far a place in the source view is inside a label, and how far it is hidden there."""
    outline = labelling.outline
    height, width = outline.labels.shape
    top, left = int(np.floor(y)), int(np.floor(x))
    inside = hidden = 0.0
    for row in range(top, top + 2):
        for col in range(left, left + 2):
            weight = (1 - abs(y - row)) * (1 - abs(x - col))
            if not (0 <= row < height and 0 <= col < width):
                hidden += weight
                continue
            weight *= outline.inset[row, col]
            if outline.disparity[row, col] > disparity + labelling.step:
                hidden += weight
            else:
                inside += weight if outline.labels[row, col] == label else -weight
    return inside, hidden


@inline
def _resemblance(surfaces: _Surfaces, count: int, k: int) -> float:
    """How much more the ray looks like a surface than like any of another label, from -1 to 1."""
    rival = _UNLIKE
    for other in range(count):
        if surfaces.label[other] != surfaces.label[k]:
            rival = min(rival, surfaces.misfit[other])
    lead = (rival - surfaces.misfit[k]) / (rival + surfaces.misfit[k] + _FAINT)
    return lead * abs(lead)


@inline
def _lead(surfaces: _Surfaces, count: int, k: int, step: float) -> float:
    """By how much a surface's label outweighs the others that are not in front of it, from -1 to 1."""
    lead = total = 0.0
    for other in range(count):
        if surfaces.label[other] == surfaces.label[k]:
            lead += surfaces.weight[other]
            total += surfaces.weight[other]
        elif surfaces.disparity[other] <= surfaces.disparity[k] + step:
            lead -= surfaces.weight[other]
            total += surfaces.weight[other]
    return lead / total
