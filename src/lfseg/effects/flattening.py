"""Flattening: texture goes, and the edges of objects stay. Equations 23 to 27 of Li and Heidrich.

All rays of a bundle take one colour, so there are a few unknowns for each pixel of one view, and views agree.
"""

from itertools import product

import numpy as np

from lfseg.core.colour import decode_gamma, to_lab
from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.progress import Progress, span
from lfseg.depth import Bundles, find_bundles
from lfseg.effects.energy import Edges, minimise
from lfseg.effects.inputs import checked_number
from lfseg.effects.pictures import stored
from lfseg.graph import bundle_edges
from lfseg.lightfield import LightField, as_field
from lfseg.objects.marks import whole_labels
from lfseg.objects.propagate import propagate_labels

#: The paper's alpha, beta and gamma for weights of 1, in units of the picture's contrast.
ALPHA, BETA, GAMMA = 0.8, 0.1, 0.2
MAX_WEIGHT = 100
_TOLERANCE = 0.0025  # of the contrast; the result is then within about one level of the exact minimum

#: Rows: brightness, red against blue, and green against both. It is a rotation, so distances keep.
_OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
_UNUSUAL = np.float32(2.5)  # times a region's usual step between neighbours, at which affinity halves
_LEAST_STEP = np.float32(1.0)  # in Lab
_BLOCK = 1 << 14  # bundles
_NEARBY = sorted(product(range(-3, 4), repeat=2), key=lambda step: np.hypot(*step))[1:]


def flatten(
    field: LightField | Array,
    labels: Array,
    *,
    spatial: float = 1.0,
    angular: float = 1.0,
    segmentation: float = 1.0,
    disparity: Array | None = None,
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
        disparity: Array | None = None,
        progress: Progress = None,
    ) -> None:
        self.field = field = as_field(field)
        labels = field.check_rays(labels, "labels")
        self.bundles = bundles = find_bundles(field, disparity, progress)
        self._labels = (
            labels if len(labels.shape) == 4 else propagate_labels(field, labels, bundles.disparity)
        )
        self._ids, self._region = _regions(bundles, self._labels)
        self._colours = np.einsum("kc,nc->nk", _OPPONENT, bundles.points.colour.astype(np.float32))
        some = self._colours[::7]
        self._contrast = max(float(np.linalg.norm(some - np.median(some, axis=0), axis=1).mean()), 1)
        self._blocks = _graph(field, bundles, self._region)

    def solve(
        self, spatial: float = 1.0, angular: float = 1.0, segmentation: float = 1.0, progress: Progress = None
    ) -> LightField:
        """The light field that `flatten` gives."""
        alpha = ALPHA * self._contrast * checked_number(spatial, "spatial weight", 0, MAX_WEIGHT)
        beta = BETA * self._contrast * checked_number(angular, "angular weight", 0, MAX_WEIGHT)
        gamma = GAMMA * self._contrast * checked_number(segmentation, "segmentation weight", 0, MAX_WEIGHT)
        blocks = [
            Edges(edges.pairs, edges.weights * np.where(across, np.float32(beta), np.float32(alpha)))
            for edges, across in self._blocks
        ]
        values = minimise(
            self._colours,
            blocks,
            self._region,
            gamma * (self._ids != 0),
            _TOLERANCE * self._contrast,
            progress,
        )
        sums = np.stack([np.bincount(self._region, channel) for channel in values.T], axis=1)
        means = (sums / np.bincount(self._region)[:, None]).astype(np.float32)
        table, field = self._as_stored(np.concatenate([values, means])), self.field
        views = PerView(
            field.views.shape, table.dtype, lambda *view: table.take(self._entries(*view), axis=0)
        )
        return derived(field, views, "flattened", field.linear, field.white)

    def _as_stored(self, values: np.ndarray) -> np.ndarray:
        field = self.field
        rgb = np.einsum("kc,nk->nc", _OPPONENT[:, : field.views.shape[4]], values).clip(0, 255) / 255
        return stored((decode_gamma(rgb) if field.linear else rgb) * field.white, field.views.dtype)

    def _entries(self, row: int, col: int) -> np.ndarray:
        """Each ray's bundle; where their labels differ, a nearby one with its label, or its region's mean."""
        index, labels = view_of(self.bundles.index, row, col), view_of(self._labels, row, col)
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
        region = np.searchsorted(self._ids, labels[y, x]).clip(max=len(self._ids) - 1)
        entries[y, x] = np.where(self._ids[region] == labels[y, x], len(self._region) + region, index[y, x])
        return entries


