"""Contract a graph: each group of nodes becomes one node, and the edges between two groups one edge."""

from collections.abc import Sequence

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.graph.regions import EDGE, NODE, STAGE, Block, Graph, absorb

BLOCK_NODES = 8192

_BINS = 8  # for each of L, a and b
_BIN_WIDTH = np.float32(100 / (_BINS - 1))
_HASH = np.uint64(0x9E3779B97F4A7C15)


def contract(graph: Graph, groups: Sequence[np.ndarray], progress: Progress = None) -> None:
    """Contract a graph in place. For each block, `groups` numbers its nodes from 0 by first appearance."""
    starts = np.cumsum([0] + [int(group.max()) + 1 for group in groups]).tolist()
    renumbered = _pool_nodes(graph, groups, starts, span(progress, 0, 0.4))
    # Each old block is let go once it is read, since the edges are most of the memory.
    old = dict(enumerate(graph.blocks))

    def join(run: range) -> Block:
        parts = [old.pop(block).edges for block in run]
        edges = np.empty(sum(map(len, parts)), EDGE)
        slots = np.full(2 << len(edges).bit_length(), -1, np.int32)
        count = 0
        for part in parts:
            count = _add_edges(part, renumbered, slots, edges, count)
        edges.resize(count, refcheck=False)
        return Block(starts[run.start], starts[run.stop], edges)

    graph.blocks = []
    graph.blocks = thread_map(join, _runs(starts), span(progress, 0.4, 1), STAGE)


def _runs(starts: list[int]) -> list[range]:
    """Which blocks to join so that each again has about `BLOCK_NODES`. They always get fewer, down to one."""
    count = max(min(round(starts[-1] / BLOCK_NODES), len(starts) - 2), 1)
    cuts = np.unique(np.searchsorted(starts, np.linspace(0, starts[-1], count + 1))).tolist()
    return list(map(range, cuts[:-1], cuts[1:]))


def _pool_nodes(
    graph: Graph, groups: Sequence[np.ndarray], starts: list[int], progress: Progress
) -> np.ndarray:
    """Replace the graph's nodes by those of the groups, and return each old node's new number."""
    nodes = np.zeros(starts[-1], NODE)
    histograms = np.zeros((starts[-1], 3 * _BINS), np.float32)
    origins = np.empty(starts[-1], np.int32)
    renumbered = np.empty(len(graph.nodes), np.int32)

    def pool(block: int) -> None:
        old = slice(*graph.blocks[block][:2])
        renumbered[old] = groups[block] + starts[block]
        _add_nodes(graph.nodes[old], graph.origins[old], renumbered[old], nodes, origins)
        if graph.histograms is None:
            _bin_colours(graph.nodes[old], renumbered[old], nodes, histograms)
        else:
            _add_histograms(graph.nodes[old], graph.histograms[old], renumbered[old], nodes, histograms)

    thread_map(pool, range(len(groups)), progress, STAGE)
    graph.nodes, graph.histograms, graph.origins = nodes, histograms, origins
    return renumbered


@bare_kernel
def _add_nodes(
    parts: np.ndarray, part_origins: np.ndarray, group: np.ndarray, nodes: np.ndarray, origins: np.ndarray
) -> None:
    for i in range(len(parts)):
        absorb(nodes[group[i]], parts[i])
        origins[group[i]] = part_origins[i]


@bare_kernel
def _add_histograms(
    parts: np.ndarray, of_parts: np.ndarray, group: np.ndarray, nodes: np.ndarray, histograms: np.ndarray
) -> None:
    for i in range(len(parts)):
        share = parts[i].mass / nodes[group[i]].mass
        source, target = of_parts[i], histograms[group[i]]
        for k in range(3 * _BINS):
            target[k] += share * source[k]


@bare_kernel
def _bin_colours(points: np.ndarray, group: np.ndarray, nodes: np.ndarray, histograms: np.ndarray) -> None:
    for i in range(len(points)):
        point, histogram = points[i], histograms[group[i]]
        share = point.mass / nodes[group[i]].mass
        _vote(histogram, 0, point.lightness, share)
        _vote(histogram, _BINS, point.green_red + np.float32(50), share)
        _vote(histogram, 2 * _BINS, point.blue_yellow + np.float32(50), share)


@inline
def _vote(histogram: np.ndarray, first: int, value: float, share: float) -> None:
    """Split a vote for a value in 0..100 between the two nearest bins."""
    place = min(max(value / _BIN_WIDTH, np.float32(0)), np.float32(_BINS - 1.001))
    below = int(place)
    upper = share * (place - np.float32(below))
    histogram[first + below] += share - upper
    histogram[first + below + 1] += upper


@bare_kernel
def _add_edges(old: np.ndarray, group: np.ndarray, slots: np.ndarray, edges: np.ndarray, count: int) -> int:
    """Add edges to the first `count`, whose places are in the hash table `slots`. Returns the new count."""
    mask = len(slots) - 1
    for i in range(len(old)):
        part = old[i]
        low, high = min(group[part.low], group[part.high]), max(group[part.low], group[part.high])
        if low == high:
            continue
        slot = np.int64((np.uint64(low) * _HASH + np.uint64(high)) * _HASH >> np.uint64(32)) & mask
        while slots[slot] >= 0 and (edges[slots[slot]].low != low or edges[slots[slot]].high != high):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot] = count
            edges[count] = part
            edges[count].low, edges[count].high = low, high
            count += 1
        else:
            edge = edges[slots[slot]]
            edge.length += part.length
            edge.contrast += part.contrast
            edge.step += part.step
            edge.occlusion += part.occlusion
            edge.kin += part.kin
    return count
