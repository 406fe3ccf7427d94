"""What speaks for and against a boundary between objects, along each edge of a graph of regions."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.threads import bands, thread_map
from lfseg.regions.graph.records import record_type
from lfseg.regions.graph.regions import Edge, Graph, Node

#: The rows of cues. Appearance and depth can only speak for a boundary, and context may speak either way.
APPEARANCE, DEPTH, CONTEXT = slice(0, 6), slice(6, 11), slice(11, 21)

_SLOPE_PRIOR = 2.0  # square pixels; keeps small and thin regions from claiming a slope
_BATCH = 4000  # edges, whose cues stay in a core's cache
_TINY = 1e-9


class _Region(Protocol):
    """Means over a region, and what follows from them."""

    mass: float
    y: float
    x: float
    lightness: float
    green_red: float
    blue_yellow: float
    #: The best plane.
    d: float
    slope_y: float
    slope_x: float
    #: Sums over its edges.
    perimeter: float
    seen: float
    outline: float


_REGION = record_type(_Region, np.float32)


def map_cues(work: Callable[[np.ndarray], np.ndarray], graph: Graph) -> list[np.ndarray]:
    """What `work` makes of each batch of edges, given its ``(cues, n)`` float32 cues. None is below 0."""
    regions = np.zeros(len(graph.nodes), _REGION)
    relief = _describe(graph, regions)

    def batch(band: tuple[int, int]) -> np.ndarray:
        part = slice(*band)
        cues = np.empty((CONTEXT.stop, part.stop - part.start), np.float32)
        _fill_cues(regions, relief, graph.pairs[part], graph.edges[part], cues)
        return work(cues)

    return thread_map(batch, bands(len(graph.pairs), _BATCH))


@bare_kernel
def _describe(graph: Graph, regions: np.ndarray) -> float:
    """Gives the standard deviation of depth in the scene. Where there is none, appearance has to decide."""
    mass = d = dd = 0.0
    for i in range(len(regions)):
        node = graph.nodes[i]
        mass, d, dd = mass + node.mass, d + node.d, dd + node.dd
        _average(node, regions[i])
    for i in range(len(graph.pairs)):
        for end in range(2):
            edge, region = graph.edges[i], regions[graph.pairs[i, end]]
            region.perimeter += edge.length
            region.seen += edge.seen
            region.outline += edge.outline
    return math.sqrt(max(dd / mass - (d / mass) ** 2, 0))


@inline
def _average(node: Node, region: _Region) -> None:
    per = 1 / node.mass
    y, x, d = per * node.y, per * node.x, per * node.d
    yy, xx = per * node.yy - y * y + _SLOPE_PRIOR, per * node.xx - x * x + _SLOPE_PRIOR
    yx, yd, xd = per * node.yx - y * x, per * node.yd - y * d, per * node.xd - x * d
    region.mass, region.y, region.x, region.d = node.mass, y, x, d
    region.slope_y = (xx * yd - yx * xd) / (yy * xx - yx * yx)
    region.slope_x = (yy * xd - yx * yd) / (yy * xx - yx * yx)
    region.lightness = per * node.lightness
    region.green_red, region.blue_yellow = per * node.green_red, per * node.blue_yellow


@bare_kernel
def _fill_cues(
    regions: np.ndarray, relief: float, pairs: np.ndarray, edges: np.ndarray, cues: np.ndarray
) -> None:
    for i in range(len(pairs)):
        a, b = regions[pairs[i, 0]], regions[pairs[i, 1]]
        values = _cues(b if a.mass > b.mass else a, a if a.mass > b.mass else b, edges[i], relief)
        for k in range(len(values)):
            cues[k, i] = values[k]


@inline
def _cues(a: _Region, b: _Region, edge: Edge, relief: float) -> tuple[float, ...]:
    """Each is scaled so that 1 is about the least that matters. Region `a` is the smaller."""
    per = 1 / edge.length
    y, x = per * edge.y, per * edge.x
    appearance = (
        300 * _outline(edge),
        30 * per * edge.contrast,
        per * abs(edge.lighter),
        per * _norm(edge.redder, edge.yellower),
        abs(a.lightness - b.lightness) / 2,
        _norm(a.green_red - b.green_red, a.blue_yellow - b.blue_yellow),
    )
    depth = (
        200 * per * edge.step,
        100 * per * edge.wide_step,
        30 * abs(_plane(a, y, x) - _plane(b, y, x)),
        20 * abs(a.d - b.d),
        400 * _norm(a.slope_y - b.slope_y, a.slope_x - b.slope_x),
    )
    context = edge.length, 3 * per * edge.seen, min(relief, 3), 30 * (1 - per * edge.confidence)
    return appearance + depth + context + _side(a, edge) + _side(b, edge)


@inline
def _side(region: _Region, edge: Edge) -> tuple[float, float, float]:
    return 1.0 * region.mass, 30 * edge.length / region.perimeter, 100 * _outline(region)


@inline
def _outline(sums: Edge | _Region) -> float:
    """The chance of an outline, over as much of a boundary as the centre view shows."""
    return (sums.outline / (sums.seen + _TINY)) ** 2


@inline
def _plane(region: _Region, y: float, x: float) -> float:
    return region.d + region.slope_y * (y - region.y) + region.slope_x * (x - region.x)


@inline
def _norm(a: float, b: float) -> float:
    return math.sqrt(1.0 * a * a + b * b)
