"""Small operations on single pictures."""

import numpy as np

from lfseg.lightfield import LightField


def filled(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """An ``(H, W, C)`` picture with what is not `known` filled smoothly from around it, through a pyramid."""
    if known.all() or not known.any():
        return picture
    count = _halved(known[..., None].astype(np.float32))
    coarse = filled(_halved(picture * known[..., None]) / np.maximum(count, 1), count[..., 0] > 0)
    y, x = np.nonzero(~known)
    near_y, near_x = y // 2, x // 2
    far_y = np.clip(near_y + y % 2 * 2 - 1, 0, coarse.shape[0] - 1)
    far_x = np.clip(near_x + x % 2 * 2 - 1, 0, coarse.shape[1] - 1)
    picture = picture.copy()
    picture[y, x] = (
        9 * coarse[near_y, near_x]
        + 3 * (coarse[near_y, far_x] + coarse[far_y, near_x])
        + coarse[far_y, far_x]
    ) / 16
    return picture


def _halved(picture: np.ndarray) -> np.ndarray:
    """The sum of each 2x2 block."""
    even = np.pad(picture, ((0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)))
    rows = even[::2] + even[1::2]
    return rows[:, ::2] + rows[:, 1::2]


def for_display(field: LightField, pixels: np.ndarray) -> np.ndarray:
    """Pixels on a light field's scale as sRGB that fills its dtype: 16 bits if they have them, or 8."""
    picture = field.to_photo(np.atleast_3d(pixels))
    return picture if picture.shape[2] == 3 else picture[..., 0]


def stored(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Floats as another dtype, rounded and clipped if that holds whole numbers."""
    if dtype.kind == "f":
        return values.astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    highest = values.dtype.type(high)
    if int(highest) > high:
        highest = np.nextafter(highest, 0)
    return np.rint(values).clip(low, highest).astype(dtype)
