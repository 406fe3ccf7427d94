"""What is compared between views: each pixel's tone and its fine detail, scaled to the picture's noise."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.depth.filters import blur
from lfseg.depth.lanes import LANES

#: The eight neighbours of a pixel, each followed four places later by its opposite.
AROUND = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (0, -1), (-1, 0), (-1, -1), (-1, 1)])
#: The planes of a view. `COVER`, the last, holds the rank of the nearest surface at each pixel, 0 for none.
TONE, DETAIL, COVER = range(3)
#: In `DETAIL`, no detail. In `COVER`, outside the frame, or a ray that the file marks as worthless.
FLAT, NO_RAY = 128, 255
#: The columns on each side of a plane, so that lanes may hang over its edge, and the rows above and below.
PAD, RIM = LANES + 2, 3
#: One level of a picture, in the grey plane.
GREY_LEVEL = 32

# Two different mixes of red, green and blue, so that hardly any pair of colours looks the same in both.
_DETAIL_MIX = (0.3, 0.42, 0.28)
_TONE_MIX = (0.48, 0.32, 0.2)
# Colours of one brightness are told apart by these, so that an edge between them does not spread either.
_HUE_MIXES = ((0.8, -0.8, 0.0), (-0.4, -0.4, 0.8))
_REACH = 2
_BELL = np.array([0.12, 0.234, 0.292, 0.234, 0.12], np.float32)
_MARGIN = _REACH + 1

# Grey levels, for a clean picture.
_EDGE = 3.0
_DETAIL_GAIN = 9.0
_BLUR, _CONTRAST_BLUR, _CONTRAST_NOISE = 0.13, 0.75, 0.7
_PATCH, _WEAKEST = 16, 0.1
_FULL_CONTRAST = 255


class Filter(NamedTuple):
    """How detail is drawn from a picture."""

    #: A neighbour that differs by more than this is probably another surface, and counts less and less.
    edge: np.float32
    gain: np.float32
    #: The weight of each side tap in the smoothing that follows.
    blur: np.float32
    #: How much a difference in hue counts toward an edge. Hue is noisier than brightness.
    hue: np.float32

    @classmethod
    def for_noise(cls, noise: float) -> "Filter":
        """Noisier pictures need a higher bar for edges, and more smoothing."""
        values = (
            _EDGE * noise**0.8,
            _DETAIL_GAIN / noise**0.7,
            min(_BLUR * noise**0.5, 0.25),
            noise**-0.6,
        )
        return cls(*map(np.float32, values))


def fill_features(
    picture: np.ndarray,
    gain: np.ndarray,
    shading: np.ndarray,
    noise: float,
    planes: np.ndarray,
    grey: np.ndarray,
) -> None:
    """Write a picture's planes, with each channel times its `gain`, and less its `Photometry.gain`."""
    height, width = picture.shape[:2]
    how = Filter.for_noise(noise)
    mixes = np.array([_DETAIL_MIX, *np.multiply(_HUE_MIXES, how.hue), _TONE_MIX], np.float32) * gain
    colours = np.empty((2 * _REACH + 1, 3, width + 2 * _MARGIN), np.float32)
    lines = np.empty((5, width + 2), np.float32)
    planes[TONE], planes[DETAIL], planes[COVER] = 0, FLAT, NO_RAY
    planes[COVER, RIM:-RIM, PAD:-PAD] = 0
    _fill_features(picture.reshape(height, -1), mixes, shading, how, colours, lines, planes, grey)
    grey[:RIM], grey[-RIM:] = grey[RIM], grey[-RIM - 1]
    grey[:, :PAD], grey[:, -PAD:] = grey[:, PAD, None], grey[:, -PAD - 1, None]


