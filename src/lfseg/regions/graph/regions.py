"""A graph of regions. Its nodes and edges hold nothing but sums, so merging is adding."""

from typing import NamedTuple, Protocol

import numpy as np

from lfseg.core.errors import LimitError
from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.limits import check_memory
from lfseg.core.threads import together
from lfseg.regions.graph.adjacency import ACROSS, BETWEEN_VIEWS, Adjacency
from lfseg.regions.graph.contraction import add_rows, join_pairs
from lfseg.regions.graph.outlines import UNSEEN
from lfseg.regions.graph.points import Point, PointGraph, are_kin, colour_gap
from lfseg.regions.graph.records import as_rows, record_type

STAGE = "Regions"  # in reports of progress

MAX_NODES = 2**31 - 2
_BYTES_PER_NODE = 350  # at the peak, with four edges to a node

PIXEL_VARIANCE = 1 / 12  # of a unit square, along each axis
_NEAR, _FAR = 2, 7  # pixels from a boundary at which its two sides are read: past its blur, and for slopes
_CLEAR = 8.0  # the difference in Lab that is half an edge


class Node(Protocol):
    """A region: sums over its mass of what a `Point` holds. Two letters are a product: `yd` is y times d."""

    mass: float
    y: float
    x: float
    yy: float
    xx: float
    v: float
    u: float
    vu: float
    yx: float
    d: float
    yd: float
    xd: float
    dd: float
    confidence: float
    lightness: float
    green_red: float
    blue_yellow: float


class Edge(Protocol):
    """The boundary between two regions: sums along its length."""

    length: float
    y: float
    x: float
    #: How much of it joins rays of one scene point.
    kin: float
    confidence: float
    #: How much of it the centre view shows, and there the square root of the chance of an outline.
    seen: float
    outline: float
    #: From 0 to 1: the difference in colour from one pixel to the next.
    contrast: float
    #: The same in depth; and from one side to the other, without the slope.
    step: float
    wide_step: float
    #: The second region's side less the first's. Noise and texture cancel out of these.
    lighter: float
    redder: float
    yellower: float


NODE, EDGE = record_type(Node, np.float64), record_type(Edge, np.float64)
_FIRST_SIGNED = list(Edge.__annotations__).index("lighter")


class Graph(NamedTuple):
    #: ``(n,)`` of `NODE`.
    nodes: np.ndarray
    #: ``(m, 2)`` int32: the nodes that touch, each pair once and with the lower first.
    pairs: np.ndarray
    #: ``(m,)`` of `EDGE`.
    edges: np.ndarray

    def contracted(self, groups: np.ndarray) -> "Graph":
        """With each group of nodes as one node. `groups` is int32, and numbers them from 0."""
        pairs, targets, signs = join_pairs(self.pairs, groups)
        nodes, edges = (
            np.zeros(int(groups.max()) + 1, self.nodes.dtype),
            np.zeros(len(pairs), self.edges.dtype),
        )
        add_rows(as_rows(self.nodes), groups, signs, len(Node.__annotations__), as_rows(nodes))
        add_rows(as_rows(self.edges), targets, signs, _FIRST_SIGNED, as_rows(edges))
        return Graph(nodes, pairs, edges)


def region_graph(graph: PointGraph, groups: np.ndarray) -> Graph:
    """The graph of the regions that `groups` puts the points in, numbered from 0."""
    points, views, adjacency, outlines = graph
    groups = np.require(groups, np.int32, ["C", "W"])
    pairs, targets, signs = join_pairs(adjacency.pairs, groups)
    nodes, edges = np.zeros(int(groups.max()) + 1, NODE), np.zeros(len(pairs), EDGE)
    height, width = views.shape[1:]
    together(
        lambda: _add_boundaries(
            points, views.ravel(), height, width, adjacency, outlines, targets, signs, edges
        ),
        lambda: _add_points(points, groups, nodes),
    )
    return Graph(nodes, pairs, edges)


