"""From stored values of any range, in any number of channels, to the 8-bit pictures that kernels take."""

import functools
from typing import NamedTuple

import numpy as np

_WHITES = (255, 1023, 4095, 16383, 65535)
_OVERSHOOT = 8  # floats up to this are pictures in 0..1 with highlights, not counts
_TAIL = 0.001  # the share of values at each end that may be clipped
_BULK = (0.01, 0.95)  # quantiles; highlights cover more than dead pixels do
_FENCE = 2  # widths of the bulk, beyond which a value is an outlier
_NOISES = 40  # the narrowest range, in units of the noise, so that noise alone never fills a picture
_FILLED = 0.45  # of the range from 0 to white, from which pictures are taken as they were exposed
_MARGIN = 0.125  # of the range
_FINE = 65535


class Levels(NamedTuple):
    """The values that are shown as black and as white, for each channel."""

    black: tuple[float, ...]
    white: tuple[float, ...]

    @classmethod
    def of(cls, patches: np.ndarray, outer: np.ndarray, white: float) -> "Levels":
        """From `sample`: 0 and `white` for well exposed views, and else the range that holds the picture.

        That range reaches down to the values of the `outer` views, which are often dimmer than the middle.
        Red, green and blue share their levels. Any other channels are unrelated, and each has its own.
        """
        channels = patches.shape[-1]
        if channels == 3:
            ends = [_fitted(patches, outer, white)] * 3
        else:
            ends = [_fitted(patches[..., k], outer[..., k], white) for k in range(channels)]
        return cls(*zip(*ends, strict=True))

    def to_bytes(self, values: np.ndarray, linear: bool) -> np.ndarray:
        """``(..., C)`` values as uint8 sRGB: grey stays one channel, and all else becomes three."""
        shared = len(set(zip(*self, strict=True))) == 1
        if shared and values.dtype == np.uint8 and (self.black[0], self.white[0], linear) == (0, 255, False):
            levels = values
        elif shared:
            levels = _encoded(values, self.black[0], self.white[0], linear)
        else:
            planes = zip(np.moveaxis(values, -1, 0), *self, strict=True)
            levels = np.stack([_encoded(*plane, linear) for plane in planes], axis=-1)
        return levels if levels.shape[-1] in (1, 3) else _composite(levels)


def sample(view: np.ndarray, across: int = 32) -> np.ndarray:
    """``(4, n, C)``: the four pixels of 2x2 patches all over a view, about `across` each way."""
    down, along = (
        [slice(k % side, k % side + max(side - 1, 1), side // across | 1) for k in (0, 1)]
        for side in view.shape[:2]
    )
    corners = [view[y, x] for y in down for x in along]
    return np.reshape(corners, (4, -1, view.shape[2]))


def full_scale(patches: np.ndarray) -> float:
    """The value of full brightness. Integers that hold 8, 10, 12 or 14 bits are told by their range."""
    if patches.dtype == np.uint8:
        return 255.0
    peak = _range(patches)[1]
    if patches.dtype.kind in "fb" and peak <= _OVERSHOOT:
        return 1.0
    return float(next((white for white in _WHITES if peak <= white), peak))


def without_outliers(image: np.ndarray) -> np.ndarray:
    """An ``(H, W, C)`` image with its hot and dead pixels clipped. In 8 bits they do no harm."""
    if image.dtype.itemsize == 1:
        return image
    low, high = _quantiles(np.sort(np.nan_to_num(sample(image, 128)), axis=None), (_TAIL, 1 - _TAIL))
    return image.clip(*np.array([low, high], image.dtype)) if low < high else image


def _range(patches: np.ndarray) -> tuple[float, float]:
    """The lowest and highest values of the picture, without outliers."""
    values = np.sort(patches, axis=None).astype(np.float64)
    # Registration fills borders with 0, which must not hide a high black level.
    low, high = _quantiles(values[values != 0] if values[len(values) // 2] else values, _BULK)
    noise = _NOISES * noise_of(patches)
    if reach := _FENCE * max(high - low, noise):
        values = values[(values >= low - reach) & (values <= high + reach)]
    low, high = _quantiles(values, (_TAIL, 1 - _TAIL))
    # Where the bulk is only a background, the few brighter values are the picture.
    return (low, high) if high - low > noise else (low, float(values[-1]))


def _fitted(patches: np.ndarray, outer: np.ndarray, white: float) -> tuple[float, float]:
    # Whatever lies outside their bulk, 8 bits lose nothing by staying as they are.
    if patches.dtype == np.uint8:
        low, high = _quantiles(np.sort(patches, axis=None, kind="stable"), (_TAIL, 1 - _TAIL))
    else:
        low, high = _range(patches)
    if (lit := outer[outer > 0]).size:
        low = min(low, max(_quantiles(np.sort(lit, kind="stable"), _BULK)[0], low - _FENCE * (high - low)))
    span = max(high - low, _NOISES * noise_of(patches))
    margin = _MARGIN * span
    if not span:
        return min(low, 0.0), white
    if not -margin <= low <= span / 2:
        return low, low + span + margin
    # Views differ in brightness by a factor, which stays a plain factor as long as black stays 0.
    return 0.0, white if span >= _FILLED * white and high <= white else low + span + margin


def _quantiles(ordered: np.ndarray, shares: tuple[float, float]) -> tuple[float, float]:
    low, high = (float(ordered[round(share * (len(ordered) - 1))]) for share in shares)
    return low, high


def noise_of(patches: np.ndarray) -> float:
    """The typical checker pattern in a patch, which slopes and straight edges do not raise."""
    a, b, c, d = patches.astype(np.float64)
    return float(np.median(np.abs(a - b - c + d))) / 2


def _encoded(values: np.ndarray, black: float, white: float, linear: bool) -> np.ndarray:
    if values.dtype in (np.uint8, np.uint16):
        return _table(black, white, linear).take(values)
    wide = np.result_type(values, np.float32)
    fine = (values.astype(wide) - black).clip(0, white - black) * (_FINE / (white - black))
    return _curve(linear).take((fine + 0.5).astype(np.uint16))


@functools.lru_cache(256)
def _table(black: float, white: float, linear: bool) -> np.ndarray:
    return _encoded(np.arange(_FINE + 1), black, white, linear)


@functools.cache
def _curve(linear: bool) -> np.ndarray:
    """The byte for each of 65,536 even steps. Python's powers are the same on every processor."""
    steps = [(byte + 0.5) / 255 for byte in range(255)]
    if linear:
        steps = [((step + 0.055) / 1.055) ** 2.4 if step > 0.04045 else step / 12.92 for step in steps]
    return np.searchsorted(steps, np.arange(_FINE + 1) / _FINE).astype(np.uint8)


def _composite(levels: np.ndarray) -> np.ndarray:
    """Red, green and blue as the means of the first, middle and last third of the channels."""
    count = levels.shape[-1]
    thirds = (np.arange(3 * count) // 3).reshape(3, count)
    means = [(levels[..., third].sum(axis=-1, dtype=np.uint32) + count // 2) // count for third in thirds]
    return np.stack(means, axis=-1).astype(np.uint8)
