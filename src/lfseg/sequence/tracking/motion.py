"""Where a layer has gone: a search for its shift, then an affine motion, and then a smooth one."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lfseg.core.kernels import inline, kernel
from lfseg.core.masks import Crop
from lfseg.core.resampling import bilinear, sampled
from lfseg.sequence.tracking.layer import (
    DISPARITY,
    EXTENT,
    KNOWN,
    MARGIN,
    PICTURE,
    Layer,
    box_about,
    corner_of,
)
from lfseg.sequence.tracking.moment import THIRDS, Moment, blurred

_SURPRISE = 0.05  # how far a layer may be from where it was heading, as a share of the longer side
_SHIFTS, _SAMPLES, _POINTS = 12, 160, 4096  # to each side; pixels to search with; pixels to align
_MOST_OFF = 765
_STIFFNESS, _INERTIA = 0.03, np.diag([1, 3, 3, 1, 3, 3])  # against a smooth step, and an affine one
_FOUND = 0.1  # the least score of a search
NEARER = 2  # steps of depth, from which something hides a layer


class Forecast(NamedTuple):
    """A layer's maps, moved onto a box of the next frame."""

    box: Crop
    maps: np.ndarray
    #: ``(y, x, disparity)``: how far it has moved.
    shift: np.ndarray
    #: Whether it was seen to move so, and is not merely taken to go on as before.
    found: bool


def forecast(layer: Layer, moment: Moment, novel: np.ndarray | None) -> Forecast | None:
    """Find a layer in a frame. None if it has left the frame.

    `novel` is the mask of what is nearer than the rest was, or None for the layer of the rest itself.
    """
    surprise = max(_SURPRISE * max(moment.size), 8) * min(1 + layer.lost / 4, 3)
    stride = max(round(_SURPRISE * max(moment.size) / _SHIFTS), 1)
    shift, score = _search(layer, moment, surprise, stride)
    found = novel is None or score >= _FOUND
    shift = shift if found else layer.velocity[:2]
    box = slice(0, moment.size[0]), slice(0, moment.size[1])
    if novel is not None:
        box = _box(layer, moment, layer.corner + shift, novel)
    y, x = np.ogrid[box]
    if not y.size * x.size:
        return None
    flow = np.broadcast_to(shift, (y.size, x.size, 2))
    if found:
        apart = math.ceil(math.sqrt(y.size * x.size / _POINTS))
        flow = _align(layer, moment, box, apart, shift, stride)
        flow = sampled(flow, (y - box[0].start) / apart, (x - box[1].start) / apart)
    maps = sampled(layer.maps, y - layer.corner[0] - flow[..., 0], x - layer.corner[1] - flow[..., 1])
    maps[..., EXTENT:DISPARITY] = maps[..., EXTENT:DISPARITY].clip(0, 1)
    inside = maps[..., EXTENT] > 0.5
    if not inside.any():
        return None
    # The change of disparity is the commonest one near what was expected.
    change, nearer = (moment.disparity[box] - maps[..., DISPARITY])[inside][::3], found * layer.velocity[2]
    for width in moment.step * np.array([2, 1, 0.5]) if found else ():
        weights = 1 / (1 + ((change - nearer) / width) ** 2) ** 2
        nearer += (weights * (change - nearer)).sum() / (weights.sum() + 0.05 * len(change))
    maps[..., DISPARITY] += nearer
    return Forecast(box, maps, np.append(flow[inside].mean(0), nearer), found)