def detail_correlation(detail: np.ndarray) -> float:
    """How alike adjacent pixels of a detail plane are where it is weakest, and so mostly noise."""
    side = min(_PATCH, *detail.shape)
    rows, cols = (length // side for length in detail.shape)
    patches = detail[: rows * side, : cols * side].reshape(rows, side, cols, side)[:, ::2] - np.float32(FLAT)
    size, change = np.abs(patches).mean(axis=(1, 3)), np.abs(np.diff(patches)).sum(axis=(1, 3))
    if side < 2 or size.max() < 1:
        return 1.0
    weak = (size >= 1) & (size <= np.quantile(size[size >= 1], _WEAKEST))
    return max(
        1 - float(change[weak].mean() / (patches.shape[1] * (side - 1)) / size[weak].mean()) ** 2 / 2, 0
    )


def contrasts(picture: np.ndarray, noise: float) -> np.ndarray:
    """``(H, W, 8)`` uint8: how much each pixel differs in colour from those `AROUND` it, net of noise."""
    out = np.full((*picture.shape[:2], len(AROUND)), _FULL_CONTRAST, np.uint8)
    sigma = _CONTRAST_BLUR * min(noise - 1, 1) ** 0.5
    if sigma:
        picture = np.stack([blur(picture[..., k], sigma) + 0.5 for k in range(3)], axis=-1).astype(np.uint8)
    net = np.maximum(np.arange(256) - _CONTRAST_NOISE * (noise - 1), np.arange(256) > 0) / noise**0.2
    _fill_contrasts(picture, np.ceil(net).astype(np.uint8), out)
    return out


@inline
def _mix(rgb: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    red, green, blue = shares[0], shares[1], shares[2]
    for x in range(len(rgb) // 3):
        out[x] = red * rgb[3 * x] + green * rgb[3 * x + 1] + blue * rgb[3 * x + 2]


@inline
def _byte(value: np.float32) -> np.int32:
    return np.int32(min(max(value + np.float32(0.5), np.float32(0)), np.float32(255)))


@bare_kernel
def _fill_features(
    picture: np.ndarray,
    mixes: np.ndarray,
    shading: np.ndarray,
    how: Filter,
    colours: np.ndarray,
    lines: np.ndarray,
    planes: np.ndarray,
    grey: np.ndarray,
) -> None:
    """One pass down the picture, which keeps the last rows of grey and hues, and of unsmoothed detail."""
    height, width = len(picture), picture.shape[1] // 3
    details, blurred, even = lines[:3], lines[3], lines[4]
    edge_squared, middle = how.edge * how.edge, np.float32(1) - np.float32(2) * how.blur
    for y in range(-_MARGIN, height + _MARGIN):
        for k in range(3):
            line = colours[y % len(colours), k]
            _mix(picture[min(max(y, 0), height - 1)], mixes[k], line[_MARGIN:])
            for x in range(_MARGIN):
                line[x], line[width + _MARGIN + x] = line[_MARGIN], line[width + _MARGIN - 1]

        centre, raw = colours[(y - _REACH) % len(colours)], details[(y - _REACH) % 3]
        for x in range(width + 2):
            raw[x] = 0
        for i in range(2 * _REACH + 1 if y > 0 else 0):
            other = colours[(y - i) % len(colours)]
            for x in range(width + 2):
                total = np.float32(0)
                for j in range(2 * _REACH + 1):
                    step = centre[0, x + _REACH] - other[0, x + j]
                    red, blue = (
                        centre[1, x + _REACH] - other[1, x + j],
                        centre[2, x + _REACH] - other[2, x + j],
                    )
                    total += _BELL[j] * step / (edge_squared + step * step + red * red + blue * blue)
                raw[x] += total * (_BELL[i] * edge_squared)

        row = y - _MARGIN
        if row < 0:
            continue
        above, here, below = details[(row - 1) % 3], details[row % 3], details[(row + 1) % 3]
        for x in range(width + 2):
            blurred[x] = middle * here[x] + how.blur * (above[x] + below[x])
        tones, fine = planes[TONE, row + RIM, PAD:], planes[DETAIL, row + RIM, PAD:]
        for x in range(width):
            value = (middle * blurred[x + 1] + how.blur * (blurred[x] + blurred[x + 2])) * how.gain
            fine[x] = _byte(value + np.float32(FLAT))
        level, slope, curve, across = shading[row, 0], shading[row, 1], shading[row, 2], np.float32(2 / width)
        for x in range(width):
            u = np.float32(x) * across - np.float32(1)
            even[x] = np.float32(1) / max(level + u * (slope + u * curve), np.float32(0.25))
        _mix(picture[row], mixes[3], blurred)
        greys, sharp = grey[row + RIM, PAD:], colours[row % len(colours), 0, _MARGIN:]
        for x in range(width):
            tones[x] = _byte((blurred[x] - here[x + 1]) * even[x])
        for x in range(width):
            greys[x] = np.int32(min(sharp[x] * even[x] * np.float32(GREY_LEVEL), np.float32(65535)))


@bare_kernel
def _fill_contrasts(picture: np.ndarray, net: np.ndarray, out: np.ndarray) -> None:
    height, width = picture.shape[:2]
    for y in range(height):
        for way in range(len(AROUND) // 2):
            down, right = AROUND[way, 0], AROUND[way, 1]
            if y + down == height:
                continue
            first, count = max(-right, 0), width - abs(right)
            own, other = picture[y, first:], picture[y + down, first + right :]
            forth, back = out[y, first:], out[y + down, first + right :]
            for x in range(count):
                total = 0
                for channel in range(3):
                    total += int(abs(np.int32(own[x, channel]) - np.int32(other[x, channel])))
                forth[x, way] = back[x, way + len(AROUND) // 2] = net[min(total, _FULL_CONTRAST)]
