"""Flattening: texture goes, and the edges of objects stay. Equations 23 to 27 of Li and Heidrich.

All rays of a bundle take one colour, so there are a few unknowns for each pixel of one view, and views agree.
"""

from itertools import product

import numpy as np

from lfseg.core.colour import to_lab
from lfseg.core.labels import whole_labels
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress, span
from lfseg.effects.energy import Energy, minimise
from lfseg.effects.inputs import checked_number
from lfseg.effects.matting.antialiasing import antialiased
from lfseg.effects.pictures import derived, on_scale, stored
from lfseg.effects.texture import affinities, coarse_texture, surface_ties
from lfseg.labelling.propagate import propagate_labels
from lfseg.lightfield import LightField, as_field
from lfseg.regions.graph import bundle_adjacency
from lfseg.regions.graph.contraction import join_pairs
from lfseg.scene import Scene, build_scene

#: The paper's alpha, beta and least gamma for weights of 1, in units of the picture's contrast.
ALPHA, BETA, GAMMA = 0.8, 0.1, 0.2
MAX_WEIGHT = 100
_TOLERANCE = 0.012  # of the contrast

#: Rows: brightness, red against blue, and green against both. The last two are stretched, so that they lose
#: less of their contrast and colours stay vivid.
_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]]) * [[1], [1.5], [1.5]]
_NEARBY = sorted(product(range(-3, 4), repeat=2), key=lambda step: step[0] ** 2 + step[1] ** 2)[1:]


def flatten(
    field: LightField | Array,
    labels: Array,
    *,
    spatial: float = 1.0,
    angular: float = 1.0,
    segmentation: float = 1.0,
    disparity: Scene | Array | None = None,
    progress: Progress = None,
) -> LightField:
    """Remove texture inside regions, and keep the edges between them.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    labels
        Regions or objects, 4D or ``(H, W)`` for the centre view. Label 0 has no segmentation term.
    spatial, angular, segmentation
        The weights, against the data term, of differences between neighbours in a view, between rays at one
        pixel of neighbouring views, and between any two rays of a region. Larger is flatter.
    disparity
        ``(H, W)`` or 4D; estimated if not given.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    LightField
        With the same cameras, shape, dtype and scale. Views are made as they are indexed.
    """
    flattener = Flattener(field, labels, disparity=disparity, progress=span(progress, 0, 0.5))
    return flattener.solve(spatial, angular, segmentation, span(progress, 0.5, 1))


