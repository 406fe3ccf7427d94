"""Opaque strokes on a known ground. A stroke's core is exactly its ink, and its soft edge lies about that."""

import numpy as np
from scipy import ndimage

from lfseg.core.errors import FormatError

#: In one 8-bit channel: the most by which two colours differ that count as one.
ALIKE = 24
_MOST_INKS = 31
_LEAST_PURE = 0.1  # of a label's pixels, the share that must be exactly its ink
_EDGE = 3  # a soft edge is at most this many times as wide as its core, with as many pixels added to that
_AROUND = np.ones((3, 3), bool)


def stroke_labels(picture: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Give each ink, in the order of their codes, the pixels that it covers by over half.

    Both are ``(H, W, C)`` uint8. A fourth channel is opacity, by which the others are multiplied already.
    """
    colours, change = codes(picture), apart(picture, ground)
    painted = change > ALIKE
    pieces, areas = ndimage.label(painted, _AROUND)[0], blocks(colours, 3)
    flat = painted & blocks(colours)
    if painted.sum() > max(painted.size / 2, 4 * flat.sum()):  # a photograph
        raise _refusal(painted)
    cores, inks, free = np.zeros(painted.shape, np.uint8), [np.zeros(picture.shape[2], np.uint8)], painted
    low, high = ground.astype(np.int16), ground.astype(np.int16)
    ridges = change == ndimage.maximum_filter(change, 3)
    while free.any() or flat.any():
        # The next ink is the commonest colour of the areas left, or else of the middles of thin strokes.
        among = next(each for each in (flat, free & ridges, free) if each.any())
        values, counts = np.unique(colours[among], return_counts=True)
        pure = (colours == values[counts.argmax()]) & (change > 0)
        if len(inks) > _MOST_INKS:
            raise _refusal(among)
        ink = picture[pure][0]
        core = (cores == 0) & (pure | (painted & (apart(picture, ink) <= ALIKE)))
        cores[core] = len(inks)
        inks.append(ink)
        # A soft edge lies, in each channel, between the ground and the inks about it.
        reach = _EDGE * (_EDGE + ndimage.distance_transform_edt(core).max())
        near = (ndimage.distance_transform_edt(~core) <= reach) & np.isin(pieces, pieces[core])
        low[near], high[near] = np.minimum(low[near], ink), np.maximum(high[near], ink)
        free = painted & ((picture < low - ALIKE) | (picture > high + ALIKE)).any(axis=2)
        flat &= ~core

    nearest = cores[tuple(ndimage.distance_transform_edt(cores == 0, return_indices=True)[1])]
    palette = np.array(inks)
    covered = painted & (apart(picture, palette[nearest]) < change)
    labels = np.where((cores > 0) | covered, nearest, 0)
    for label, ink in enumerate(inks[1:], 1):
        own, rest = labels == label, (cores > 0) & (cores != label)
        pure = own & (apart(picture, ink) == 0)
        wide, others = (pure & areas).any(), np.delete(palette, [0, label], axis=0)
        touching = palette[np.unique(cores[rest & np.isin(pieces, pieces[own])])]
        inside_an_edge = not wide and ndimage.maximum_filter(rest, 2 * _EDGE - 1)[pure].all()
        if (
            inside_an_edge
            or pure.sum() <= _LEAST_PURE * (cores == label).sum()
            or _shows_through(ink, ground[pure], touching if wide else others, others)
        ):
            raise _refusal(own)
        if not wide:  # a thin stroke falls a little short of its ink, which must not change its number
            palette[label] = np.select([ink <= ALIKE, ink >= 255 - ALIKE], [0, 255], ink.astype(int))
    return np.append(0, codes(palette[1:]).argsort().argsort() + 1).astype(np.uint8)[labels]


def _shows_through(ink: np.ndarray, under: np.ndarray, rivals: np.ndarray, others: np.ndarray) -> bool:
    """Whether an ink may be one of its `rivals` at part opacity, or two faint `others` that cross."""
    if np.ptp(under, axis=0).max() > ALIKE:  # it hides a pattern
        return False
    own, rivals, others = (each - under[0].astype(float) for each in (ink, rivals, others))
    shares = np.linspace(0.1, 0.9, 81)[:, None, None]
    crossings = (top + shares[np.abs(top).max() < 258 - 255 * shares.ravel()] * others for top in others)
    faint = len(ink) == 4 and ink[3] < 255 - ALIKE
    return faint or any((apart(mixed, own) < ALIKE / 4).any() for mixed in (shares * rivals, *crossings))


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The largest difference between the channels of two pictures."""
    return np.abs(first.astype(np.promote_types(first.dtype, np.int16)) - second).max(axis=-1)


def codes(picture: np.ndarray) -> np.ndarray:
    """One number for each colour, which sorts by red, then green, then blue."""
    return np.ravel_multi_index(tuple(np.moveaxis(picture, -1, 0)), (256,) * picture.shape[-1])


def blocks(colours: np.ndarray, side: int = 2) -> np.ndarray:
    """One pixel of each square of one colour."""
    highest, lowest = (
        each(colours, side, mode="mirror") for each in (ndimage.maximum_filter, ndimage.minimum_filter)
    )
    return highest == lowest


def _refusal(where: np.ndarray) -> FormatError:
    y, x = np.argwhere(where)[0]
    return FormatError(
        f"Near y={y}, x={x}, it has too many colours to be labels, or a stroke that is not opaque. Paint in "
        "a few distinct colours at full opacity, on black, white, a clear layer or the view, and save as PNG."
    )
