"""Arrays of records whose fields a protocol declares, so that kernels and the type checker see the same."""

from typing import get_type_hints

import numpy as np


def record_type(protocol: type, number: type) -> np.dtype:
    """The dtype with a field of the type `number` for each attribute of `protocol`."""
    return np.dtype([(name, number) for name in get_type_hints(protocol)])


def as_rows(records: np.ndarray) -> np.ndarray:
    """Records whose fields are all of one type as a plain ``(n, fields)`` array, without a copy."""
    return records[:, None].view(records.dtype[0])
