"""The rule for mixed pixels: a pixel on an outline is ``(1 - share) * own + share * other``."""

from typing import TypeAlias

import numpy as np

from lfseg.core.kernels import inline

#: An unsigned one spares a kernel the check for a negative index.
Index: TypeAlias = int | np.uint32
Colour: TypeAlias = tuple[float, float, float]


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
def other_share(seen: Colour, own: Colour, other: Colour, faint: float) -> float:
    """How much of the colour `seen` is the `other` side's, by least squares. Noise can take it outside 0..1.

    It shrinks to 0 as the contrast between the sides falls below `faint` grey levels.
    """
    contrast = plus(other, -1.0, own)
    return dot(plus(seen, -1.0, own), contrast) / (dot(contrast, contrast) + faint * faint)
