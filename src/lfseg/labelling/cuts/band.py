"""Cut only the nodes near a boundary between labels."""

from collections.abc import Callable, Mapping

import numpy as np

from lfseg.core.kernels import kernel
from lfseg.core.progress import Progress, report, span
from lfseg.labelling.cuts.expansion import STAGE, Graph, Offer, groups, minimise
from lfseg.labelling.cuts.maxflow import Arcs


def cut_band(
    graph: Graph,
    labels: np.ndarray,
    free: np.ndarray,
    hops: int,
    costs: Callable[[int, np.ndarray], np.ndarray],
    also: Mapping[int, np.ndarray],
    progress: Progress,
) -> np.ndarray:
    """Let each label expand to the `free` nodes within `hops` edges of it, and to those in `also`.

    `labels` is int32, `free` is a mask, and ``costs(label, nodes)`` is the unary term.
    """
    fronts = _fronts(graph.arcs, labels)
    reached, queue = np.zeros(len(labels), bool), np.empty(len(labels), np.int64)
    band = np.zeros(len(labels), bool)
    offered, done = {}, 0
    for label, group in groups(labels[fronts]):
        nodes = _within_hops(graph.arcs, fronts[group], hops, reached, queue)
        nodes = np.union1d(nodes, also[label]) if label in also else nodes
        offered[label] = nodes[free[nodes] & (labels[nodes] != label)]
        band[offered[label]] = True
        done += len(group)
        report(progress, STAGE, 0.3 * done / len(fronts))
    band = np.flatnonzero(band)
    for label, group in groups(labels[band]):
        offered[label] = np.concatenate([offered.get(label, band[:0]), band[group]])
    offers = [Offer(label, nodes, costs(label, nodes)) for label, nodes in offered.items()]
    return minimise(graph, labels, offers, 1, span(progress, 0.3, 1))


@kernel
def _fronts(arcs: Arcs, labels: np.ndarray) -> np.ndarray:
    """The nodes with a neighbour of another label."""
    fronts, count = np.empty(len(labels), np.int64), 0
    for node in range(len(labels)):
        for arc in range(arcs.first[node], arcs.first[node + 1]):
            if labels[arcs.head[arc]] != labels[node]:
                fronts[count] = node
                count += 1
                break
    return fronts[:count]


@kernel
def _within_hops(
    arcs: Arcs, start: np.ndarray, hops: int, reached: np.ndarray, queue: np.ndarray
) -> np.ndarray:
    """The nodes at most `hops` edges from one of `start`. `reached` and `queue` are scratch."""
    begin, end = 0, len(start)
    for i in range(end):
        queue[i], reached[start[i]] = start[i], True
    for _ in range(hops):
        stop = end
        for i in range(begin, stop):
            for arc in range(arcs.first[queue[i]], arcs.first[queue[i] + 1]):
                if not reached[arcs.head[arc]]:
                    queue[end], reached[arcs.head[arc]] = arcs.head[arc], True
                    end += 1
        begin = stop
    found = np.empty(end, np.int64)
    for i in range(end):
        found[i], reached[queue[i]] = queue[i], False
    return found
