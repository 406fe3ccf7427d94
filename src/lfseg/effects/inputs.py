"""What the effects take from a user: numbers, labels and masks."""

import math
from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.labelling.carry import carry_labels
from lfseg.lightfield import LightField
from lfseg.scene import Scene, build_scene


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
    return _inside(view_of(mask, *field.centre) if len(mask.shape) == 4 else np.asarray(mask))


def ray_mask(field: LightField, mask: Array, disparity: Scene | Array | None) -> Array:
    """Where a mask is not 0, for all views. One of the centre view is carried to the others."""
    mask = field.check_rays(mask, "mask")
    if len(mask.shape) == 4:
        return PerView(field.shape, bool, lambda row, col: _inside(view_of(mask, row, col)))
    return carry_labels(build_scene(field, disparity), centre_mask(field, mask), field.centre)


def _inside(mask: np.ndarray) -> np.ndarray:
    if mask.dtype.kind not in "buif" or np.isnan(mask).any():
        raise InputError(
            f"A mask is made of numbers, with 0 outside and no NaN, and this {mask.dtype} one is not."
        )
    return mask != 0
