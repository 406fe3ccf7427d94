"""What the effects take from a user: numbers, labels and masks."""

import math
from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.depth import find_bundles
from lfseg.lightfield import LightField
from lfseg.objects.propagate import propagate_labels


def checked_number(value: Any, what: str, low: float = 0, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and low <= number <= high):
        limits = (
            f" from {low} to {high}" if high < math.inf else f", {low} or more" if low > -math.inf else ""
        )
        raise InputError(f"The {what} must be a finite number{limits}, not {value!r}.")
    return number


def centre_mask(field: LightField, mask: Array) -> np.ndarray:
    """Where the centre view of a mask is not 0."""
    mask = field.check_rays(mask, "mask")
    return (view_of(mask, *field.centre) if len(mask.shape) == 4 else np.asarray(mask)) != 0


def ray_mask(field: LightField, mask: Array, disparity: Array | None) -> Array:
    """Where a mask is not 0, for all views. One of the centre view is carried to the others."""
    rays, inside = field.check_rays(mask, "mask"), None
    if len(rays.shape) == 2:
        inside = 2
        labels = centre_mask(field, mask).astype(np.uint8) + 1
        rays = propagate_labels(field, labels, find_bundles(field, disparity).disparity)

    def make(row: int, col: int) -> np.ndarray:
        view = view_of(rays, row, col)
        return view != 0 if inside is None else view == inside

    return PerView(field.shape, bool, make)
