"""Carry a stroke to all views."""

from collections.abc import Callable

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.scene import Scene
from lfseg.scene.visibility import Window, split_by_view

_MARGIN = 3  # pixels by which a ray may miss the projection of its bundle's point


def carrier(scene: Scene, rays: np.ndarray) -> Callable[[int], np.ndarray]:
    """A function from a view's flat number to its sorted flat pixels that show the same points as `rays`.

    `rays` are sorted flat indices into ``field.shape``, and are among the results. A point is not carried to
    a view in which it is hidden. A stroke that lies in one view gains nothing in that view.
    """
    field, rays = scene.field, np.asarray(rays, np.int64)
    if not len(rays):
        return lambda flat: rays
    height, width = field.size
    strokes = {view: pixels for view, _, pixels in split_by_view(rays, field)}
    painted = np.zeros(len(scene), bool)
    for view, pixels in strokes.items():
        painted[scene.shown(view).ravel()[pixels]] = True
        seen_at = scene.sightings(view, Window.around(*np.divmod(pixels, width), _MARGIN, field.size))
        stroke = np.zeros(height * width + 1, bool)  # the last entry answers for UNSEEN
        stroke[pixels] = True
        painted |= stroke.take(seen_at)

    # A point's place is linear in its coordinates, so the corners of their bounds bound every projection.
    chosen = np.flatnonzero(painted)
    y, x, disparity = (_bounds(values[chosen]) for values in scene.points[:3])
    shifts = field.offsets[..., None] - field.positions[..., None] * disparity
    bits, count = (
        np.packbits(painted, bitorder="little"),
        len(rays),
    )  # the undo history keeps what this function refers to

    def pixels_in(flat: int) -> np.ndarray:
        view = divmod(flat, field.grid[1])
        own = strokes.get(view, ())
        if len(own) == count:
            return strokes[view]
        window = Window.around(
            y[:, None] + shifts[view][0], x[:, None] + shifts[view][1], _MARGIN, field.size
        )
        found = np.empty((window.bottom - window.top) * (window.right - window.left), np.int64)
        found = found[: _painted_pixels(scene.shown(view), bits, window, found)]
        return np.union1d(found, own) if len(own) else found

    return pixels_in


def _bounds(values: np.ndarray) -> np.ndarray:
    return np.array([values.min(), values.max()])


@inline
def _is_set(bits: np.ndarray, bundle: int) -> bool:
    return bits[np.uint32(bundle >> 3)] >> (bundle & 7) & 1 == 1


@bare_kernel
def _painted_pixels(index: np.ndarray, painted: np.ndarray, window: Window, pixels: np.ndarray) -> int:
    """List and count the pixels of painted bundles, and the pinholes that stray points leave among them."""
    height, width = index.shape
    count = 0
    for y in range(window.top, window.bottom):
        above, row, below = index[max(y - 1, 0)], index[y], index[min(y + 1, height - 1)]
        for x in range(window.left, window.right):
            if _is_set(painted, row[np.uint32(x)]) or (
                _is_set(painted, above[np.uint32(x)])
                and _is_set(painted, below[x])
                and _is_set(painted, row[max(x - 1, 0)])
                and _is_set(painted, row[min(x + 1, width - 1)])
            ):
                pixels[count] = y * width + x
                count += 1
    return count
