"""The graph of bundles: a node for each scene point (Hog et al.)."""

import math

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import CACHE_BYTES, view_of
from lfseg.core.progress import Progress, span
from lfseg.core.threads import bands, thread_map
from lfseg.graph.adjacency import neighbours, reference_views
from lfseg.graph.affinity import Scales, measure_edges
from lfseg.graph.contraction import BLOCK_NODES
from lfseg.graph.points import camera_moments, fill_nodes, z_order
from lfseg.graph.regions import NODE, STAGE, Block, Graph
from lfseg.scene import Scene

#: Up to here the index of every view stays in its cache, so counting all rays is nearly free.
_COUNTED_RAYS = CACHE_BYTES // 4
_TALLIES = 16


def bundle_graph(scene: Scene, scales: Scales, progress: Progress = None) -> Graph:
    """A node for each bundle, joined to those that it touches in a reference view."""
    field, points, count = scene.field, scene.points, len(scene)
    width, pixel = field.size[1], np.full(count, -1, np.int32)
    pixel[scene.shown().ravel()] = np.arange(math.prod(field.size))
    order = z_order(points.y, points.x, field.size)
    rank = np.empty(count, np.int32)
    rank[order] = np.arange(count, dtype=np.int32)
    views = thread_map(rank.take, reference_views(scene))
    seen = np.zeros((len(views), count), np.int32)
    thread_map(lambda i: _tally(views[i], seen[i]), range(len(views)))
    cameras = camera_moments(field.positions[tuple(scene.references.T)])
    nodes, tiles = np.zeros(count, NODE), bands(count, BLOCK_NODES)

    def fill(tile: tuple[int, int]) -> None:
        part = slice(*tile)
        moments = cameras @ seen[:, part].astype(np.float32)
        fill_nodes(nodes[part], points, order[part], points.colour.take(order[part], axis=0), moments)

    def join(i: int) -> Block:
        pairs, counts = touching[i]
        one, other = pixel.take(order.take(pairs.T))
        apart = np.abs(one - other)
        # Centre pixels that touch only in outer views would scatter a region wherever depth is noisy.
        kept = np.flatnonzero((apart == 1) | (apart == width) | (np.minimum(one, other) < 0))
        return Block(*tiles[i], measure_edges(nodes, pairs.take(kept, axis=0), counts.take(kept), scales))

    thread_map(fill, tiles, span(progress, 0, 0.3), STAGE)
    touching = neighbours(views, np.array([0] + [stop for _, stop in tiles]))
    blocks = thread_map(join, range(len(tiles)), span(progress, 0.7, 1), STAGE)
    return Graph(nodes, blocks, order)


def counted_views(scene: Scene) -> list[tuple[int, ...]]:
    """The views whose rays decide which part of a region is the larger."""
    if scene.index.size > _COUNTED_RAYS:
        return list(map(tuple, scene.references.tolist()))
    return list(np.ndindex(scene.index.shape[:2]))


def count_rays(scene: Scene, progress: Progress) -> np.ndarray:
    """The rays of each bundle, over the `counted_views`."""
    views = counted_views(scene)
    tallies = np.zeros((min(len(views), _TALLIES), len(scene)), np.int32)

    def count(i: int) -> None:
        for view in views[i::_TALLIES]:
            _tally(np.require(view_of(scene.index, *view), np.int32, ["C", "W"]), tallies[i])

    thread_map(count, range(len(tallies)), progress, STAGE)
    return tallies.sum(axis=0, dtype=np.int32)


@bare_kernel
def _tally(view: np.ndarray, rays: np.ndarray) -> None:
    for bundle in view.flat:
        rays[np.uint32(bundle)] += 1
