"""The graph of rays: a node for each, joined to the next along each of the four axes (Li and Heidrich)."""

import numpy as np

from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.geometry.cameras import project
from lfseg.regions.graph.adjacency import BETWEEN_VIEWS, Adjacency, side_by_side
from lfseg.regions.graph.outlines import pair_outlines, point_outlines
from lfseg.regions.graph.points import PointGraph, make_points
from lfseg.regions.graph.regions import STAGE
from lfseg.scene import Points, Scene


def ray_graph(scene: Scene, progress: Progress = None) -> PointGraph:
    """Each ray has its own colour, and the place and disparity of its point. Nodes are flat ray indices."""
    field, cameras = scene.field, scene.field.cameras
    (rows, cols), (height, width), poses = field.grid, field.size, cameras.poses().reshape(-1, 4)
    views = np.arange(scene.index.size, dtype=np.int32).reshape(-1, height, width)
    length, of_points = 1 / len(views), point_outlines(scene)

    def load(number: int) -> tuple[Points, Adjacency, np.ndarray]:
        row, col = view = divmod(number, cols)
        seen = Points(*(part.take(scene.shown(view).ravel(), axis=0) for part in scene.points))
        colour = np.uint8(np.minimum(field.picture(*view) * cameras.gains[view] + 0.5, 255))
        parts = list(side_by_side(views[number], number, np.ones(field.size, bool), length))
        # The next ray in another view is the nearest to the same point: edges follow the lines in an EPI.
        for other in [number + 1] * (col + 1 < cols) + [number + cols] * (row + 1 < rows):
            y, x = np.rint(project(poses[other], seen.y, seen.x, seen.disparity))
            there = views[other][y.clip(0, height - 1).astype(int), x.clip(0, width - 1).astype(int)]
            here = views[number].ravel()
            parts.append(Adjacency.of(np.column_stack([here, there]), length, here, BETWEEN_VIEWS))
        adjacency = Adjacency.joined(parts)
        outlines = pair_outlines(
            of_points, scene.shown(view).take(adjacency.pairs % (height * width)), adjacency.ways
        )
        return seen._replace(colour=colour.reshape(-1, 3)), adjacency, outlines

    seen, parts, outlines = zip(*thread_map(load, range(len(views)), progress, STAGE), strict=True)
    rays = Points(*map(np.concatenate, zip(*seen, strict=True)))
    points = make_points(rays, scene.step, views, poses[:, :2])
    return PointGraph(points, views, Adjacency.joined(parts), np.concatenate(outlines))
