"""Bundles: all the rays that come from one scene point (Hog et al.)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lfseg.core.lazy import Array, Lookup


class Points(NamedTuple):
    """The scene points, one for each bundle.

    The first ``H * W`` are the centre view's pixels in raster order. The rest are pixels of outer views that
    show what the centre cannot see.
    """

    #: ``(n,)`` float32: where the point would lie in the centre view, which may be outside its frame.
    y: np.ndarray
    x: np.ndarray
    #: ``(n,)`` float32.
    disparity: np.ndarray
    #: ``(n,)`` float32 in 0..1.
    confidence: np.ndarray
    #: ``(n, 3)`` uint8 sRGB, at the centre view's brightness.
    colour: np.ndarray


@dataclass(frozen=True, eq=False)
class Bundles:
    """The scene points of a light field, and the one that each ray shows."""

    points: Points
    #: ``(rows, cols, H, W)`` int32, made on demand: each ray's bundle, from 0. Every ray has one.
    index: Array
    #: ``(k, 2)``: the views that the points were taken from, the centre first. Each bundle shows in one.
    references: np.ndarray

    def __len__(self) -> int:
        return len(self.points.disparity)

    @property
    def disparity(self) -> "Disparity":
        """The disparity of every ray."""
        return Disparity(self)


class Disparity(Lookup):
    """The disparity of every ray, ``(rows, cols, H, W)`` float32, made on demand from its `bundles`."""

    def __init__(self, bundles: Bundles) -> None:
        super().__init__(bundles.index, bundles.points.disparity)
        self.bundles = bundles

    @property
    def confidence(self) -> Lookup:
        """How far each ray's disparity can be trusted, from 0 to 1."""
        return Lookup(self.index, self.bundles.points.confidence)
