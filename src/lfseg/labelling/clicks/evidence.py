"""What the light field says of one view, and how well a mask agrees with it."""

import functools
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import view_of
from lfseg.core.masks import Crop, bounds
from lfseg.labelling.clicks.surfaces import find_surfaces
from lfseg.lightfield import View
from lfseg.regions.graph.outlines import point_outlines
from lfseg.regions.hierarchy import Hierarchy
from lfseg.scene import Scene

_REGIONS = 40


class Parts(NamedTuple):
    """A division of the view."""

    #: ``(H, W)`` int32, from 0.
    ids: np.ndarray
    areas: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray) -> "Parts":
        return cls(ids.astype(np.int32), np.maximum(np.bincount(ids.ravel()), 1))


class Outline(NamedTuple):
    """Measures of a mask. All but its area and length are shares of that length."""

    area: float
    #: Of its boundary, without what runs along the frame, where a thing may go on.
    length: float
    #: Exactly on a depth edge.
    sharp: float
    #: In front of what lies beside it, if only by a little.
    front: float
    #: On the network's outlines.
    outlined: float
    #: The depth edges within the mask.
    inner: float


class Evidence(NamedTuple):
    """A view, or a crop of one."""

    #: Disparity, in units of `Scene.step`.
    depth: np.ndarray
    #: For each pixel, the greatest chance of an outline on one of its sides.
    outlines: np.ndarray
    surfaces: Parts
    regions: Parts

    @classmethod
    def of(cls, scene: Scene, hierarchy: Hierarchy, view: View, crop: Crop) -> "Evidence":
        depth = scene.depth(view)[crop] / scene.step
        regions = hierarchy.table(min(_REGIONS, hierarchy.n_leaves)).take(
            view_of(hierarchy.index, *view)[crop]
        )
        sides = point_outlines(scene).reshape(-1, 4).take(scene.shown(view)[crop], axis=0)
        outlines = functools.reduce(np.maximum, np.moveaxis(sides, -1, 0)).clip(0)
        return cls(depth, outlines, Parts.of(find_surfaces(depth)), Parts.of(regions))

    def measure(self, mask: np.ndarray) -> Outline:
        """For an ``(H, W)`` mask that is not empty."""
        rows, cols = bounds(mask)
        sums = np.zeros(len(Outline._fields))
        _sum_outline(mask, rows.start, rows.stop, cols.start, cols.stop, self.depth, self.outlines, sums)
        return Outline(*sums[:2].tolist(), *(sums[2:] / max(sums[1], 1)).tolist())


def iou(first: np.ndarray, second: np.ndarray) -> float:
    """Of two masks."""
    return int(np.count_nonzero(first & second)) / (int(np.count_nonzero(first | second)) or 1)


@bare_kernel
def _sum_outline(
    mask: np.ndarray,
    top: int,
    bottom: int,
    left: int,
    right: int,
    depth: np.ndarray,
    outlines: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up the fields of `Outline` over each side of each pixel of a mask."""
    height, width = mask.shape
    area = length = sharp = front = outlined = inner = 0.0
    for y in range(top, bottom):
        for x in range(left, right):
            if not mask[y, x]:
                continue
            area += 1
            for row, col in (y, x + 1), (y + 1, x), (y, x - 1), (y - 1, x):
                if not (0 <= row < height and 0 <= col < width):
                    continue
                jump = depth[y, x] - depth[row, col]
                if mask[row, col]:
                    inner += jump > 1
                else:
                    length += 1
                    sharp += jump * jump / (jump * jump + 1)
                    front += (jump > 0) * jump * jump / (jump * jump + 0.25)
                    outlined += np.sqrt(max(outlines[y, x], outlines[row, col]))
    for k, total in enumerate((area, length, sharp, front, outlined, inner)):
        sums[k] = total
