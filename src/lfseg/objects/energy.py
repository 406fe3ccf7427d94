"""The energy of Hog et al. on the bundles, and the same summed over one level of the hierarchy."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lfseg.core.colour import to_lab
from lfseg.core.kernels import bare_kernel
from lfseg.depth import Bundles
from lfseg.graph import bundle_edges
from lfseg.lightfield import LightField
from lfseg.objects.expansion import Graph
from lfseg.objects.mixture import Features
from lfseg.objects.sight import edge_step

SMOOTHNESS = 25.0  # the poster's m: nats for parting two rays that are alike, in every reference view
_LEAST_AFFINITY = 0.02  # keeps a boundary short where any place is as good as another
_SIGMA_LAB = 1.5  # times the mean colour difference of neighbours
_LEAST_CONTRAST = 1.0  # in Lab
_SAMPLE = 1 << 14  # edges
_MEMBERS = 6  # bundles that stand for a region


class Regions(NamedTuple):
    """A level of the hierarchy, as a graph of its own."""

    #: ``(bundles,)``: the region of each, from 0.
    of_bundle: np.ndarray
    #: ``(regions,)``: the number of bundles in each.
    sizes: np.ndarray
    #: ``(regions, _MEMBERS)``: bundles spread through each.
    members: np.ndarray
    graph: Graph
    #: ``(regions, regions)``: for neighbours, how much there is of an edge between them.
    barriers: sparse.csr_array


class Energy(NamedTuple):
    """All that does not depend on the scribbles."""

    features: Features
    graph: Graph
    regions: Regions
    #: The difference in Lab at which an affinity falls to 1/e.
    sigma_lab: float

    @classmethod
    def of(cls, field: LightField, bundles: Bundles, of_bundle: np.ndarray, use_depth: bool) -> "Energy":
        """Weigh the edges between bundles, and between the regions that `of_bundle` puts them in."""
        points = bundles.points
        depth = points.disparity * np.float32(use_depth / edge_step(field, bundles))
        place = np.stack([points.y / max(field.size), points.x / max(field.size), depth], axis=1)
        features = Features(
            to_lab(points.colour), place, (0.5 + points.confidence / 2) * np.float32(use_depth)
        )
        pairs, counts = bundle_edges(bundles)
        contrast, jump = np.empty((2, len(pairs)), np.float32)
        _differences(features, pairs, contrast, jump)
        sample = contrast[:: len(pairs) // _SAMPLE + 1]
        sigma_lab = _SIGMA_LAB * max(float(sample.sum()) / max(len(sample), 1), _LEAST_CONTRAST)
        contrast /= sigma_lab
        lengths = counts.astype(np.float32) / len(bundles.references)
        weights = lengths * parting_cost(contrast + jump * jump)
        regions = _contract(
            features, of_bundle, pairs, np.stack([lengths, weights, contrast, jump]), sigma_lab
        )
        return cls(features, Graph.of(len(bundles), pairs, weights), regions, sigma_lab)


def parting_cost(difference: np.ndarray) -> np.ndarray:
    """The pairwise term for two rays whose colours and depths differ by so much, in their sigmas."""
    return SMOOTHNESS * (np.exp(-np.minimum(difference, 20)) + _LEAST_AFFINITY)


def _contract(
    features: Features, of_bundle: np.ndarray, pairs: np.ndarray, measures: np.ndarray, sigma_lab: float
) -> Regions:
    sizes = np.bincount(of_bundle)
    count = len(sizes)
    spread = (sizes[:, None] * (np.arange(_MEMBERS) + 0.5) / _MEMBERS).astype(int)
    members = np.argsort(of_bundle, kind="stable")[(sizes.cumsum() - sizes)[:, None] + spread]

    a, b = of_bundle.take(pairs).T
    between = np.flatnonzero(a != b)
    a, b = a[between].astype(np.int64), b[between].astype(np.int64)
    keys, boundary = np.unique(np.minimum(a, b) * count + np.maximum(a, b), return_inverse=True)
    lengths, weights, contrast, jump = measures[:, between]
    length, weight, contrast, jump = (
        np.bincount(boundary, each) for each in (lengths, weights, lengths * contrast, lengths * jump)
    )
    low, high = np.divmod(keys, count)

    # An edge that is blurred over several pixels shows between the regions' middles, and not at their boundary.
    lab = features.lab[members].mean(axis=1)
    depth = np.median(features.place[members, 2], axis=1)
    contrast = (contrast / length + np.linalg.norm(lab[low] - lab[high], axis=1) / sigma_lab) / 2
    jump = np.minimum((jump / length + np.abs(depth[low] - depth[high])) / 2, 4)
    barrier = 0.05 + (np.minimum(contrast, 6) / 2) ** 2 + (2 * jump) ** 2
    barrier *= 1 + 1 / length
    barriers = sparse.coo_array((barrier, (low.astype(np.int32), high.astype(np.int32))), (count, count))
    graph = Graph.of(count, np.stack([low, high], axis=1), weight)
    return Regions(of_bundle, sizes, members, graph, (barriers + barriers.T).tocsr())


@bare_kernel
def _differences(features: Features, pairs: np.ndarray, contrast: np.ndarray, jump: np.ndarray) -> None:
    lab = features.lab
    for edge in range(len(pairs)):
        p, q = np.uint32(pairs[edge, 0]), np.uint32(pairs[edge, 1])
        squared = np.float32(0)
        for channel in range(3):
            squared += (lab[p, channel] - lab[q, channel]) ** 2
        contrast[edge], jump[edge] = np.sqrt(squared), abs(features.place[p, 2] - features.place[q, 2])