def _box(layer: Layer, moment: Moment, corner: np.ndarray, novel: np.ndarray) -> Crop:
    """Where an object may be. A part that was never seen can come out far from it, but at its depth."""
    extent = layer.maps[..., EXTENT] > 0.5
    box, about = (
        box_about(extent, corner, moment.size, margin) for margin in (MARGIN, max(extent.shape) // 2)
    )
    level = np.abs(moment.disparity[about] - np.median(layer.maps[..., DISPARITY][extent])) < moment.step
    parts = ndimage.binary_erosion(novel[about] & level, np.ones((2, 2)))
    if not parts.any():
        return box
    more = box_about(parts, corner_of(about), moment.size, MARGIN // 2)
    rows, cols = (slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(box, more, strict=True))
    return rows, cols


def _search(layer: Layer, moment: Moment, surprise: float, stride: int) -> tuple[np.ndarray, float]:
    """The shift at which the layer's pixels match best, and by how much better than chance."""
    own = np.flatnonzero((layer.maps[..., EXTENT] > 0.5) & (layer.maps[..., KNOWN] > 0.5))
    if not len(own):
        return layer.velocity[:2], 0.0
    at = np.divmod(np.sort(np.random.default_rng(0).choice(own, _SAMPLES)), layer.maps.shape[1])
    reach, blur = math.ceil(surprise / stride), stride // 2
    tried = stride * np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    start = np.rint(layer.corner + layer.velocity[:2]).astype(int)
    depths = layer.maps[..., DISPARITY][at] + np.float32(layer.velocity[2])
    samples = np.column_stack([blurred(layer.maps[..., PICTURE], blur)[at], depths])
    places, seen = np.column_stack(at) + start, (moment.blurred(blur), moment.disparity, moment.step)
    scores = (
        _scores(*seen, samples, places, np.ascontiguousarray(tried)) - 0.15 * np.hypot(*tried.T) / surprise
    )
    return start + tried[scores.argmax()] - layer.corner, float(scores.max())


@inline
def _off(picture: np.ndarray, y: int, x: int, samples: np.ndarray, i: int) -> int:
    """How far a pixel's colour is from a sample's, summed over the channels."""
    off = abs(picture[y, x, 0] - samples[i, 0]) + abs(picture[y, x, 1] - samples[i, 1])
    return min(int(off + abs(picture[y, x, 2] - samples[i, 2]) + 0.5), _MOST_OFF)


@kernel
def _scores(
    picture: np.ndarray,
    disparity: np.ndarray,
    step: float,
    samples: np.ndarray,
    places: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """For each shift, the mean gain of the samples. One that is hidden or past the frame counts as 0."""
    (height, width), counts = disparity.shape, np.zeros(_MOST_OFF + 1)
    for turn in range(len(shifts)):
        for i in range(turn % 7, len(places), 7):
            y, x = places[i, 0] + shifts[turn, 0], places[i, 1] + shifts[turn, 1]
            if 0 <= y < height and 0 <= x < width:
                counts[_off(picture, y, x, samples, i)] += 1
    chance = 0.6 * np.searchsorted(counts.cumsum(), counts.sum() / 2) + 3
    gains, scores = np.maximum(np.log(chance / np.arange(3, _MOST_OFF + 4)), -1), np.zeros(len(shifts))
    for turn in range(len(shifts)):
        for i in range(len(places)):
            y, x = places[i, 0] + shifts[turn, 0], places[i, 1] + shifts[turn, 1]
            if 0 <= y < height and 0 <= x < width:
                nearer = (disparity[y, x] - samples[i, 3]) / step
                gain = gains[_off(picture, y, x, samples, i)] - min(abs(nearer) / 4, 1)
                scores[turn] += max(gain, 0) if nearer > NEARER else gain
    return scores / len(places)


def _align(layer: Layer, moment: Moment, box: Crop, apart: int, shift: np.ndarray, stride: int) -> np.ndarray:
    """The flow at every `apart` pixels of a box of the new frame, by Lucas and Kanade's method."""
    places = np.dstack([*np.mgrid[box[0].start : box[0].stop : apart, box[1].start : box[1].stop : apart]])
    flow, about = (
        np.full(places.shape, shift, float),
        places.reshape(-1, 2) - places[len(places) // 2, places.shape[1] // 2],
    )
    affine = np.column_stack([np.ones(len(about)), about / (apart * max(places.shape[:2]) / 2)])
    squares = (affine[:, :, None] * affine[:, None]).reshape(-1, 9)
    maps, grey = layer.maps, layer.maps[..., PICTURE] @ THIRDS
    old = np.dstack(
        [grey, maps[..., EXTENT] * maps[..., KNOWN], maps[..., DISPARITY] + np.float32(layer.velocity[2])]
    )
    for turn, blur in enumerate(sorted({2 * stride, stride, 1}, reverse=True)):
        old[..., 0], new = blurred(grey, blur), (moment.grey(blur), moment.disparity, moment.step)
        for smooth in (False, False, True) if turn else (False, False, False, True):
            sums = _equations(
                *_residuals(*new, old, places, np.ascontiguousarray(places - layer.corner - flow))
            )
            if smooth:
                a, b, c, u, v = ndimage.uniform_filter(
                    ndimage.uniform_filter(sums, 9, axes=(1, 2)), 9, axes=(1, 2)
                )
                a, c = a + _STIFFNESS, c + _STIFFNESS
                flow += np.dstack([c * u - b * v, a * v - b * u]) / (a * c - b * b)[..., None]
            else:
                a, b, c = (sums[:3].reshape(3, -1) @ squares).reshape(3, 3, 3)
                matrix = np.vstack([np.hstack([a, b]), np.hstack([b, c])]) + _INERTIA
                change = np.linalg.solve(matrix, (sums[3:].reshape(2, -1) @ affine).ravel())
                flow += (affine @ change.reshape(2, 3).T).reshape(flow.shape)
    return flow


def _equations(off: np.ndarray, weight: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Each place's part of the normal equations: yy, yx, xx, and the two right sides, with robust weights."""
    counted = off[weight > 0.5]
    if not len(counted):
        return np.zeros((5, *off.shape))
    counted = np.sort(counted[:: len(counted) // 300 + 1])
    exposure = counted[len(counted) // 2]
    off, spread = off - exposure, 3 * np.sort(np.abs(counted - exposure))[len(counted) // 2] + 0.5
    terms = np.array([down * down, down * across, across * across, down * off, across * off])
    return terms * (weight / (spread**2 + off**2))


@kernel
def _residuals(
    grey: np.ndarray,
    disparity: np.ndarray,
    step: float,
    old: np.ndarray,
    places: np.ndarray,
    sources: np.ndarray,
) -> np.ndarray:
    """At each place: the layer's grey less the frame's, how far that counts, and the frame's two slopes.

    `old` holds the layer's grey, how far it is its own, and its disparity. `sources` are the places in that.
    """
    result, (height, width) = np.zeros((4, len(places), places.shape[1])), grey.shape
    for i in range(len(places)):
        for j in range(places.shape[1]):
            y, x, v, u = places[i, j, 0], places[i, j, 1], sources[i, j, 0], sources[i, j, 1]
            own = bilinear(old, v, u, 1)
            if own > 0.01:
                hidden = disparity[y, x] - bilinear(old, v, u, 2) > NEARER * step
                result[0, i, j] = bilinear(old, v, u, 0) - grey[y, x]
                result[1, i, j] = 0.05 * own if hidden else own
                result[2, i, j] = (grey[min(y + 1, height - 1), x] - grey[max(y - 1, 0), x]) / 2
                result[3, i, j] = (grey[y, min(x + 1, width - 1)] - grey[y, max(x - 1, 0)]) / 2
    return result
