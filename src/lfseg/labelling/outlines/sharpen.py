"""Cut the free rays of the centre view: those near a boundary, each a node of its own."""

import numpy as np

from lfseg.core.progress import Progress
from lfseg.labelling.cuts.expansion import Graph, Offer, groups, minimise
from lfseg.labelling.outlines.matting import RADIUS, matte
from lfseg.labelling.outlines.outline import Outline, near_boundaries
from lfseg.labelling.outlines.witnesses import Witnesses

_STIFFNESS = 0.5  # nats for parting two rays side by side
_MOST_EVIDENCE = 8.0  # nats that one ray's colours can count


def sharpen(
    labels: np.ndarray,
    disparity: np.ndarray,
    scribbled: np.ndarray,
    witnesses: Witnesses,
    step: float,
    progress: Progress,
) -> Outline:
    """Move the boundaries of ``(H, W)`` labels to where the views show them. Flat `scribbled` pixels stay."""
    outline = Outline.of(labels, disparity)
    pixels = np.setdiff1d(near_boundaries(labels, RADIUS), scribbled)
    rivals, costs, share = matte(outline, witnesses, step, pixels, progress)
    nodes, graph = _grid_about(pixels, labels.shape)
    held, count = labels.take(nodes), len(pixels)
    costs = np.concatenate([np.zeros(count), costs.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)])
    choices = groups(np.concatenate([held[:count], rivals]))
    offers = [Offer(label, group % count, costs[group]) for label, group in choices]
    moved = (minimise(graph, held, offers, 1) != held)[:count]
    labels = labels.copy()
    labels.put(pixels[moved], rivals[moved])
    outline = Outline.of(labels, disparity)
    outline.lean_on(pixels, np.where(moved, 1 - share, share))
    return outline


def _grid_about(pixels: np.ndarray, size: tuple[int, ...]) -> tuple[np.ndarray, Graph]:
    """The flat pixels followed by their neighbours, and the graph that joins each to the eight about it."""
    y, x = np.divmod(pixels, size[1])
    node = np.full(size[0] * size[1], -1, np.int32)
    node[pixels] = np.arange(len(pixels))
    nodes, pairs, weights, count = [pixels], [], [], len(pixels)
    for dy, dx in np.ndindex(3, 3):
        if (dy, dx) == (1, 1):
            continue
        row, col = y + dy - 1, x + dx - 1
        inside = np.flatnonzero((row >= 0) & (row < size[0]) & (col >= 0) & (col < size[1]))
        other = row[inside] * size[1] + col[inside]
        nodes.append(other[node[other] < 0])
        node[nodes[-1]] = np.arange(count, count + len(nodes[-1]))
        count += len(nodes[-1])
        once = node[other] > inside
        pairs.append(np.stack([inside[once], node[other[once]]], axis=1))
        weights.append(np.full(once.sum(), _STIFFNESS / np.hypot(dy - 1, dx - 1)))
    return np.concatenate(nodes), Graph.of(count, np.concatenate(pairs), np.concatenate(weights))
