"""The graph of bundles: a node for each scene point (Hog et al.)."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import CACHE_BYTES
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map, together
from lfseg.lightfield import View
from lfseg.regions.graph.adjacency import Adjacency, bundle_adjacency, reference_views
from lfseg.regions.graph.outlines import pair_outlines, point_outlines
from lfseg.regions.graph.points import PointGraph, make_points
from lfseg.regions.graph.regions import STAGE
from lfseg.scene import Scene

#: Up to here the index of every view stays in its cache, so counting all rays is nearly free.
_COUNTED_RAYS = CACHE_BYTES // 4
_TALLIES = 8


def bundle_graph(scene: Scene) -> PointGraph:
    """A node for each point of the scene, joined to those that it touches in a reference view."""
    views, positions = np.stack(reference_views(scene)), scene.field.positions[tuple(scene.references.T)]

    def edges() -> tuple[Adjacency, np.ndarray]:
        adjacency = bundle_adjacency(scene)
        return adjacency, pair_outlines(point_outlines(scene), adjacency.pairs, adjacency.ways)

    points, (adjacency, outlines) = together(
        lambda: make_points(scene.points, scene.step, views, positions), edges
    )
    return PointGraph(points, views, adjacency, outlines)


def counted_views(scene: Scene) -> list[View]:
    """The views whose rays decide which part of a region is the larger."""
    views = scene.references.tolist() if scene.index.size > _COUNTED_RAYS else np.ndindex(scene.field.grid)
    return [(row, col) for row, col in views]


def count_rays(scene: Scene, progress: Progress) -> np.ndarray:
    """The rays of each bundle, over the `counted_views`."""
    views = counted_views(scene)
    tallies = np.zeros((min(len(views), _TALLIES), len(scene)), np.int32)

    def count(i: int) -> None:
        for view in views[i::_TALLIES]:
            _tally(scene.shown(view).ravel(), tallies[i])

    thread_map(count, range(len(tallies)), progress, STAGE)
    return tallies.sum(axis=0, dtype=np.int32)


@bare_kernel
def _tally(view: np.ndarray, rays: np.ndarray) -> None:
    for bundle in view:
        rays[np.uint32(bundle)] += 1
