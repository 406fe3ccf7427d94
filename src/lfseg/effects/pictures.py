"""What the effects share: filling a picture, and going between its values and those of the views."""

from collections.abc import Callable
from copy import copy

import numpy as np

from lfseg.core.colour import decode_gamma, encode_gamma
from lfseg.core.lazy import PerView, view_of
from lfseg.core.levels import Levels
from lfseg.effects.inputs import checked_number
from lfseg.lightfield import LightField

MOST_STOPS = 10
GAMMA = 2.2


def filled(picture: np.ndarray, known: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
    """An ``(H, W, C)`` picture, filled smoothly through a pyramid `where` it is not `known`."""
    if known.all() or not known.any():
        return picture
    count = _halved(known[..., None].astype(np.float32))
    coarse = filled(_halved(picture * known[..., None]) / np.maximum(count, 1), count[..., 0] > 0)
    y, x = np.nonzero(~known & where)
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


def for_display(
    field: LightField, pixels: np.ndarray, exposure: float = 0.0, deep: bool = True
) -> np.ndarray:
    """Pixels on a light field's scale as sRGB that fills its dtype: 8 bits if that is all they have, or 16.

    Each stop of `exposure` doubles the light. Unless `deep`, the result always has 8 bits.
    """
    pixels = exposed(field, np.atleast_3d(pixels), exposure)
    photo = field.to_photo(pixels)
    if not deep and photo.dtype != np.uint8:
        photo = stored(photo / np.float32(257), np.dtype(np.uint8))
    elif deep and photo.itemsize < min(pixels.itemsize, 2) and pixels.shape[2] in (1, 3):
        black, white = field.levels.black[0], field.levels.white[0]
        values = (pixels - np.float32(black)) / np.float32(white - black)
        photo = stored((encode_gamma(values) if field.linear else values) * 65535, np.dtype(np.uint16))
    return photo if photo.shape[2] == 3 else photo[..., 0]


def exposed(field: LightField, pixels: np.ndarray, stops: float) -> np.ndarray:
    """``(H, W, C)`` pixels with their light doubled `stops` times, on the light field's scale."""
    if not (stops := checked_number(stops, "exposure", -MOST_STOPS, MOST_STOPS)):
        return pixels
    black, gain = (
        np.array(_photo_levels(field).black, np.float32),
        2 ** (stops if field.linear else stops / GAMMA),
    )
    return stored(black + gain * (pixels - black), pixels.dtype)


def expose(field: LightField, stops: float) -> LightField:
    """The same for all views. The result is shown as a picture file would have it, however dark."""
    checked_number(stops, "exposure", -MOST_STOPS, MOST_STOPS)
    views = PerView(
        field.views.shape, field.views.dtype, lambda r, c: exposed(field, view_of(field.views, r, c), stops)
    )
    result = copy(field)
    result.centre, result.missing = field.centre, field.missing
    result.views, result.levels = views, _photo_levels(field)
    return result


def _photo_levels(field: LightField) -> Levels:
    pixel = np.zeros((1, 1, channels := field.views.shape[4]), field.views.dtype)
    return (
        Levels((0.0,) * channels, (field.white,) * channels)
        if field.to_photo(pixel) is pixel
        else field.levels
    )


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
