"""The disparity and the outlines of one view.

Small copies of the views give the range. The network then matches the views at their full size, and a last
measurement restores the fine relief that it smooths away.
"""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress, report, span
from lfseg.depth.backdrop import find_backdrop
from lfseg.depth.confidence import confidence_in
from lfseg.depth.filters import NEIGHBOURS
from lfseg.depth.finishing import finish
from lfseg.depth.glow import brightest_focus, glows
from lfseg.depth.matching import match, voted
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.search_range import CoarseDepth, look_over
from lfseg.geometry.cameras import Cameras
from lfseg.lightfield import LightField, View

Cue: TypeAlias = Literal["correspondence", "defocus", "both"]
DEFAULT_CUE: Cue = "correspondence"
_DEFOCUS_SHARES = {"correspondence": 0.0, "both": 0.25, "defocus": 1.0}

_WIDEN = 0.15  # of the range that was found, on each side: thin objects escape the range finder
_BYTES_PER_PIXEL, _CHECKED_FROM = 500, 1 << 28


class ViewDepth(NamedTuple):
    """What matching finds in one view, as float32."""

    #: ``(H, W)``.
    disparity: np.ndarray
    #: ``(H, W)``: the chance that the disparity is right to within 0.07, or 2% of its range if that is more.
    confidence: np.ndarray
    #: ``(2, H, W)``: the chance that an object ends below each pixel, and to its right.
    outlines: np.ndarray


def match_view(
    field: LightField,
    view: View,
    disparity_range: tuple[float, float] | None = None,
    cue: Cue = DEFAULT_CUE,
    progress: Progress = None,
) -> ViewDepth:
    """`estimate_view_disparity` with its confidence, and the outlines of objects."""
    if not isinstance(cue, str) or cue not in _DEFOCUS_SHARES:
        raise InputError(f"The cue is one of {', '.join(_DEFOCUS_SHARES)}, not {cue!r}.")
    given = None if disparity_range is None else _checked_range(disparity_range, field.size)
    bounds = given or (-math.inf, math.inf)
    report(progress, "Finding the range", 0)
    pyramid = Pyramid(field, view)
    picture, nothing = pyramid.picture(view, 1), np.zeros(field.size, np.float32)
    if (picture == picture[0, 0]).all():
        return ViewDepth(nothing.clip(*bounds), nothing, np.zeros((2, *field.size), np.float32))
    if not pyramid.spacing:  # a lone view has no parallax, but it has outlines: it is matched with itself
        twice = LightField(np.stack([picture] * 2)[None], cameras=Cameras.ideal((1, 2)))
        disparity, confidence = nothing, nothing
        outlines = _outlines(Pyramid(twice, (0, 0)), (-1, 1), progress)
    elif glows(pyramid, coarse := look_over(pyramid, given)):
        disparity, confidence = brightest_focus(pyramid, given)
        ends = given or _widened(*np.quantile(disparity, (0.002, 0.998)))
        outlines = _outlines(pyramid, ends, span(progress, 0.3, 1))
    else:
        ends = given or _widened(*coarse.ends)
        disparity, confidence, outlines = _surfaces(
            pyramid, ends, coarse, _DEFOCUS_SHARES[cue], span(progress, 0.2, 1)
        )
        if (backdrop := find_backdrop(picture)).any() and not backdrop.all():
            far, near = np.quantile(disparity[~backdrop], (0.01, 0.99))
            disparity[backdrop], confidence[backdrop] = _widened(far, near)[0], 0
    outlines[0, -1] = outlines[1, :, -1] = 0
    report(progress, "Smoothing", 1)
    return ViewDepth(np.clip(disparity, *bounds), confidence, outlines)


def _widened(low: float, high: float) -> tuple[float, float]:
    return low - _WIDEN * (high - low), high + _WIDEN * (high - low)


def _shrink_for(pyramid: Pyramid, ends: tuple[float, float]) -> int:
    """A wide range first drops the outer views and then lowers the resolution, so it costs no more."""
    shrink = pyramid.shrink_for(ends[1] - ends[0])
    if (needed := _BYTES_PER_PIXEL * math.prod(pyramid.size(shrink))) > _CHECKED_FROM:
        check_memory(needed, "Matching these views", "Shrink or crop them.")
    return shrink


def _surfaces(
    pyramid: Pyramid, ends: tuple[float, float], coarse: CoarseDepth, defocus: float, progress: Progress
) -> ViewDepth:
    shrink = _shrink_for(pyramid, ends)
    if shrink == 1:
        pyramid.forget()
    found = voted(match(pyramid, ends, shrink, coarse.disparity, True, defocus, span(progress, 0, 0.9)))
    parallax, evidence, error, outlines = map(
        found.stack.framed, (*finish(found), found.error, found.outlines)
    )
    disparity, error = parallax * np.float32(found.pixel), error * np.float32(found.pixel)
    confidence = confidence_in(disparity, error, evidence, coarse)
    return ViewDepth(*_enlarged(pyramid, shrink, outlines.copy(), disparity, confidence))


def _outlines(pyramid: Pyramid, ends: tuple[float, float], progress: Progress) -> np.ndarray:
    """The network's outlines, for views that show no opaque surfaces to measure."""
    shrink = _shrink_for(pyramid, ends)
    found = match(pyramid, ends, shrink, None, True, progress=progress)
    return _enlarged(pyramid, shrink, found.stack.framed(found.outlines).copy())[0]


def _enlarged(pyramid: Pyramid, shrink: int, outlines: np.ndarray, *maps: np.ndarray) -> list[np.ndarray]:
    """The `maps` and then the `outlines` at the full size.

    Each pixel takes after its parent, and an outline runs between pixels whose parents it parts.
    """
    if shrink == 1:
        return [*maps, outlines]
    parents = pyramid.parents(shrink // 2)
    doubled, places = np.zeros((2, *parents.shape), np.float32), np.divmod(parents, outlines.shape[2])
    for out, (here, there) in zip(doubled, NEIGHBOURS, strict=True):
        first = tuple(np.minimum(place[here], place[there]) for place in places)
        for place, chances in zip(places, outlines, strict=True):
            np.maximum(out[here], chances[first] * (place[here] != place[there]), out=out[here])
    return _enlarged(pyramid, shrink // 2, doubled, *(each.take(parents) for each in maps))


def _checked_range(given: Any, size: tuple[int, int]) -> tuple[float, float]:
    try:
        low, high = np.array(given, np.float64).tolist()
        if -max(size) <= low < high <= max(size):
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"A disparity range is two numbers (low, high) with low < high, both within the {max(size)} pixels "
        f"of a view, not {given!r}."
    )