class Flattener:
    """`flatten` for many weights: it keeps the bundles and their graph from one result to the next."""

    def __init__(
        self,
        field: LightField | Array,
        labels: Array,
        *,
        disparity: Scene | Array | None = None,
        progress: Progress = None,
    ) -> None:
        self.field = field = as_field(field)
        labels = field.check_rays(labels, "labels")
        self.scene = scene = build_scene(field, disparity, progress)
        self._labels = labels if len(labels.shape) == 4 else propagate_labels(field, labels, scene)
        self._ids, self._region = _regions(scene, self._labels)
        self._colours = np.einsum("kc,nc->nk", _OPPONENT.astype(np.float32), scene.points.colour, order="C")
        some = scene.points.colour[::7]
        self._contrast = max(float(np.linalg.norm(some - np.median(some, axis=0), axis=1).mean()), 1)
        self._pairs, self._spatial = _edges(scene)
        lab = to_lab(scene.points.colour)
        self._affinities = affinities(self._pairs, self._spatial, lab, self._region, self._contrast)
        depth = scene.points.disparity / scene.step
        ties = surface_ties(self._pairs[: self._spatial], self._colours, self._region, depth)
        self._affinities[: self._spatial] = np.maximum(self._affinities[: self._spatial], ties)
        coarse = coarse_texture(self._colours, self._region, scene.shown())
        self._pull = np.maximum(GAMMA * self._contrast, coarse) * (self._ids != 0)

    def solve(
        self, spatial: float = 1.0, angular: float = 1.0, segmentation: float = 1.0, progress: Progress = None
    ) -> LightField:
        """The light field that `flatten` gives."""
        alpha = ALPHA * self._contrast * checked_number(spatial, "spatial weight", 0, MAX_WEIGHT)
        beta = BETA * self._contrast * checked_number(angular, "angular weight", 0, MAX_WEIGHT)
        pull = self._pull * checked_number(segmentation, "segmentation weight", 0, MAX_WEIGHT)
        weights = self._affinities * np.repeat(
            np.array([alpha, beta], np.float32), [self._spatial, len(self._pairs) - self._spatial]
        )
        energy = Energy(self._pairs, weights, self._region, pull)
        values = minimise(energy, self._colours.T, _TOLERANCE * self._contrast, progress)
        rgb = np.einsum("ck,kn->nc", np.linalg.inv(_OPPONENT).astype(np.float32), values, order="C")
        table, field = stored(rgb, np.dtype(np.uint8)), self.field
        # Channels other than grey or RGB were mixed into colours, which cannot be taken apart again.
        plain, levels = field.views.shape[4] not in (1, 3), np.arange(256, dtype=np.uint8)
        as_stored = levels if plain else stored(on_scale(field, levels), field.views.dtype)

        def make(row: int, col: int) -> np.ndarray:
            entries = self._entries(row, col)
            picture = antialiased(
                table.take(entries, axis=0), field.picture(row, col), self._region.take(entries)
            )
            return as_stored.take(picture)

        return derived(field, make, "flattened", plain)

    def _entries(self, row: int, col: int) -> np.ndarray:
        """Each ray's bundle; where their labels differ, a nearby one with its label if there is one."""
        index, labels = view_of(self.scene.index, row, col), view_of(self._labels, row, col)
        shown = self._ids.take(self._region.take(index))
        entries = index.copy()
        y, x = np.nonzero(shown != labels)
        for dy, dx in _NEARBY:
            if not y.size:
                break
            near = np.clip(y + dy, 0, index.shape[0] - 1), np.clip(x + dx, 0, index.shape[1] - 1)
            found = shown[near] == labels[y, x]
            entries[y[found], x[found]] = index[near][found]
            y, x = y[~found], x[~found]
        return entries


def _regions(scene: Scene, labels: Array) -> tuple[np.ndarray, np.ndarray]:
    """The ids, and each bundle's place among them: that of its ray in the first reference view to show it."""
    of_bundles = np.zeros(len(scene), labels.dtype)
    for view in scene.references[::-1].tolist():
        of_bundles[view_of(scene.index, *view)] = view_of(labels, *view)
    of_bundles = whole_labels(of_bundles, "labels")
    ids = np.unique(of_bundles)
    return ids, np.searchsorted(ids, of_bundles).astype(np.int32)


def _edges(scene: Scene) -> tuple[np.ndarray, int]:
    """The spatial pairs of bundles and then the angular, and how many are spatial.

    Angular pairs share a pixel in the centre view and the view above it, or the one to its left.
    """
    field = scene.field
    touching = join_pairs(bundle_adjacency(scene).pairs, np.arange(len(scene), dtype=np.int32))[0]
    (row, col), kinds = field.centre, [touching]
    for view in ((row - 1, col), (row, col - 1)):
        if min(view) >= 0 and not field.missing[view]:
            pairs = np.stack([view_of(scene.index, *each).ravel() for each in (field.centre, view)], axis=1)
            kinds.append(pairs.compress(pairs[:, 0] != pairs[:, 1], axis=0))
    # Edges along a row share nodes, and each would wait for the one before: so even nodes' go first.
    parts = [pairs.compress(pairs[:, 0] & 1 == odd, axis=0) for pairs in kinds for odd in (0, 1)]
    return np.concatenate(parts).view(np.uint32), len(kinds[0])
