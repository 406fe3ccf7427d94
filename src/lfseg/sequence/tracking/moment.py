"""One frame, as the tracker sees it."""

from functools import cache
from typing import Self

import numpy as np
from scipy import ndimage

from lfseg.core.kernels import bare_kernel
from lfseg.core.resampling import bilinear
from lfseg.geometry.cameras import project
from lfseg.lightfield import LightField, View
from lfseg.scene import Scene

#: Gives the mean of a picture's channels, as ``picture @ THIRDS``.
THIRDS = np.full(3, 1 / 3, np.float32)
_PARALLAX = 8.0  # pixels between the nearest and the farthest, in the views that are compared


class Moment:
    """The centre view's picture, disparity and outlines, and a ring of views around it."""

    def __init__(self, field: LightField, disparity: np.ndarray, outlines: np.ndarray, step: float) -> None:
        self.field, self.disparity, self.outlines, self.step = field, disparity, outlines, step
        self.picture = picture = field.picture(*field.centre).astype(np.float32)
        self.size = field.size
        ring = _ring(field, float(np.ptp(np.percentile(disparity[::4, ::4], (2, 98)))))
        self._views = np.stack([field.picture(*view) for view in ring])
        self._poses = np.stack([field.cameras.poses(field.centre)[view] for view in ring])
        self._gains = np.stack([field.cameras.gains[view] for view in ring])
        #: The pixels that a unit of disparity moves a point in the ring.
        self.reach = float(np.abs(self._poses[:, :2]).max())
        self.blurred = cache(lambda blur: blurred(picture, blur))
        self.grey = cache(lambda blur: blurred(picture @ THIRDS, blur))

    @classmethod
    def of(cls, scene: Scene) -> Self:
        below, beside = outlines = np.sqrt(scene.outlines())
        outlines = outlines.sum(0)
        outlines[1:] += below[:-1]
        outlines[:, 1:] += beside[:, :-1]
        return cls(scene.field, scene.depth(), outlines / 4, float(scene.step))

    def mismatch(self, disparity: np.ndarray, top: int, left: int) -> np.ndarray:
        """``(2, h, w)``: how far the views differ from a part of the centre, were it at some disparity.

        The first is the mean over the views. The second is the least, which occlusion rarely raises.
        """
        disparity = np.require(disparity, np.float32, ["C", "W"])
        result = np.empty((2, *disparity.shape), np.float32)
        _mismatch(self.picture, self._views, self._poses, self._gains, disparity, top, left, result)
        return result


def blurred(picture: np.ndarray, blur: float) -> np.ndarray:
    """A picture after a box of `blur` pixels to each side, and from 2 on a second one."""
    for _ in range(2 if blur > 1 else int(blur)):
        picture = ndimage.uniform_filter(picture, 2 * int(blur) + 1, axes=(0, 1), mode="nearest")
    return picture


def _ring(field: LightField, depth: float) -> list[View]:
    """The usable views nearest to eight places about the centre, or the centre if there is no other."""
    others = [(row, col) for row, col in np.argwhere(field.cameras.usable) if (row, col) != field.centre]
    if not others:
        return [field.centre]
    places = np.array([field.cameras.poses(field.centre)[view][:2] for view in others])
    reach = min(_PARALLAX / max(depth, 1e-3), field.cameras.reach)
    wanted = reach * np.delete(np.mgrid[-1:2, -1:2].reshape(2, -1).T, 4, axis=0)
    return [others[at] for at in np.unique(np.linalg.norm(wanted[:, None] - places, axis=2).argmin(1))]


@bare_kernel
def _mismatch(
    picture: np.ndarray,
    views: np.ndarray,
    poses: np.ndarray,
    gains: np.ndarray,
    disparity: np.ndarray,
    top: int,
    left: int,
    result: np.ndarray,
) -> None:
    for i, j in np.ndindex(disparity.shape):
        total, least = 0.0, 255.0
        for view in range(len(views)):
            y, x = project(poses[view], top + i, left + j, disparity[i, j])
            off = 0.0
            for k in range(3):
                off += abs(gains[view, k] * bilinear(views[view], y, x, k) - picture[top + i, left + j, k])
            total, least = total + off / 3, min(least, off / 3)
        result[0, i, j], result[1, i, j] = total / len(views), least
