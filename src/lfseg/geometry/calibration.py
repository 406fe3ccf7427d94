"""Cameras from pixels."""

from typing import Any

import numpy as np

from lfseg.geometry.brightness import Brightness
from lfseg.geometry.cameras import Cameras
from lfseg.geometry.models import best_model
from lfseg.geometry.occlusion import nearness
from lfseg.geometry.parallax import Parallax
from lfseg.geometry.tracking import Picture, Tracker, Tracks

_NEIGHBOURS = 4
_SCATTERED = 9
_GOLDEN = (5**0.5 - 1) / 2


def estimate_cameras(
    picture: Picture, grid: tuple[int, int], positions: Any = None, offsets: Any = None
) -> Cameras:
    """Each view's position, offset and gain. What is as good as ideal comes back exactly ideal.

    If `positions` or `offsets` is given, the other is ideal and only brightness is estimated.
    A few views are tracked first, and all the others only if those show a fault.
    """
    cameras = Cameras.given(grid, positions, offsets)
    centre = (grid[0] // 2, grid[1] // 2)
    brightness = Brightness(picture, grid)
    cameras = cameras._replace(usable=brightness.usable)
    near, probes, rest = _stages(brightness, centre)
    if not len(near):
        return cameras
    tracker = Tracker(picture, centre)
    distinct = tracker.distinct()

    def misfit(tracks: Tracks) -> Parallax | None:
        if positions is not None or offsets is not None:
            return None
        return best_model(
            tracks._replace(found=tracks.found & distinct),
            (tracks.views - centre).astype(float),
            tracker.independent,
        )

    tracks = tracker.follow(probes, tracker.follow(near))
    fit = misfit(tracks)
    if len(rest) and (fit is not None or brightness.gains(tracks, tracker.independent) is not None):
        tracks = tracker.follow(rest, tracks)
        fit = misfit(tracks)
    if (gains := brightness.gains(tracks, tracker.independent)) is not None:
        cameras.gains[*tracks.views.T] = gains
    return cameras if fit is None else _placed(cameras, tracker, tracks, fit)


def _stages(brightness: Brightness, centre: tuple[int, int]) -> tuple[np.ndarray, ...]:
    """The usable views in three lots: the centre's neighbours, a sample of the others, and the rest."""
    views = np.argwhere(brightness.usable)
    distances = np.square(views - centre).sum(1)
    # A Fibonacci lattice meets most rows and columns. The corners are where a fault shows most.
    turns = np.arange(_SCATTERED) + 0.5
    lattice = np.stack([turns / _SCATTERED, turns * _GOLDEN % 1], axis=1) * brightness.usable.shape - 0.5
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * np.subtract(brightness.usable.shape, 1)
    aims = np.vstack([lattice, corners, brightness.oddest(2)])
    lot = np.full(len(views), 2)
    lot[np.square(views - aims[:, None]).sum(2).argmin(1)] = 1
    lot[distances.argsort(kind="stable")[: _NEIGHBOURS + 1]] = 0
    return tuple(views[(lot == k) & (distances > 0)] for k in range(3))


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
