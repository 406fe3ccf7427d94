"""Arrays of ids, as users give them."""

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array


def whole_labels(labels: Array, what: str) -> np.ndarray:
    """Labels as integers of their own type. A mask becomes uint8, and whole floats int32 or int64."""
    labels = np.asarray(labels)
    if labels.dtype.kind in "iub":
        return labels.astype(np.uint8 if labels.dtype == bool else labels.dtype.newbyteorder("="), copy=False)
    if (
        labels.dtype.kind != "f"
        or not ((np.abs(labels, dtype=float) < 2.0**63) & (labels == labels.round())).all()
    ):
        raise InputError(f"The {what} must be whole numbers, and these {labels.dtype} values are not.")
    return labels.astype(np.int32 if float(np.abs(labels).max(initial=0)) < 2**31 else np.int64)
