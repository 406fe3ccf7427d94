"""The disparity of one view."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.depth.lanes import LANES
from lfseg.depth.search_range import find_range
from lfseg.depth.semiglobal import choose_levels
from lfseg.depth.stack import build_stack, choose_views
from lfseg.depth.sweep import sweep
from lfseg.lightfield import LightField, View, as_field

Cue: TypeAlias = Literal["both", "correspondence", "defocus"]
DEFAULT_CUE: Cue = "both"


class ViewDepth(NamedTuple):
    """One view's disparity and how far to trust it, from 0 to 1. Both are ``(H, W)`` float32."""

    disparity: np.ndarray
    confidence: np.ndarray


def estimate_view_disparity(
    field: LightField | Array,
    view: View | None = None,
    *,
    disparity_range: tuple[float, float] | None = None,
    cue: Cue = DEFAULT_CUE,
    progress: Progress = None,
) -> np.ndarray:
    """The disparity of one view, by default the centre, as ``(H, W)`` float32."""
    field = as_field(field)
    return match_view(field, field.check_view(view), disparity_range, cue, progress).disparity


def match_view(
    field: LightField,
    view: View,
    disparity_range: tuple[float, float] | None = None,
    cue: Cue = DEFAULT_CUE,
    progress: Progress = None,
    known: np.ndarray | None = None,
) -> ViewDepth:
    """Match one view against the others."""
    low, high = disparity_range or find_range(field)
    stack = build_stack(field, view, choose_views(field, view, 4))
    count = int(np.clip((high - low) * np.abs(stack.baselines).max() * 2.5, 8, LANES))
    levels = np.linspace(low, high, count, dtype=np.float32)
    level, confidence = choose_levels(sweep(stack, levels, progress))
    disparity = levels[0] + level * (levels[1] - levels[0])
    return ViewDepth(disparity if known is None else np.where(np.isnan(known), disparity, known), confidence)
