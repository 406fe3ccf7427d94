"""The disparity of one view, in two passes.

A draft from the nearer views finds the surfaces. The second pass uses the whole baseline, tries only the
disparities that the draft found nearby, and counts the views in which the draft leaves each point in sight.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_map
from lfseg.depth.edges import enlargement, trim_edges
from lfseg.depth.filling import find_backdrops, flatten_backdrops, remove_specks
from lfseg.depth.lanes import LANES
from lfseg.depth.levels import draft_levels, final_levels
from lfseg.depth.polish import polish
from lfseg.depth.search_range import find_range
from lfseg.depth.semiglobal import ViewDepth, choose_disparity
from lfseg.depth.shading import even_out, fit_gains
from lfseg.depth.spreading import spread
from lfseg.depth.stack import Stack, baseline, build_stack, find_arms, thin_arms
from lfseg.depth.sweep import PARTS, Search, sweep
from lfseg.depth.visibility import Ranks, draw_cover
from lfseg.lightfield import LightField, View

Cue: TypeAlias = Literal["correspondence", "defocus", "both"]
DEFAULT_CUE: Cue = "correspondence"
_DEFOCUS_PARTS = {"correspondence": 0, "both": PARTS // 4, "defocus": PARTS}

_WIDEN = 0.15  # of the range that was found, on each side: thin objects escape the range finder
_BYTES_PER_PIXEL, _CHECKED_FROM = 220, 1 << 28
# Parallax in pixels, in the farthest view.
_COARSEST = 1.3  # from one level to the next
_SPECK_JUMP = 0.5
_SPREAD_JUMP = 1.0
_EDGE_FROM = 0.8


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
    arms = find_arms(field, view)
    if not any(arms):  # a lone view has no parallax
        return ViewDepth(
            np.full(field.size, np.clip(0, *bounds), np.float32), np.zeros(field.size, np.float32)
        )

    low, high = find_range(field) if disparity_range is None else bounds
    stack, shrink = _stack_for(field, view, arms, high - low, span(progress, 0.15, 0.25))
    pixel = 1 / float(stack.lengths.max())
    beyond = _WIDEN * (high - low) + pixel if disparity_range is None else 0
    ranks = Ranks(low - beyond, high + beyond)
    volume = np.empty((*stack.size, LANES), np.uint8)

    defocus = _DEFOCUS_PARTS[cue]
    draft = _solve(stack, draft_levels(stack, ranks), defocus, volume, span(progress, 0.25, 0.55)).disparity
    draw_cover(stack, draft, ranks)
    gains, search, backdrops = _together(
        partial(fit_gains, stack, draft, ranks),
        partial(final_levels, stack, ranks, draft, volume),
        partial(find_backdrops, stack.picture, stack.contrast),
    )
    even_out(stack, gains)
    disparity, confidence = _solve(stack, search, defocus, volume, span(progress, 0.55, 0.9))
    del volume

    remove_specks(disparity, confidence, stack.contrast, _SPECK_JUMP * pixel)
    disparity = spread(disparity, confidence, stack.contrast, _SPREAD_JUMP * pixel)
    flatten_backdrops(disparity, confidence, backdrops)
    disparity = trim_edges(disparity, confidence, stack.picture, _EDGE_FROM * pixel)
    disparity = polish(stack, ranks, disparity, float(np.diff(search.levels).min()))
    if shrink > 1:
        source = enlargement(stack.picture, field.picture(*view), shrink)
        disparity, confidence = disparity.take(source), confidence.take(source)
    report(progress, "Smoothing", 1)
    return ViewDepth(np.clip(disparity, *bounds, out=disparity), confidence)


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


def _stack_for(
    field: LightField, view: View, arms: list[list[View]], extent: float, progress: Progress
) -> tuple[Stack, int]:
    """A stack in which 64 levels span an `extent` of disparity, and how much its views were shrunk.

    A wider range shortens the baseline, and past the nearest views lowers the resolution, at no more cost.
    """
    step = extent / (LANES - 1)
    shrink = max(math.ceil(step * max(baseline(field, view, arm[0]) for arm in arms if arm) / _COARSEST), 1)
    near = [[at for at in arm if step * baseline(field, view, at) <= _COARSEST * shrink] for arm in arms]
    needed = _BYTES_PER_PIXEL * math.prod(field.size) // shrink**2
    if needed > _CHECKED_FROM:
        check_memory(needed, "Matching these views", "Shrink or crop them.")
    return build_stack(field, view, thin_arms(near), shrink, progress), shrink


def _together(*jobs: Callable[[], Any]) -> list[Any]:
    return thread_map(lambda job: job(), jobs)


def _solve(stack: Stack, search: Search, defocus: int, volume: np.ndarray, progress: Progress) -> ViewDepth:
    sweep(stack, search._replace(defocus=defocus), volume, span(progress, 0, 0.6))
    is_final = search.wanted is not None
    return choose_disparity(volume, stack.contrast, search.levels, is_final, span(progress, 0.6, 1))
