"""How bright each view is beside the centre view."""

import math

import numpy as np

from lfseg.geometry.tracking import FEWEST, Picture, Tracker, Tracks, masked_median

_DARK = 0.25  # of the centre's mean value; darker views hold little but noise
_BLOWN = 0.25  # the share of pixels that may be clipped, beyond the centre's
_GLOSS = 0.02  # the change of brightness that gloss alone may cause
_CHANCE = 0.25  # and that a single patch may show by chance, beside twice the scatter of all
_THUMBNAIL = 24  # pixels across
_SHARES = np.linspace(0.05, 0.95, 19)


class Brightness:
    """A glance at every view. `usable` is false for those that are too dark or too blown out to match."""

    def __init__(self, picture: Picture, grid: tuple[int, int], centre: tuple[int, int]) -> None:
        self._centre = centre
        whole = picture(*self._centre)
        step = math.isqrt(whole.size // 3) // _THUMBNAIL | 1
        thumbnails = [picture(row, col, lambda view: view[::step, ::step]) for row, col in np.ndindex(grid)]
        self._thumbnails = np.reshape(thumbnails, (*grid, -1, 3))
        means = self._thumbnails.mean((2, 3))
        self.usable = np.ones(grid, bool)
        # A thumbnail may fall between the bright parts of a pattern, so the whole picture has the last word.
        if len(suspects := np.argwhere(means <= 1.5 * _DARK * means.max())):
            dark = _DARK * whole.mean()
            self.usable[*suspects.T] = [picture(*view).mean() >= dark for view in suspects.tolist()]
        clipped = (self._thumbnails == 255).mean((2, 3))
        self.usable &= (means <= 1.5 * means[centre]) | (clipped < clipped[centre] + _BLOWN)

    def gains(self, tracker: Tracker, tracks: Tracks) -> np.ndarray | None:
        """``(v, 3)`` for the tracked views, or None if all are as bright as the centre.

        Where few points were found, the views' histograms are matched instead.
        """
        counts = tracks.found.sum(1)
        ratios = (tracker.colours + 1) / (tracks.colours + 1)
        gains = masked_median(ratios, tracks.found)
        chance = _CHANCE + 2 * masked_median(
            np.abs(ratios / gains[:, None].clip(1e-3) - 1).max(2), tracks.found
        )
        for v in np.flatnonzero(counts < FEWEST):
            pair = np.array([self._thumbnails[self._centre], self._thumbnails[tuple(tracks.views[v])]])
            levels = np.quantile(pair, _SHARES, axis=1) + 0.1
            gains[v] = np.median(levels[:, 0] / levels[:, 1], axis=0)
        gains = gains.clip(_DARK / 2, 2 / _DARK)
        tolerance = _GLOSS + chance / np.sqrt(np.maximum(counts * tracker.independent, FEWEST))
        return gains if (np.maximum(gains, 1 / gains).max(1) > 1 + tolerance).any() else None
