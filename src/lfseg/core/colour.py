"""Colour: the sRGB curve, and Lab from 8-bit pictures."""

import numpy as np

from lfseg.core.kernels import bare_kernel


def encode_gamma(linear: np.ndarray) -> np.ndarray:
    """Linear light in 0..1 to sRGB in 0..1."""
    return np.where(linear > 0.0031308, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055, 12.92 * linear)


def decode_gamma(encoded: np.ndarray) -> np.ndarray:
    """sRGB in 0..1 to linear light in 0..1."""
    return np.where(encoded > 0.04045, ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4, encoded / 12.92)


_STEPS = 4096
_LINEAR = decode_gamma(np.arange(256) / 255).astype(np.float32)
_LEVELS = np.arange(_STEPS + 2) / _STEPS
_CURVE = np.where(_LEVELS > 0.008856, np.cbrt(_LEVELS), 7.787 * _LEVELS + 16 / 116).astype(np.float32)
# Linear sRGB to XYZ, over the white point D65.
_XYZ = np.array(
    [[0.433953, 0.376219, 0.189828], [0.212671, 0.715160, 0.072169], [0.017758, 0.109477, 0.872766]],
    np.float32,
)


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """CIE Lab as float32 from uint8 sRGB of shape ``(..., 3)``; several times faster than scikit-image's."""
    lab = np.empty(rgb.shape, np.float32)
    _fill_lab(np.require(rgb, np.uint8, ["C", "W"]).reshape(-1, 3), lab.reshape(-1, 3))
    return lab


@bare_kernel
def _fill_lab(rgb: np.ndarray, lab: np.ndarray) -> None:
    for i in range(len(rgb)):
        red, green, blue = _LINEAR[rgb[i, 0]], _LINEAR[rgb[i, 1]], _LINEAR[rgb[i, 2]]
        for k in range(3):
            level = (_XYZ[k, 0] * red + _XYZ[k, 1] * green + _XYZ[k, 2] * blue) * np.float32(_STEPS)
            step = int(level)
            lab[i, k] = _CURVE[step] + (level - np.float32(step)) * (_CURVE[step + 1] - _CURVE[step])
        x, y, z = lab[i, 0], lab[i, 1], lab[i, 2]
        lab[i, 0], lab[i, 1], lab[i, 2] = 116 * y - 16, 500 * (x - y), 200 * (y - z)
