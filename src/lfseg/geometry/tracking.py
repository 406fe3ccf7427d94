"""Follow small patches of one view into others, with no knowledge of where those were taken."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lfseg.core.threads import thread_map
from lfseg.geometry.patches import MARGIN, PATCH, align, make_templates, pyramid, search
from lfseg.geometry.points import choose_points

#: ``picture(row, col)`` gives a contiguous ``(H, W, 3)`` uint8 view; a third argument cuts a part from it.
Picture = Callable[..., np.ndarray]

#: Fewer tracks than this say nothing about a view.
FEWEST = 6
#: The correlation at which a patch counts as found.
FOUND = 0.85
_FINEST = 800**2  # pixels; larger views are tracked at half size or less, where their detail is
_REPEATED = 0.98
_NEARBY = np.array([(y, x) for y in range(-14, 15, 2) for x in range(-14, 15, 2) if max(abs(y), abs(x)) > 2])
_NEAREST = 4
_AROUND = np.array([(0, 0), (0, -2), (0, 2), (-2, 0), (2, 0), (-2, -2), (-2, 2), (2, -2), (2, 2)])


class Tracks(NamedTuple):
    """Where ``n`` points of the reference view lie in ``v`` views."""

    #: ``(v, 2)``: each view's ``(row, col)``.
    views: np.ndarray
    #: ``(v, n, 2)``: each point's ``(y, x)`` shift, in the tracker's pixels.
    shifts: np.ndarray
    #: ``(v, n)`` bool.
    found: np.ndarray
    #: ``(v, n)``: each match's correlation.
    scores: np.ndarray
    #: ``(v, 3)``: the factors that bring each view to the reference's brightness; NaN with too few tracks.
    gains: np.ndarray


class Tracker:
    """The patches of a reference view. `points` holds their ``(n, 2)`` centres, and may be empty."""

    def __init__(self, picture: Picture, view: tuple[int, int]) -> None:
        self.picture = picture
        self.view = view
        reference = picture(*view)
        self.size = reference.shape[:2]
        levels = pyramid(reference)
        self._skipped = sum(level.size > _FINEST for level in levels[:-1])
        #: The pixels of a view that one tracked pixel spans.
        self.scale = 2**self._skipped
        levels = levels[self._skipped :]
        points = choose_points(levels[0])
        self.points = (points + 0.5) * self.scale - 0.5
        #: The share of the points that count as independent, since patches overlap in small views.
        self.independent = len(np.unique(points // PATCH @ (1 << 20, 1))) / max(len(points), 1)
        if not len(points):
            return
        self._centres = [
            np.clip(((points + 0.5) / 2**k - 0.5).round(), MARGIN, np.subtract(level.shape, MARGIN + 1))
            for k, level in enumerate(levels)
        ]
        self._templates = [make_templates(*pair) for pair in zip(levels, self._centres, strict=True)]
        self._finest = levels[0]
        self._colours = _colours(reference, self.points)
        # A patch may take over the shift of its nearest fellows, or of two far ones.
        by_distance = np.square(points[:, None] - points).sum(2).argsort(1, kind="stable")
        self._fellows = np.hstack([by_distance[:, : _NEAREST + 1], by_distance[:, [len(points) // 4]]])

    def follow(self, views: np.ndarray, known: Tracks | None = None) -> Tracks:
        """The `known` tracks, and those into ``(v, 2)`` more views.

        The whole of each view is searched. Where several places match alike, as in repeating texture, a point
        goes on as it did in the known views, or else moves least.
        """
        shape = (len(views), len(self.points))
        gains = np.full((len(views), 3), np.nan)
        tracks = Tracks(views, np.zeros((*shape, 2)), np.zeros(shape, bool), np.zeros(shape), gains)
        guesses = np.zeros((*shape, 1, 2)) + _AROUND if known is None else self._continued(known, views)

        def fill(v: int) -> None:
            picture = self.picture(*views[v].tolist())
            tracks.shifts[v], tracks.found[v], tracks.scores[v] = self._find(picture, guesses[v])
            if (found := tracks.found[v]).sum() >= FEWEST:
                colours = _colours(picture, (self.points + self.scale * tracks.shifts[v])[found])
                tracks.gains[v] = _ratios(self._colours[found], colours)

        if len(self.points):
            thread_map(fill, range(len(views)))
        return tracks if known is None else Tracks(*map(np.concatenate, zip(known, tracks, strict=True)))

    def distinct(self) -> np.ndarray:
        """``(n,)`` bool: false for patches that repeat nearby, whose tracks may all be off by a period."""
        if not len(self.points):
            return np.zeros(0, bool)
        starts = np.zeros((len(self.points), 1, 2)) + _NEARBY
        shifts, scores = align(self._finest, self._templates[0], self._centres[0], starts)
        return (scores < _REPEATED) | (np.abs(shifts).max(1) < 2) | ~self._inside(shifts, self._finest)

    def _continued(self, known: Tracks, views: np.ndarray) -> np.ndarray:
        """Each point's shifts, as a linear function of row and column."""
        steps = known.found.T[..., None] * (known.views - self.view)
        across = steps.swapaxes(1, 2)
        slopes = np.linalg.solve(across @ steps + 1e-6 * np.eye(2), across @ known.shifts.swapaxes(0, 1))
        return ((views - self.view) @ slopes).swapaxes(0, 1)[:, :, None]

    def _find(self, picture: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, ...]:
        levels = pyramid(picture)[self._skipped :]
        stages = list(zip(levels, self._templates, self._centres, strict=True))
        shifts = search(*stages[-1]) / 2
        for image, templates, centres in stages[::-1]:
            shifts, scores = align(image, templates, centres, 2 * shifts[self._fellows])
        shifts, scores = align(*stages[0], shifts[self._fellows])
        guessed, guessed_scores = align(*stages[0], guess)
        keep = 1 - guessed_scores < 2 * (1 - scores) + 0.02
        shifts[keep], scores[keep] = guessed[keep], guessed_scores[keep]
        # A point that has just left the view could be found again only in a repeat of its texture.
        near = np.abs(guess[:, 0]).max(1) < min(levels[0].shape) / 4
        gone = near & ~self._inside(guess[:, 0], levels[0])
        return shifts, (scores > FOUND) & self._inside(shifts, levels[0]) & ~gone, scores

    def _inside(self, shifts: np.ndarray, image: np.ndarray) -> np.ndarray:
        places = self._centres[0] + shifts
        return ((places > MARGIN - 0.5) & (places < np.subtract(image.shape, MARGIN + 0.5))).all(1)


def masked_median(values: np.ndarray, found: np.ndarray) -> np.ndarray:
    """For each of ``(v, n, ...)`` rows, the median of the values that ``(v, n)`` marks, or else 0."""
    ordered = np.sort(np.where(found.T, values.T, np.inf).T, axis=1)
    rows, counts = np.arange(len(found)), found.sum(1)
    middles = (
        (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2 if found.size else rows * 0.0
    )
    return np.where(counts > 0, middles.T, 0).T


def _colours(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean colour of the 5x5 pixels about each point."""
    width = picture.shape[1]
    around = (np.arange(-2, 3)[:, None] * width + np.arange(-2, 3)).reshape(-1, 1)
    return picture.reshape(-1, 3).take(around + points.round().astype(np.intp) @ (width, 1), axis=0).mean(0)


def _ratios(reference: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each channel's median ratio, weighted by brightness since dark values are mostly rounding."""
    ratios = (reference + 0.1) / (colours + 0.1)
    order, channels = ratios.argsort(0), np.arange(3)
    weight = np.minimum(reference, colours)[order, channels].cumsum(0)
    return ratios[order[(weight < weight[-1] / 2).sum(0), channels], channels]
