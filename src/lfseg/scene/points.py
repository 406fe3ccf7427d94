"""Scene points, and a view that looks at them, as kernels take both."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import inline
from lfseg.core.mixing import Index
from lfseg.geometry.cameras import project
from lfseg.lightfield import LightField, View


class Points(NamedTuple):
    """The points of a scene, in no particular order. The rays that show one are its bundle (Hog et al.)."""

    #: ``(n,)`` float32: where the point would lie in the centre view, which may be outside its frame.
    y: np.ndarray
    x: np.ndarray
    #: ``(n,)`` float32.
    disparity: np.ndarray
    #: ``(n,)`` float32 in 0..1.
    confidence: np.ndarray
    #: ``(n, 3)`` uint8 sRGB, at the centre view's brightness.
    colour: np.ndarray

    def take(self, which: np.ndarray | slice) -> "Points":
        """Some of the points."""
        return Points(*(each[which] for each in self))

    def joined(self, others: "Points") -> "Points":
        """These points, and after them the others."""
        return Points(*map(np.concatenate, zip(self, others, strict=True)))


class Sight(NamedTuple):
    """One view."""

    picture: np.ndarray
    gain: np.ndarray
    pose: np.ndarray
    #: 1, or 0 for a view too dark for its colours to mean anything.
    trust: np.float32

    @classmethod
    def of(cls, field: LightField, view: View) -> "Sight":
        cameras = field.cameras
        gain, trust = np.array(cameras.gains[view], np.float32), np.float32(cameras.usable[view])
        return cls(field.picture(*view), gain, cameras.poses()[view], trust)


@inline
def land(points: Points, point: int | np.uint32, pose: np.ndarray) -> tuple[np.float32, np.float32]:
    """Where a point lies in a view."""
    return project(pose, points.y[point], points.x[point], points.disparity[point])


@inline
def mismatch(points: Points, point: Index, sight: Sight, y: Index, x: Index) -> np.float32:
    """How far a ray's colour is from a point's, in grey levels summed over the channels."""
    total = np.float32(0)
    for channel in range(3):
        seen = np.float32(sight.picture[y, x, channel]) * sight.gain[channel]
        total += abs(seen - np.float32(points.colour[point, channel]))
    return total * sight.trust
