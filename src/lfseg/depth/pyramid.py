"""The views that one view is matched against, at every scale."""

import math

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.lightfield import LightField, View

#: The most parallax over a range of disparities, in pixels of the farthest view, that the network knows.
WIDEST = 64
_WIDEST_ADJACENT = 96  # it still does better with this much than at half the size


class Pyramid:
    """A reference view and the usable views around it, each halved as often as is asked for."""

    def __init__(self, field: LightField, view: View) -> None:
        self.field, self.view = field, view
        self.poses = field.cameras.poses(view)
        self._lengths = np.abs(self.poses[..., :2]).max(axis=-1)
        self._others = np.argwhere(field.cameras.usable & (self._lengths > 0))
        steps = np.abs(self._others - view).max(axis=1)
        adjacent = self._others[steps == steps.min(initial=max(field.grid))]
        #: The longest baseline to an adjacent view; 0 for a lone view.
        self.spacing = float(self._lengths[*adjacent.T].max(initial=0))
        self._pictures: dict[tuple[View, int], np.ndarray] = {}

    def picture(self, view: View, shrink: int) -> np.ndarray:
        """A view, made smaller by a power of two."""
        if (view, shrink) not in self._pictures:
            self._pictures[view, shrink] = (
                self.field.picture(*view) if shrink == 1 else _halved(self.picture(view, shrink // 2))
            )
        return self._pictures[view, shrink]

    def forget(self) -> None:
        """Free the smaller copies."""
        self._pictures = {key: picture for key, picture in self._pictures.items() if key[1] == 1}

    def size(self, shrink: int) -> tuple[int, int]:
        """The ``(H, W)`` of a `picture`."""
        return -(-self.field.size[0] // shrink), -(-self.field.size[1] // shrink)

    def reach(self, views: list[View]) -> float:
        """The longest baseline of some views."""
        return max(float(self._lengths[view]) for view in views)

    def shrink_for(self, extent: float) -> int:
        """The least shrinking at which adjacent views can be matched over a range of this `extent`."""
        return power_of_two(extent * self.spacing / _WIDEST_ADJACENT)

    def views(self, count: int, extent: float, shrink: int) -> list[View]:
        """The reference, and up to `count` views that are near enough for a range of this `extent`."""
        lengths = self._lengths[*self._others.T]
        others = self._others[(lengths * extent <= WIDEST * shrink) | (lengths <= self.spacing)]
        chosen = others[spread_out(self.poses[*others.T, :2], count)]
        return [self.view, *((row, col) for row, col in chosen.tolist())]

    def parents(self, shrink: int) -> np.ndarray:
        """For each pixel of the reference, the most alike of the four nearest at half its size, flat."""
        picture = self.picture(self.view, shrink)
        parents = np.empty(picture.shape[:2], np.int32)
        _find_parents(self.picture(self.view, 2 * shrink), picture, parents)
        return parents


def spread_out(places: np.ndarray, count: int) -> list[int]:
    """Up to `count` of some ``(n, 2)`` cameras, each as far as can be from the origin and those before it.

    Far views fix a disparity best and near ones see into gaps, so baselines count by their square roots.
    """
    y, x = places.T / np.sqrt(np.abs(places).max(axis=1))
    gaps, chosen = y * y + x * x, []
    for _ in range(min(count, len(places))):
        chosen.append(k := int(gaps.argmax()))
        gaps = np.minimum(gaps, (y - y[k]) ** 2 + (x - x[k]) ** 2)
    return chosen


def power_of_two(least: float) -> int:
    """The first of 1, 2, 4 and so on that is no less than `least`."""
    return 1 << (max(math.ceil(least), 1) - 1).bit_length()


def _halved(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    small = np.empty(((height + 1) // 2, (width + 1) // 2, 3), np.uint8)
    _halve(picture.reshape(height, -1), np.empty(2 * small[0].size, np.uint16), small.reshape(len(small), -1))
    return small


@bare_kernel
def _halve(picture: np.ndarray, pairs: np.ndarray, small: np.ndarray) -> None:
    """Three times as fast as Pillow. An odd last row or column counts twice."""
    height, length = picture.shape
    for y in range(len(small)):
        upper, lower, out = picture[2 * y], picture[min(2 * y + 1, height - 1)], small[y]
        for i in range(length):
            pairs[i] = upper[i] + lower[i]
        for i in range(length, len(pairs)):
            pairs[i] = pairs[i - 3]
        for x in range(len(out) // 3):
            for k in range(3):
                out[3 * x + k] = pairs[6 * x + k] + pairs[6 * x + 3 + k] + 2 >> 2


@bare_kernel
def _find_parents(small: np.ndarray, picture: np.ndarray, parents: np.ndarray) -> None:
    height, width = small.shape[:2]
    for y in range(len(parents)):
        for x in range(parents.shape[1]):
            least = 1 << 62
            for k in range(4):
                row = min(max(y // 2 + k // 2 * (y % 2 * 2 - 1), 0), height - 1)
                col = min(max(x // 2 + k % 2 * (x % 2 * 2 - 1), 0), width - 1)
                distance = k
                for channel in range(3):
                    distance += int(
                        abs(np.int64(small[row, col, channel]) - np.int64(picture[y, x, channel]))
                    )
                least = min(least, distance << 32 | row * width + col)
            parents[y, x] = least & 0x7FFFFFFF
