"""The weights of the random walk: high where little would be lost if a merge were wrong."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.graph.regions import Graph, stake

#: ``distance(graph, edges)``: how unlike the two ends of each edge are, above 0.
Distance: TypeAlias = Callable[[Graph, np.ndarray], np.ndarray]

_SAMPLE = 4096  # edges
_STAKE_POWER, _LENGTH_POWER = 0.85, -0.2
_HALF_WEIGHT = 0.06  # the risk that has a weight of a half, as a share of the median


def usual_risk(graph: Graph, distance: Distance) -> float:
    """The median risk of an edge, which stands for the paper's fixed sigma."""
    stride = sum(len(block.edges) for block in graph.blocks) // _SAMPLE | 1
    sample = np.concatenate([block.edges[::stride] for block in graph.blocks])
    return float(np.median(_risks(graph, sample, distance)))


def edge_weights(graph: Graph, edges: np.ndarray, distance: Distance, usual: float) -> np.ndarray:
    """Weights from 0 to 1. Their tail is long, so that even a speck's worst edges stay in order."""
    return 1 / (1 + _risks(graph, edges, distance) / (_HALF_WEIGHT * usual))


def _risks(graph: Graph, edges: np.ndarray, distance: Distance) -> np.ndarray:
    """A merge risks more the less alike the regions are, the larger, and the shorter their boundary."""
    sizes = np.empty((2, len(edges)), np.float32)
    _fill_sizes(graph.nodes, edges, sizes)
    stakes, lengths = np.log(sizes)
    return distance(graph, edges) * np.exp(_STAKE_POWER * stakes + _LENGTH_POWER * lengths)


@bare_kernel
def _fill_sizes(nodes: np.ndarray, edges: np.ndarray, sizes: np.ndarray) -> None:
    for i in range(len(edges)):
        sizes[0, i], sizes[1, i] = stake(nodes[edges[i].low], nodes[edges[i].high]), edges[i].length
