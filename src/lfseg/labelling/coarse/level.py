"""One level of the hierarchy as a small graph: the energy on its regions, and the barriers between them."""

from typing import NamedTuple

import numpy as np

from lfseg.core.progress import Progress
from lfseg.labelling.coarse.linkage import Linkage
from lfseg.labelling.cuts.energy import MOST_JUMP, Edges, Energy
from lfseg.labelling.cuts.expansion import Graph

MEMBERS = 6  # bundles that stand for a region
_LEAST_PIECE = 10  # bundles

_LEAST_BARRIER = 0.05
_MOST_CONTRAST = 6.0
_CONTRAST_UNIT, _JUMP_UNIT = 2.0, 0.5
_SLANT = 40.0  # depth steps across the whole view, up to which a change of depth is no edge


class Regions(NamedTuple):
    """Regions of bundles, none of which straddles a clear depth edge."""

    #: ``(bundles,)``: the region of each, from 0.
    of_bundle: np.ndarray
    #: ``(regions,)``: the number of bundles in each.
    sizes: np.ndarray
    #: ``(regions, MEMBERS)``: bundles spread through each.
    members: np.ndarray
    #: ``(regions, 3)``: the median of their `Features.place`.
    middles: np.ndarray
    #: Pairs of regions that touch, with the mean differences along each boundary.
    boundaries: Edges
    graph: Graph
    linkage: Linkage

    @classmethod
    def of(cls, energy: Energy, edges: Edges, of_bundle: np.ndarray, progress: Progress) -> "Regions":
        """From the region of each bundle at some level."""
        of_bundle = _split_at_jumps(edges, of_bundle)
        sizes = np.bincount(of_bundle)
        count = len(sizes)
        spread = (sizes[:, None] * (np.arange(MEMBERS) + 0.5) / MEMBERS).astype(int)
        order = np.argsort(of_bundle.astype(np.min_scalar_type(count)), kind="stable")
        members = order[(sizes.cumsum() - sizes)[:, None] + spread]
        middles = np.median(energy.features.place[members], axis=1)

        boundaries, weights = _boundaries(edges, of_bundle, count)
        barriers = _barriers(energy, members, middles, boundaries)
        graph = Graph.of(count, boundaries.pairs, weights)
        linkage = Linkage.of(count, boundaries.pairs, barriers, boundaries.length, progress)
        return cls(of_bundle, sizes, members, middles, boundaries, graph, linkage)

    def sharing_with(self, bundles: np.ndarray) -> np.ndarray:
        """All bundles in the regions of some."""
        chosen = np.zeros(len(self.sizes), bool)
        chosen[self.of_bundle[bundles]] = True
        return np.flatnonzero(chosen.take(self.of_bundle))


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """For each of `count` nodes, the number of the connected part that ``(m, 2)`` `pairs` put it in."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
    return connected_components(graph, directed=False)[1]


def _split_at_jumps(edges: Edges, of_bundle: np.ndarray) -> np.ndarray:
    """Number anew, making a region of each sizeable piece that depth edges cut off from its own."""
    ends = of_bundle.take(edges.pairs)
    joined = edges.pairs.compress((ends[:, 0] == ends[:, 1]) & (edges.jump < 1), axis=0)
    piece = components(len(of_bundle), joined)
    sizes = np.bincount(piece)
    region = np.empty(len(sizes), np.int64)
    region[piece] = of_bundle
    largest, by_size = np.empty(int(region.max()) + 1, np.int64), np.argsort(sizes, kind="stable")
    largest[region[by_size]] = by_size
    kept = np.where(sizes < _LEAST_PIECE, largest[region], np.arange(len(sizes)))
    return np.unique(kept, return_inverse=True)[1].astype(np.int32).take(piece)


def _boundaries(edges: Edges, of_bundle: np.ndarray, count: int) -> tuple[Edges, np.ndarray]:
    """The edges between regions, with their mean differences, and the sum of the weights along each."""
    ends = of_bundle.take(edges.pairs)
    between = np.flatnonzero(ends[:, 0] != ends[:, 1])
    edges = Edges(*(each.take(between, axis=0) for each in edges))
    a, b = ends.take(between, axis=0).T.astype(np.int64)
    keys, boundary = np.unique(np.minimum(a, b) * count + np.maximum(a, b), return_inverse=True)
    length = np.bincount(boundary, edges.length)
    contrast, jump = (
        np.bincount(boundary, edges.length * each) / length for each in (edges.contrast, edges.jump)
    )
    pairs = np.stack(np.divmod(keys, count), axis=1).astype(np.int32)
    return Edges(pairs, length, contrast, jump), np.bincount(boundary, edges.weight)


def _barriers(energy: Energy, members: np.ndarray, middles: np.ndarray, boundaries: Edges) -> np.ndarray:
    """How much of an edge each boundary is. One that is blurred shows only between the regions' middles."""
    a, b = boundaries.pairs.T
    lab, trust = energy.features.lab[members].mean(axis=1), energy.features.trust[members].mean(axis=1)
    contrast = (boundaries.contrast + np.linalg.norm(lab[a] - lab[b], axis=1) / energy.sigma_lab) / 2
    dy, dx, rise = (middles[a] - middles[b]).T
    rise = np.clip(np.abs(rise) - _SLANT * np.hypot(dy, dx), 0, MOST_JUMP) * np.minimum(trust[a], trust[b])
    jump = (boundaries.jump + rise) / 2
    return np.sqrt(
        _LEAST_BARRIER + (contrast.clip(max=_MOST_CONTRAST) / _CONTRAST_UNIT) ** 2 + (jump / _JUMP_UNIT) ** 2
    )
