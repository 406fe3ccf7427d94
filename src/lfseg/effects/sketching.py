"""Pencil sketches and abstractions of a flattened light field.

Lines follow the flattened colours, which agree between views, and pencil strokes are fixed to scene points.
So both move with the surfaces, and nothing flickers.
"""

from typing import Literal, TypeAlias, get_args

import numpy as np

from lfseg.core.colour import to_lab
from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress, span
from lfseg.effects.drawing import Eye, ink, pencil, strokes
from lfseg.effects.flattening import Flattener
from lfseg.effects.inputs import checked_number
from lfseg.effects.matting.all_views import Matte
from lfseg.effects.pictures import derived, stored
from lfseg.lightfield import LightField, as_field
from lfseg.scene import Scene

Style: TypeAlias = Literal["pencil", "abstraction"]
STYLES: tuple[Style, ...] = get_args(Style)

_SATURATION = 1.2
_BLACKEST = 0.9  # the share of light that an abstraction's line takes


def sketch(
    field: LightField | Array,
    labels: Array,
    mask: Array | None = None,
    *,
    style: Style = "pencil",
    lines: float = 1.0,
    disparity: Scene | Array | None = None,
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
    return draw(flat, flattener.scene, mask, style=style, lines=lines)


def draw(
    flat: LightField,
    scene: Scene,
    mask: Array | None = None,
    *,
    style: Style = "pencil",
    lines: float = 1.0,
) -> LightField:
    """`sketch`, from a light field that is already flattened."""
    lines = _check(flat, mask, style, lines)
    chosen = None if mask is None else Matte(scene, mask)
    eye = Eye.of(to_lab(flat.picture(*flat.centre)), scene.disparity[flat.centre], flat.positions)
    lead = strokes(scene.points, eye.zoom) if style == "pencil" else None

    def make(row: int, col: int) -> np.ndarray:
        picture, index = flat.picture(row, col), view_of(scene.index, row, col)
        lab, alpha = to_lab(picture), None if chosen is None else view_of(chosen, row, col)
        line, emphasis = ink(eye, lab, scene.points.disparity.take(index), alpha, lines)
        if lead is None:
            grey = picture.mean(axis=2, dtype=np.float32, keepdims=True)
            drawn = (grey + _SATURATION * (picture - grey)) * (1 - _BLACKEST * line[..., None])
        else:
            drawn = pencil(eye, line, lab[..., 0], emphasis, lead.take(index, axis=1))
        return stored(drawn, picture.dtype)

    return derived(flat, make, style, plain=True)


def _check(field: LightField, mask: Array | None, style: str, lines: float) -> float:
    if style not in STYLES:
        raise InputError(f"The style is {' or '.join(STYLES)}, not {style!r}.")
    if mask is not None:
        field.check_rays(mask, "mask")
    return checked_number(lines, "strength of the lines", 0, 100)
