"""What the effects share: filling a picture, and going between its values and those of the views."""

from collections.abc import Callable

import numpy as np

from lfseg.core.colour import decode_gamma, encode_gamma
from lfseg.core.lazy import PerView
from lfseg.core.levels import Levels
from lfseg.effects.inputs import checked_number
from lfseg.lightfield import LightField

MOST_STOPS = 10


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


def for_display(field: LightField, pixels: np.ndarray, exposure: float = 0.0) -> np.ndarray:
    """Pixels on a light field's scale as sRGB that fills its dtype: 8 bits if that is all they have, or 16.

    Each stop of `exposure` doubles the light.
    """
    gain = 2 ** checked_number(exposure, "exposure", -MOST_STOPS, MOST_STOPS)
    pixels = np.atleast_3d(pixels)
    photo = field.to_photo(pixels)
    deep = pixels.dtype.itemsize > 1 and pixels.shape[2] in (1, 3)
    if photo is not pixels and deep:
        black, white = field.levels.black[0], field.levels.white[0]
        values = (pixels - np.float32(black)) / np.float32(white - black)
        light = values if field.linear else decode_gamma(values)
        photo = stored(encode_gamma(gain * light) * 65535, np.dtype(np.uint16))
    elif gain != 1:
        full = np.iinfo(photo.dtype).max
        photo = stored(encode_gamma(gain * decode_gamma(np.arange(full + 1) / full)) * full, photo.dtype)[
            photo
        ]
    return photo if photo.shape[2] == 3 else photo[..., 0]


def on_scale(field: LightField, levels: np.ndarray) -> np.ndarray:
    """The grey levels of a picture as floats on the scale of grey or RGB views."""
    black, white = field.levels.black[0], field.levels.white[0]
    return black + (decode_gamma(levels / 255) if field.linear else levels / 255) * (white - black)


def derived(
    field: LightField, make: Callable[[int, int], np.ndarray], what: str, plain: bool = False
) -> LightField:
    """Views from the same cameras, made on demand, on the same scale or as `plain` 8-bit sRGB.

    Those that are missing stay black.
    """
    channels, dtype = field.views.shape[4], np.dtype(np.uint8) if plain else field.views.dtype
    shape = (*field.shape, 3 if plain and channels > 1 else channels)

    def view(row: int, col: int) -> np.ndarray:
        return np.zeros(shape[2:], dtype) if field.missing[row, col] else make(row, col)[..., : shape[4]]

    cameras = field.cameras._replace(gains=np.ones_like(field.cameras.gains))
    result = field.derived(
        PerView(shape, dtype, view),
        cameras=cameras,
        depth_scale=field.depth_scale,
        name=f"{field.name} {what}",
    )
    result.centre, result.missing = field.centre, field.missing
    if plain:
        result.linear, result.white, result.levels = False, 255.0, Levels((0.0,) * 3, (255.0,) * 3)
    return result


def stored(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Floats as another dtype, rounded and clipped if that holds whole numbers."""
    if dtype.kind == "f":
        return values.astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    highest = values.dtype.type(high)
    if int(highest) > high:
        highest = np.nextafter(highest, 0)
    return np.rint(values).clip(low, highest).astype(dtype)
