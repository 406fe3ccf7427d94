"""The last step: finer measurements than the network's own, and the smooth surfaces that explain them.

The network flattens fine relief, and follows gloss where a faint texture knows better. Its disparity is one
more measurement here, which counts by how sure it is, and its outlines say where surfaces may part.
"""

import math
from functools import partial

import numpy as np

from lfseg.core.threads import thread_map
from lfseg.depth.alignment import measure
from lfseg.depth.matching import Match
from lfseg.depth.regulariser import solve
from lfseg.depth.visibility import draw_cover

# Pixels of parallax in the farthest view: the least error, and the error at which the network weighs 1.
_LEAST_ERROR, _UNIT_ERROR = 0.02, 0.038
_PER_ROUND = 28  # of the range: the network errs by a share of it, and a measurement reaches only a pixel
_LEAST_WEIGHT = 2e-5
_EDGE, _BEND, _FLAT = 0.02, 0.002, 3.0  # shares of the scene's range of disparities
_ROUGH = 4  # an edge is also this many times the usual step between neighbours
_FIRMEST = 200.0  # the jump of a large step levels off at the extent, or this much higher if it is believed
_PLAIN, _OUTLINE = 0.3, 30.0  # how far a step is believed, and how much further at a sure outline
_EDGE_BEND = 2.0


def finish(found: Match) -> tuple[np.ndarray, np.ndarray]:
    """The corrected disparity, and the weight of each measurement. In noise, the network counts for more."""
    for _ in range(math.ceil((found.ranks.high - found.ranks.low) / _PER_ROUND)):
        disparity, weight = _round(found)
        found = found._replace(disparity=disparity)
    return disparity, weight


def _round(found: Match) -> tuple[np.ndarray, np.ndarray]:
    disparity, error, outlines, stack, ranks, _, noise = found
    draw_cover(stack, disparity, ranks)
    measured, weight = measure(stack, ranks, disparity, noise)
    total = weight + noise**3 * np.square(np.square(_UNIT_ERROR / (error + _LEAST_ERROR))) + _LEAST_WEIGHT
    low, middle, high = np.percentile(disparity[::4, ::4], [5, 50, 95]).tolist()
    extent, usual = high - low + 1, np.quantile(np.abs(disparity[::4, 1::4] - disparity[::4, ::4]), 0.75)
    edge = math.hypot(_EDGE * extent, _ROUGH * usual)
    jumps = thread_map(partial(_jumps, disparity, outlines, extent, edge), (0, 1))
    bends = [(_BEND * extent) ** 2 + _EDGE_BEND * jump for jump in jumps]
    both = disparity - middle + (measured - disparity) * weight / total
    return solve(both, total, jumps, bends, (_FLAT * extent) ** -2).disparity + np.float32(middle), weight


def _jumps(disparity: np.ndarray, outlines: np.ndarray, extent: float, edge: float, axis: int) -> np.ndarray:
    """The variance of the jump from each pixel to the next along an axis."""
    step = np.square(np.diff(disparity, axis=axis))
    jump, belief = (
        step * np.square(step / edge**2),
        _PLAIN + _OUTLINE * outlines[axis, : len(step), : step.shape[1]],
    )
    return belief * jump / (1 + jump / (extent**2 * (1 + _FIRMEST * belief)))
