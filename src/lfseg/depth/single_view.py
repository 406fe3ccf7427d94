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
from lfseg.depth.finishing import finish
from lfseg.depth.matching import match
from lfseg.depth.network import refine
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.search_range import look_over
from lfseg.geometry.cameras import Cameras
from lfseg.lightfield import LightField, View

Cue: TypeAlias = Literal["correspondence", "defocus", "both"]
DEFAULT_CUE: Cue = "correspondence"
_DEFOCUS_SHARES = {"correspondence": 0.0, "both": 0.25, "defocus": 1.0}

_WIDEN = 0.15  # of the range that was found, on each side: thin objects escape the range finder
_ROUNDS = 2
_BYTES_PER_PIXEL, _CHECKED_FROM = 700, 1 << 28
_RIGHT_WITHIN, _RIGHT_SHARE = 0.07, 0.02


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
    bounds = (-math.inf, math.inf) if disparity_range is None else _checked_range(disparity_range, field.size)
    report(progress, "Finding the range", 0)
    pyramid = Pyramid(field, view)
    if not pyramid.spacing:  # a lone view has no parallax, but it has outlines: it is matched with itself
        twice = LightField(np.stack([field.picture(*view)] * 2)[None], cameras=Cameras.ideal((1, 2)))
        nothing = np.zeros(field.size, np.float32)
        return ViewDepth(nothing.clip(*bounds), nothing, match_view(twice, (0, 0), (-1, 1)).outlines)
    coarse = look_over(pyramid, None if disparity_range is None else bounds)
    low, high = coarse.ends if disparity_range is None else bounds
    beyond = _WIDEN * (high - low) if disparity_range is None else 0
    # A wide range first drops the outer views and then lowers the resolution, so it costs no more.
    shrink = pyramid.shrink_for(high - low + 2 * beyond)
    height, width = pyramid.size(shrink)
    if (needed := _BYTES_PER_PIXEL * height * width) > _CHECKED_FROM:
        check_memory(needed, "Matching these views", "Shrink or crop them.")
    ends = low - beyond, high + beyond
    estimate, stack, pixel, noise = match(
        pyramid, ends, shrink, coarse.disparity, _DEFOCUS_SHARES[cue], span(progress, 0.2, 0.6)
    )
    for turn in range(_ROUNDS):
        estimate = refine(stack, estimate)
        report(progress, "Measuring", 0.6 + 0.3 * (turn + 1) / _ROUNDS)
    disparity, error, outlines = estimate.disparity, estimate.error(), estimate.outlines()
    del estimate
    disparity = finish(stack, disparity, error, noise)[:height, :width] * np.float32(pixel)
    tolerance = max(_RIGHT_WITHIN, _RIGHT_SHARE * float(np.ptp(np.percentile(disparity[::4, ::4], (1, 99)))))
    confidence = 1 / (1 + (error[:height, :width] * (pixel / tolerance)) ** 2)
    found = ViewDepth(np.clip(disparity, *bounds), confidence, outlines[:, :height, :width].copy())
    while shrink > 1:
        shrink //= 2
        found = _doubled(found, pyramid.parents(shrink))
    found.outlines[0, -1] = found.outlines[1, :, -1] = 0
    report(progress, "Measuring", 1)
    return found


def _doubled(found: ViewDepth, parents: np.ndarray) -> ViewDepth:
    """Each pixel takes after its parent, and an outline runs between pixels whose parents it parts."""
    outlines, places = np.zeros((2, *parents.shape), np.float32), np.divmod(parents, found.disparity.shape[1])
    for out, (here, there) in zip(
        outlines, ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])), strict=True
    ):
        first = tuple(np.minimum(place[here], place[there]) for place in places)
        for place, chances in zip(places, found.outlines, strict=True):
            np.maximum(out[here], chances[first] * (place[here] != place[there]), out=out[here])
    return ViewDepth(found.disparity.take(parents), found.confidence.take(parents), outlines)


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
