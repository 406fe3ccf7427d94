"""Arrays of records whose fields a protocol declares, so that kernels and the type checker see the same."""

from typing import get_type_hints

import numpy as np


def record_type(protocol: type) -> np.dtype:
    """The dtype with a field for each attribute of `protocol`."""
    return np.dtype(list(get_type_hints(protocol).items()))


def as_rows(records: np.ndarray) -> np.ndarray:
    """Records whose fields are all of one type as a plain ``(n, fields)`` array, without a copy."""
    return records.view(records.dtype[0]).reshape(len(records), len(records.dtype))
