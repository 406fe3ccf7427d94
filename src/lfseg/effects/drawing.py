"""The marks of a sketch, in one view: lines on edges, and hatching in the shade."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.masks import grown
from lfseg.scene import Points

_PAPER, _LEAD = np.array([[252, 251, 247], [24, 24, 29]], np.float32)
_SIDE = 512  # lengths here are in the pixels of a view of this size, and grow with larger ones
_NIB = 0.8  # the sigma of a line
_STRONG = 96.5  # the percentile of a view's steps in colour that leaves a dark line
_STRONG_LIMITS = (6.0, 26.0)  # of that step, in Lab
_FAINT = 0.2  # the share of that step which first leaves a line
_OCCLUSION = 3.0  # how much more a step in colour counts at the outline of something nearer
_ON_MASK, _OFF_MASK = 1.6, 0.3  # how a mask multiplies the steps on it, and all darkness off it
_OUTLINE = 3.0  # a mask's own outline, in strong steps
_SHADE = 0.3  # the darkness of hatching
_STROKES = 256  # the side of the pattern of strokes, which repeats


class Eye(NamedTuple):
    """What counts as an edge and as dark in this scene. It is judged once, so that all views agree."""

    zoom: float
    #: The steps in Lab and in disparity that are strong.
    colour_step: float
    depth_step: float
    #: The lightness that is hatched most, and that from which the paper is bare.
    dark: float
    light: float

    @classmethod
    def of(cls, lab: np.ndarray, disparity: np.ndarray, positions: np.ndarray) -> "Eye":
        """Judge from the centre view."""
        zoom = max(math.sqrt(disparity.size) / _SIDE, 1)
        colour_step = np.clip(np.percentile(_steps(lab, _NIB * zoom), _STRONG), *_STRONG_LIMITS)
        far, near = np.percentile(disparity[::4, ::4], [2, 98])
        one_pixel = 1 / max(np.abs(positions).max(), 1)
        dark, light = np.percentile(lab[::4, ::4, 0], [3, 75])
        depth_step = max(0.3 * (near - far), one_pixel)
        return cls(zoom, float(colour_step), float(depth_step), float(min(dark, light - 15)), float(light))


def ink(
    eye: Eye, lab: np.ndarray, disparity: np.ndarray, alpha: np.ndarray | None, lines: float
) -> tuple[np.ndarray, np.ndarray | float]:
    """How dark the lines are, and how far the mask lets anything be drawn; both from 0 to 1."""
    nib = _NIB * eye.zoom
    occlusion = np.minimum(_squared_steps(disparity[..., None], 2 * nib) / eye.depth_step**2, 1)
    step = _steps(lab, nib) * (1 + _OCCLUSION * occlusion) * (lines / eye.colour_step)
    emphasis: np.ndarray | float = 1.0
    if alpha is not None:
        near = grown(alpha > 0.5, round(2 * eye.zoom))
        outline = _squared_steps(alpha[..., None], 1.2 * nib)
        step = np.maximum(np.where(near, _ON_MASK * step, step), _OUTLINE * lines * outline)
        emphasis = np.where(near, np.float32(1), np.float32(_OFF_MASK))
    return emphasis * np.tanh(np.maximum(step - _FAINT, 0)), emphasis


def pencil(
    eye: Eye, line: np.ndarray, lightness: np.ndarray, emphasis: np.ndarray | float, lead: np.ndarray
) -> np.ndarray:
    """Lines, hatching where the scene is not bright, and cross-hatching where it is dark."""
    tone = np.clip((eye.light - lightness) / (eye.light - eye.dark), 0, 1)
    hatched = tone * lead[0] + np.maximum(2 * tone - 1, 0) ** 2 * lead[1]
    bare = np.exp(-_SHADE * hatched * emphasis) * (1 - line * np.minimum(0.8 + 0.15 * lead[0], 1))
    return _LEAD + bare[..., None] * (_PAPER - _LEAD)


def strokes(points: Points, zoom: float) -> np.ndarray:
    """``(2, n)``, about 1 on average: the lead that strokes in each of two directions leave on each point."""
    from scipy.ndimage import gaussian_filter, map_coordinates

    noise = np.random.default_rng(0).standard_normal((2, _STROKES, _STROKES), np.float32)
    streaks = gaussian_filter(noise[0], (0.6, 8), mode="wrap")
    tooth = gaussian_filter(noise[1], 0.6, mode="wrap")
    pattern = np.maximum(1 + 0.42 * streaks / streaks.std() + 0.2 * tooth / tooth.std(), 0)

    def along(degrees: float) -> np.ndarray:
        cos, sin = math.cos(math.radians(degrees)) / zoom, math.sin(math.radians(degrees)) / zoom
        place = [points.y * cos + points.x * sin, points.x * cos - points.y * sin]
        return map_coordinates(pattern, place, order=1, mode="grid-wrap")

    return np.stack([along(40), along(-30)])


def _steps(picture: np.ndarray, sigma: float) -> np.ndarray:
    """The height of the edge at each pixel, on a line that is as wide for a strong edge as for a weak one."""
    from scipy.ndimage import maximum_filter

    squared = _squared_steps(picture, sigma)
    return np.sqrt(squared) * squared / np.maximum(maximum_filter(squared, 2 * round(2 * sigma) + 1), 1e-6)


def _squared_steps(picture: np.ndarray, sigma: float) -> np.ndarray:
    """The squared gradient at a scale, which on an edge is about the square of its height."""
    from scipy.ndimage import gaussian_filter

    smooth = gaussian_filter(picture, sigma, axes=(0, 1), truncate=3)
    smooth = np.pad(smooth, ((1, 1), (1, 1), (0, 0)), "edge")
    down, across = smooth[2:, 1:-1] - smooth[:-2, 1:-1], smooth[1:-1, 2:] - smooth[1:-1, :-2]
    squared = np.einsum("yxc,yxc->yx", down, down) + np.einsum("yxc,yxc->yx", across, across)
    return squared * (math.pi / 2 * (sigma**2 + 1 / 3))
