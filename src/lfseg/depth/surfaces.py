"""From chosen levels to smooth surfaces: what the regulariser is told, and how sure the result is."""

from typing import NamedTuple

import numpy as np

from lfseg.core.progress import Progress, report
from lfseg.depth.alignment import measure
from lfseg.depth.filters import blur, grown
from lfseg.depth.regulariser import solve
from lfseg.depth.semiglobal import Choice
from lfseg.depth.stack import Stack
from lfseg.depth.visibility import Ranks

_ROUNDS = 2
_POOLING = 1.5  # pixels, over which chance margins average out
_EVEN_ODDS = 15.0  # the lead of the paths times the draft's margin
_LEAST_LEAD, _LEAST_MARGIN = 5, 0.02
_LEAST_TRUST = (1e-4, 1e-2)  # in each round; the second no longer starts from chance matches
_LEAST_WEIGHT = 1e-4
# Shares of the scene's range of disparities.
_EDGE, _BEND = 0.02, 0.0016
_EDGE_BY_NOISE = 0.015  # pixels of parallax
_CONTRAST = 3.0  # that which makes an edge as credible as sure matches on both sides do
_BLANK_EDGE, _BLANK_BEND = 0.003, 0.17
_FLAT = 0.1
_RIGHT_WITHIN, _CALIBRATION = 0.07, 1.0
_INFORM = 0.001
_BACKDROP_FRAME, _BACKDROP_AREA = 0.05, 0.002  # shares of the frame, and of the view


class ViewDepth(NamedTuple):
    """One view's disparity and its confidence, both ``(H, W)`` float32.

    Confidence is the chance that the disparity is right to within 0.07, or 2% of its range if that is more.
    """

    disparity: np.ndarray
    confidence: np.ndarray


def fit_surfaces(
    stack: Stack,
    ranks: Ranks,
    choice: Choice,
    draft_margin: np.ndarray,
    farthest: float,
    progress: Progress = None,
) -> ViewDepth:
    """Measure each pixel's disparity from the estimate, and regularise the measurements into the next one."""
    backdrop, pixel = _backdrop(stack.picture), stack.pixel
    disparity = np.where(backdrop, np.float32(farthest), choice.disparity)
    low, middle, high = np.percentile(disparity[::4, ::4], [5, 50, 95]).tolist()
    extent = high - low + pixel
    odds = (
        (np.minimum(blur(choice.lead, _POOLING), choice.lead * 1.5) + _LEAST_LEAD)
        * (blur(draft_margin, _POOLING) + _LEAST_MARGIN)
        / _EVEN_ODDS
    )
    trust = np.maximum(odds**2 / (1 + odds**2), backdrop)
    for turn in range(_ROUNDS):
        measured, weight = measure(stack, ranks, disparity)
        if not turn:
            pooled = blur(weight, 1) * pixel**2 + 1e-9
            trust = trust * pooled / (pooled + _INFORM)
        weight = weight * (trust + _LEAST_TRUST[min(turn, 1)]) * stack.noise**0.5 + _LEAST_WEIGHT / pixel**2
        down, right = (_links(stack, disparity, trust, extent, axis) for axis in (0, 1))
        surface = solve(
            measured - middle, weight, (down[0], right[0]), (down[1], right[1]), _FLAT / extent**2
        )
        disparity = np.where(backdrop, np.float32(farthest), surface.disparity + middle)
        report(progress, "Smoothing", (turn + 1) / _ROUNDS)
    tolerance = max(_RIGHT_WITHIN, _EDGE * extent)
    uneven = (grown(np.maximum, disparity, 1) - grown(np.minimum, disparity, 1)) / tolerance + 0.5
    moved = blur(np.abs(disparity - choice.disparity), _POOLING) / tolerance + 0.3
    odds = ~backdrop * _CALIBRATION * tolerance * np.sqrt(odds * surface.precision / uneven) / moved
    return ViewDepth(disparity, odds / (1 + odds))


def _backdrop(picture: np.ndarray) -> np.ndarray:
    """The large areas of one exact colour, if much of the frame has it, as a burnt-out sky does."""
    frame = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    colours, counts = np.unique(frame.view("V3"), return_counts=True)
    if counts.max() < _BACKDROP_FRAME * len(frame):
        return np.zeros(picture.shape[:2], bool)
    from scipy import ndimage

    same = picture.view("V3")[..., 0] == colours[counts.argmax()]
    areas, count = ndimage.label(same)
    cores = np.bincount(
        areas[ndimage.binary_erosion(same, iterations=2, border_value=1)], minlength=count + 1
    )
    return same & (cores > _BACKDROP_AREA * same.size).take(areas)


def _links(
    stack: Stack, disparity: np.ndarray, trust: np.ndarray, extent: float, axis: int
) -> tuple[np.ndarray, np.ndarray]:
    """The variances of the jump and of the bend from each pixel to the next along an axis.

    A step in the estimate is believed if both sides are trusted, or if the colour changes and the nearer side
    is, since an outline matches at the depth of what it bounds.
    """
    here, there = (np.s_[:-1], np.s_[1:]) if axis == 0 else (np.s_[:, :-1], np.s_[:, 1:])
    step, both = disparity[there] - disparity[here], np.minimum(trust[here], trust[there])
    nearer = np.where(step > 0, trust[there], trust[here])
    belief = _BLANK_EDGE + both + stack.contrast[..., 1 - axis][here] * (nearer + 0.1) / _CONTRAST
    edge = (_EDGE * extent) ** 2 + (_EDGE_BY_NOISE * stack.pixel * stack.noise) ** 2
    jump = step**2 * (step**2 / edge) ** 2
    jump = belief * jump / (1 + jump / extent**2)
    return jump, (_BEND * extent) ** 2 * (_BLANK_BEND + (1 - _BLANK_BEND) * both) + jump
