"""How alike two neighbouring regions are, in appearance, depth and occlusion (equations 7 to 13)."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.threads import thread_map
from lfseg.depth.bundles import Bundles
from lfseg.graph.regions import EDGE, Block, Graph, Record
from lfseg.lightfield import LightField

_SAMPLE = 4096


class Scales(NamedTuple):
    """The differences that count as half an edge."""

    colour: np.float32
    disparity: np.float32


def scene_scales(field: LightField, bundles: Bundles) -> Scales:
    """Take the scales from the scene."""
    low, high = np.percentile(bundles.points.disparity[:: len(bundles) // _SAMPLE + 1], (2, 98))
    reach = max(float(np.abs(field.positions).max()), 1)
    return Scales(np.float32(15), np.float32(max(0.03 * (high - low), 0.2 / reach)))


def measure_edges(nodes: np.ndarray, pairs: np.ndarray, counts: np.ndarray, scales: Scales) -> np.ndarray:
    """The edges between single points."""
    edges = np.empty(len(pairs), EDGE)
    _fill_edges(nodes, pairs, counts, scales, edges)
    return edges


def affinities(graph: Graph, scales: Scales, product: bool) -> list[np.ndarray]:
    """The weight in 0..1 of each edge of each block."""
    histograms = np.empty((0, 0), np.float32) if graph.histograms is None else graph.histograms

    def distances(edges: np.ndarray) -> np.ndarray:
        out = np.empty((3, len(edges)), np.float32)
        _fill_distances(graph.nodes, histograms, edges, scales, out)
        return out

    def weigh(block: Block) -> np.ndarray:
        appearance, depth, occlusion = distances(block.edges) / typical
        alike = np.exp(-appearance - depth) if product else (np.exp(-appearance) + np.exp(-depth)) / 2
        return alike / (1 + occlusion)

    stride = sum(len(block.edges) for block in graph.blocks) // _SAMPLE | 1
    sample = np.concatenate([block.edges[::stride].view("V24") for block in graph.blocks]).view(EDGE)
    typical = np.median(distances(sample).sum(axis=0))
    return thread_map(weigh, graph.blocks)


@inline
def _saturate(squared: float) -> float:
    return squared / (np.float32(1) + squared)


@inline
def _colour_gap(a: Record, b: Record, scales: Scales) -> float:
    squared = (
        (a.lightness - b.lightness) ** 2
        + (a.green_red - b.green_red) ** 2
        + (a.blue_yellow - b.blue_yellow) ** 2
    )
    return _saturate(np.sqrt(squared) / scales.colour)


@bare_kernel
def _fill_edges(
    nodes: np.ndarray, pairs: np.ndarray, counts: np.ndarray, scales: Scales, edges: np.ndarray
) -> None:
    for i in range(len(edges)):
        edge = edges[i]
        edge.low, edge.high, edge.length = pairs[i, 0], pairs[i, 1], counts[i]
        a, b = nodes[edge.low], nodes[edge.high]
        contrast, step = _colour_gap(a, b, scales), _saturate(((a.d - b.d) / scales.disparity) ** 2)
        edge.contrast, edge.step = edge.length * contrast, edge.length * step
        edge.occlusion = edge.length * contrast * step


@bare_kernel
def _fill_distances(
    nodes: np.ndarray, histograms: np.ndarray, edges: np.ndarray, scales: Scales, out: np.ndarray
) -> None:
    for i in range(len(edges)):
        edge = edges[i]
        a, b = nodes[edge.low], nodes[edge.high]
        texture = np.float32(0)
        for k in range(histograms.shape[1]):
            texture += (histograms[edge.low, k] - histograms[edge.high, k]) ** 2
        stake = np.sqrt(a.mass * b.mass / (a.mass + b.mass))
        out[0, i] = stake * (0.01 + edge.contrast / edge.length + _colour_gap(a, b, scales) + 0.2 * texture)
        out[1, i] = stake * edge.step / edge.length
        out[2, i] = stake * 3 * edge.occlusion / edge.length
