"""Pencil sketches and abstractions of a flattened light field.

Lines follow the flattened colours, which agree between views, and pencil strokes are fixed to scene points.
So both move with the surfaces, and nothing flickers.
"""

import math
from typing import Literal, TypeAlias, get_args

import numpy as np

from lfseg.core.colour import to_lab
from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.progress import Progress, span
from lfseg.depth import Bundles, Points
from lfseg.effects.flattening import Flattener, derived
from lfseg.effects.inputs import checked_number, ray_mask
from lfseg.effects.pictures import grown, stored
from lfseg.lightfield import LightField, as_field

Style: TypeAlias = Literal["pencil", "abstraction"]
STYLES: tuple[Style, ...] = get_args(Style)

_PAPER, _LEAD = np.float32([252, 251, 247]), np.float32([28, 28, 33])
_SIDE = 512  # lengths here are in the pixels of a view of this size, and grow with larger ones
_NIB = 0.7  # the sigma of a line
_FAINT, _FULL = 3.0, 26.0  # the step in Lab that first leaves a line, and that leaves a dark one
_ON_MASK, _OFF_MASK = 1.6, 0.3  # how a mask multiplies the steps on it, and the lines' darkness off it
_SHADE = 0.55  # the darkness of black's hatching
_SATURATION = 1.2
_STROKES = 256  # the side of the pattern of strokes, which repeats


def sketch(
    field: LightField | Array,
    labels: Array,
    mask: Array | None = None,
    *,
    style: Style = "pencil",
    lines: float = 1.0,
    disparity: Array | None = None,
    progress: Progress = None,
    **weights: float,
) -> LightField:
    """Flatten a light field, and draw it.

    Parameters
    ----------
    field, labels, disparity, progress
        As for `flatten`.
    mask
        ``(H, W)`` or 4D: lines are strong where it is not 0, and weak elsewhere.
    style
        ``"pencil"`` for lines and hatching on paper, or ``"abstraction"`` for lines on the flat colours.
    lines
        Multiplies the contrast that makes a line: more gives more and darker lines, and 0 gives none.
    **weights
        ``spatial``, ``angular`` and ``segmentation``, as for `flatten`.

    Returns
    -------
    LightField
        With the same cameras and shape, as 8-bit pictures. Views are made as they are indexed.
    """
    field = as_field(field)
    _check(field, mask, style, lines)
    flattener = Flattener(field, labels, disparity=disparity, progress=span(progress, 0, 0.5))
    flat = flattener.solve(progress=span(progress, 0.5, 1), **weights)
    return draw(flat, flattener.bundles, mask, style=style, lines=lines)


def draw(
    flat: LightField, bundles: Bundles, mask: Array | None = None, *, style: Style = "pencil", lines: float = 1.0
) -> LightField:
    """`sketch`, from a light field that is already flattened."""
    lines = _check(flat, mask, style, lines)
    chosen = None if mask is None else ray_mask(flat, mask, bundles.disparity)
    zoom = max(math.sqrt(math.prod(flat.size)) / _SIDE, 1)
    strokes = _strokes(bundles.points, zoom) if style == "pencil" else None

    def make(row: int, col: int) -> np.ndarray:
        picture = flat.picture(row, col)
        lab, inside = to_lab(picture), None if chosen is None else view_of(chosen, row, col)
        ink, emphasis = _ink(lab, inside, lines, zoom)
        if strokes is None:
            grey = picture.mean(axis=2, dtype=np.float32, keepdims=True)
            drawn = (grey + _SATURATION * (picture - grey)) * (1 - 0.9 * ink[..., None])
        else:
            light, dark = strokes.take(view_of(bundles.index, row, col), axis=1)
            drawn = _pencil(ink, lab[..., 0], emphasis, light, dark)
        return stored(drawn[..., : flat.views.shape[4]], np.uint8)

    return derived(flat, PerView(flat.views.shape, np.uint8, make), style, False, 255.0)


def _check(field: LightField, mask: Array | None, style: str, lines: float) -> float:
    if style not in STYLES:
        raise InputError(f"The style is {' or '.join(STYLES)}, not {style!r}.")
    if mask is not None:
        field.check_rays(mask, "mask")
    return checked_number(lines, "strength of the lines", 0, 100)


def _ink(
    lab: np.ndarray, inside: np.ndarray | None, lines: float, zoom: float
) -> tuple[np.ndarray, np.ndarray | float]:
    """How dark the lines are, and how far the mask lets anything be drawn; both from 0 to 1."""
    step, emphasis = _steps(lab, _NIB * zoom) * lines, 1.0
    if inside is not None:
        near = grown(inside, round(2 * zoom))
        outline = _steps(inside[..., None].astype(np.float32), 1.3 * _NIB * zoom)
        step = np.maximum(np.where(near, _ON_MASK * step, step), 2 * _FULL * lines * outline**2)
        emphasis = np.where(near, np.float32(1), np.float32(_OFF_MASK))
    return emphasis * np.tanh(np.maximum(step - _FAINT, 0) / (_FULL - _FAINT)), emphasis


def _steps(picture: np.ndarray, sigma: float) -> np.ndarray:
    """The height of the edge at each pixel, on a line that is as wide for a strong edge as for a weak one."""
    from scipy.ndimage import gaussian_filter, maximum_filter

    smooth = np.pad(gaussian_filter(picture, sigma, axes=(0, 1), truncate=3), ((1, 1), (1, 1), (0, 0)), "edge")
    down, across = smooth[2:, 1:-1] - smooth[:-2, 1:-1], smooth[1:-1, 2:] - smooth[1:-1, :-2]
    squared = np.einsum("yxc,yxc->yx", down, down) + np.einsum("yxc,yxc->yx", across, across)
    ridge = squared / np.maximum(maximum_filter(squared, 2 * round(2 * sigma) + 1), 1e-6)
    return np.sqrt(squared) * ridge * np.float32(math.hypot(sigma, 0.6) * math.sqrt(math.pi / 2))


def _pencil(
    ink: np.ndarray, lightness: np.ndarray, emphasis: np.ndarray | float, light: np.ndarray, dark: np.ndarray
) -> np.ndarray:
    """Lines, hatching where the scene is not bright, and cross-hatching where it is dark."""
    tone = np.clip(1 - lightness / 92, 0, 1)
    hatched = tone * light + np.maximum(2 * tone - 1, 0) * dark
    bare = np.exp(-_SHADE * hatched * emphasis) * (1 - ink * np.minimum(0.8 + 0.15 * light, 1))
    return _LEAD + bare[..., None] * (_PAPER - _LEAD)


def _strokes(points: Points, zoom: float) -> np.ndarray:
    """``(2, n)``, about 1 on average: the lead that strokes in each of two directions leave on each point."""
    from scipy.ndimage import gaussian_filter, map_coordinates

    noise = np.random.default_rng(0).standard_normal((2, _STROKES, _STROKES), np.float32)
    streaks, tooth = gaussian_filter(noise[0], (0.7, 9), mode="wrap"), gaussian_filter(noise[1], 0.6, mode="wrap")
    pattern = np.maximum(1 + 0.55 * streaks / streaks.std() + 0.2 * tooth / tooth.std(), 0)

    def along(degrees: float) -> np.ndarray:
        cos, sin = math.cos(math.radians(degrees)) / zoom, math.sin(math.radians(degrees)) / zoom
        place = [points.y * cos + points.x * sin, points.x * cos - points.y * sin]
        return map_coordinates(pattern, place, order=1, mode="grid-wrap")

    return np.stack([along(40), along(-55)])
