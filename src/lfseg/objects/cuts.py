"""Cut the regions, and then the bundles in a band about the boundaries that this leaves."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from lfseg.core.kernels import kernel
from lfseg.core.progress import Progress, report, span
from lfseg.objects.energy import Energy
from lfseg.objects.expansion import Offer, minimise
from lfseg.objects.maxflow import Arcs
from lfseg.objects.mixture import Model

_SURE = 3.0  # times as far from every other label's strokes as from its own
_NEAR = 1.0  # a length of path that says nothing
_PATH_COST = 3.0  # nats for each bundle, when another label's strokes are far nearer
_TRAINING = 1500  # bundles from the strokes, and again from the sure regions, for each label
_HOPS = 3
_STAGE = "Cutting"


class Seeds(NamedTuple):
    """The scribbled bundles, and their labels from 0."""

    bundles: np.ndarray
    labels: np.ndarray


def cut_regions(
    energy: Energy, seeds: Seeds, count: int, progress: Progress
) -> tuple[np.ndarray, list[Model]]:
    """A label for each region, and each label's model. A single label gets a second: the background."""
    regions = energy.regions
    votes = np.zeros((count, len(regions.sizes)), np.int32)
    np.add.at(votes, (seeds.labels, regions.of_bundle[seeds.bundles]), 1)
    scribbled = votes.any(axis=0)
    paths = []
    for label in range(count):
        paths.append(_path_lengths(energy, votes[label] > 0))
        report(progress, _STAGE, 0.3 * (label + 1) / count)
    if count == 1 and (far := _far_side(paths[0], regions.sizes)).any():
        paths.append(_path_lengths(energy, far))
    lengths = np.array(paths)
    nearest = np.where(scribbled, votes.argmax(axis=0), lengths.argmin(axis=0))
    least = lengths.min(axis=0)
    sure = (lengths <= _SURE * least).sum(axis=0) == 1

    models, offers = [], []
    free = np.flatnonzero(~scribbled)
    members = energy.features.of(regions.members[free].ravel())
    for label, length in enumerate(lengths):
        grown = np.flatnonzero(sure & (nearest == label))
        taught = np.concatenate(
            [_thin(seeds.bundles[seeds.labels == label]), _thin(regions.members[grown].ravel())]
        )
        models.append(Model.learn(energy.features.of(taught)))
        costs = models[-1].costs(members).reshape(-1, regions.members.shape[1]).mean(axis=1)
        costs += _PATH_COST * ((length - least) / (length + least + _NEAR))[free]
        offers.append(Offer(label, free, costs * regions.sizes[free]))
        report(progress, _STAGE, 0.3 + 0.4 * (label + 1) / len(lengths))
    return minimise(regions.graph, nearest, offers, 2, span(progress, 0.7, 1)), models


def cut_band(
    energy: Energy, seeds: Seeds, of_region: np.ndarray, models: list[Model], progress: Progress
) -> np.ndarray:
    """A label for each bundle, given each region's."""
    of_bundle = energy.regions.of_bundle
    labels = of_region.astype(np.int32).take(of_bundle)
    overruled = labels[seeds.bundles] != seeds.labels
    labels[seeds.bundles] = seeds.labels
    free = np.ones(len(labels), bool)
    free[seeds.bundles] = False

    fronts = _fronts(energy.graph.arcs, labels)
    band = np.zeros(len(labels), bool)
    reached = []
    for label in range(len(models)):
        nodes = _within_hops(energy.graph.arcs, fronts[labels[fronts] == label], _HOPS)
        # A region that holds strokes of several labels is open to each of them throughout.
        shared = np.unique(of_bundle[seeds.bundles[overruled & (seeds.labels == label)]])
        if len(shared):
            nodes[np.isin(of_bundle, shared)] = True
        nodes &= free
        band |= nodes
        reached.append(np.flatnonzero(nodes & (labels != label)))
    band = np.flatnonzero(band)
    offers = []
    for label, (model, others) in enumerate(zip(models, reached, strict=True)):
        nodes = np.concatenate([others, band[labels[band] == label]])
        offers.append(Offer(label, nodes, model.costs(energy.features.of(nodes)).astype(float)))
    return minimise(energy.graph, labels, offers, 1, progress)


def _thin(bundles: np.ndarray) -> np.ndarray:
    return bundles[:: len(bundles) // _TRAINING + 1]


def _path_lengths(energy: Energy, start: np.ndarray) -> np.ndarray:
    """The least sum of barriers on the way to each region from any of `start`."""
    return np.minimum(dijkstra(energy.regions.barriers, indices=np.flatnonzero(start), min_only=True), 1e9)


def _far_side(lengths: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The regions past the threshold that best parts the near from the far, by Otsu's criterion."""
    order = np.argsort(lengths, kind="stable")
    values, shares = np.log(lengths[order] + _NEAR), sizes[order] / sizes.sum()
    near = shares.cumsum()[:-1]
    parted = (shares * (values - shares @ values)).cumsum()[:-1] ** 2 / (near * (1 - near))
    return lengths > (lengths[order[parted.argmax()]] if len(parted) else 0)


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
def _within_hops(arcs: Arcs, start: np.ndarray, hops: int) -> np.ndarray:
    """Whether each node is at most `hops` edges from one of `start`."""
    reached, queue = np.zeros(len(arcs.first) - 1, np.bool_), np.empty(len(arcs.first), np.int64)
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
    return reached
