"""A synthetic aperture: shift each view so that one disparity lines up, and sum them."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress, report
from lfseg.core.threads import bands, thread_map
from lfseg.effects.pictures import GAMMA
from lfseg.geometry.cameras import project
from lfseg.lightfield import LightField, View

_BAND = 64  # rows, whose sums stay in a core's cache
_BATCH_RAYS = 1 << 25  # of the views that are held at once
_NO_WEIGHTS = np.empty((0, 0), np.float32)


class _Shifted(NamedTuple):
    """One view, and how it joins the sum. A row holds the channels of its pixels side by side."""

    rows: np.ndarray
    #: ``(H, W)``, or empty if all rays count alike.
    ray_weights: np.ndarray
    #: The gain of each value in a row.
    gains: np.ndarray
    weight: float
    dy: float
    dx: float


def view_weights(field: LightField, aperture: float) -> np.ndarray:
    """Each view's share in a round aperture, which holds the centre alone at 0 and every view at 1."""
    distance = np.linalg.norm(field.positions, axis=-1)
    spacing = distance[distance > 0].min(initial=np.inf)
    weights = np.clip((aperture * distance.max() - distance) / spacing + 1, 0, 1) * field.cameras.usable
    weights[field.missing] = 0
    weights[field.centre] = 1
    return weights / weights.sum()


def view_gains(field: LightField) -> np.ndarray:
    """``(rows, cols, C)``: the factors that bring each view's values to the centre's brightness."""
    channels = field.views.shape[4]
    return field.cameras.gains[..., np.arange(channels) * 3 // channels] ** (GAMMA if field.linear else 1)


def blur_radius(field: LightField, aperture: float) -> float:
    """The radius of the disc that blurs as much as the aperture does, for each unit of disparity."""
    return math.sqrt(2 * np.sum(view_weights(field, aperture) * np.sum(field.positions**2, axis=-1)))


def shift_and_sum(
    field: LightField,
    focus: float,
    aperture: float,
    factors: Sequence[Array] = (),
    progress: Progress = None,
    origin: View | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The ``(H, W, C)`` float32 mean of the rays that meet at each pixel of view `origin`, and their weight.

    Each of the 4D `factors` multiplies the weights of the rays.
    """
    (height, width), channels = field.size, field.views.shape[4]
    weights, gains, poses = view_weights(field, aperture), view_gains(field), field.cameras.poses(origin)
    total, count = np.zeros((2, height, width * channels), np.float32)

    def shifted(view: View) -> _Shifted:
        pixels = view_of(field.views, *view)
        dtype = pixels.dtype if pixels.dtype in (np.uint8, np.uint16) else np.float32
        # Kernels are compiled for each kind of array, and any array can be made a read-only one.
        rows = np.ascontiguousarray(pixels, dtype).reshape(height, -1)
        rows.flags.writeable = False
        each = np.prod([view_of(by, *view) for by in factors], 0, np.float32) if factors else _NO_WEIGHTS
        dy, dx = np.clip(project(poses[view].astype(float), 0, 0, focus), -1e9, 1e9)
        return _Shifted(rows, each, np.tile(gains[view], width), float(weights[view]), float(dy), float(dx))

    def add(batch: list[_Shifted], band: tuple[int, int]) -> None:
        scratch = np.empty(width * channels, np.float32)
        for view in batch:
            _add_view(view, channels, *band, total, count, scratch)

    views = [(row, col) for row, col in np.argwhere(weights > 0).tolist()]
    for start, stop in bands(len(views), max(_BATCH_RAYS // (height * width), 1)):
        thread_map(partial(add, thread_map(shifted, views[start:stop])), bands(height, _BAND))
        report(progress, "Refocusing", stop / len(views))
    total /= np.maximum(count, np.finfo(np.float32).tiny)
    return total.reshape(height, width, channels), count[:, ::channels]


@bare_kernel
def _add_view(
    view: _Shifted,
    channels: int,
    start: int,
    stop: int,
    total: np.ndarray,
    count: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Add the bilinear samples that fall inside the view's frame."""
    height, width = len(total), total.shape[1] // channels
    up, down, left, right = math.floor(view.dy), math.ceil(view.dy), math.floor(view.dx), math.ceil(view.dx)
    fy, fx = np.float32(view.dy - up), np.float32(view.dx - left)
    first, last = max(0, -left), min(width, width - right)
    if last <= first:
        return
    for i in range(len(weights)):
        weights[i] = view.weight
    for y in range(max(start, -up), min(stop, height - down)):
        if view.ray_weights.size:
            nearest = view.ray_weights[y + round(view.dy), first + round(view.dx) :]
            _spread(nearest, np.float32(view.weight), last - first, channels, weights)
        near, far = (first + left) * channels, (first + right) * channels
        a, b = view.rows[y + up, near:], view.rows[y + up, far:]
        c, d = view.rows[y + down, near:], view.rows[y + down, far:]
        sums, counts = total[y, first * channels :], count[y, first * channels :]
        for i in range((last - first) * channels):
            upper = np.float32(a[i]) + fx * (np.float32(b[i]) - np.float32(a[i]))
            lower = np.float32(c[i]) + fx * (np.float32(d[i]) - np.float32(c[i]))
            sums[i] += weights[i] * view.gains[i] * (upper + fy * (lower - upper))
        for i in range((last - first) * channels):
            counts[i] += weights[i]


@inline
def _spread(
    of_pixels: np.ndarray, factor: np.float32, count: int, channels: int, of_values: np.ndarray
) -> None:
    """Give each channel its pixel's weight. The loops vectorise only with a constant number of channels."""
    if channels == 3:
        for x in range(count):
            of_values[3 * x] = of_values[3 * x + 1] = of_values[3 * x + 2] = factor * of_pixels[x]
    else:
        for x in range(count * channels):
            of_values[x] = factor * of_pixels[x // channels]
