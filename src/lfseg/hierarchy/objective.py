"""The four terms of equation 6, and what each gains when an edge joins two regions.

The entropy rate is a sum over nodes, and kinship a sum over edges. The rest is a mean over rays of the
`score` of the ray's region.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import inline
from lfseg.graph.regions import Record, Single, pooled_variance

_TINY = np.float32(1e-30)


class Terms(NamedTuple):
    """The weight of each term, where that of the entropy rate is 1."""

    view_consistency: float
    compactness: float
    balance: float
    #: The second part of view consistency: the weight of chosen edges that join rays of one scene point.
    kinship: float


@inline
def x_log_x(x: Single) -> Single:
    return x * np.log(max(x, _TINY))


@inline
def entropy_gain(loop: Single, weight: Single) -> Single:
    """What an edge's end adds to the entropy rate when `weight` leaves its self-loop (equations 4, 5)."""
    return x_log_x(loop) - x_log_x(weight) - x_log_x(loop - weight)


@inline
def kinship_gain(edge: Record, weight: Single, terms: Terms) -> Single:
    """Equation 15 is content once a region is in every view. This asks that it be the same points in each."""
    return terms.kinship * weight * edge.kin / edge.length


@inline
def score(mass: Single, variance: Single, spread: Single, terms: Terms) -> Single:
    """A region's part of the terms on regions, up to a constant for each ray."""
    # The entropy of a square of cameras that has this spread (equation 15).
    view_consistency = np.log(np.float32(1) + np.float32(6) * spread)
    balance = -np.log(mass)
    # Area over variance is greatest for a disc, and the same for a shape at any angle and size.
    compactness = -balance - np.log(variance)
    return mass * (
        terms.view_consistency * view_consistency + terms.compactness * compactness + terms.balance * balance
    )


@inline
def union_score(a: Record, b: Record, terms: Terms) -> Single:
    """The `score` of two regions as one."""
    mass = a.mass + b.mass
    share = b.mass / mass
    variance = pooled_variance(a.yy + a.xx, b.yy + b.xx, share, (a.y - b.y) ** 2 + (a.x - b.x) ** 2)
    spread = pooled_variance(a.spread, b.spread, share, (a.v - b.v) ** 2 + (a.u - b.u) ** 2)
    return score(mass, variance, spread, terms)
