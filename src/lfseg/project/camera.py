"""The camera that a user describes, which turns disparity into metres."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import InputError, whole_numbers
from lfseg.lightfield import DepthScale, LightField
from lfseg.scene import Scene

_ABOUT = 2  # pixels round a point whose median is its disparity
_STRAY = 0.1  # the share of a view that may lie past the horizon, through errors of depth


class Camera(NamedTuple):
    """A `DepthScale`, and the focal length in the pixels of the input if that is known."""

    factor: float
    shift: float
    focal_length: float | None
    #: Whether it rests on the depth of some points, and so holds only while near and far stay as they are.
    from_points: bool = False

    def fitted(self, field: LightField) -> LightField:
        """The same views, as taken by this camera."""
        field = copy.copy(field)
        field.depth_scale = DepthScale(self.factor, self.shift)
        field.focal_length = self.focal_length
        return field


def find_camera(
    scene: Scene,
    known: float | None,
    points: Any,
    baseline: float | None,
    focal_length: float | None,
    sensor_width: float | None,
    focus: float | None,
) -> Camera:
    """The camera that the arguments of `Project.calibrate` describe. `known` is an earlier focal length."""
    for what, value in {"baseline": baseline, "focal length": focal_length, "sensor": sensor_width}.items():
        if value is not None and _positive(value, what) == math.inf:
            raise InputError(f"The {what} cannot be infinite.")
    width, shrink = scene.field.source.size[1], scene.field.source.shrink
    focal = focal_length and float(focal_length * (width / sensor_width if sensor_width else 1))
    if focal and focal < width / 10:
        raise InputError(
            f"A focal length of {focal:g} pixels is too short for views {width} wide. If it is in "
            "millimetres, give the sensor's width too."
        )
    marks = [(_disparity(scene, ray), 1 / _positive(metres, "distance")) for ray, metres in points]
    from_points = bool(marks)
    marks += [] if focus is None else [(0.0, 1 / _positive(focus, "distance of focus"))]
    disparity, nearness = np.reshape(marks or (0.0, 0.0), (-1, 2)).T
    if baseline and focal:
        factor = baseline * focal / shrink
    elif len(marks) < 2:
        raise InputError("Give the baseline and the focal length, or the distances of two points.")
    elif np.ptp(disparity) < scene.step or not np.ptp(nearness):
        raise InputError("The points lie at nearly the same depth. Choose a near one and a far one.")
    elif (factor := (disparity * (off := nearness - nearness.mean())).sum() / (off * off).sum()) < 0:
        raise InputError("The point that the views show as nearer has the larger distance. Check the two.")
    shift = float(factor * nearness.mean() - disparity.mean())
    if not marks and (scene.depth() < -scene.step).mean() > _STRAY:
        raise InputError(
            "These views agree at some distance, and not at infinity. Give that as the focus, or give the "
            "distance of one point."
        )
    focal = focal or (float(factor * shrink / baseline) if baseline else known)
    return Camera(float(factor), shift, focal, from_points)


def _positive(value: Any, what: str) -> float:
    if not isinstance(value, int | float | np.number) or not float(value) > 0:
        raise InputError(f"The {what} is a number above 0, not {value!r}.")
    return float(value)


def _disparity(scene: Scene, ray: Any) -> float:
    row, col, y, x = whole_numbers(ray, 4, "points holds pairs of (row, col, y, x) and metres", least=0)
    if not np.less((row, col, y, x), scene.field.shape).all() or scene.field.missing[row, col]:
        raise InputError(
            f"The point {(row, col, y, x)} is in no view of the light field {scene.field.shape}."
        )
    about = np.s_[max(y - _ABOUT, 0) : y + _ABOUT + 1, max(x - _ABOUT, 0) : x + _ABOUT + 1]
    return float(np.median(scene.depth((row, col))[about]))
