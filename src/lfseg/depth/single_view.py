"""The disparity of one view.

Small copies of the views give the range, and then a draft. A sweep at the full size tries the levels that
the draft found nearby, against the views in which it leaves each point in sight. The regulariser then makes
smooth surfaces of continuous measurements.
"""

import math
from typing import Any, Literal, TypeAlias

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress, report, span
from lfseg.depth.draft import make_draft
from lfseg.depth.edges import trim_edges
from lfseg.depth.features import COVER
from lfseg.depth.lanes import LANES
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.search_range import CoarseDepth, look_over
from lfseg.depth.semiglobal import Choice, choose_disparity
from lfseg.depth.stack import Stack, build_stack
from lfseg.depth.surfaces import ViewDepth, fit_surfaces
from lfseg.depth.sweep import PARTS, Coarser, Search, sweep
from lfseg.depth.visibility import draw_cover
from lfseg.lightfield import LightField, View

Cue: TypeAlias = Literal["correspondence", "defocus", "both"]
DEFAULT_CUE: Cue = "correspondence"
_DEFOCUS_PARTS = {"correspondence": 0, "both": PARTS // 4, "defocus": PARTS}

_WIDEN = 0.15  # of the range that was found, on each side: thin objects escape the range finder
_BYTES_PER_PIXEL, _CHECKED_FROM = 500, 1 << 28
_FEWEST_LEVELS = 12
_VIEWS, _VIEWS_PER_NOISE, _MOST_VIEWS = 20, 13, 48
_DRAFT_COST, _DRAFT_FROM = 3.0, 0.6  # the most that the draft adds, for each unit of noise past the second
_FARTHEST = 0.01  # the share of the trusted pixels that lie behind the farthest surface
_BEHIND_COST, _MOST_BEHIND = 3.0, 8
# Parallax in pixels, in the farthest view.
_STEP, _EDGE_FROM = 0.4, 0.8


def match_view(
    field: LightField,
    view: View,
    disparity_range: tuple[float, float] | None = None,
    cue: Cue = DEFAULT_CUE,
    progress: Progress = None,
) -> ViewDepth:
    """`estimate_view_disparity` with its confidence."""
    if not isinstance(cue, str) or cue not in _DEFOCUS_PARTS:
        raise InputError(f"The cue is one of {', '.join(_DEFOCUS_PARTS)}, not {cue!r}.")
    bounds = (-math.inf, math.inf) if disparity_range is None else _checked_range(disparity_range, field.size)
    report(progress, "Finding the range", 0)
    pyramid = Pyramid(field, view)
    if not pyramid.spacing:  # a lone view has no parallax
        return ViewDepth(
            np.full(field.size, np.clip(0, *bounds), np.float32), np.zeros(field.size, np.float32)
        )
    coarse = look_over(pyramid, None if disparity_range is None else bounds)
    low, high = coarse.range if disparity_range is None else bounds
    # A wide range first drops the outer views and then lowers the resolution, so it costs no more.
    finest = (high - low) / (LANES - 1)
    shrink = pyramid.shrink_for(finest)
    needed = _BYTES_PER_PIXEL * math.prod(field.size) // shrink**2
    if needed > _CHECKED_FROM:
        check_memory(needed, "Matching these views", "Shrink or crop them.")
    views = pyramid.views(_MOST_VIEWS, finest, shrink)
    pixel = shrink / max(float(np.abs(pyramid.poses[at][:2]).max()) for at in views)
    beyond = _WIDEN * (high - low) + pixel if disparity_range is None else 0
    farthest = float(np.clip(coarse.quantiles(_FARTHEST)[0], *bounds))
    search = _search(farthest, low - beyond, high + beyond, pixel, _DEFOCUS_PARTS[cue])

    stack, choice, draft_margin = _choose(pyramid, views, shrink, search, coarse, span(progress, 0.15, 0.8))
    choice = choice._replace(
        disparity=trim_edges(choice.disparity, choice.margin, stack.picture, _EDGE_FROM * pixel)
    )
    draw_cover(stack, choice.disparity, search.ranks)
    disparity, confidence = fit_surfaces(
        stack, search.ranks, choice, draft_margin, farthest, span(progress, 0.8, 1)
    )
    while shrink > 1:
        shrink //= 2
        parents = pyramid.parents(shrink)
        disparity, confidence = disparity.take(parents), confidence.take(parents)
    return ViewDepth(np.clip(disparity, *bounds), confidence)


def _search(farthest: float, low: float, high: float, pixel: float, defocus: int) -> Search:
    """The levels to try. Those behind all that is plainly seen cost more.

    A sensor's fixed noise matches as if it were infinitely far, faintly but all over a blank wall.
    """
    levels = np.linspace(low, high, int(np.clip((high - low) / (_STEP * pixel) + 2, _FEWEST_LEVELS, LANES)))
    behind = (farthest - levels) / pixel
    return Search(levels, np.clip(_BEHIND_COST * behind - 1, 0, _MOST_BEHIND), defocus)


def _choose(
    pyramid: Pyramid, views: list[View], shrink: int, search: Search, coarse: CoarseDepth, progress: Progress
) -> tuple[Stack, Choice, np.ndarray]:
    """Each pixel's best level, against as many of `views` as the noise calls for, and the draft's margin."""
    draft, parents = make_draft(pyramid, search, shrink, coarse), pyramid.parents(shrink)
    views = views[: 1 + max(_VIEWS, 4 * round(_VIEWS_PER_NOISE * draft.noise / 4))]
    stack = build_stack(pyramid, views, shrink, draft.disparity, span(progress, 0.3, 0.5))
    draw_cover(stack, draft.disparity.take(parents), search.ranks)
    coarser = Coarser(draft.costs, parents, int(_DRAFT_COST * max(stack.noise - _DRAFT_FROM, 0)))
    costs = sweep(stack, search._replace(wanted=draft.wanted), coarser, span(progress, 0.5, 0.8))
    # Memory is at its peak here, and of the planes only the cover is needed from now on.
    margin = draft.margin
    del draft, coarser
    stack = stack._replace(planes=stack.planes[:, COVER:].copy())
    choice = choose_disparity(costs, stack.contrast, search.levels, True, span(progress, 0.8, 1))
    return stack, choice, margin.take(parents)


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
