"""Cut the free rays of the centre view: those near a boundary, each a node of its own."""

import numpy as np

from lfseg.core.masks import near_boundaries
from lfseg.core.progress import Progress
from lfseg.labelling.cuts.expansion import Graph, Offer, groups, minimise
from lfseg.labelling.outlines.matting import RADIUS, matte
from lfseg.scene import Scene

_STIFFNESS = 0.5  # nats for parting two rays side by side
_MOST_PRECISION = 16.0  # of a ray's share, so that its neighbours can outvote it


def sharpen(
    scene: Scene, labels: np.ndarray, fixed: np.ndarray, use_depth: bool = True, progress: Progress = None
) -> np.ndarray:
    """Move the boundaries of the centre's int32 labels to where the views show them. `fixed` pixels stay."""
    pixels = np.setdiff1d(near_boundaries(labels, RADIUS), fixed)
    rivals, share, precision = matte(scene, labels, pixels, use_depth, progress)
    nodes, graph = _grid_about(pixels, labels.shape)
    held, count = labels.take(nodes), len(pixels)
    costs = np.concatenate([np.zeros(count), (0.5 - share) * np.minimum(precision, _MOST_PRECISION)])
    choices = groups(np.concatenate([held[:count], rivals]))
    offers = [Offer(label, group % count, costs[group]) for label, group in choices]
    labels = labels.copy()
    labels.put(pixels, minimise(graph, held, offers, 1)[:count])
    return labels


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
