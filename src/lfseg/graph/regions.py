"""A graph of regions: what a node and an edge hold, and how two nodes become one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import LimitError
from lfseg.core.kernels import inline
from lfseg.core.limits import check_memory

#: A region, in one cache line. All but `mass`, its number of rays, are averages over its rays: where it lies
#: in the centre view (`y`, `x`), the cameras that see it (`v`, `u`), its disparity `d` with the `confidence`
#: in that, and its Lab colour. A pair of letters is a covariance, and `spread` is the cameras' variance.
NODE = np.dtype(
    [
        (name, np.float32)
        for name in (
            *("mass", "y", "x", "v", "u", "yy", "xx", "spread"),
            *("yx", "yd", "xd", "d", "confidence", "lightness", "green_red", "blue_yellow"),
        )
    ]
)

#: The boundary between nodes ``low < high``. It is `length` pairs of rays long, and the rest are sums over
#: those pairs: of their `contrast` in colour, their `step` in disparity, and the two at once, an `occlusion`.
#: `kin` counts the pairs whose two rays show one scene point.
EDGE = np.dtype(
    [("low", np.int32), ("high", np.int32)]
    + [(name, np.float32) for name in ("length", "contrast", "step", "occlusion", "kin")]
)

#: A `NODE` or an `EDGE` inside a kernel.
Record = Any
#: A float32 inside a kernel. Python's own floats would widen every sum that they enter.
Single = Any

PIXEL_VARIANCE = 1 / 12  # of a unit square, along each axis

STAGE = "Regions"  # in reports of progress

MAX_NODES = 2**31 - 2
_BYTES_PER_NODE = 330  # at the optimiser's peak, with four edges to a node


class Block(NamedTuple):
    """The nodes from `start` to `stop`, which lie close together, and edges that end at them."""

    start: int
    stop: int
    edges: np.ndarray


@dataclass
class Graph:
    """Nodes in the order of their blocks. Blocks are worked on apart, so each stays in a core's cache."""

    nodes: np.ndarray
    blocks: list[Block]
    #: The node that each began as, in the numbering of whoever built the graph.
    origins: np.ndarray
    #: ``(n, bins)``: each region's share of rays in each bin of colour. Single points have none.
    histograms: np.ndarray | None = None


def check_nodes(count: int, what: str, advice: str) -> None:
    """Refuse a graph that is too large to number or to hold."""
    if count > MAX_NODES:
        raise LimitError(f"{what} has more than the limit of {MAX_NODES:,} nodes. {advice}")
    check_memory(int(count) * _BYTES_PER_NODE, what, advice)


@inline
def stake(a: Record, b: Record) -> Single:
    """About how many rays go astray if two regions merge wrongly: those of the smaller."""
    return a.mass * b.mass / (a.mass + b.mass)


@inline
def pooled_variance(own: Single, other: Single, share: Single, gap_squared: Single) -> Single:
    """The variance of two sets together, where the other is `share` of the whole."""
    return own + share * (other - own + (np.float32(1) - share) * gap_squared)


@inline
def absorb(node: Record, other: Record) -> None:
    """Make `node` the union of the two."""
    node.mass += other.mass
    share = other.mass / node.mass
    dy, dx, dd = other.y - node.y, other.x - node.x, other.d - node.d
    dv, du = other.v - node.v, other.u - node.u
    node.yy = pooled_variance(node.yy, other.yy, share, dy * dy)
    node.xx = pooled_variance(node.xx, other.xx, share, dx * dx)
    node.yx = pooled_variance(node.yx, other.yx, share, dy * dx)
    node.yd = pooled_variance(node.yd, other.yd, share, dy * dd)
    node.xd = pooled_variance(node.xd, other.xd, share, dx * dd)
    node.spread = pooled_variance(node.spread, other.spread, share, dv * dv + du * du)
    node.y += share * dy
    node.x += share * dx
    node.d += share * dd
    node.v += share * dv
    node.u += share * du
    node.confidence += share * (other.confidence - node.confidence)
    node.lightness += share * (other.lightness - node.lightness)
    node.green_red += share * (other.green_red - node.green_red)
    node.blue_yellow += share * (other.blue_yellow - node.blue_yellow)
