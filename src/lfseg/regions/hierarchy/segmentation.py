"""From a light field, or any weighted graph, to its hierarchy of regions."""

import math
from functools import partial
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView
from lfseg.core.progress import Progress, span
from lfseg.core.threads import meanwhile
from lfseg.lightfield import LightField, as_field
from lfseg.regions.graph.affinity import merge_distances
from lfseg.regions.graph.bundles import bundle_graph, count_rays, counted_views
from lfseg.regions.graph.points import PointGraph
from lfseg.regions.graph.rays import ray_graph
from lfseg.regions.graph.regions import check_nodes, region_graph
from lfseg.regions.graph.weighted import mean_distances, weighted_graph
from lfseg.regions.hierarchy.atoms import find_atoms
from lfseg.regions.hierarchy.objective import Terms
from lfseg.regions.hierarchy.owners import find_owners
from lfseg.regions.hierarchy.stages import UNITS, Distance, optimise
from lfseg.regions.hierarchy.tree import Hierarchy, build_tree
from lfseg.scene import Scene, build_scene

MAX_WEIGHT = 1e6


class Options(NamedTuple):
    """The options of `segment` as one value, which a project can check and compare before any work."""

    graph: str = "bundles"
    view_consistency: float = 0.1
    compactness: float = 0.1
    balance: float = 1.0
    affinity: str = "product"

    def checked_terms(self, field: LightField) -> Terms:
        """The weights, unless `segment` cannot use these options on this field."""
        _check_choice("graph", self.graph, ("bundles", "rays"))
        _check_choice("affinity", self.affinity, ("product", "sum"))
        if self.graph == "rays":
            size = "x".join(map(str, field.shape))
            check_nodes(math.prod(field.shape), f"The graph of rays at {size}", 'Use graph="bundles".')
        return _checked_terms(self.view_consistency, self.compactness, self.balance)


def segment(
    field: LightField | Array,
    disparity: Scene | Array | None = None,
    *,
    objects: Array | None = None,
    graph: Literal["bundles", "rays"] = "bundles",
    view_consistency: float = 0.1,
    compactness: float = 0.1,
    balance: float = 1.0,
    affinity: Literal["product", "sum"] = "product",
    progress: Progress = None,
) -> Hierarchy:
    """Segment a light field into nested regions, by greedy maximisation of an entropy rate.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    disparity
        ``(H, W)`` for the centre view, or 4D. It is estimated if not given.
    objects
        Labels, ``(H, W)`` for the centre view or 4D, that no region may cross. With k different labels, 0
        among them, level k is the objects, and every finer region lies inside one.
    graph
        ``"bundles"`` has a node for each scene point, so labels agree across views by construction.
        ``"rays"`` has one for each ray, as in the paper, and takes far more time and memory.
    view_consistency, compactness, balance
        The weights of the terms for regions that all views see, that are round, and that are equal in size.
        Each means the same on any scene, and 0 turns its term off.
    affinity
        With ``"product"``, regions must be alike in both appearance and depth to merge. With the paper's
        ``"sum"``, either is enough.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    Hierarchy
        Its ``labels(n)`` are the regions 1 to n in every view. Equal inputs give equal results.

    References
    ----------
    Li and Heidrich, "Hierarchical and view-invariant light field segmentation by maximizing entropy rate on
    4D ray graphs", ACM Transactions on Graphics 38(6), 2019.

    Examples
    --------
    >>> from lfseg.samples import render_scene
    >>> labels = segment(render_scene(grid=(3, 3), size=(48, 64)).views).labels(20)
    >>> labels.shape, int(labels.max())
    ((3, 3, 48, 64), 20)
    """
    field = as_field(field)
    terms = Options(graph, view_consistency, compactness, balance, affinity).checked_terms(field)
    objects = None if objects is None else field.check_rays(objects, "objects")
    on_rays = graph == "rays"

    begun = 0.05 if on_rays else 0.5 if disparity is None else 0.2
    scene = build_scene(field, disparity, progress=span(progress, 0, begun))
    progress = span(progress, begun, 1)
    index, count = (_ray_numbers(field), scene.index.size) if on_rays else (scene.index, len(scene))
    owners = np.zeros(count, np.int32)
    if objects is not None:
        owners, index = find_owners(field, index, count, objects)
    distance = partial(merge_distances, product=affinity == "product")
    with meanwhile(scene.shown, [] if on_rays else counted_views(scene)):
        points = ray_graph(scene, span(progress, 0, 0.2)) if on_rays else bundle_graph(scene)
        merges = merge_points(points, distance, terms, owners, span(progress, 0.2, 0.85))
        del points
    sizes = np.ones(count, np.uint8) if on_rays else count_rays(scene, span(progress, 0.85, 0.95))
    return Hierarchy(index, *build_tree(merges, sizes, span(progress, 0.95, 1)), field.missing)


def merge_points(
    graph: PointGraph, distance: Distance, terms: Terms, owners: np.ndarray, progress: Progress = None
) -> list[np.ndarray]:
    """The merges that `build_tree` takes."""
    atoms = find_atoms(graph, UNITS.kinship * terms.kinship, owners, span(progress, 0, 0.5))
    regions = region_graph(graph, atoms.groups)
    return atoms.then(optimise(regions, distance, terms, atoms.owners, span(progress, 0.5, 1))).merges


def segment_graph(
    pairs: Any, weights: Any, nodes: int | None = None, *, balance: float = 1.0, progress: Progress = None
) -> Hierarchy:
    """Segment any weighted graph, such as that of an image, a video or a volume, with the same optimiser.

    Parameters
    ----------
    pairs
        ``(edges, 2)``: the nodes that each edge joins, numbered from 0.
    weights
        ``(edges,)``: how alike the two are, on any scale from 0 up.
    nodes
        How many there are, where the last ones have no edge. Parts that no edge joins merge last.
    balance, progress
        As for `segment`.

    Returns
    -------
    Hierarchy
        Its ``table(n)`` is the region of each node, from 1 to n.
    """
    terms = _checked_terms(0, 0, balance)
    graph = weighted_graph(pairs, weights, nodes)
    level = optimise(graph, mean_distances, terms, np.zeros(len(graph.nodes), np.int32), progress)
    leaves, parents = build_tree(level.merges, np.ones(len(graph.nodes)))
    return Hierarchy(np.arange(len(leaves), dtype=np.int32).reshape(1, 1, 1, -1), leaves, parents)


def _checked_terms(view_consistency: float, compactness: float, balance: float) -> Terms:
    terms = Terms(view_consistency, compactness, balance, kinship=view_consistency)
    for name, weight in terms._asdict().items():
        if not isinstance(weight, Real) or not 0 <= float(weight) <= MAX_WEIGHT:
            raise InputError(
                f"The weight {name} must be a number from 0 to {MAX_WEIGHT:,.0f}, not {weight!r}."
            )
    return Terms(*map(float, terms))


def _check_choice(name: str, value: str, choices: tuple[str, str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"The {name} must be {choices[0]!r} or {choices[1]!r}, not {value!r}.")


def _ray_numbers(field: LightField) -> PerView:
    pixels = np.arange(math.prod(field.size), dtype=np.int32).reshape(field.size)
    cols = field.grid[1]
    return PerView(field.shape, np.int32, lambda row, col: pixels + int(row * cols + col) * pixels.size)
