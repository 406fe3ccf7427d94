"""The energy of Hog et al. on the bundles: what does not depend on the scribbles."""

from typing import NamedTuple

import numpy as np

from lfseg.core.colour import to_lab
from lfseg.core.kernels import bare_kernel
from lfseg.graph import bundle_adjacency
from lfseg.labelling.cuts.expansion import Graph
from lfseg.labelling.cuts.maxflow import Arcs, link
from lfseg.labelling.cuts.mixture import Features
from lfseg.scene import Scene

_SMOOTHNESS = 75.0  # the poster's m: nats for parting two like rays in every reference view
_LEAST_AFFINITY = 0.02  # keeps a boundary short where any place is as good as another
_SIGMA_LAB = 1.5  # times the mean colour difference of neighbours
MOST_JUMP = 4.0  # steps, past which a depth edge is no clearer
_CONFIDENT = 0.5  # of the confidence that the best tenth of the points have
_LEAST_CONFIDENT = 0.05
_LEAST_CONTRAST = 1.0  # in Lab
_SAMPLE = 1 << 14  # edges
_NO_AFFINITY = 20.0  # an exponent past which exp is as good as 0, and slow


class Edges(NamedTuple):
    """Pairs of bundles that touch. All but `pairs` are float32."""

    pairs: np.ndarray
    #: The pairs of neighbouring rays that join the two, for each reference view.
    length: np.ndarray
    #: Their differences in colour and in depth, in the units of `Features`.
    contrast: np.ndarray
    jump: np.ndarray

    @property
    def weight(self) -> np.ndarray:
        """The pairwise term, summed over the views."""
        affinity = np.exp(-np.minimum(self.contrast + self.jump**2, _NO_AFFINITY))
        return _SMOOTHNESS * self.length * (affinity + _LEAST_AFFINITY)


class Energy(NamedTuple):
    """The bundles as nodes."""

    features: Features
    graph: Graph
    #: The difference in Lab at which an affinity falls to 1/e.
    sigma_lab: float


def weigh_bundles(scene: Scene, use_depth: bool) -> tuple[Energy, Edges]:
    """The energy, and the edges that it was made from."""
    field, points = scene.field, scene.points
    depth = points.disparity * np.float32(use_depth / scene.step)
    place = np.stack([points.y / max(field.size), points.x / max(field.size), depth], axis=1)
    pairs, lengths, *_ = bundle_adjacency(scene)
    arcs, edge = link(len(scene), pairs)
    features = Features(to_lab(points.colour), place, _trust(arcs, points.confidence) * np.float32(use_depth))
    contrast, jump = np.empty((2, len(pairs)), np.float32)
    _differences(features, pairs, contrast, jump)
    sample = contrast[:: len(pairs) // _SAMPLE + 1]
    sigma_lab = _SIGMA_LAB * max(float(sample.sum()) / max(len(sample), 1), _LEAST_CONTRAST)
    edges = Edges(pairs, lengths, contrast / sigma_lab, jump)
    return Energy(features, Graph(arcs, edges.weight.take(edge)), sigma_lab), edges


def _trust(arcs: Arcs, confidence: np.ndarray) -> np.ndarray:
    """How far each bundle's depth counts. Confidence dips at every edge, so it is smoothed."""
    for _ in range(2):
        confidence, before = (
            np.empty(len(confidence), np.float32),
            np.require(confidence, np.float32, ["C", "W"]),
        )
        _average(arcs, before, confidence)
    best = float(np.percentile(confidence[:: len(confidence) // _SAMPLE + 1], 90))
    return np.minimum(confidence / max(_CONFIDENT * best, _LEAST_CONFIDENT), 1)


@bare_kernel
def _average(arcs: Arcs, values: np.ndarray, means: np.ndarray) -> None:
    for node in range(len(values)):
        total = values[node]
        for arc in range(arcs.first[node], arcs.first[node + 1]):
            total += values[arcs.head[arc]]
        means[node] = total / np.float32(arcs.first[node + 1] - arcs.first[node] + 1)


@bare_kernel
def _differences(features: Features, pairs: np.ndarray, contrast: np.ndarray, jump: np.ndarray) -> None:
    lab = features.lab
    for edge in range(len(pairs)):
        p, q = np.uint32(pairs[edge, 0]), np.uint32(pairs[edge, 1])
        squared = np.float32(0)
        for channel in range(3):
            squared += (lab[p, channel] - lab[q, channel]) ** 2
        contrast[edge] = np.sqrt(squared)
        rise = min(abs(features.place[p, 2] - features.place[q, 2]), MOST_JUMP)
        jump[edge] = rise * min(features.trust[p], features.trust[q])
