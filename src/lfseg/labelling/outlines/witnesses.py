"""A few views about one view, in which its pixels can be looked up."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import inline
from lfseg.labelling.outlines.blend import Colour
from lfseg.lightfield import LightField, View


class Witnesses(NamedTuple):
    """A view's picture, and after it those of views about it, with their cameras relative to it."""

    pictures: np.ndarray
    gains: np.ndarray
    positions: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, field: LightField, view: View) -> "Witnesses":
        """The usable views in eight directions, at the edge of the grid and half way there."""
        cameras = field.cameras
        rows, cols = ((0, at // 2, at, (at + n) // 2, n - 1) for at, n in zip(view, field.grid, strict=True))
        ring = {(rows[2 + i * n], cols[2 + j * n]) for i in (-1, 0, 1) for j in (-1, 0, 1) for n in (1, 2)}
        views = [view, *sorted(each for each in ring - {view} if cameras.usable[each])]
        at = tuple(np.transpose(views))
        return cls(
            np.array([field.picture(*each) for each in views]),
            cameras.gains[at] / cameras.gains[view],
            cameras.positions[at] - cameras.positions[view],
            cameras.offsets[at] - cameras.offsets[view],
        )


@inline
def own_colour(witnesses: Witnesses, y: int, x: int) -> Colour:
    """A pixel of the first view."""
    pictures, row, col = witnesses.pictures, np.uint32(y), np.uint32(x)
    return float(pictures[0, row, col, 0]), float(pictures[0, row, col, 1]), float(pictures[0, row, col, 2])


@inline
def colour_in(witnesses: Witnesses, k: int, y: float, x: float, disparity: float) -> Colour:
    """What view `k` shows of the point at a place in the first, or its frame if the point is beyond that."""
    pictures, gains = witnesses.pictures, witnesses.gains
    last_y, last_x = pictures.shape[1] - 1, pictures.shape[2] - 1
    y = min(max(y - disparity * witnesses.positions[k, 0] + witnesses.offsets[k, 0], 0), last_y)
    x = min(max(x - disparity * witnesses.positions[k, 1] + witnesses.offsets[k, 1], 0), last_x)
    red = green = blue = 0.0
    for down in range(2):
        for across in range(2):
            weight = abs(1 - down - (y - int(y))) * abs(1 - across - (x - int(x)))
            row, col = np.uint32(min(int(y) + down, last_y)), np.uint32(min(int(x) + across, last_x))
            red += weight * pictures[k, row, col, 0]
            green += weight * pictures[k, row, col, 1]
            blue += weight * pictures[k, row, col, 2]
    return red * gains[k, 0], green * gains[k, 1], blue * gains[k, 2]
