"""Cameras from pixels."""

from typing import Any

import numpy as np

from lfseg.geometry.brightness import Brightness
from lfseg.geometry.cameras import Cameras
from lfseg.geometry.models import affine_grid, best_model, looks_ideal
from lfseg.geometry.occlusion import nearness
from lfseg.geometry.parallax import Parallax
from lfseg.geometry.tracking import Picture, Tracker, Tracks

_NEIGHBOURS = 4
_FEW_CELLS = 5


def estimate_cameras(
    picture: Picture,
    grid: tuple[int, int],
    centre: tuple[int, int],
    positions: Any = None,
    offsets: Any = None,
) -> Cameras:
    """Each view's position, offset and gain, from view `centre`. What is as good as ideal is exactly ideal.

    If `positions` or `offsets` is given, the other is ideal and only brightness is estimated.
    A few points are tracked first, and many only if those leave doubt.
    """
    brightness, cameras = Brightness(picture, grid, centre), Cameras.given(grid, positions, offsets)
    poses = cameras.poses(centre)
    cameras = Cameras(poses[..., :2].copy(), poses[..., 2:].copy(), cameras.gains, brightness.usable)
    views = np.argwhere(brightness.usable)
    views = views[np.square(views - centre).sum(1).argsort(kind="stable")[1:]]
    if not len(views):
        return cameras

    def track(tracker: Tracker) -> tuple[Tracker, Tracks]:
        return tracker, tracker.glimpse(views[_NEIGHBOURS:], tracker.follow(views[:_NEIGHBOURS]))

    given = positions is not None or offsets is not None
    tracked = track(Tracker(picture, centre, _FEW_CELLS))
    if brightness.gains(*tracked) is None and (given or looks_ideal(*tracked)):
        return cameras
    tracked = track(Tracker(picture, centre))
    if (gains := brightness.gains(*tracked)) is not None:
        cameras.gains[*views.T] = gains
    if not given and (fit := best_model(*tracked)) is not None:
        _place(cameras, *tracked, fit)
    return cameras


def _place(cameras: Cameras, tracker: Tracker, tracks: Tracks, fit: Parallax) -> None:
    """Move ideal cameras to a fit, in column steps, with the smallest offsets that give the same shifts."""
    steps, tracked = cameras.positions.astype(float), (*tracks.views.T,)
    down, across = affine_grid(steps[tracked].T[..., None], fit.positions)
    positions = steps[..., :1] * down + steps[..., 1:] * across
    positions[tracked] = fit.positions[..., 0].T
    lines = positions if positions.shape[1] > 1 else positions.swapaxes(0, 1)
    along = np.arange(lines.shape[1])[:, None] - (lines.shape[1] - 1) / 2
    slopes = (along * lines).sum(1) / np.square(along).sum()
    if not (length := float(np.median(np.sqrt(np.square(slopes).sum(1))))):
        return
    slope = np.median(slopes, axis=0)
    unit = length * (np.sign(slope[np.abs(slope).argmax()]) or 1)
    # Views in another order than the convention's say nothing of which way is near.
    disordered = (positions * steps).sum() / unit < np.square(steps).sum() / 2
    if disordered and nearness(tracker, tracks, fit.scaled(1 / unit)) < -1:
        unit = -unit
    refocus = (fit.offsets * fit.positions).sum() / np.square(fit.positions).sum()
    cameras.positions[:] = positions / unit + 0.0
    cameras.offsets[tracked] = tracker.scale * (fit.offsets - refocus * fit.positions)[..., 0].T + 0.0
