"""Objects on a clear ground."""

from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress, span
from lfseg.core.staging import check_output
from lfseg.effects import for_display, matte
from lfseg.lightfield import LightField, as_field
from lfseg.reading.formats.base import Streamed
from lfseg.reading.mapping import in_input_order
from lfseg.scene import Scene
from lfseg.writing.export import marked, missing_views
from lfseg.writing.forms import Facts, form_of, save


def write_cutouts(
    path: str | Path,
    field: LightField | Array,
    mask: Array,
    *,
    disparity: Scene | Array | None = None,
    view: Any = None,
    exposure: float = 0.0,
    order_of: LightField | None = None,
    facts: Facts = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write a mask's objects as RGBA, with the alpha and colours of `lfseg.matte`, in 8 or 16 bits.

    That is one picture of a `view`; or else of the centre for an ``(H, W)`` mask, and all views for a 4D one.
    `exposure` is in stops, and `order_of` is as for `write_views`.
    """
    field = as_field(field)
    mask = field.check_rays(mask, "mask")
    whole, view = view is None and len(mask.shape) == 4, field.check_view(view)
    form_of(path)  # refuses an unknown one before the work
    check_output(path, overwrite)
    dtype = for_display(field, view_of(field.views, *field.centre), exposure).dtype
    found = matte(field, mask, disparity, progress=span(progress, 0, 0.3))

    def cut(row: int, col: int) -> np.ndarray:
        alpha, colours = found.split((row, col))
        rgba = np.empty((*field.size, 4), dtype)
        rgba[..., :3] = np.atleast_3d(for_display(field, colours, exposure))
        rgba[..., 3] = np.rint(alpha * np.iinfo(dtype).max)
        return rgba

    cutouts = Streamed((*field.shape, 4), dtype, cut) if whole else cut(*view)
    stored = in_input_order(cutouts, order_of) if order_of and whole else cutouts
    tag = marked(
        {"content": "cutout", "ordered": stored is cutouts}, whole and missing_views(field, order_of), facts
    )
    save(path, stored, tag, overwrite, span(progress, 0.3, 1))
