"""Whether images show one scene at all."""

import math

import numpy as np

from lfseg.geometry.patches import pyramid
from lfseg.geometry.tracking import Picture

_PAIRS = 7
_SMALLEST = 24  # pixels across a thumbnail
_CONTRAST = 6.0  # grey levels
_SMOOTH = 0.5  # the correlation of adjacent pixels, which noise lacks
_ALIKE = 0.3


def are_unrelated(picture: Picture, grid: tuple[int, int]) -> bool:
    """Whether most views plainly show something else than the next. Blank or noisy ones show nothing."""
    count = math.prod(grid)
    firsts = np.unique(np.linspace(0, count - 2, min(_PAIRS, count - 1)).astype(int)).tolist()
    pairs = ([pyramid(picture(*divmod(first + k, grid[1])))[-1] for k in (0, 1)] for first in firsts)
    return 2 * sum(all(map(_shows_something, pair)) and _likeness(*pair) < _ALIKE for pair in pairs) > len(
        firsts
    )


def _shows_something(image: np.ndarray) -> bool:
    if min(image.shape) < _SMALLEST or image.std() < _CONTRAST:
        return False
    return bool(np.square(np.diff(image)).mean() / 2 < (1 - _SMOOTH) * image.var())


def _likeness(one: np.ndarray, other: np.ndarray) -> float:
    """The correlation of two images' edges, at the best shift."""
    spectra = []
    for image in (one, other):
        slopes = np.array(np.gradient(image))
        slopes -= slopes.mean((1, 2), keepdims=True)
        # Faint edges count nearly as much as strong ones, or a horizon would make any two landscapes alike.
        lengths = np.hypot(*slopes)
        slopes /= lengths + lengths.mean() + 1e-6
        spectra.append(np.fft.rfft2(slopes / (np.linalg.norm(slopes) + 1e-6)))
    return float(np.fft.irfft2((spectra[0] * spectra[1].conj()).sum(0), one.shape).max())
