"""The range of disparities in a view, which the network finds on small copies of the views."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.depth.matching import match, voted
from lfseg.depth.pyramid import WIDEST, Pyramid, power_of_two
from lfseg.lightfield import LightField

_SIDE = 256  # about that of the larger copies, for a square view
_LEAST_SIDE = 32  # of the smaller copies
_FARTHEST = 0.25  # the greatest move between adjacent views, as a share of a view's longer side
_LOOK_BEYOND = (0.004, 0.04)  # past each end of the first range, in the same unit
_LEAST_DEPTH = 2.5  # pixels that are searched behind the nearest surface, which may hide a faint backdrop
# Pixels of parallax in a copy.
_TRUSTED, _MARGIN = 0.12, 0.1
_STRAY = 0.001  # the share of pixels that may lie behind the range
_CAUTION = 2  # of the votes, since one false speck would widen the range
_BEST = 0.1  # the share of pixels that is trusted even if none is that sure


class CoarseDepth(NamedTuple):
    """A view's disparity at low resolution: a pixel covers `shrink` by `shrink` of the view's."""

    #: In pixels of the full view.
    disparity: np.ndarray
    #: The median error that the network expects, in pixels of parallax in the copy.
    error: np.ndarray
    #: The disparity that is one such pixel.
    pixel: float
    shrink: int

    @property
    def trusted(self) -> np.ndarray:
        """Where the disparity is sure."""
        return self.error < _TRUSTED

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest of the disparities that are sure, or else of the surest."""
        found = self.disparity[self.error <= max(_TRUSTED, np.quantile(self.error, _BEST))]
        return float(np.quantile(found, _STRAY)), float(found.max())


def find_range(field: LightField) -> tuple[float, float]:
    """The least and the greatest disparity in the centre view, with a small margin."""
    coarse = coarse_depth(field)
    return coarse.ends[0] - _MARGIN * coarse.shrink, coarse.ends[1] + _MARGIN * coarse.shrink


def coarse_depth(field: LightField) -> CoarseDepth:
    """`look_over` the centre view."""
    return look_over(Pyramid(field, field.centre))


def look_over(pyramid: Pyramid, bounds: tuple[float, float] | None = None) -> CoarseDepth:
    """Match with the nearest views over any plausible range, then closely near what that finds."""
    size, spacing = pyramid.field.size, pyramid.spacing
    if not spacing:
        return CoarseDepth(np.zeros((1, 1), np.float32), np.full((1, 1), np.inf, np.float32), 1, max(size))
    shrink = power_of_two(math.sqrt(math.prod(size) / 2) / _SIDE)
    if bounds is not None:
        return _look(pyramid, bounds, 2 * shrink, None)
    widest = min(_FARTHEST * max(size), WIDEST * 2 * shrink) / spacing
    smallest = min(4 * shrink, power_of_two(min(size) / (2 * _LEAST_SIDE - 1)))
    rough = _look(pyramid, (-widest, widest), max(smallest, shrink), None)

    # Small objects escape the first copy. They lie in front, so the levels go on furthest past that end.
    low, high = rough.ends
    behind, before = (0.15 * (high - low) + share * max(size) / spacing for share in _LOOK_BEYOND)
    return _look(
        pyramid, (min(low - behind, high - _LEAST_DEPTH / spacing), high + before), shrink, rough.disparity
    )


def _look(pyramid: Pyramid, ends: tuple[float, float], shrink: int, guess: np.ndarray | None) -> CoarseDepth:
    shrink = max(shrink, pyramid.shrink_for(ends[1] - ends[0]))
    found = match(pyramid, ends, shrink, guess)
    if guess is not None:  # the last look, which thin things must not escape
        found = voted(found, _CAUTION)
    framed = found.stack.framed
    return CoarseDepth(
        framed(found.disparity) * np.float32(found.pixel), framed(found.error), found.pixel, shrink
    )
