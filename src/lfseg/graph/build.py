"""The two graphs of a light field: one node for each bundle, or one for each ray."""

import math
from itertools import pairwise

import numpy as np

from lfseg.core.colour import to_lab
from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress, span
from lfseg.core.threads import bands, thread_map
from lfseg.depth.bundles import Bundles, Points
from lfseg.graph.adjacency import neighbours, reference_views
from lfseg.graph.affinity import Scales, measure_edges
from lfseg.graph.contraction import BLOCK_NODES
from lfseg.graph.regions import NODE, PIXEL_VARIANCE, Block, Graph
from lfseg.graph.sharpen import sharpen
from lfseg.lightfield import LightField

_STAGE = "Graph"
_CELLS = 256  # along the longer side, so that a cell's place on the curve has 16 bits and sorts in one pass
_SPREAD_BITS = np.array([int(f"{i:b}", 4) for i in range(_CELLS)], np.uint16)


def bundle_graph(field: LightField, bundles: Bundles, scales: Scales, progress: Progress = None) -> Graph:
    """A node for each bundle, joined to those that it touches in a reference view."""
    points, count = bundles.points, len(bundles)
    pixels, width = math.prod(field.size), field.size[1]
    colours = points.colour.copy()
    colours[:pixels] = sharpen(colours[:pixels].reshape(*field.size, 3)).reshape(-1, 3)
    order = _z_order(points.y, points.x, field.size)
    rank = np.empty(count, np.int32)
    rank[order] = np.arange(count, dtype=np.int32)
    views = thread_map(rank.take, reference_views(bundles))
    seen = thread_map(lambda view: np.bincount(view.ravel(), minlength=count), views)
    cameras = _camera_moments(field.positions[tuple(bundles.references.T)])
    nodes = np.zeros(count, NODE)
    tiles = bands(count, BLOCK_NODES)

    def fill(tile: tuple[int, int]) -> None:
        part = slice(*tile)
        sight = cameras.T @ np.array([rays[part] for rays in seen], np.float32)
        _fill_nodes(points, order[part], to_lab(colours.take(order[part], axis=0)), sight, nodes[part])

    def join(i: int) -> Block:
        pairs, counts = touching[i]
        one, other = order.take(pairs.T)
        apart = np.abs(one - other)
        # Centre pixels that touch only in outer views would scatter a region wherever depth is noisy.
        kept = np.flatnonzero((apart == 1) | (apart == width) | (np.maximum(one, other) >= pixels))
        return Block(*tiles[i], measure_edges(nodes, pairs.take(kept, axis=0), counts.take(kept), scales))

    thread_map(fill, tiles, span(progress, 0, 0.5), _STAGE)
    touching = neighbours(views, np.array([0] + [stop for _, stop in tiles]))
    return Graph(nodes, thread_map(join, range(len(tiles)), span(progress, 0.5, 1), _STAGE), order)


def ray_graph(field: LightField, bundles: Bundles, scales: Scales, progress: Progress = None) -> Graph:
    """A node for each ray, joined to the next ray along each of the four axes."""
    index, colours = np.empty(field.shape, np.int32), np.empty((*field.shape, 3), np.uint8)

    def load(view: tuple[int, ...]) -> None:
        index[view] = view_of(bundles.index, *view)
        colours[view] = sharpen(
            np.minimum(field.picture(*view) * field.cameras.gains[view] + 0.5, 255).astype(np.uint8)
        )

    thread_map(load, np.ndindex(field.grid), span(progress, 0, 0.2), _STAGE)
    tiles = _ray_tiles(field)
    bounds = list(pairwise(np.cumsum([0] + [index[tile].size for tile in tiles]).tolist()))
    rays = np.arange(index.size, dtype=np.int32).reshape(field.shape)
    rank, origins, nodes = np.empty_like(rays), np.empty(rays.size, np.int32), np.zeros(rays.size, NODE)
    cameras = _camera_moments(field.positions.reshape(-1, 2))

    def fill(i: int) -> None:
        tile, part = tiles[i], slice(*bounds[i])
        origins[part] = rays[tile].ravel()
        rank[tile] = np.arange(*bounds[i]).reshape(rank[tile].shape)
        sight = np.repeat(cameras.T, rank[tile][0, 0].size, axis=1)
        lab = to_lab(colours[tile].reshape(-1, 3))
        _fill_nodes(bundles.points, index[tile].flatten(), lab, sight, nodes[part])

    def join(i: int) -> Block:
        pairs = _next_along_axes(rank, tiles[i])
        return Block(*bounds[i], measure_edges(nodes, pairs, np.ones(len(pairs), np.int32), scales))

    thread_map(fill, range(len(tiles)), span(progress, 0.2, 0.5), _STAGE)
    return Graph(nodes, thread_map(join, range(len(tiles)), span(progress, 0.5, 1), _STAGE), origins)


def _z_order(y: np.ndarray, x: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The order of points along a Z curve, on which any run of points is a few compact patches."""
    cell = 1 << ((max(size) - 1) // _CELLS).bit_length()
    down, across = (
        _SPREAD_BITS.take((np.clip(place, 0, length - 1) / cell).astype(np.uint8))
        for place, length in zip((y, x), size, strict=True)
    )
    return np.argsort(down << 1 | across, kind="stable").astype(np.int32)


def _ray_tiles(field: LightField) -> list[tuple[slice, ...]]:
    """Squares of pixels through all views. Each comes before the ones below it and to its right."""
    side = math.ceil(math.sqrt(BLOCK_NODES / math.prod(field.grid)))
    tiles = [(down, across) for down in bands(field.size[0], side) for across in bands(field.size[1], side)]
    order = _z_order(
        *(np.array(tiles)[:, :, 0].T // side), (-(-field.size[0] // side), -(-field.size[1] // side))
    )
    return [(*(slice(0, views) for views in field.grid), *(slice(*ends) for ends in tiles[i])) for i in order]


def _next_along_axes(rank: np.ndarray, tile: tuple[slice, ...]) -> np.ndarray:
    """Each ray of a tile paired with the next along each axis, where there is one."""
    pairs = []
    for axis, part in enumerate(tile):
        stop = min(part.stop + 1, rank.shape[axis])
        ends = [
            rank[(*tile[:axis], shifted, *tile[axis + 1 :])].ravel()
            for shifted in (slice(part.start, stop - 1), slice(part.start + 1, stop))
        ]
        pairs.append(np.stack(ends, axis=1))
    return np.concatenate(pairs)


def _camera_moments(positions: np.ndarray) -> np.ndarray:
    """What one ray of each camera adds to a node: 1, the camera's ``v`` and ``u``, and their squares' sum."""
    return np.column_stack([np.ones(len(positions)), positions, (positions**2).sum(axis=1)]).astype(
        np.float32
    )


@bare_kernel
def _fill_nodes(
    points: Points, shown: np.ndarray, lab: np.ndarray, sight: np.ndarray, nodes: np.ndarray
) -> None:
    for i in range(len(nodes)):
        node, point = nodes[i], shown[i]
        node.mass = sight[0, i]
        node.v, node.u = sight[1, i] / node.mass, sight[2, i] / node.mass
        node.spread = max(sight[3, i] / node.mass - node.v * node.v - node.u * node.u, 0)
        node.y, node.x = points.y[point], points.x[point]
        node.yy = node.xx = PIXEL_VARIANCE
        node.d, node.confidence = points.disparity[point], points.confidence[point]
        node.lightness, node.green_red, node.blue_yellow = lab[i, 0], lab[i, 1], lab[i, 2]
