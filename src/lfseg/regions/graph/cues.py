"""What speaks for and against a boundary between objects, along each edge of a graph of regions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lfseg.regions.graph.network import compressed
from lfseg.regions.graph.records import as_rows
from lfseg.regions.graph.regions import Graph

_SLOPE_PRIOR = 2.0  # square pixels; keeps small and thin regions from claiming a slope
_BATCH = 4096  # edges, whose cues stay in a core's cache
_TINY = 1e-9


class Cues(NamedTuple):
    """Lists of float32 arrays with a number for each edge, none below 0."""

    #: Differences, which can only speak for a boundary.
    appearance: list[np.ndarray]
    depth: list[np.ndarray]
    #: What may speak either way.
    context: list[np.ndarray]

    def inputs(self) -> np.ndarray:
        return compressed([cue for kind in self for cue in kind])


class _Region(NamedTuple):
    """Means over regions, and what follows from them."""

    mass: np.ndarray
    perimeter: np.ndarray
    y: np.ndarray
    x: np.ndarray
    lightness: np.ndarray
    green_red: np.ndarray
    blue_yellow: np.ndarray
    #: The best plane.
    d: np.ndarray
    slope_y: np.ndarray
    slope_x: np.ndarray
    #: The mean along the whole perimeter.
    outline: np.ndarray
    #: The standard deviation of depth in the whole scene. Where there is none, appearance has to decide.
    relief: np.ndarray


def batches_of_cues(graph: Graph) -> Iterator[Cues]:
    """The cues of all edges in turn."""
    regions = np.array(_regions(graph), np.float32)
    for start in range(0, len(graph.pairs), _BATCH):
        first, second = graph.pairs[start : start + _BATCH].T
        turned = regions[0].take(first) > regions[0].take(second)
        ends = np.where(turned, second, first), np.where(turned, first, second)
        small, large = (_Region(*regions.take(end, axis=1)) for end in ends)
        edges = graph.edges[start : start + _BATCH]
        yield _cues(small, large, edges["length"].astype(np.float32), _means(edges, np.float32))


def _cues(a: _Region, b: _Region, length: np.ndarray, edge: dict[str, np.ndarray]) -> Cues:
    """Each is scaled so that 1 is about the least that matters. Region `a` is the smaller."""
    appearance = [
        300 * (edge["outline"] / (edge["seen"] + _TINY)) ** 2,
        30 * edge["contrast"],
        np.abs(edge["lighter"]),
        _norm(edge["redder"], edge["yellower"]),
        np.abs(a.lightness - b.lightness) / 2,
        _norm(a.green_red - b.green_red, a.blue_yellow - b.blue_yellow),
    ]
    depth = [
        200 * edge["step"],
        100 * edge["wide_step"],
        30 * np.abs(_plane(a, edge["y"], edge["x"]) - _plane(b, edge["y"], edge["x"])),
        20 * np.abs(a.d - b.d),
        400 * _norm(a.slope_y - b.slope_y, a.slope_x - b.slope_x),
    ]
    context = [length, 3 * edge["seen"], np.minimum(a.relief, 3), 30 * (1 - edge["confidence"])]
    for each in (a, b):
        context += [each.mass, 30 * length / each.perimeter, 100 * each.outline**2]
    return Cues(appearance, depth, context)


def _regions(graph: Graph) -> _Region:
    mean = _means(graph.nodes, np.float64)
    y, x, d = mean["y"], mean["x"], mean["d"]
    yy, xx, yx = mean["yy"] - y * y + _SLOPE_PRIOR, mean["xx"] - x * x + _SLOPE_PRIOR, mean["yx"] - y * x
    yd, xd, determinant = mean["yd"] - y * d, mean["xd"] - x * d, yy * xx - yx * yx
    ends = graph.pairs.ravel().astype(np.intp)
    perimeter, seen, outline = (
        np.bincount(ends, graph.edges[name].repeat(2), len(y)) for name in ("length", "seen", "outline")
    )
    mass, sum_d, dd = (graph.nodes[name].sum() for name in ("mass", "d", "dd"))
    return _Region(
        graph.nodes["mass"],
        perimeter,
        y,
        x,
        mean["lightness"],
        mean["green_red"],
        mean["blue_yellow"],
        d,
        (xx * yd - yx * xd) / determinant,
        (yy * xd - yx * yd) / determinant,
        outline / (seen + _TINY),
        np.full(len(y), np.sqrt(max(dd / mass - (sum_d / mass) * (sum_d / mass), 0))),
    )


def _means(sums: np.ndarray, dtype: type) -> dict[str, np.ndarray]:
    """Each field of some nodes or edges over the first, which is their size."""
    columns: np.ndarray = as_rows(sums).T.astype(dtype, order="C")
    return dict(zip(sums.dtype.names or (), columns / columns[0], strict=True))


def _plane(region: _Region, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    return region.d + region.slope_y * (y - region.y) + region.slope_x * (x - region.x)


def _norm(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(a * a + b * b)
