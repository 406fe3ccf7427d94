"""Logarithms from plain arithmetic. Those of numpy and of C end in other bits on other processors."""

import math

import numpy as np

from lfseg.core.kernels import inline

_ONE, _OCTAVE = 127 << 23, np.float32(1 << 23)  # in the bits of a float32
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LOG_2 = 0.6931471805599453


def rough_log2(values: np.ndarray) -> np.ndarray:
    """As float32, for values above 0: exact at powers of 2, and straight between them."""
    logs = (np.asarray(values, np.float32).view(np.int32) - _ONE).astype(np.float32)
    logs /= _OCTAVE
    return logs


def rough_exp2(values: np.ndarray) -> np.ndarray:
    """The inverse of `rough_log2`, from -126 to 127."""
    return ((values * _OCTAVE).astype(np.int32) + _ONE).view(np.float32)


@inline
def log(value: float) -> float:
    """The natural logarithm of a value above 0, to nine places."""
    bits = np.float64(value).view(np.int64)
    octaves = (bits - _ROOT_HALF) >> 52
    rest = np.int64(bits - (octaves << 52)).view(np.float64)
    s = (rest - 1) / (rest + 1)
    t = s * s
    return octaves * _LOG_2 + s * (2 + t * (2 / 3 + t * (2 / 5 + t * (2 / 7 + t * (2 / 9)))))
