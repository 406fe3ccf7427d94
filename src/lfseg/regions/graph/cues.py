"""What speaks for and against a boundary between objects, along each edge of a graph of regions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lfseg.regions.graph.network import compressed
from lfseg.regions.graph.records import as_rows
from lfseg.regions.graph.regions import Graph

_SLOPE_PRIOR = 2.0  # square pixels; keeps small and thin regions from claiming a slope
_DARK = 16.0  # Lab's own offset: its colours over their lightness plus this do not change with the light
_BATCH = 4096  # edges, whose cues stay in a core's cache


class Cues(NamedTuple):
    """Lists of float32 arrays with a number for each edge, none below 0."""

    #: Differences, which can only speak for a boundary.
    appearance: list[np.ndarray]
    depth: list[np.ndarray]
    #: Variation inside the regions, which can only speak against one.
    noise: list[np.ndarray]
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
    #: Standard deviations in lightness and in the rest of the colour.
    texture: np.ndarray
    motley: np.ndarray
    #: The best plane, and the standard deviation from it.
    d: np.ndarray
    slope_y: np.ndarray
    slope_x: np.ndarray
    roughness: np.ndarray
    confidence: np.ndarray
    #: Means along the whole outline.
    contrast: np.ndarray
    step: np.ndarray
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
        sign = 1 - 2 * turned.astype(np.float32)
        yield _cues(small, large, edges["length"].astype(np.float32), _means(edges, np.float32), sign)


def _cues(a: _Region, b: _Region, length: np.ndarray, edge: dict[str, np.ndarray], sign: np.ndarray) -> Cues:
    """Each is scaled so that 1 is about the least that matters. Region `a` is the smaller."""
    lit_a, lit_b = a.lightness + _DARK, b.lightness + _DARK
    lighter, darker = _both_ways(edge["ridge"])
    appearance = [
        30 * edge["contrast"],
        30 * edge["wide_contrast"],
        np.abs(edge["lighter"]),
        _norm(edge["redder"], edge["yellower"]),
        darker,
        *_both_ways((a.lightness - b.lightness) / 2),
        _norm(a.green_red - b.green_red, a.blue_yellow - b.blue_yellow),
        60 * _norm(a.green_red / lit_a - b.green_red / lit_b, a.blue_yellow / lit_a - b.blue_yellow / lit_b),
    ]
    depth = [
        200 * edge["step"],
        100 * edge["wide_step"],
        *_both_ways(100 * sign * edge["nearer"]),
        *_both_ways(60 * edge["crease"]),
        30 * np.abs(_plane(a, edge["y"], edge["x"]) - _plane(b, edge["y"], edge["x"])),
        20 * np.abs(a.d - b.d),
        400 * _norm(a.slope_y - b.slope_y, a.slope_x - b.slope_x),
    ]
    noise = [cue for each in (a, b) for cue in (each.texture, each.motley, 60 * each.roughness)]
    context = [
        length,
        a.mass / a.perimeter,
        lighter,
        np.minimum(a.relief, 3),
        np.minimum(lit_a, lit_b) / 10,
        30 * (1 - edge["confidence"]),
        3 * _norm(edge["down"], edge["across"]),
    ]
    for each in (a, b):
        share = length / each.perimeter
        context += [each.mass, 30 * share, 30 * each.contrast, 30 * each.step, 30 * (1 - each.confidence)]
    return Cues(appearance, depth, noise, context)


def _regions(graph: Graph) -> _Region:
    mean = _means(graph.nodes, np.float64)
    y, x, d = mean["y"], mean["x"], mean["d"]
    yy, xx, yx = mean["yy"] - y * y + _SLOPE_PRIOR, mean["xx"] - x * x + _SLOPE_PRIOR, mean["yx"] - y * x
    yd, xd, determinant = mean["yd"] - y * d, mean["xd"] - x * d, yy * xx - yx * yx
    slope_y, slope_x = (xx * yd - yx * xd) / determinant, (yy * xd - yx * yd) / determinant
    lab = mean["lightness"], mean["green_red"], mean["blue_yellow"]
    ends = graph.pairs.ravel().astype(np.intp)
    perimeter, contrast, step = (
        np.bincount(ends, graph.edges[name].repeat(2), len(y)) for name in ("length", "contrast", "wide_step")
    )
    mass, sum_d, dd = (graph.nodes[name].sum() for name in ("mass", "d", "dd"))
    perimeter = np.maximum(perimeter, 1e-9)
    return _Region(
        graph.nodes["mass"],
        perimeter,
        y,
        x,
        *lab,
        _deviation(mean["lightness_squared"] - lab[0] * lab[0]),
        _deviation(mean["chroma_squared"] - lab[1] * lab[1] - lab[2] * lab[2]),
        d,
        slope_y,
        slope_x,
        _deviation(mean["dd"] - d * d - slope_y * yd - slope_x * xd),
        mean["confidence"],
        contrast / perimeter,
        step / perimeter,
        np.full(len(y), _deviation(dd / mass - (sum_d / mass) * (sum_d / mass))),
    )


def _means(sums: np.ndarray, dtype: type) -> dict[str, np.ndarray]:
    """Each field of some nodes or edges over the first, which is their size."""
    columns: np.ndarray = as_rows(sums).T.astype(dtype, order="C")
    return dict(zip(sums.dtype.names or (), columns / columns[0], strict=True))


def _plane(region: _Region, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    return region.d + region.slope_y * (y - region.y) + region.slope_x * (x - region.x)


def _deviation(variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(variance, 0))


def _norm(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(a * a + b * b)


def _both_ways(signed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(signed, 0), np.maximum(-signed, 0)
