"""The rule for mixed pixels: a pixel on an outline is ``(1 - share) * own + share * other``."""

from typing import TypeAlias

import numpy as np

from lfseg.core.kernels import inline

#: An unsigned one spares a kernel the check for a negative index.
Index: TypeAlias = int | np.uint32
Colour: TypeAlias = tuple[float, float, float]
#: The colour on one side of an outline, and its variance as a guess at that side's part of a pixel.
Side: TypeAlias = tuple[Colour, float]

NOISE = 3.0  # grey levels
_MISFIT = 3.0  # what no mixture explains tells of errors along the contrast too


@inline
def colour_at(picture: np.ndarray, y: Index, x: Index) -> Colour:
    """A pixel, as numbers that a kernel can keep in registers."""
    row, col = np.uint32(y), np.uint32(x)
    return float(picture[row, col, 0]), float(picture[row, col, 1]), float(picture[row, col, 2])


@inline
def plus(colour: Colour, weight: float, other: Colour) -> Colour:
    """``colour + weight * other``."""
    return colour[0] + weight * other[0], colour[1] + weight * other[1], colour[2] + weight * other[2]


@inline
def dot(a: Colour, b: Colour) -> float:
    """The sum of the channels' products."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def distance(a: Colour, b: Colour) -> float:
    """The difference of two colours, summed over the channels."""
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2])


@inline
def squared_distance(a: Colour, b: Colour) -> float:
    """The squared difference of two colours."""
    change = plus(a, -1.0, b)
    return dot(change, change)


@inline
def mixture(seen: Colour, own: Side, other: Side, per_misfit: float = _MISFIT) -> tuple[float, float]:
    """How much of the colour `seen` is the `other` side's, and the inverse of that estimate's variance.

    Noise can take the share outside 0..1. Cut off there, it would pass for a mixture on average. A caller who
    has measured the sides along their contrast needs no doubt `per_misfit`.
    """
    contrast, change = plus(other[0], -1.0, own[0]), plus(seen, -1.0, own[0])
    share = min(max(dot(change, contrast) / (dot(contrast, contrast) + 1), -1.0), 2.0)
    misfit = plus(change, -share, contrast)
    doubt = NOISE**2 + (1 - share) ** 2 * own[1] + share**2 * other[1] + per_misfit * dot(misfit, misfit)
    return share, (dot(contrast, contrast) + 1e-3) / doubt


@inline
def side_along(picture: np.ndarray, y: int, x: int, dy: int, dx: int, steps: int) -> Side:
    """The side that begins some `steps` along a way. The pixel past that one tells its texture."""
    row, col = y + steps * dy, x + steps * dx
    colour, last_y, last_x = colour_at(picture, row, col), picture.shape[0] - 1, picture.shape[1] - 1
    past = colour_at(picture, min(max(row + dy, 0), last_y), min(max(col + dx, 0), last_x))
    return colour, squared_distance(colour, past)