def derived(field: LightField, views: Array, what: str, linear: bool, white: float) -> LightField:
    """New views from the same cameras. They are all as bright as the centre."""
    cameras = field.cameras._replace(gains=np.ones_like(field.cameras.gains))
    result = LightField(
        views, cameras=cameras, linear=linear, depth_scale=field.depth_scale, name=f"{field.name} {what}"
    )
    result.white = white
    return result


def _regions(bundles: Bundles, labels: Array) -> tuple[np.ndarray, np.ndarray]:
    """The ids, and each bundle's place among them: that of its ray in the first reference view to show it."""
    of_bundles = np.zeros(len(bundles), labels.dtype)
    for view in bundles.references[::-1].tolist():
        of_bundles[view_of(bundles.index, *view)] = view_of(labels, *view)
    of_bundles = whole_labels(of_bundles, "labels")
    ids = np.unique(of_bundles)
    return ids, np.searchsorted(ids, of_bundles).astype(np.int32)


def _graph(field: LightField, bundles: Bundles, region: np.ndarray) -> list[tuple[Edges, np.ndarray]]:
    """The edges inside regions with their affinities, and which are angular, in blocks of whole regions."""
    spatial = bundle_edges(bundles).pairs
    pairs = np.concatenate([spatial, *_angular_pairs(field, bundles)]).view(np.uint32)
    sizes = np.bincount(region)
    block = ((np.cumsum(sizes) - sizes) // _BLOCK).astype(np.uint16)
    lab, steps = to_lab(bundles.points.colour), np.zeros((len(sizes), 2))
    affinities, keys = np.empty(len(pairs), np.float32), np.empty(len(pairs), np.uint16)
    _weigh(pairs, len(spatial), lab, region, block, steps, affinities, keys)
    order = np.argsort(keys, kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(keys // 2)))[1:]
    return [
        (Edges(pairs.take(part, axis=0), affinities.take(part)), part >= len(spatial))
        for part in sorted(filter(len, parts), key=len, reverse=True)
    ]


def _angular_pairs(field: LightField, bundles: Bundles) -> list[np.ndarray]:
    """The bundles at each pixel of the centre view and of the view above it, and of the one to its left."""
    row, col = field.centre
    return [
        np.stack([view_of(bundles.index, *each).ravel() for each in (field.centre, view)], axis=1)
        for view in ((row - 1, col), (row, col - 1))
        if min(view) >= 0
    ]


@bare_kernel
def _weigh(
    pairs: np.ndarray,
    spatial: int,
    lab: np.ndarray,
    region: np.ndarray,
    block: np.ndarray,
    steps: np.ndarray,
    affinities: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Give each pair its affinity, and a key that sorts it into its block; 0 if it is no edge.

    Texture is what is usual in a region, so that is what the distance in Lab is measured against.
    """
    for edge in range(len(pairs)):
        i, j = pairs[edge, 0], pairs[edge, 1]
        affinities[edge] = (
            (lab[i, 0] - lab[j, 0]) ** 2 + (lab[i, 1] - lab[j, 1]) ** 2 + (lab[i, 2] - lab[j, 2]) ** 2
        )
        # Edges in a row share nodes, and each would wait for the last: so even nodes' come first.
        keys[edge] = 2 * (block[region[i]] + 1) + (i & 1) if i != j and region[i] == region[j] else 0
        if keys[edge] and edge < spatial:
            steps[region[i], 0] += affinities[edge]
            steps[region[i], 1] += 1
    for edge in range(len(pairs)):
        own = region[pairs[edge, 0]]
        usual = _LEAST_STEP**2 + steps[own, 0] / max(steps[own, 1], 1)
        affinities[edge] = 1 / (1 + affinities[edge] / (_UNUSUAL**2 * usual))
