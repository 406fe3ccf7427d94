"""The range of disparities in a light field, found from its pixels."""

import numpy as np

from lfseg.depth.lanes import LANES
from lfseg.depth.semiglobal import choose_levels
from lfseg.depth.stack import build_stack, choose_views
from lfseg.depth.sweep import sweep
from lfseg.lightfield import LightField


def find_range(field: LightField) -> tuple[float, float]:
    """The least and greatest disparity, with a small margin."""
    shrink = max(1, max(field.size) // 128)
    low, high = -16.0 * shrink, 16.0 * shrink
    for radius in (1, 4):
        stack = build_stack(field, field.centre, choose_views(field, field.centre, 2, radius), shrink)
        levels = np.linspace(low, high, LANES, dtype=np.float32)
        level, confidence = choose_levels(sweep(stack, levels))
        found = low + level[confidence >= np.median(confidence)] * (levels[1] - levels[0])
        low, high = np.quantile(found, (0.002, 0.998)) + np.array([-0.3, 0.3]) * shrink / radius
    return float(low), float(high)
