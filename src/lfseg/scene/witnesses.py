"""A few views about one view, in which its pixels can be looked up."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import inline
from lfseg.core.mixing import Colour, colour_at, plus
from lfseg.geometry.cameras import project
from lfseg.lightfield import LightField, View
from lfseg.scene.filling import WAYS


class Witnesses(NamedTuple):
    """Views in lines that lead away from one view, with their cameras relative to it."""

    pictures: np.ndarray
    gains: np.ndarray
    poses: np.ndarray

    @classmethod
    def of(cls, field: LightField, view: View, far: bool) -> "Witnesses":
        """The two nearest usable views along each way; or if `far`, the farthest and the one half way."""
        picks = (
            line[[(len(line) - 1) // 2, -1] if far else [0, min(1, len(line) - 1)]]
            for line in _lines(field, view)
        )
        return cls._at(field, view, [each for pick in picks for each in pick.tolist()])

    @classmethod
    def spread(cls, field: LightField, view: View, count: int) -> "Witnesses":
        """Up to `count` different views: the farthest along each way, and then others evenly before those."""
        lines = _lines(field, view)
        picks = (line[:: -math.ceil(len(line) / max(count // len(lines), 1))] for line in lines)
        return cls._at(field, view, [each for pick in picks for each in pick.tolist()])

    @classmethod
    def _at(cls, field: LightField, view: View, views: list[list[int]]) -> "Witnesses":
        cameras = field.cameras
        at = tuple(np.array(views, int).reshape(-1, 2).T)
        pictures = np.array([field.picture(row, col) for row, col in views], np.uint8).reshape(
            -1, *field.size, 3
        )
        return cls(pictures, cameras.gains[at] / cameras.gains[view], cameras.poses(view)[at])


def _lines(field: LightField, view: View) -> list[np.ndarray]:
    """The ``(n, 2)`` usable views along each way that has any, the nearest first."""
    lines = (view + way * np.arange(1, max(field.grid))[:, None] for way in WAYS)
    inside = (line[((line >= 0) & (line < field.grid)).all(axis=1)] for line in lines)
    return [usable for line in inside if len(usable := line[field.cameras.usable[*line.T]])]


@inline
def colour_in(witnesses: Witnesses, k: int, y: float, x: float, disparity: float) -> Colour:
    """What witness `k` shows of a point. It is NaN past the frame."""
    y, x = project(witnesses.poses[k], y, x, disparity)
    return colour_between(witnesses.pictures[k], y, x, witnesses.gains[k])


@inline
def colour_between(picture: np.ndarray, y: float, x: float, gain: np.ndarray) -> Colour:
    """The colour between the pixels of a picture, times a gain. It is NaN past the frame."""
    last_y, last_x = picture.shape[0] - 1, picture.shape[1] - 1
    if not (-0.5 < y < last_y + 0.5 and -0.5 < x < last_x + 0.5):
        return np.nan, np.nan, np.nan
    top, left, colour = int(y), int(x), (0.0, 0.0, 0.0)
    for down in range(2):
        for across in range(2):
            weight = abs(1 - down - max(y - top, 0)) * abs(1 - across - max(x - left, 0))
            colour = plus(
                colour, weight, colour_at(picture, min(top + down, last_y), min(left + across, last_x))
            )
    return colour[0] * gain[0], colour[1] * gain[1], colour[2] * gain[2]
