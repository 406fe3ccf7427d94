"""Objects on a clear ground."""

import math
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from lfseg.core.lazy import Array, Streamed, view_of
from lfseg.core.masks import bounds, grown
from lfseg.core.progress import Progress, span
from lfseg.core.staging import check_output
from lfseg.effects import for_display, matte
from lfseg.effects.inputs import checked_number
from lfseg.effects.pictures import filled
from lfseg.lightfield import LightField, as_field
from lfseg.reading.mapping import in_input_order, to_files
from lfseg.reading.reader import original_views
from lfseg.scene import Scene
from lfseg.writing.export import like_files, marked
from lfseg.writing.forms import Facts, Looks, form_of, save

_WIDEST = 20  # pixels of choke or of feather
_RIM = 1  # pixel past the edge, which is as far as a bilinear sample reaches


def write_cutouts(
    path: str | Path,
    field: LightField | Array,
    mask: Array,
    *,
    disparity: Scene | Array | None = None,
    view: Any = None,
    exposure: float = 0.0,
    choke: float = 0.0,
    feather: float = 0.0,
    order_of: LightField | None = None,
    originals: str | Path | None = None,
    facts: Facts = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write a mask's objects as RGBA, with the alpha and colours of `lfseg.matte`, in 8 or 16 bits.

    That is one picture of a `view`; or else of the centre for an ``(H, W)`` mask, and all views for a 4D one.
    `exposure` is in stops. `choke` moves the edge in by some pixels, and `feather` softens it over some.
    With `order_of`, cut-outs lie on the files that this light field was read from, as `to_files` puts them.
    If reading shrank or turned those, `originals` is their path, from which the opaque pixels are then taken.
    """
    field = as_field(field)
    mask = field.check_rays(mask, "mask")
    whole, view = view is None and len(mask.shape) == 4, field.check_view(view)
    form_of(path)  # refuses an unknown one before the work
    check_output(path, overwrite)
    dtype = for_display(field, view_of(field.views, *field.centre), exposure).dtype
    found = matte(field, mask, disparity, progress=span(progress, 0, 0.3))

    def cut(photos: Array | None, row: int, col: int) -> np.ndarray:
        rgba = cut_out(field, *found.split((row, col)), exposure, choke, feather)
        rgba = np.asarray(to_files(rgba, order_of, "matte", (row, col))) if order_of else rgba
        if photos is not None:
            photo = np.atleast_3d(for_display(field, view_of(photos, row, col), exposure))
            np.copyto(rgba[..., :3], photo, where=rgba[..., 3:] == np.iinfo(dtype).max)
        return rgba * (rgba[..., 3:] > 0)

    size, like = (
        (order_of.source.size, like_files(order_of, None if whole else view))
        if order_of
        else (field.size, {})
    )
    source = order_of and originals and replace(order_of.source, path=Path(originals))
    redrawn = source and (source.shrink > 1 or source.warps)
    with original_views(source) if source and redrawn else nullcontext() as photos:
        rays = Streamed((*field.grid, *size, 4), dtype, partial(cut, photos))
        cutouts = rays if whole else cut(photos, *view)
        stored = in_input_order(cutouts, order_of) if order_of else cutouts
        missing = like.pop("missing", whole and field.missing)
        tag = marked({"content": "cutout", "ordered": stored is cutouts}, missing, facts)
        save(path, stored, tag, overwrite, span(progress, 0.3, 1), Looks(**like))


def cut_out(
    field: LightField, alpha: np.ndarray, colours: np.ndarray, exposure: float, choke: float, feather: float
) -> np.ndarray:
    """One view's matte as an RGBA picture. Colours go on past the edge, so that no blend of it is dark."""
    choke, feather = (
        checked_number(choke, "choke", 0, _WIDEST),
        checked_number(feather, "feather", 0, _WIDEST),
    )
    photo, inside = np.atleast_3d(for_display(field, colours, exposure)), alpha > 0
    rgba = np.zeros((*alpha.shape, 4), photo.dtype)
    if not inside.any():
        return rgba
    box = bounds(inside, reach := _RIM + math.ceil(2 * feather))
    choked, inside = _eroded(alpha[box], int(choke)), inside[box]
    if share := choke % 1:
        choked += share * (_eroded(alpha[box], math.ceil(choke)) - choked)
    alpha = gaussian_filter(choked, feather / 2, mode="nearest")
    rgba[box][..., 3] = np.rint(alpha * np.iinfo(rgba.dtype).max)
    rgba[box][..., :3] = np.rint(filled(photo[box].astype(np.float32), inside, grown(inside, reach)))
    return rgba


def _eroded(alpha: np.ndarray, radius: int) -> np.ndarray:
    """The least alpha within a radius. The disc is taken as chords, so time grows only with its radius."""
    (height, width), padded = alpha.shape, np.pad(alpha, radius, "edge")
    least, chords, reach = alpha.copy(), padded[:, radius : radius + width].copy(), 0
    for down in range(radius, -1, -1):
        while reach < math.isqrt(radius**2 - down**2):
            reach += 1
            for start in radius - reach, radius + reach:
                np.minimum(chords, padded[:, start : start + width], out=chords)
        for start in radius - down, radius + down:
            np.minimum(least, chords[start : start + height], out=least)
    return least
