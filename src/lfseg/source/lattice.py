"""Where the lenslets of an image lie."""

import math
from typing import NamedTuple

import numpy as np

_DRIFT = 0.5  # pixels, from the middle of the image to its side; a lattice that drifts less is a whole one


class Lattice(NamedTuple):
    """The middle of lenslet ``(i, j)`` is at ``origin + i * down + j * across``, as ``(y, x)`` in pixels."""

    origin: tuple[float, float]
    down: tuple[float, float]
    across: tuple[float, float]
    #: Whether dark gaps part the lenslets, which is evidence enough that they are there.
    has_gaps: bool = False

    @classmethod
    def whole(cls, grid: tuple[int, int], start: tuple[int, int] = (0, 0)) -> "Lattice":
        """Lenslets of a whole number of pixels, the first of which has its corner at `start`."""
        return cls((start[0] + (grid[0] - 1) / 2, start[1] + (grid[1] - 1) / 2), (grid[0], 0), (0, grid[1]))

    @property
    def start(self) -> tuple[int, int] | None:
        """That corner, if this is such a lattice, and so the image is rectified."""
        top, left = (round(at - (side - 1) / 2) for at, side in zip(self.origin, self.grid, strict=True))
        return (top, left) if self[:3] == self.whole(self.grid, (top, left))[:3] else None

    @property
    def basis(self) -> np.ndarray:
        return np.array([self.down, self.across])

    @property
    def pitch(self) -> tuple[float, float]:
        return math.hypot(*self.down), math.hypot(*self.across)

    @property
    def spacing(self) -> tuple[float, float]:
        """The pixels of the image that a view's pixel spans. On a hexagonal lattice it is made square."""
        down, across = self.pitch
        return (down * math.sqrt(1 - self.skew**2),) * 2 if self.is_hexagonal else (down, across)

    @property
    def skew(self) -> float:
        """The cosine between the two steps: 0 on a square lattice, and a half on a hexagonal one."""
        return abs(float(np.dot(self.down, self.across))) / math.prod(self.pitch)

    @property
    def is_hexagonal(self) -> bool:
        return self.skew > 0.25

    @property
    def is_regular(self) -> bool:
        """Whether it is square or hexagonal, as arrays of lenses are made."""
        return abs(self.skew - 0.5 * self.is_hexagonal) < 0.05 and min(self.pitch) > 0.95 * max(self.pitch)

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of views: one for each pixel under a lenslet."""
        pitch = (sum(self.pitch) / 2,) * 2 if self.is_hexagonal else self.pitch
        return round(pitch[0]), round(pitch[1])

    def is_whole(self, shape: tuple[int, ...]) -> bool:
        """Whether the lenslets of an image of this shape line up with its pixels.

        What they show pulls at the measured pitch, so it may be farther off if they fill the image exactly.
        """
        counts = np.divide(shape[:2], self.pitch)[:, None]
        drift = (np.abs(self.basis - np.diag(self.grid)) * counts / 2).max()
        middle = self.middles(*(np.rint(each[0]) for each in self.places(*np.divide(shape[:2], 2)[:, None])))
        off = np.abs(middle % self.grid - np.subtract(self.grid, 1) / 2).max()
        fills = not np.mod(shape[:2], self.grid).any() and off < 2 * _DRIFT
        return bool(drift < max(_DRIFT, fills * min(self.grid) / 8))

    def places(self, y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``(i, j)``, with fractions, of the pixels in these rows and columns."""
        (a, b), (c, d) = self.down, self.across
        y, x = ((at - middle) / (a * d - b * c) for at, middle in zip((y, x), self.origin, strict=True))
        y, x = y.astype(np.float32)[:, None], x.astype(np.float32)
        return d * y - c * x, a * x - b * y

    def middles(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """``(..., 2)``: where these lenslets lie."""
        return self.origin + i[..., None] * np.array(self.down) + j[..., None] * np.array(self.across)
