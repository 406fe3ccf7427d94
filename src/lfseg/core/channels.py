"""Which channels of some views show the scene, and whether the last is a weight."""

import operator
from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.levels import sample

MAX_CHANNELS = 1024


def chosen(channels: Any, count: int) -> list[int]:
    """A user's choice among `count` channels: one number, or several, or their text with commas."""
    try:
        if isinstance(channels, str):
            numbers = [int(word) for word in channels.replace(",", " ").split()]
        else:
            numbers = [operator.index(number) for number in np.atleast_1d(channels)]
    except (TypeError, ValueError):
        numbers = []
    if not numbers or not all(0 <= number < count for number in numbers):
        raise InputError(f"The channels of these views are numbered 0 to {count - 1}, not {channels!r}.")
    return numbers


def ends_in_weight(views: Array) -> bool:
    """Whether the second of two or the fourth of four channels holds no picture, as a weight does.

    Opacity is at its full value in most of the centre view. The weight of a lenslet camera's rays changes
    more from the centre view to a corner than within the view.
    """
    rows, cols, _, _, count = views.shape
    if count not in (2, 4):
        return False
    centre, corner = (sample(view_of(views, *at))[..., -1] for at in ((rows // 2, cols // 2), (0, 0)))
    top = centre.max()
    if top > 0 and (centre == top).mean() > (0.5 if top in (1, 255, 65535) else 0.99):
        return True
    low, high = np.quantile(centre.astype(float), (0.01, 0.99))
    return count == 4 and bool(low - np.median(corner) > high - low)


def picked(views: Array, channels: list[int] | int) -> Array:
    """Some channels of 5D views, or one without its axis. Lazy views stay lazy, and a run is not copied."""
    if channels == list(range(views.shape[4])):
        return views
    key: Any = channels
    if isinstance(channels, list) and channels == list(range(channels[0], channels[-1] + 1)):
        key = slice(channels[0], channels[-1] + 1)
    if isinstance(views, np.ndarray):
        return views[..., key]
    shape = (*views.shape[:4], *np.shape(channels))
    return PerView(shape, views.dtype, lambda row, col: view_of(views, row, col)[..., key])
