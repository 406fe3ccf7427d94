"""Cut the free rays of the centre view: those near a boundary, each a node of its own."""

import numpy as np

from lfseg.core.progress import Progress, span
from lfseg.objects.expansion import Graph, Offer, groups, minimise
from lfseg.objects.matting import RADIUS, matte
from lfseg.objects.outline import Outline, near_boundaries, widened
from lfseg.objects.witnesses import Witnesses

_ROUNDS = 3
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
    free = np.ones(labels.size, bool)
    free[scribbled] = False
    outline = Outline.of(labels, disparity)
    shares = np.full(labels.shape, np.nan, np.float32)
    pixels = near_boundaries(labels, RADIUS)
    for done in range(_ROUNDS):
        pixels = pixels[free[pixels]]
        rivals, costs, share = matte(
            outline, witnesses, step, pixels, span(progress, done / _ROUNDS, (done + 1) / _ROUNDS)
        )
        costs = np.clip(costs, -_MOST_EVIDENCE, _MOST_EVIDENCE)
        nodes, graph = _grid_about(pixels, labels.shape)
        held, movable = outline.labels.take(nodes), np.arange(len(pixels))
        costs = np.concatenate([np.zeros(len(pixels)), costs])
        choices = groups(np.concatenate([held[movable], rivals]))
        offers = [Offer(label, group % len(pixels), costs[group]) for label, group in choices]
        moved = (minimise(graph, held, offers, 1) != held)[movable]
        shares.put(pixels, np.where(moved, 1 - share, share))
        if not moved.any():
            break
        labels = outline.labels.copy()
        labels.put(pixels[moved], rivals[moved])
        # The first moves change the samples. After that, only a boundary that moved all it could goes on.
        unsettled = np.zeros(labels.shape, bool)
        unsettled.put(pixels[moved], True)
        if done:
            unsettled.put(near_boundaries(outline.labels, 1), False)
        outline = Outline.of(labels, disparity)
        pixels = np.intersect1d(
            widened(unsettled, RADIUS), near_boundaries(labels, RADIUS), assume_unique=True
        )
    weighed = np.flatnonzero(~np.isnan(shares))
    outline.lean_on(weighed, shares.take(weighed))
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
