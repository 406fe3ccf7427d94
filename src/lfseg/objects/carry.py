"""Carry a stroke to all views."""

import numpy as np

from lfseg.core.kernels import kernel
from lfseg.depth.bundles import Bundles
from lfseg.lightfield import LightField
from lfseg.objects.sight import Window, index_of, sightings, split_by_view

_MARGIN = 3  # pixels by which a ray may miss the projection of its bundle's point


def carry(bundles: Bundles, field: LightField, rays: np.ndarray) -> np.ndarray:
    """The rays of all views that show the same scene points as `rays`, and those rays themselves.

    Both are sorted flat int64 indices into ``field.shape``. A point is not carried to a view in which it is
    hidden. A stroke that lies in one view gains nothing in that view.
    """
    rays = np.asarray(rays, np.int64)
    if not len(rays):
        return rays
    height, width = field.size
    strokes = {view: pixels for view, _, pixels in split_by_view(rays, field)}
    painted = np.zeros(len(bundles), bool)
    for view, pixels in strokes.items():
        painted[index_of(bundles, view).ravel()[pixels]] = True
        seen_at = sightings(
            bundles, field, view, Window.around(*np.divmod(pixels, width), _MARGIN, field.size)
        )
        stroke = np.zeros(height * width + 1, bool)  # the last entry answers for UNSEEN
        stroke[pixels] = True
        painted |= stroke.take(seen_at)

    # A point's place is linear in its coordinates, so the corners of their bounds bound every projection.
    chosen = np.flatnonzero(painted)
    y, x, disparity = (_bounds(values[chosen]) for values in bundles.points[:3])
    shifts = field.offsets[..., None] - field.positions[..., None] * disparity
    carried = []
    for flat, view in enumerate(np.ndindex(field.grid)):
        pixels = strokes.get(view, rays[:0])
        if len(pixels) < len(rays):
            shift_y, shift_x = shifts[view]
            window = Window.around(y[:, None] + shift_y, x[:, None] + shift_x, _MARGIN, field.size)
            found = _painted_pixels(index_of(bundles, view), painted, window)
            pixels = np.union1d(found, pixels) if len(pixels) else found
        carried.append(pixels + flat * height * width)
    return np.concatenate(carried)


def _bounds(values: np.ndarray) -> np.ndarray:
    return np.array([values.min(), values.max()])


@kernel
def _painted_pixels(index: np.ndarray, painted: np.ndarray, window: Window) -> np.ndarray:
    """The pixels of painted bundles, and the pinholes that a stray point of wrong depth leaves among them."""
    height, width = index.shape
    pixels = np.empty((window.bottom - window.top) * (window.right - window.left), np.int64)
    count = 0
    for y in range(window.top, window.bottom):
        above, row, below = index[max(y - 1, 0)], index[y], index[min(y + 1, height - 1)]
        for x in range(window.left, window.right):
            if painted[np.uint32(row[x])] or (
                painted[np.uint32(above[x])]
                and painted[below[x]]
                and painted[row[max(x - 1, 0)]]
                and painted[row[min(x + 1, width - 1)]]
            ):
                pixels[count] = y * width + x
                count += 1
    return pixels[:count]
