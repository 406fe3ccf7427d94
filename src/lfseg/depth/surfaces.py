"""From chosen levels to smooth surfaces: what the regulariser is told, and how sure the result is."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from lfseg.core.progress import Progress, report
from lfseg.core.threads import thread_map
from lfseg.depth.alignment import measure
from lfseg.depth.filters import blur, grown
from lfseg.depth.regulariser import solve
from lfseg.depth.semiglobal import Choice
from lfseg.depth.stack import Stack
from lfseg.depth.visibility import Ranks

#: The trust that any measurement has in each round. The second no longer starts from chance matches.
_LEAST_TRUST = (1e-4, 1e-2)
_POOLING = 1.5  # pixels, over which chance margins average out
_EVEN_ODDS = 30.0  # the lead of the paths times the margins of both sweeps
_LEAST_LEAD, _LEAST_MARGIN = 15, 0.01
_LEAST_WEIGHT, _TELLING_WEIGHT = 2e-5, 1e-3  # for a pixel of parallax
_BORDER = 2  # pixels at the frame, whose detail is not what the other views see
_EDGE, _BEND, _FLAT = 0.02, 0.0012, 3.0  # shares of the scene's range of disparities
_ROUGH = 4  # an edge is also this many times the usual step between neighbours
_FIRMEST = 200.0  # the jump of a large step levels off at the extent, or this much higher if it is believed
_SHARP = 25  # the contrast that marks an outline
# How far a step is believed with no evidence, at an outline, and at an outline that did not match.
_BLANK_EDGE, _OUTLINE, _LONE_OUTLINE = 0.001, 30.0, 0.05
_BLANK_BEND, _EDGE_BEND = 0.17, 5.0
_BACKDROP_FRAME, _BACKDROP_AREA = 0.05, 0.002  # shares of the frame, and of the view
_RIGHT_WITHIN, _CALIBRATION = 0.07, 2.3


class ViewDepth(NamedTuple):
    """One view's disparity and its confidence, both ``(H, W)`` float32.

    Confidence is the chance that the disparity is right to within 0.07, or 2% of its range if that is more.
    """

    disparity: np.ndarray
    confidence: np.ndarray


class _Scale(NamedTuple):
    #: The middle and the extent of the scene's disparities, and the least step that may be an edge.
    middle: float
    extent: float
    edge: float


def fit_surfaces(
    stack: Stack,
    ranks: Ranks,
    choice: Choice,
    draft_margin: np.ndarray,
    farthest: float,
    progress: Progress = None,
) -> ViewDepth:
    """Measure each pixel's disparity from the estimate, and regularise the measurements into the next one.

    A backdrop has nothing to measure, and is put at the `farthest` surface.
    """
    backdrop, pixel = _backdrop(stack.picture), stack.pixel
    disparity, odds = np.where(backdrop, np.float32(farthest), choice.disparity), _odds(choice, draft_margin)
    for turn, least_trust in enumerate(_LEAST_TRUST):
        measured, weight = measure(stack, ranks, disparity)
        if not turn:
            telling = blur(weight, 1) * pixel**2 + 1e-9  # in a blank area, the paths agree on no evidence
            trust = odds**2 / (1 + odds**2) * telling / (telling + _TELLING_WEIGHT)
            trust[:_BORDER] = trust[-_BORDER:] = trust[:, :_BORDER] = trust[:, -_BORDER:] = 0
            scale = _scale(disparity, trust, pixel)
        weight = weight * (trust + least_trust) * stack.noise**0.5 + _LEAST_WEIGHT / pixel**2
        jumps, bends = zip(*thread_map(partial(_links, stack, disparity, trust, scale), (0, 1)), strict=True)
        surface = solve(measured - scale.middle, weight, jumps, bends, (_FLAT * scale.extent) ** -2)
        disparity = np.where(backdrop, np.float32(farthest), surface.disparity + scale.middle)
        report(progress, "Smoothing", (turn + 1) / len(_LEAST_TRUST))

    tolerance = max(_RIGHT_WITHIN, _EDGE * scale.extent)
    uneven = (grown(np.maximum, disparity, 1) - grown(np.minimum, disparity, 1)) / tolerance + 0.5
    moved = blur(np.abs(disparity - choice.disparity), _POOLING) / tolerance + 0.3
    odds = np.sqrt(odds * np.maximum(surface.precision, 0) / uneven) * tolerance / moved * ~backdrop
    odds = _CALIBRATION * np.sqrt(odds * np.sqrt(odds))
    return ViewDepth(disparity, odds / (1 + odds))


def _odds(choice: Choice, draft_margin: np.ndarray) -> np.ndarray:
    """That matching chose rightly. Chance matches lead by little, and seldom win at two scales."""
    lead = np.minimum(blur(choice.lead, _POOLING), 1.5 * choice.lead)
    margin = blur(draft_margin + 0.7 * choice.margin, _POOLING)
    return (lead + _LEAST_LEAD) * (margin + _LEAST_MARGIN) / _EVEN_ODDS


def _scale(disparity: np.ndarray, trust: np.ndarray, pixel: float) -> _Scale:
    low, middle, high = np.percentile(disparity[::4, ::4], [5, 50, 95]).tolist()
    steps = np.abs(disparity[::4, 1::4] - disparity[::4, :-1:4])[trust[::4, 1::4] > 0.5]
    extent, usual = high - low + pixel, float(np.quantile(steps, 0.75)) if steps.size else 0
    return _Scale(middle, extent, math.hypot(_EDGE * extent, _ROUGH * usual))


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
    stack: Stack, disparity: np.ndarray, trust: np.ndarray, scale: _Scale, axis: int
) -> tuple[np.ndarray, np.ndarray]:
    """The variances of the jump and of the bend from each pixel to the next along an axis.

    A step in the estimate is believed if both sides are trusted, or if the colour changes and the nearer side
    is, since an outline matches at the depth of what it bounds.
    """
    here, there = (np.s_[:-1], np.s_[1:]) if axis == 0 else (np.s_[:, :-1], np.s_[:, 1:])
    step, both = disparity[there] - disparity[here], np.minimum(trust[here], trust[there])
    outline = grown(np.maximum, np.minimum(stack.contrast[..., 1 - axis], _SHARP), 1)[here] / np.float32(
        _SHARP
    )
    belief = (
        _BLANK_EDGE
        + both
        + _OUTLINE * outline**2 * (np.where(step > 0, trust[there], trust[here]) + _LONE_OUTLINE)
    )
    jump = step**2 * ((step / scale.edge) ** 2) ** 2
    jump = belief * jump / (1 + jump / (scale.extent**2 * (1 + _FIRMEST * belief)))
    return jump, (_BEND * scale.extent) ** 2 * (_BLANK_BEND + (1 - _BLANK_BEND) * both) + _EDGE_BEND * jump
