"""From a light field to its hierarchy of regions."""

import math
from functools import partial

import numpy as np

from lfseg.core.lazy import Array, PerView
from lfseg.core.progress import Progress, span
from lfseg.depth import find_bundles
from lfseg.graph.affinity import affinities, scene_scales
from lfseg.graph.build import bundle_graph, ray_graph
from lfseg.hierarchy.objective import Terms
from lfseg.hierarchy.stages import optimise
from lfseg.hierarchy.tree import Hierarchy
from lfseg.lightfield import LightField, as_field


def segment(
    field: LightField | Array,
    disparity: Array | None = None,
    *,
    graph: str = "bundles",
    view_consistency: float = 0.1,
    compactness: float = 0.1,
    balance: float = 1.0,
    affinity: str = "product",
    progress: Progress = None,
) -> Hierarchy:
    """Segment a light field into nested regions."""
    field = as_field(field)
    bundles = find_bundles(field, disparity, progress=span(progress, 0, 0.5))
    scales = scene_scales(field, bundles)
    build = bundle_graph if graph == "bundles" else ray_graph
    weigh = partial(affinities, scales=scales, product=affinity == "product")
    terms = Terms(view_consistency, compactness, balance)
    tree = optimise(
        build(field, bundles, scales, span(progress, 0.5, 0.6)), weigh, terms, span(progress, 0.6, 1)
    )
    return Hierarchy(bundles.index if graph == "bundles" else _ray_numbers(field), *tree)


def _ray_numbers(field: LightField) -> PerView:
    pixels = np.arange(math.prod(field.size), dtype=np.int32).reshape(field.size)
    return PerView(field.shape, np.int32, lambda row, col: pixels + (row * field.grid[1] + col) * pixels.size)
