"""What the panel exports, for all views."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from lfseg import io
from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.progress import Progress
from lfseg.plugin.document import Document

Export: TypeAlias = Literal["mask", "whole mask", "cut-outs", "objects", "regions", "disparity", "views"]
Writer: TypeAlias = Callable[[Path, Progress], None]


def writer(document: Document, what: Export, input_order: bool = False) -> Writer:
    """What writes an export as it is now, in the format that a path names. It replaces what is there."""
    field, array = document.field, _array(document, what)
    scale = field.depth_scale if document.metres else None

    def write(path: Path, progress: Progress) -> None:
        data = array
        if what == "disparity" and path.suffix.lower() == ".pfm":
            data = array[field.centre]
        elif input_order and what != "cut-outs":
            data = io.in_input_order(array, field)
        elif what == "views":
            data = field
        writers: dict[Export, Callable[..., None]] = {
            "views": io.write_views,
            "disparity": partial(io.write_disparity, depth_scale=scale),
            "cut-outs": lambda path, mask, **options: io.write_cutouts(path, field, mask, **options),
        }
        writers.get(what, io.write_labels)(path, data, overwrite=True, progress=progress)

    return write


def _array(document: Document, what: Export) -> Array:
    project = document.project
    if what == "views":
        return document.field.views
    if what == "regions":
        return document.labels()
    if what == "disparity":
        if project.disparity is None:
            raise InputError("There is no depth to export yet. Press Segment first.")
        return project.disparity
    objects = project.objects.snapshot()
    if objects.is_empty:
        raise InputError("There are no objects to export yet. Pick, paint or scribble one first.")
    if what == "objects":
        return objects
    mask = objects.mask(project.catalogue if what == "whole mask" else document.listed)
    views = [document.field.centre, *np.ndindex(document.field.grid)]
    if not any(view_of(mask, *view).any() for view in views):
        raise InputError("The selected object is empty. Select another in the list.")
    if what == "cut-outs":
        return mask
    # White, so that a picture of the mask shows something.
    return PerView(mask.shape, np.uint8, lambda *view: view_of(mask, *view) * np.uint8(255))
