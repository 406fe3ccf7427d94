"""The scene points that an outer view shows and the centre cannot see.

Few views see such a point, so a blind search for its disparity is unreliable. Each pixel ``p`` continues the
surface ``s`` about its gap, of disparity ``d`` there, with the least::

    unlikeness(p, s) + exposure(p, d) + disagreement(p, d)

Exposure is paid if the centre would see the point, and disagreement if the neighbouring views do not.
"""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.mixing import colour_at, distance
from lfseg.geometry.cameras import project_back
from lfseg.lightfield import LightField, View
from lfseg.scene.filling import NOTHING, Surfaces, surfaces_about, vote
from lfseg.scene.lifting import Maps, lift
from lfseg.scene.points import Points, Sight
from lfseg.scene.projection import splat, unlike_rays
from lfseg.scene.visibility import cover, sightings
from lfseg.scene.witnesses import Witnesses, colour_in

# Costs, in grey levels summed over the channels.
_CUT_OFF = 30.0
_EXPOSED, _FOR_REPLACING = 25.0, 8.0
_PER_UNLIKENESS = 0.15
_MOST_DOUBT = 0.15  # the share of its surface's confidence that a point loses if no view agrees


def hidden_points(
    field: LightField,
    view: View,
    points: Points,
    centre: np.ndarray,
    step: np.float32,
    known: Maps | None,
    least: float,
) -> tuple[np.ndarray, Points] | None:
    """The flat pixels of `view` that show none of `points`, and their new points.

    `centre` is the centre view's disparity, and `known` this view's, or `NOTHING` in places. The result is
    None if nothing is new, or if points land on all but fewer than `least` pixels.
    """
    sight = Sight.of(field, view)
    index, depth = splat(points, sight)
    unknown = index < 0
    if np.count_nonzero(unknown) < least:
        return None
    unknown |= unlike_rays(points, sight, index)
    found, confidence = depth.copy(), points.confidence.take(index)
    if known is not None:
        is_known = known[0] > NOTHING
        found, confidence = np.where(is_known, known[0], depth), np.where(is_known, known[1], confidence)
        unknown &= ~is_known
    if len(gap := np.flatnonzero(unknown)):
        surfaces, witnesses = (
            surfaces_about(sight.picture, found, step, gap),
            Witnesses.of(field, view, far=False),
        )
        _continue_surfaces(sight, witnesses, centre, step, gap, surfaces, found, confidence)
        found.put(gap, vote(sight.picture, found, 1.5 * step, gap))
    # A point is new if it is in front of all that was known along its ray, and the centre cannot see it.
    gap = np.flatnonzero(found > np.maximum(depth + step, NOTHING / 2))
    lifted = lift(sight, (found, confidence), found / step, gap)
    new = sightings(lifted, field.cameras.poses()[field.centre], centre, step) < 0
    return (gap[new], lifted.take(new)) if new.any() else None


@inline
def _exposure(sight: Sight, centre: np.ndarray, step: np.float32, y: int, x: int, d: float) -> float:
    at_y, at_x = project_back(sight.pose, y, x, d)
    return _EXPOSED if d > cover(centre, at_y, at_x) + step else 0.0


@inline
def _disagreement(sight: Sight, witnesses: Witnesses, y: int, x: int, d: float) -> float:
    """In the line of views that agrees best, since the others may not see the point."""
    least = _CUT_OFF
    for line in range(0, len(witnesses.poses), 2):
        total = 0.0
        for k in range(line, line + 2):
            error = distance(colour_in(witnesses, k, y, x, d), colour_at(sight.picture, y, x))
            total += error if error < _CUT_OFF else _CUT_OFF
        least = min(least, total / 2)
    return least


@bare_kernel
def _continue_surfaces(
    sight: Sight,
    witnesses: Witnesses,
    centre: np.ndarray,
    step: np.float32,
    gap: np.ndarray,
    surfaces: Surfaces,
    found: np.ndarray,
    confidence: np.ndarray,
) -> None:
    """Disagreement is dear, so surfaces are tried from the likeliest on, and each depth only once."""
    for i in range(len(gap)):
        y, x = gap[i] // found.shape[1], gap[i] % found.shape[1]
        depths, priors, least = surfaces.disparity[i], surfaces.cost[i], np.inf
        if found[y, x] != NOTHING:  # what is known there already
            least = _disagreement(sight, witnesses, y, x, found[y, x]) - _FOR_REPLACING
        for s in range(len(priors)):
            priors[s] = _PER_UNLIKENESS * priors[s] + _exposure(sight, centre, step, y, x, depths[s])
        while True:
            s = _least(priors)
            if not priors[s] < least:
                break
            d, disagreement = depths[s], _disagreement(sight, witnesses, y, x, depths[s])
            if priors[s] + disagreement < least:
                least, found[y, x] = priors[s] + disagreement, d
                rim = confidence[divmod(surfaces.pixel[i, s], found.shape[1])]
                confidence[y, x] = rim * (1 - _MOST_DOUBT * disagreement / _CUT_OFF)
            for other in range(len(priors)):
                priors[other] = np.inf if abs(depths[other] - d) <= step / 4 else priors[other]


@inline
def _least(values: np.ndarray) -> int:
    best, least = 0, values[0]
    for k in range(len(values)):
        best, least = k if values[k] < least else best, min(least, values[k])
    return best
