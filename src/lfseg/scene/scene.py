"""The scene: its points, and the one that each ray shows."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lfseg.core.lazy import Array, Lookup, view_of
from lfseg.depth.single_view import match_view
from lfseg.lightfield import LightField, View
from lfseg.scene.points import Points
from lfseg.scene.visibility import sightings

_EDGE_SHARE = 0.04  # of the range of disparities
_EDGE_PARALLAX = 0.12  # pixels, in the outermost view


def edge_step(field: LightField, centre: np.ndarray) -> np.float32:
    """The least change of disparity between neighbours that is a depth edge, given the centre view's."""
    low, high = np.percentile(centre[::4, ::4], (2, 98))
    return np.float32(math.hypot(_EDGE_SHARE * (high - low), _EDGE_PARALLAX / field.cameras.reach))


def as_bytes(outlines: np.ndarray) -> np.ndarray:
    """Outlines as a scene keeps them: the square roots of the chances, so that faint ones stay apart."""
    return (np.sqrt(outlines) * 255 + 0.5).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Scene:
    """The points of a light field, and the one that each ray shows. `lfseg.build_scene` makes it."""

    #: The views and their cameras.
    field: LightField
    points: Points
    #: ``(rows, cols, H, W)`` int32, made on demand: each ray's point. Every ray has one.
    index: Array
    #: ``(k, 2)``: the views that the points were taken from, the centre first. Each point shows in one.
    references: np.ndarray
    #: The `outlines` that are known so far, by view, as `as_bytes` gives them.
    outlined: dict[View, np.ndarray] = dataclasses.field(default_factory=dict)
    #: Of a scene that was gathered: the flat pixels of each outer reference that became points.
    own: dict[View, np.ndarray] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.points.disparity)

    @property
    def views(self) -> list[View]:
        """The `references`, as pairs."""
        return [(row, col) for row, col in self.references.tolist()]

    @property
    def disparity(self) -> "Disparity":
        """The disparity of every ray."""
        return Disparity(self)

    @property
    def confidence(self) -> Lookup:
        """How far each ray's disparity can be trusted, from 0 to 1. It is 0 in missing views."""
        return Lookup(self.index, self.points.confidence, self.field.missing)

    @cached_property
    def step(self) -> np.float32:
        """The least change of disparity between neighbouring pixels that is a depth edge."""
        return edge_step(self.field, self.depth())

    def is_of(self, field: LightField) -> bool:
        """Whether its points were taken from the pictures of `field`."""
        return field is self.field or (
            field.shape == self.field.shape
            and all(np.array_equal(field.picture(*at), self.field.picture(*at)) for at in self.views)
        )

    def shown(self, view: View | None = None) -> np.ndarray:
        """``(H, W)`` int32: the point at each pixel of a view, by default the centre. Do not write to it."""
        return np.require(view_of(self.index, *(view or self.field.centre)), np.int32, ["C", "W"])

    def depth(self, view: View | None = None) -> np.ndarray:
        """``(H, W)`` float32: the disparity of a view, by default the centre."""
        return self.points.disparity.take(self.shown(view))

    def outlines(self, view: View | None = None) -> np.ndarray:
        """``(2, H, W)`` float32: the chance that an object ends below each pixel of a view, and to its right.

        They come with estimated depth. A view that was never matched is matched now, once.
        """
        view = view or self.field.centre
        if view not in self.outlined:
            self.outlined[view] = as_bytes(match_view(self.field, view).outlines)
        return np.square(self.outlined[view] / np.float32(255))

    def sightings(self, view: View) -> np.ndarray:
        """For each point, the flat pixel at which `view` sees it, or -1 if it is hidden there."""
        return sightings(self.points, self.field.cameras.poses()[view], self.depth(view), self.step)


class Disparity(Lookup):
    """The disparity of every ray, ``(rows, cols, H, W)`` float32, made on demand."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene.index, scene.points.disparity)
        #: How far each ray's disparity can be trusted, from 0 to 1.
        self.confidence = scene.confidence
        self._scene = scene


def scene_behind(disparity: Scene | Array | None) -> Scene | None:
    """The scene that a caller's disparity is or comes from, if any, so that it is not built twice."""
    if isinstance(disparity, Disparity):
        return disparity._scene
    return disparity if isinstance(disparity, Scene) else None
