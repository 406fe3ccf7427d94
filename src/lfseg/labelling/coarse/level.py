"""One level of the hierarchy, with all about it that does not depend on the strokes."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy

from lfseg.regions.graph import Graph, PointGraph, parting_chances, region_graph
from lfseg.regions.graph.contraction import join_pairs
from lfseg.regions.hierarchy import Hierarchy
from lfseg.regions.hierarchy.tree import ancestors

_REGIONS = 1500
_LEAST_IN_REGION = 16  # points, on average
_COARSER = 3  # times fewer regions, from one level at which edges are weighed to the next
_SPREAD = 100.0  # the rate at which a walker stops, for each share of the scene
#: Colours are counted in a cube with this many bins along each axis of Lab.
BINS = 20


class Level:
    """Regions of the scene's points, fine enough to hold every outline, and the edges between them."""

    def __init__(self, graph: PointGraph, hierarchy: Hierarchy) -> None:
        points = graph.points
        count = min(_REGIONS, len(points) // _LEAST_IN_REGION + 1)
        #: The region of each point, from 0.
        self.of_point = hierarchy.table(count).astype(np.int32) - 1
        regions = region_graph(graph, self.of_point)
        nodes, self.pairs, edges = regions
        self._centre = centre = self.of_point.take(graph.views[0])
        rim, side = np.concatenate([centre[0], centre[-1], centre[:, 0], centre[:, -1]]), np.sqrt(centre.size)

        #: Each region's share of the scene, and of the centre view's frame.
        self.area = nodes["mass"] / nodes["mass"].sum()
        self.frame = np.bincount(rim, minlength=count) / len(rim)
        #: ``(3, regions)``: y and x in sides of the view, and disparity in depth edges.
        self.place = np.stack([nodes["y"] / side, nodes["x"] / side, nodes["d"]]) / nodes["mass"]
        self.confidence = nodes["confidence"] / nodes["mass"]
        #: ``(regions, BINS ** 3)``: the share of each region that has each colour.
        self.colours = _colours(points, self.of_point)

        #: Of each edge, in sides of the view.
        self.length = edges["length"] / side
        #: The chance that each edge parts two objects.
        self.wall = _walls(regions, hierarchy).astype(float).clip(0.01, 0.99)

        ends = np.concatenate([self.pairs, self.pairs[:, ::-1]])
        self._arcs = scipy.sparse.csr_array((np.arange(len(ends)), tuple(ends.T)), (count, count))

    def at(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The regions that the centre view shows at, or nearest to, some `place`."""
        pixels = np.rint(np.sqrt(self._centre.size) * np.stack([y, x])).astype(int)
        return self._centre.take(np.ravel_multi_index(tuple(pixels), self._centre.shape, "clip"))

    def covered(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """``(labels, regions)``: the area of some points in each region, by their labels from 0."""
        shape = int(labels.max()) + 1, len(self.area)
        keys = np.ravel_multi_index((labels, self.of_point.take(points)), shape)
        return np.bincount(keys, minlength=shape[0] * shape[1]).reshape(shape) / len(self.of_point)

    def boxed(self, strokes: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """With one more label, on the regions that have no stroke and lie mostly in a mask of points."""
        beyond = (2 * np.bincount(self.of_point, outside) > np.bincount(self.of_point)) & ~strokes.any(axis=0)
        return np.vstack([strokes, beyond * self.area]) if beyond.any() else strokes

    def matrix(self, weights: np.ndarray) -> "scipy.sparse.csr_array":
        """The symmetric ``(regions, regions)`` matrix with a weight for each edge."""
        arcs = self._arcs
        return scipy.sparse.csr_array(
            (np.tile(weights, 2).take(arcs.data), arcs.indices, arcs.indptr), arcs.shape, copy=True
        )

    def walk(self, stops: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """For a walker who seldom crosses a `wall`, and ends in each region at the rate `stops`.

        The result takes ``(k, regions)`` parts of those rates, and gives the chance of ending by each.
        """
        flow = self.matrix(self.length * (1 / self.wall - 1) ** 2)
        system = scipy.sparse.diags_array(flow.sum(axis=0) + stops, format="csr") - flow
        factors = scipy.sparse.linalg.splu(
            system.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=1
        )
        return lambda parts: factors.solve(parts.T).T

    @cached_property
    def spread(self) -> Callable[[np.ndarray], np.ndarray]:
        """From ``(k, regions)`` areas to the share that each has of the surface about each region."""
        ends = self.walk(_SPREAD * self.area)
        return lambda areas: ends(_SPREAD * areas)


def _walls(regions: Graph, hierarchy: Hierarchy) -> np.ndarray:
    """Each edge as the largest regions that it lies between see it, so a gap in a long outline is closed."""
    walls = parting_chances(regions)
    parents, count = hierarchy.parents[: len(regions.nodes) + 1], len(regions.nodes)
    while (count := count // _COARSER) > _COARSER:
        groups = ancestors(parents, count)[1:] - 1
        merged = regions.contracted(groups)
        targets = join_pairs(regions.pairs, groups)[1]
        walls = np.where(targets < 0, walls, np.append(parting_chances(merged), 0).take(targets))
    return walls


def _colours(points: np.ndarray, of_point: np.ndarray) -> "scipy.sparse.csr_array":
    """Bins are finest near grey, where most surfaces are."""
    chroma = (points[name] for name in ("green_red", "blue_yellow"))
    axes = points["lightness"] / 100, *(0.5 + each / (2 * np.abs(each) + 50) for each in chroma)
    bins = np.ravel_multi_index([(BINS * each).astype(np.int32) for each in axes], (BINS,) * 3, "clip")
    sizes = np.bincount(of_point)
    return scipy.sparse.csr_array((1 / sizes.take(of_point), (of_point, bins)), (len(sizes), BINS**3))
