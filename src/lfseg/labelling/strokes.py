"""Carry a stroke to all views."""

from collections.abc import Callable

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.geometry.cameras import project
from lfseg.scene import Scene
from lfseg.scene.visibility import split_by_view

_MARGIN = 3  # pixels by which a ray may miss the projection of its point


def stroke_carrier(scene: Scene, rays: np.ndarray) -> Callable[[int], np.ndarray]:
    """A function from a view's flat number to its sorted flat pixels that show the same points as `rays`.

    `rays` are sorted flat indices into ``field.shape``, and are among the results. A point is not carried to
    a view in which it is hidden, or that is missing. A stroke that lies in one view gains nothing there.
    """
    field, rays = scene.field, np.asarray(rays, np.int64)
    if not len(rays):
        return lambda flat: rays
    strokes = {view: pixels for view, _, pixels in split_by_view(rays, field)}
    painted = np.zeros(len(scene), bool)
    for view, pixels in strokes.items():
        stroke = np.zeros(field.size[0] * field.size[1] + 1, bool)  # the last entry answers for -1
        stroke[pixels] = True
        painted |= stroke.take(scene.sightings(view))
        painted[scene.shown(view).take(pixels)] = True

    # A point's place is linear in its coordinates, so the corners of their bounds bound every projection.
    corners = np.meshgrid(*([each.min(), each.max()] for each in scene.points.take(painted)[:3]))
    # The undo history keeps what the function refers to.
    bits, count, nothing = np.packbits(painted, bitorder="little"), len(rays), np.empty(0, np.int64)

    def pixels_in(flat: int) -> np.ndarray:
        view = divmod(flat, field.grid[1])
        own = strokes.get(view, nothing)
        if len(own) == count or field.missing[view]:
            return own
        places = np.reshape(project(field.cameras.poses()[view], *corners), (2, -1))
        first, last = np.clip([places.min(1) - _MARGIN, places.max(1) + _MARGIN + 1], 0, field.size).astype(
            int
        )
        found = np.empty(np.prod(last - first), np.int64)
        found = found[: _painted_pixels(scene.shown(view), bits, first, last, found)]
        return np.union1d(found, own) if len(own) else found

    return pixels_in


@inline
def _is_set(bits: np.ndarray, point: int) -> bool:
    return bits[np.uint32(point >> 3)] >> (point & 7) & 1 == 1


@bare_kernel
def _painted_pixels(
    index: np.ndarray, painted: np.ndarray, first: np.ndarray, last: np.ndarray, pixels: np.ndarray
) -> int:
    """List and count the pixels of painted points, and the pinholes that stray points leave among them."""
    height, width = index.shape
    count = 0
    for y in range(first[0], last[0]):
        above, row, below = index[max(y - 1, 0)], index[y], index[min(y + 1, height - 1)]
        for x in range(first[1], last[1]):
            if _is_set(painted, row[np.uint32(x)]) or (
                _is_set(painted, above[np.uint32(x)])
                and _is_set(painted, below[x])
                and _is_set(painted, row[max(x - 1, 0)])
                and _is_set(painted, row[min(x + 1, width - 1)])
            ):
                pixels[count] = y * width + x
                count += 1
    return count
