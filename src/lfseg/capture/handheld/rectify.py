"""Turn the views of a burst, a film or a hand-built rig, so that only parallax is left between them."""

import numpy as np

from lfseg.capture.handheld.poses import Motion
from lfseg.geometry.parallax import fit_positions
from lfseg.geometry.tracking import Tracker, masked_median
from lfseg.lightfield import LightField

_SAMPLED = 24  # views that are checked
_BETTER = 2  # how many times, and
_ASKEW = 0.1  # by how many pixels more, turning must lower the typical miss of a view
# No third view bears a pair's turn out, and a false one would bend its depth. So it needs more pixels, unless
# one picture is rolled by this many degrees, which the rows of two views show beyond doubt.
_ASKEW_PAIR, _ROLLED = 0.5, 0.1
_TRACKED = 0.05  # pixels by which even a true track misses
_SHAKE = 2.0  # pixels; a smaller drift is left to the cameras' offsets, which need no resampling


def find_motion(field: LightField) -> Motion | None:
    """The motion of all views but the centre, in row order; None unless it clearly needs redrawing."""
    tracker = Tracker(field.picture, field.centre)
    views = np.array([view for view in np.ndindex(field.grid) if view != field.centre])
    if not len(views) or not len(tracker.points):
        return None
    sample = views[np.unique(np.linspace(0, len(views) - 1, _SAMPLED).astype(int))]
    tracks = tracker.follow(sample)
    plain = np.sqrt(masked_median(fit_positions(tracks).squared_misses(), tracks.found))
    if plain.max() < _ASKEW + _TRACKED:
        return None
    motion, sliding = Motion(tracker, tracks), fit_positions(tracks, shifted=True).squared_misses()
    # Each model answers for all tracks. On those that it explains, the freer one would always win.
    rolled_pair = len(views) == 1 and abs(motion.rolls()[0]) > _ROLLED
    bar = _BETTER * motion.typical() + (_ASKEW if len(views) > 1 or rolled_pair else _ASKEW_PAIR)
    unturned = plain if rolled_pair else np.minimum(plain, np.sqrt(masked_median(sliding, tracks.found)))
    is_turned = (unturned > bar)[known := motion.known].any()
    is_shifted = 2 * (plain > bar)[known].sum() > known.sum()
    if not is_turned and not (is_shifted and not motion.fault() and motion.shake() > _SHAKE):
        return None
    return motion if len(sample) == len(views) else Motion(tracker, tracker.follow(views))


def matrices(field: LightField, motion: Motion) -> tuple[tuple[float, ...], ...]:
    """For each view in row order, the nine numbers that `warped` takes."""
    *others, middle = (tuple(each.ravel().tolist()) for each in motion.warps())
    others.insert(field.centre[0] * field.grid[1] + field.centre[1], middle)
    return tuple(others)


def warped(picture: np.ndarray, numbers: tuple[float, ...]) -> np.ndarray:
    """An ``(H, W, C)`` picture as the rectified view. What its camera did not see continues its edge."""
    from skimage.transform import warp

    matrix, result = np.reshape(numbers, (3, 3)), picture.astype(picture.dtype.newbyteorder("="))
    for channel in () if np.array_equal(matrix, np.eye(3)) else range(picture.shape[2]):
        plane = warp(picture[..., channel].astype(np.float32), matrix, order=3, mode="edge")
        result[..., channel] = plane if result.dtype.kind == "f" else plane.round()
    return result
