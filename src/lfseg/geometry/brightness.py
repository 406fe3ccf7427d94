"""How bright each view is beside the centre view."""

import math

import numpy as np

from lfseg.geometry.tracking import FEWEST, Picture, Tracks

_DARK = 0.25  # of the centre's mean value; darker views hold little but noise
_BLOWN = 0.25  # the share of pixels that may be clipped, beyond the centre's
_GLOSS = 0.02  # the change of log brightness that gloss alone may cause
_CHANCE = 0.25  # and that a single patch may show by chance
_THUMBNAIL = 24  # pixels across
_SHARES = np.linspace(0.05, 0.95, 19)


class Brightness:
    """A glance at every view. `usable` is false for those that are too dark or too blown out to match."""

    def __init__(self, picture: Picture, grid: tuple[int, int]) -> None:
        self._centre = (grid[0] // 2, grid[1] // 2)
        whole = picture(*self._centre)
        step = math.isqrt(whole.size // 3) // _THUMBNAIL | 1
        thumbnails = [picture(row, col, lambda view: view[::step, ::step]) for row, col in np.ndindex(grid)]
        self._thumbnails = np.reshape(thumbnails, (*grid, -1, 3))
        self._means = self._thumbnails.mean(2) + 1
        self.usable = np.ones(grid, bool)
        dark = _DARK * whole.mean()
        # A thumbnail may fall between the bright parts of a pattern, so the whole picture has the last word.
        for row, col in np.argwhere(self._means.mean(2) - 1 <= 1.5 * dark).tolist():
            self.usable[row, col] = picture(row, col).mean() >= dark
        clipped = (self._thumbnails == 255).mean((2, 3))
        brighter = self._means.mean(2) > 1.5 * self._means[self._centre].mean()
        self.usable &= ~brighter | (clipped < clipped[self._centre] + _BLOWN)

    def oddest(self, count: int) -> np.ndarray:
        """``(count, 2)``: the usable views whose colour is least like the centre's."""
        difference = np.abs(np.log(self._means / self._means[self._centre])).max(2)
        return np.argwhere(self.usable)[np.argsort(-difference[self.usable], kind="stable")[:count]]

    def gains(self, tracks: Tracks, independent: float) -> np.ndarray | None:
        """``(v, 3)`` for the tracked views, or None if all are as bright as the centre.

        Where no points were found, the views' histograms are matched instead.
        """
        gains = tracks.gains.copy()
        for v in np.flatnonzero(np.isnan(gains[:, 0])):
            pair = np.array([self._thumbnails[self._centre], self._thumbnails[tuple(tracks.views[v])]])
            levels = np.quantile(pair, _SHARES, axis=1) + 0.1
            gains[v] = np.median(levels[:, 0] / levels[:, 1], axis=0)
        gains = gains.clip(_DARK / 2, 2 / _DARK)
        tolerance = _GLOSS + _CHANCE / np.sqrt(np.maximum(tracks.found.sum(1) * independent, FEWEST))
        return gains if (np.abs(np.log(gains)).max(1) > tolerance).any() else None
