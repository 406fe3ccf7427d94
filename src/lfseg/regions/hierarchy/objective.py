"""The four terms of equation 6, and what each gains when an edge joins two regions.

The entropy rate is a sum over nodes, and kinship a sum over edges. The rest is a mean over rays of the
`score` of the ray's region.
"""

from typing import NamedTuple

from lfseg.core.kernels import inline
from lfseg.core.logarithms import log
from lfseg.regions.graph.regions import Edge, Node

_TINY = 1e-30


class Terms(NamedTuple):
    """The weight of each term, where that of the entropy rate is 1."""

    view_consistency: float
    compactness: float
    balance: float
    #: The second part of view consistency: the weight of chosen edges that join rays of one scene point.
    kinship: float


@inline
def x_log_x(x: float) -> float:
    return x * log(max(x, _TINY))


@inline
def entropy_gain(loop: float, weight: float) -> float:
    """What an edge's end adds to the entropy rate when `weight` leaves its self-loop (equations 4, 5)."""
    return x_log_x(loop) - x_log_x(weight) - x_log_x(loop - weight)


@inline
def kinship_gain(edge: Edge, weight: float, terms: Terms) -> float:
    """Equation 15 is content once a region is in every view. This asks that it be the same points in each."""
    return terms.kinship * weight * edge.kin / edge.length


@inline
def score(a: Node, b: Node, terms: Terms) -> float:
    """The part of the terms on regions that two have as one, up to a constant for each ray."""
    mass = a.mass + b.mass
    variance = _variance(mass, a.y + b.y, a.x + b.x, a.yy + b.yy + a.xx + b.xx)
    # The entropy of a square of cameras that has this spread (equation 15).
    view_consistency = log(1 + 6 * _variance(mass, a.v + b.v, a.u + b.u, a.vu + b.vu))
    balance = -log(mass)
    # Area over variance is greatest for a disc, and the same for a shape at any angle and size.
    compactness = -balance - log(variance)
    return mass * (
        terms.view_consistency * view_consistency + terms.compactness * compactness + terms.balance * balance
    )


@inline
def _variance(mass: float, first: float, second: float, squares: float) -> float:
    """Of points in a plane, from the sums of their two coordinates and of the squares of both."""
    return (squares - (first * first + second * second) / mass) / mass
