"""A user's own disparity: taken in, and checked against the views."""

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.lightfield import LightField, View


def given_view(disparity: Array | None, view: View) -> np.ndarray | None:
    """One view of a user's 4D map, as kernels take it."""
    return None if disparity is None else _finite(view_of(disparity, *view))


def checked_map(field: LightField, disparity: Array) -> np.ndarray:
    """The centre view of a user's map."""
    return _finite(view_of(disparity, *field.centre) if disparity.ndim == 4 else np.asarray(disparity))


def _finite(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "iuf":
        raise InputError(f"A disparity map holds real numbers, not {values.dtype}.")
    values = np.array(values, np.float32, order="C")
    if not np.isfinite(values).all():
        raise InputError(
            "The disparity map holds NaN or infinite values. Fill them, or let lfseg estimate it."
        )
    return values
