"""The graph of rays: a node for each, joined to the next along each of the four axes (Li and Heidrich)."""

import math
from itertools import pairwise

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress, span
from lfseg.core.threads import bands, thread_map
from lfseg.graph.affinity import Scales, measure_edges
from lfseg.graph.contraction import BLOCK_NODES
from lfseg.graph.points import camera_moments, fill_nodes, z_order
from lfseg.graph.regions import NODE, STAGE, Block, Graph
from lfseg.lightfield import LightField
from lfseg.scene import Points, Scene
from lfseg.scene.points import land


def ray_graph(scene: Scene, scales: Scales, progress: Progress = None) -> Graph:
    """Each ray has its own colour, and the disparity of its bundle. Nodes began as flat ray indices."""
    field = scene.field
    index, colours = np.empty(field.shape, np.int32), np.empty((*field.shape, 3), np.uint8)
    cameras = field.cameras

    def load(view: tuple[int, ...]) -> None:
        index[view] = view_of(scene.index, *view)
        colours[view] = np.minimum(field.picture(view[0], view[1]) * cameras.gains[view] + 0.5, 255)

    thread_map(load, np.ndindex(field.grid), span(progress, 0, 0.2), STAGE)
    tiles = _tiles(field)
    bounds = list(pairwise(np.cumsum([0] + [index[:, :, *tile].size for tile in tiles]).tolist()))
    rays = np.arange(index.size, dtype=np.int32).reshape(field.shape)
    rank, origins, nodes = np.empty_like(rays), np.empty(rays.size, np.int32), np.zeros(rays.size, NODE)
    moments = camera_moments(cameras.positions.reshape(-1, 2))
    poses = cameras.poses()

    def fill(i: int) -> None:
        tile, part = np.s_[:, :, *tiles[i]], slice(*bounds[i])
        origins[part] = rays[tile].ravel()
        rank[tile] = np.arange(*bounds[i]).reshape(rank[tile].shape)
        own = np.repeat(moments, rank[tile][0, 0].size, axis=1)
        fill_nodes(nodes[part], scene.points, index[tile].flatten(), colours[tile].reshape(-1, 3), own)

    def join(i: int) -> Block:
        start, stop = bounds[i]
        pairs = np.empty((4 * (stop - start), 2), np.int32)
        count = _fill_pairs(origins[start:stop], rank, index, scene.points, poses, pairs)
        return Block(start, stop, measure_edges(nodes, pairs[:count], np.ones(count, np.int32), scales))

    thread_map(fill, range(len(tiles)), span(progress, 0.2, 0.5), STAGE)
    blocks = thread_map(join, range(len(tiles)), span(progress, 0.5, 1), STAGE)
    return Graph(nodes, blocks, origins)


def _tiles(field: LightField) -> list[tuple[slice, slice]]:
    """Squares of pixels that, through all views, hold a block of rays."""
    side = math.ceil(math.sqrt(BLOCK_NODES / math.prod(field.grid)))
    down, across = (bands(length, side) for length in field.size)
    shape = len(down), len(across)
    y, x = np.indices(shape).reshape(2, -1)
    return [(slice(*down[y[i]]), slice(*across[x[i]])) for i in z_order(y, x, shape)]


@bare_kernel
def _fill_pairs(
    rays: np.ndarray,
    rank: np.ndarray,
    index: np.ndarray,
    points: Points,
    poses: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """The next ray in another view is the one nearest to the same point: edges follow the lines in an EPI."""
    rows, cols, height, width = rank.shape
    count = 0
    for ray in rays:
        view, pixel = divmod(ray, height * width)
        own = divmod(view, cols) + divmod(pixel, width)
        for axis in range(4):
            row, col, y, x = (
                own[0] + (axis == 0),
                own[1] + (axis == 1),
                own[2] + (axis == 2),
                own[3] + (axis == 3),
            )
            if row == rows or col == cols or y == height or x == width:
                continue
            if axis < 2:
                down, across = land(points, index[own], poses[row, col])
                y, x = min(max(int(down + 0.5), 0), height - 1), min(max(int(across + 0.5), 0), width - 1)
            here, there = rank[own], rank[row, col, y, x]
            pairs[count, 0], pairs[count, 1] = min(here, there), max(here, there)
            count += 1
    return count
