"""A quick look at every view, in a few small windows where an ideal grid would show known points."""

import numpy as np

from lfseg.core.threads import bands, thread_map
from lfseg.geometry.parallax import MISS, fit_disparity
from lfseg.geometry.patches import PATCH, align, grey, make_templates
from lfseg.geometry.tracking import FOUND, Tracker, Tracks

_GROUPS, _EACH = 3, 14  # the farthest points, those in between and the nearest; and how many of each
_SIDE = PATCH + 6  # pixels across a window
_MIDDLE = _SIDE // 2
_VIEWS = 40  # in one block of work


def spot_check(tracker: Tracker, tracks: Tracks, views: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """How far each of ``(v, 2)`` views is from ideal, or None if `tracks` hold too few points to tell.

    That is the greatest typical miss in any group of points, in pixels up to `MISS`, and the greatest log
    ratio of a channel to the reference's.
    """
    well_found = np.flatnonzero(tracks.found.all(0))
    if len(well_found) < _GROUPS * _EACH or min(tracker.size) < _SIDE:
        return None
    disparity = fit_disparity(tracks, (tracks.views - tracker.view).astype(float)).disparity * tracker.scale
    ranked = well_found[disparity[well_found].argsort(kind="stable")]
    between = np.linspace(_EACH, len(ranked) - _EACH - 1, _EACH).astype(int)
    chosen = np.hstack([ranked[:_EACH], ranked[between], ranked[-_EACH:]])
    points, steps = tracker.points[chosen].round(), (views - tracker.view)[:, None]
    own, centres, own_colours = _windows(tracker, np.array([tracker.view]), points[None])
    templates = make_templates(own, centres)

    def look(band: tuple[int, int]) -> tuple[np.ndarray, ...]:
        places = points - disparity[chosen, None] * steps[slice(*band)]
        image, starts, colours = _windows(tracker, views[slice(*band)], places)
        repeated = np.tile(templates, (len(places), 1, 1))
        misses, scores = align(image, repeated, starts, np.zeros((len(starts), 1, 2)))
        found = (scores > FOUND) & (np.abs(misses).max(1) < _MIDDLE - PATCH // 2 - 1)
        return misses.reshape(places.shape), found.reshape(places.shape[:2]), colours

    misses, found, colours = map(
        np.concatenate, zip(*thread_map(look, bands(len(views), _VIEWS)), strict=True)
    )
    # The far views give each point's disparity more exactly than the near ones did.
    along = (misses * steps).sum(2, keepdims=True) / np.square(steps).sum(2, keepdims=True)
    misses -= _median(along.swapaxes(0, 1), found.T, 0) * steps
    grouped = _median(misses.reshape(-1, _EACH, 2), found.reshape(-1, _EACH), MISS).reshape(len(views), -1)
    ratios = _median(np.log((colours + 1) / (own_colours + 1)), found, 0)
    return np.abs(grouped).max(1).clip(0, MISS) / tracker.scale, np.abs(ratios).max(1)


def _windows(tracker: Tracker, views: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, ...]:
    """One grey image of the windows about ``(v, n, 2)`` places, those places in it, and their colours.

    A place too near the edge of its view gets a blank window.
    """
    corners = places.round().astype(np.intp) - _MIDDLE
    inside = corners.clip(0, np.subtract(tracker.size, _SIDE))

    def of_view(v: int) -> np.ndarray:
        def pick(view: np.ndarray) -> np.ndarray:
            windows = np.lib.stride_tricks.sliding_window_view(view, (_SIDE, _SIDE, view.shape[2]))
            return windows[*inside[v].T, 0].reshape(-1, _SIDE, view.shape[2])

        return tracker.picture(*views[v].tolist(), pick)

    windows = np.array([of_view(v) for v in range(len(views))]).reshape(*places.shape[:2], _SIDE, _SIDE, 3)
    windows[(inside != corners).any(2)] = 0
    centres = (places - corners).reshape(-1, 2)
    centres[:, 0] += _SIDE * np.arange(len(centres))
    colours = sum(windows[:, :, _MIDDLE + y, _MIDDLE + x] / 9 for y in (-1, 0, 1) for x in (-1, 0, 1))
    return grey(windows.reshape(-1, _SIDE, 3)), centres, np.asarray(colours)


def _median(values: np.ndarray, found: np.ndarray, otherwise: float) -> np.ndarray:
    """``(a, c)``: the median of the found among ``(a, b, c)`` values, or `otherwise` if few were found."""
    ordered, counts = np.sort(np.where(found[..., None], values, np.inf), axis=1), found.sum(1)
    lower, upper = (ordered[np.arange(len(values)), k] for k in ((counts - 1) // 2, counts // 2))
    return np.where((4 * counts > found.shape[1])[:, None], (lower + upper) / 2, otherwise)