def check_nodes(count: int, what: str, advice: str) -> None:
    """Refuse a graph that is too large to number or to hold."""
    if count > MAX_NODES:
        raise LimitError(f"{what} has more than the limit of {MAX_NODES:,} nodes. {advice}")
    check_memory(int(count) * _BYTES_PER_NODE, what, advice)


@bare_kernel
def _add_points(points: np.ndarray, groups: np.ndarray, nodes: np.ndarray) -> None:
    for i in range(len(points)):
        _add_point(points[i], nodes[np.uint32(groups[i])])


@inline
def _add_point(point: Point, node: Node) -> None:
    mass, y, x, d = np.float64(point.mass), np.float64(point.y), np.float64(point.x), np.float64(point.d)
    node.mass += mass
    node.y += mass * y
    node.x += mass * x
    node.yy += mass * (y * y + PIXEL_VARIANCE)
    node.xx += mass * (x * x + PIXEL_VARIANCE)
    node.v += float(point.v)
    node.u += float(point.u)
    node.vu += float(point.vu)
    node.yx += mass * y * x
    node.d += mass * d
    node.yd += mass * y * d
    node.xd += mass * x * d
    node.dd += mass * d * d
    node.confidence += mass * point.confidence
    node.lightness += mass * point.lightness
    node.green_red += mass * point.green_red
    node.blue_yellow += mass * point.blue_yellow


@bare_kernel
def _add_boundaries(
    points: np.ndarray,
    views: np.ndarray,
    height: int,
    width: int,
    adjacency: Adjacency,
    outlines: np.ndarray,
    targets: np.ndarray,
    signs: np.ndarray,
    edges: np.ndarray,
) -> None:
    pairs, lengths, rays, ways = adjacency
    for i in range(len(pairs)):
        if targets[i] < 0:
            continue
        a, b, ray = points[pairs[i, 0]], points[pairs[i, 1]], rays[i]
        line = a, a, a, b, b, b
        if ways[i] != BETWEEN_VIEWS:
            stride, count = (1, width) if ways[i] == ACROSS else (width, height)
            before = int(ray // stride % count)
            after = count - 2 - before
            line = (
                points[views[ray - stride * min(_FAR, before)]],
                points[views[ray - stride * min(_NEAR, before)]],
                a,
                b,
                points[views[ray + stride * (1 + min(_NEAR, after))]],
                points[views[ray + stride * (1 + min(_FAR, after))]],
            )
        _add_crossing(line, lengths[i], signs[i], outlines[i], edges[targets[i]])


@inline
def _add_crossing(line: tuple[Point, ...], length: float, sign: int, outline: float, edge: Edge) -> None:
    """Add what six points in a line across the boundary show. The middle two are the neighbours."""
    far_a, near_a, a, b, near_b, far_b = line
    slope_a, slope_b = (near_a.d - far_a.d) / (_FAR - _NEAR), (far_b.d - near_b.d) / (_FAR - _NEAR)
    slope = max(min(slope_a, slope_b), min(max(slope_a, slope_b), 0))  # the gentler, if the two agree
    edge.length += length
    edge.y += length * (a.y + b.y) / 2
    edge.x += length * (a.x + b.x) / 2
    edge.kin += length * are_kin(a, b)
    edge.confidence += length * min(near_a.confidence, near_b.confidence)
    edge.seen += length * (outline != UNSEEN)
    edge.outline += length * np.sqrt(max(outline, 0))
    edge.contrast += length * _squash(np.sqrt(colour_gap(a, b)) / _CLEAR)
    edge.step += length * _squash(abs(b.d - a.d))
    edge.wide_step += length * _squash(abs(near_b.d - near_a.d - (2 * _NEAR + 1) * slope))
    edge.lighter += sign * length * (near_b.lightness - near_a.lightness)
    edge.redder += sign * length * (near_b.green_red - near_a.green_red)
    edge.yellower += sign * length * (near_b.blue_yellow - near_a.blue_yellow)


@inline
def _squash(ratio: float) -> float:
    """From 0 to 1, and a half at 1: past some size, a larger difference is no more sure to be an edge."""
    return ratio / (1 + ratio)
