"""Carry the labels of one view to all views."""

from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.labels import whole_labels
from lfseg.core.lazy import Array, PerView
from lfseg.core.progress import Progress, report
from lfseg.edits.marks import is_smaller_copy
from lfseg.labelling.carry import carry_labels
from lfseg.labelling.outlines.enlarge import enlarged
from lfseg.lightfield import LightField, as_field
from lfseg.scene import Scene, build_scene


def propagate_labels(
    field: LightField | Array,
    labels: Array,
    disparity: Scene | Array | None = None,
    *,
    view: Any = None,
    progress: Progress = None,
) -> PerView:
    """Carry the labels of one view to all views.

    A label hides those behind it. What the labelled view cannot see takes the label of the surface that it
    continues. 0 is carried like any other label, and the labelled view is left as it is.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    labels
        ``(H, W)`` whole numbers, or a mask. If drawn on a smaller copy, their edges are placed at full size.
    disparity
        ``(H, W)`` for the centre view, or 4D. It is estimated if not given.
    view
        The ``(row, col)`` that was labelled; the centre by default.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    array
        Lazy ``(rows, cols, H, W)``, in the values of `labels`.
    """
    field = as_field(field)
    view = field.check_view(view)
    smaller = is_smaller_copy(np.shape(labels), field.size)
    if tuple(np.shape(labels)) != field.size and not smaller:
        raise InputError(
            f"The labels must have the shape of one view, {field.size}, or of a smaller copy of it, "
            f"not {np.shape(labels)}."
        )
    labels = whole_labels(labels, "labels")
    scene = build_scene(field, disparity, progress)
    report(progress, "Carrying labels", 1.0)
    return carry_labels(scene, enlarged(scene, labels, view) if smaller else labels, view)
