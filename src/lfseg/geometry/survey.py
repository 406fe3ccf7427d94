"""Where stored views were taken, found without trusting their order."""

import itertools
import math

import numpy as np

from lfseg.geometry.occlusion import nearness
from lfseg.geometry.parallax import MISS, fit_positions
from lfseg.geometry.tracking import FEWEST, Picture, Tracker, Tracks

_OFFSETS_MATTER = 0.8  # of the error without them
_ABOVE_NOISE = 3  # how many times its error a point must move to show parallax
_MOVED = 0.3  # pixels
_FEW_MOVE = 0.25  # of the points
_CHANCE = 0.05  # of the points, that may fit in an unrelated picture
_STILL = 0.03  # pixels; a smaller move has no direction to speak of


class Survey:
    """The positions of some views of a stored grid, by default a few about its middle.

    `places` is ``(rows, cols, 2)``, scaled to pixels of typical parallax, and NaN where it is unknown. It
    may be turned by half a circle, which `nearness` tells.
    """

    def __init__(self, picture: Picture, grid: tuple[int, int], views: np.ndarray | None = None) -> None:
        centre = (grid[0] // 2, grid[1] // 2)
        views = _middle_views(grid) if views is None else views
        self.places = np.full((*grid, 2), np.nan)
        self.tracker = Tracker(picture, centre)
        steps = np.abs(views - centre).max(1)
        self.tracks = tracks = self.tracker.follow(views[steps > 1], self.tracker.follow(views[steps == 1]))
        #: ``(v, n)``: the tracks that parallax accounts for.
        self.explained = np.zeros_like(tracks.found)
        #: ``(v, n, 2)``: the shifts as parallax has them, without the noise of each track.
        self.shifts = tracks.shifts
        if (tracks.found.sum(1) < FEWEST).all():
            return
        all_tracks, tracks = tracks, _without_most_still(tracks)
        counts = tracks.found.sum(1)
        plain, shifted = fit_positions(tracks), fit_positions(tracks, shifted=True)
        fit = shifted if shifted.errors() @ counts < _OFFSETS_MATTER * plain.errors() @ counts else plain
        reliable = fit.reliable()
        moves = np.abs(fit.disparity) * (np.hypot(*fit.positions) * fit.found).sum(0)
        misses = (np.sqrt(fit.squared_misses()).clip(0, MISS) * fit.found).sum(0)
        if (reliable & (moves > _ABOVE_NOISE * misses)).sum() < FEWEST:
            return
        disparity = fit.disparity[reliable]
        spread = np.abs(disparity - np.median(disparity) * (fit is shifted))
        self._fit = fit.scaled(max(np.quantile(spread, 0.9), 1e-9))._replace(found=all_tracks.found)
        self.explained = self._fit.explained()
        self.shifts = np.moveaxis(fit.offsets - fit.positions * fit.disparity, 0, 2)
        known = self.explained.sum(1) >= max(FEWEST, _CHANCE * len(reliable))
        self.places[*tracks.views[known].T] = self._fit.positions[:, known, 0].T
        self.places[centre] = 0

    def nearness(self) -> float:
        """The evidence, in standard deviations, that `places` are not turned by half a circle."""
        return nearness(self.tracker, self.tracks, self._fit)


def heading(places: np.ndarray) -> np.ndarray:
    """The mean unit ``(y, x)`` move along the second axis: 1 long if all agree, 0 if none is known."""
    lags = 2 ** np.arange((places.shape[1] - 1).bit_length())
    moves = np.vstack(
        [np.empty((0, 2))] + [(places[:, lag:] - places[:, :-lag]).reshape(-1, 2) for lag in lags]
    )
    moves = moves[np.isfinite(moves[:, 0])]
    return (moves / np.hypot(np.hypot(*moves.T), _STILL)[:, None]).sum(0) / max(len(moves), 1)


def _without_most_still(tracks: Tracks) -> Tracks:
    """Leave no more points that stand still than that move, since a backdrop in focus would outvote those."""
    moving = 2 * (tracks.found & (np.abs(tracks.shifts).max(2) > _MOVED)).sum(0) > tracks.found.sum(0)
    if moving.sum() < FEWEST / 2:
        return tracks
    spare = np.cumsum(~moving) % math.ceil(len(moving) / max(moving.sum(), 2 * FEWEST)) > 0
    return tracks._replace(found=tracks.found & (moving | ~spare | (moving.mean() > _FEW_MOVE)))


def _middle_views(grid: tuple[int, int]) -> np.ndarray:
    """Near and far views on lines that mirror each other, so that a reversed row holds the same places."""
    reaches = (0, 1, 4) if min(grid) > 1 else (0, 1, 2, 4, 8, 16)
    lines = [
        sorted(
            {line for k in reaches for line in (max((count - 1) // 2 - k, 0), min(count // 2 + k, count - 1))}
        )
        for count in grid
    ]
    return np.array(list(itertools.product(*lines)))
