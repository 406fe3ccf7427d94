"""Cameras from pixels."""

from typing import Any

import numpy as np

from lfseg.geometry.brightness import Brightness
from lfseg.geometry.cameras import Cameras
from lfseg.geometry.models import best_model
from lfseg.geometry.occlusion import nearness
from lfseg.geometry.parallax import Parallax
from lfseg.geometry.spot_check import spot_check
from lfseg.geometry.tracking import Picture, Tracker, Tracks

_NEIGHBOURS = 4
_SCATTERED = 9
_SUSPECTS = 4
_TYPICAL_MISS, _WORST_MISS = 0.04, 0.15  # pixels, up to which a spot check is passed
_DIMMING = 0.03
_GOLDEN = (5**0.5 - 1) / 2


def estimate_cameras(
    picture: Picture, grid: tuple[int, int], positions: Any = None, offsets: Any = None
) -> Cameras:
    """Each view's position, offset and gain. What is as good as ideal comes back exactly ideal.

    If `positions` or `offsets` is given, the other is ideal and only brightness is estimated.
    Every view is spot-checked first. If that leaves doubt a sample is tracked, and all if those show a fault.
    """
    cameras = Cameras.given(grid, positions, offsets)
    centre = (grid[0] // 2, grid[1] // 2)
    brightness = Brightness(picture, grid)
    cameras = cameras._replace(usable=brightness.usable)
    views = np.argwhere(brightness.usable)
    views = views[(views != centre).any(1)]
    if not len(views):
        return cameras
    tracker = Tracker(picture, centre)
    near = np.square(views - centre).sum(1).argsort(kind="stable").argsort() < _NEIGHBOURS
    tracks = tracker.follow(views[near])
    suspects = brightness.oddest(2)
    if (checked := spot_check(tracker, tracks, views)) is not None:
        misses, dimming = checked
        if misses.mean() < _TYPICAL_MISS and misses.max() < _WORST_MISS and dimming.max() < _DIMMING:
            return cameras
        worst = np.argsort(-misses, kind="stable")[:_SUSPECTS]
        suspects = np.vstack([suspects, views[worst[misses[worst] > _WORST_MISS + 2 * np.median(misses)]]])
    sampled = _sample(views, grid, suspects)
    probes, rest = views[sampled & ~near], views[~sampled & ~near]
    distinct = tracker.distinct()

    def misfit(tracks: Tracks) -> Parallax | None:
        if positions is not None or offsets is not None:
            return None
        return best_model(
            tracks._replace(found=tracks.found & distinct),
            (tracks.views - centre).astype(float),
            tracker.independent,
        )

    tracks = tracker.follow(probes, tracks)
    fit = misfit(tracks)
    if len(rest) and (fit is not None or brightness.gains(tracks, tracker.independent) is not None):
        tracks = tracker.follow(rest, tracks)
        fit = misfit(tracks)
    if (gains := brightness.gains(tracks, tracker.independent)) is not None:
        cameras.gains[*tracks.views.T] = gains
    return cameras if fit is None else _placed(cameras, tracker, tracks, fit)


def _sample(views: np.ndarray, grid: tuple[int, int], suspects: np.ndarray) -> np.ndarray:
    """``(v,)`` bool: some views all over the grid, and the suspects."""
    # A Fibonacci lattice meets most rows and columns. The corners are where a fault shows most.
    turns = np.arange(_SCATTERED) + 0.5
    lattice = np.stack([turns / _SCATTERED, turns * _GOLDEN % 1], axis=1) * grid - 0.5
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * np.subtract(grid, 1)
    aims = np.vstack([lattice, corners, suspects])
    return np.isin(np.arange(len(views)), np.square(views - aims[:, None]).sum(2).argmin(1))


def _placed(cameras: Cameras, tracker: Tracker, tracks: Tracks, fit: Parallax) -> Cameras:
    """The cameras of a fit, in column steps, with the smallest offsets that give the same shifts."""
    steps = cameras.positions.astype(float)
    tracked = (*tracks.views.T,)
    positions = steps @ np.linalg.lstsq(steps[tracked], fit.positions)[0]
    positions[tracked] = fit.positions
    lines = positions if positions.shape[1] > 1 else positions.swapaxes(0, 1)
    along = np.arange(lines.shape[1]) - (lines.shape[1] - 1) / 2
    slopes = along @ lines / (along @ along)
    if not (length := float(np.median(np.hypot(*slopes.T)))):
        return cameras
    slope = np.median(slopes, axis=0)
    unit = length * (np.sign(slope[np.abs(slope).argmax()]) or 1)
    positions, fit = positions / unit, fit.scaled(1 / unit)
    # Views in another order than the convention's say nothing of which way is near.
    if np.vdot(positions, steps) < 0.5 * np.vdot(steps, steps) and nearness(tracker, tracks, fit) < -1:
        positions, fit = -positions, fit.scaled(-1)
    refocus = np.vdot(fit.offsets, fit.positions) / np.vdot(fit.positions, fit.positions)
    cameras.positions[:] = positions + 0.0
    cameras.offsets[tracked] = tracker.scale * (fit.offsets - refocus * fit.positions) + 0.0
    return cameras
