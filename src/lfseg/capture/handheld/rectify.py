"""Turn the views of a burst, a film or a hand-built rig, so that only parallax is left between them."""

import numpy as np

from lfseg.capture.handheld.poses import Motion
from lfseg.core.lazy import Array, view_of
from lfseg.geometry.parallax import fit_positions
from lfseg.geometry.tracking import Tracker, masked_median
from lfseg.lightfield import LightField, View
from lfseg.reading.formats.base import Streamed

_SAMPLED = 24  # views that are checked
_ASKEW = 0.1  # pixels by which, and
_BETTER = 2  # how many times, turning must lower the typical miss of a view
_SHAKE = 2.0  # pixels; a smaller drift is left to the cameras' offsets, which need no resampling


def find_motion(field: LightField) -> Motion | None:
    """The motion of all views but the centre, in row order; None if they are rectified already."""
    tracker = Tracker(field.picture, field.centre)
    views = np.array([view for view in np.ndindex(field.grid) if view != field.centre])
    if not len(views) or not len(tracker.points):
        return None
    sample = views[np.unique(np.linspace(0, len(views) - 1, _SAMPLED).astype(int))]
    tracks = tracker.follow(sample)
    if masked_median(fit_positions(tracks).squared_misses(), tracks.found).max() < 2 * _ASKEW**2:
        return None
    motion, sliding = Motion(tracker, tracks), fit_positions(tracks, shifted=True)
    gain = np.sqrt(masked_median(sliding.squared_misses(), motion.explained)) - _BETTER * motion.typical()
    if not (gain[motion.known] > _ASKEW).any() and (motion.fault() or motion.shake() < _SHAKE):
        return None
    return motion if len(sample) == len(views) else Motion(tracker, tracker.follow(views))


def warped(views: Array, centre: View, motion: Motion) -> Streamed:
    """The rectified views. What a view did not see continues its edge."""
    cols = views.shape[1]
    *others, middle = motion.warps()
    others.insert(centre[0] * cols + centre[1], middle)
    dtype = views.dtype.newbyteorder("=")

    def view(row: int, col: int) -> np.ndarray:
        from skimage.transform import warp

        source, matrix = view_of(views, row, col), others[row * cols + col]
        if np.array_equal(matrix, np.eye(3)):
            return source.astype(dtype)
        result = np.empty(source.shape, dtype)
        for channel in range(source.shape[2]):
            plane = warp(source[..., channel].astype(np.float32), matrix, order=3, mode="edge")
            result[..., channel] = plane if dtype.kind == "f" else plane.round()
        return result

    return Streamed(views.shape, dtype, view)
