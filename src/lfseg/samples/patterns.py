"""Outlines, as signed distances, and paints for rendered surfaces."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from lfseg.samples.render import TEXELS, Pattern


def everywhere(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The outline of a backdrop."""
    return np.full(y.shape, -1.0)


def disc(cy: float, cx: float, radius: float, squash: float = 1.0) -> Pattern:
    """A disc, or with `squash` under 1 an upright ellipse."""
    return lambda y, x: (np.hypot(y - cy, (x - cx) / squash) - radius) * squash


def ring(cy: float, cx: float, radius: float, width: float) -> Pattern:
    """A ring whose outer edge is at `radius`."""
    return lambda y, x: np.abs(np.hypot(y - cy, x - cx) - radius + width / 2) - width / 2


def rod(start: Sequence[float], end: Sequence[float], width: float) -> Pattern:
    """A straight stroke with round ends."""
    dy, dx = end[0] - start[0], end[1] - start[1]

    def distance(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        along = np.clip(((y - start[0]) * dy + (x - start[1]) * dx) / (dy * dy + dx * dx), 0, 1)
        return np.hypot(y - start[0] - along * dy, x - start[1] - along * dx) - width / 2

    return distance


def block(cy: float, cx: float, half_height: float, half_width: float) -> Pattern:
    """An upright rectangle."""
    return lambda y, x: np.maximum(np.abs(y - cy) - half_height, np.abs(x - cx) - half_width)


def flower(cy: float, cx: float, radius: float, petals: int, depth: float) -> Pattern:
    """A disc with a wavy edge, whose dents take the share `depth` of the radius."""

    def distance(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        wave = np.cos(petals * np.arctan2(y - cy, x - cx))
        return (np.hypot(y - cy, x - cx) - radius * (1 - depth * (1 - wave) / 2)) / (1 + depth * petals / 4)

    return distance


def union(*outlines: Pattern) -> Pattern:
    """All that lies inside any of the outlines."""
    return lambda y, x: reduce(np.minimum, (outline(y, x) for outline in outlines))


def turned(pattern: Pattern, cy: float, cx: float, angle: float) -> Pattern:
    """A pattern rotated about a point."""
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return lambda y, x: pattern(cy + cos * (y - cy) - sin * (x - cx), cx + sin * (y - cy) + cos * (x - cx))


def grain(
    rng: np.random.Generator, shape: tuple[int, ...], *scales: float, stretch: float = 1.0
) -> np.ndarray:
    """Noise of unit variance over texels, with equal detail at each scale, in pixels. `stretch` widens it."""
    from scipy import fft

    padded = [fft.next_fast_len(length + 16, True) for length in shape]
    frequency = fft.fftfreq(padded[0])[:, None] ** 2 + (stretch * fft.rfftfreq(padded[1])) ** 2
    frequency = frequency.astype(np.float32)
    response = sum(np.exp(-2 * (np.pi * TEXELS * scale) ** 2 * frequency) * scale for scale in scales)
    noise = fft.irfft2(fft.rfft2(rng.standard_normal(padded, np.float32)) * response, padded)
    noise = noise[: shape[0], : shape[1]]
    return (noise - noise.mean()) / (noise.std() + 1e-9)


def blend(
    first: Sequence[float] | np.ndarray, second: Sequence[float] | np.ndarray, share: np.ndarray
) -> np.ndarray:
    """`first` where `share` is 0 or less and `second` where it is 1 or more."""
    start, end = np.asarray(first, np.float32), np.asarray(second, np.float32)
    return start + (end - start) * np.clip(share, 0, 1).astype(np.float32)[..., None]


def lit(y: np.ndarray, x: np.ndarray, cy: float, cx: float, radius: float) -> np.ndarray:
    """The shading of a ball in light from the upper left, as a factor on its colour."""
    down, right = (y - cy) / radius, (x - cx) / radius
    out = np.sqrt(np.clip(1 - down**2 - right**2, 0, 1))
    return (0.6 + 0.45 * np.clip(0.75 * out - 0.47 * down - 0.47 * right, 0, 1))[..., None]
