"""Follow small patches of one view into others, with no knowledge of where those were taken."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.threads import thread_map
from lfseg.geometry.patches import MARGIN, PATCH, align, make_templates, pyramid, search

#: ``picture(row, col)`` gives a contiguous ``(H, W, 3)`` uint8 view; a third argument takes every nth pixel.
Picture = Callable[..., np.ndarray]

#: Fewer tracks than this say nothing about a view.
FEWEST = 6
_FINEST = 800**2  # pixels; larger views are tracked at half size or less, where their detail is
_CELLS = 10  # along each side; each gives its best patch
_EXTRA = 44  # the best of the remaining patches, for scenes that are mostly blank
_FAINT = 0.05  # mean squared gradient, in grey levels, that rounding alone gives
_FOUND = 0.85  # correlation
_NEAREST = 4


class Tracks(NamedTuple):
    """Where ``n`` points of the reference view lie in ``v`` views."""

    #: ``(v, 2)``: each view's ``(row, col)``.
    views: np.ndarray
    #: ``(v, n, 2)``: each point's ``(y, x)`` shift, in the tracker's pixels.
    shifts: np.ndarray
    #: ``(v, n)`` bool.
    found: np.ndarray
    #: ``(v, 3)``: the factors that bring each view to the reference's brightness; NaN where too few were found.
    gains: np.ndarray

    def join(self, other: "Tracks") -> "Tracks":
        """The views of both."""
        return Tracks(*map(np.concatenate, zip(self, other, strict=True)))

    def select(self, which: np.ndarray) -> "Tracks":
        """Some of the views."""
        return Tracks(*(part[which] for part in self))


class Tracker:
    """The patches of a reference view. `points` holds their ``(n, 2)`` centres, and may be empty."""

    def __init__(self, picture: Picture, view: tuple[int, int]) -> None:
        self.picture = picture
        self.view = view
        reference = picture(*view)
        levels = pyramid(reference)
        self._skipped = sum(level.size > _FINEST for level in levels[:-1])
        #: The pixels of a view that one tracked pixel spans.
        self.scale = 2**self._skipped
        levels = levels[self._skipped :]
        points = _choose_points(levels[0])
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
        self._colours = _colours(reference, self.points)
        # A patch may take over the shift of its nearest fellows, or of two far ones.
        by_distance = np.square(points[:, None] - points).sum(2).argsort(1, kind="stable")
        self._fellows = np.hstack([by_distance[:, : _NEAREST + 1], by_distance[:, [len(points) // 4]]])

    def follow(self, views: Any, expected: np.ndarray | None = None) -> Tracks:
        """Find the points in ``(v, 2)`` views. In repeating texture, the ``(v, n, 2)`` `expected` shift wins."""
        shape = (len(views), len(self.points))
        places = np.array(views, int).reshape(-1, 2)
        tracks = Tracks(
            places, np.zeros((*shape, 2)), np.zeros(shape, bool), np.full((len(views), 3), np.nan)
        )
        guesses = np.zeros((*shape, 2)) if expected is None else expected

        def fill(v: int) -> None:
            picture = self.picture(*places[v].tolist())
            tracks.shifts[v], tracks.found[v] = self._find(picture, guesses[v])
            if (found := tracks.found[v]).sum() >= FEWEST:
                colours = _colours(picture, (self.points + self.scale * tracks.shifts[v])[found])
                tracks.gains[v] = _ratios(self._colours[found], colours)

        if len(self.points):
            thread_map(fill, range(len(views)))
        return tracks

    def _find(self, picture: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        levels = pyramid(picture)[self._skipped :]
        stages = list(zip(levels, self._templates, self._centres, strict=True))
        shifts = search(*stages[-1]) / 2
        for stage in reversed(stages):
            shifts, scores = align(*stage, 2 * shifts[self._fellows])
        shifts, scores = align(*stages[0], shifts[self._fellows])
        guessed, guessed_scores = align(*stages[0], guess[:, None])
        keep = 1 - guessed_scores < 1.5 * (1 - scores) + 0.005
        shifts[keep], scores[keep] = guessed[keep], guessed_scores[keep]
        places = self._centres[0] + shifts
        inside = ((places > MARGIN - 0.5) & (places < np.subtract(levels[0].shape, MARGIN + 0.5))).all(1)
        return shifts, inside & (scores > _FOUND)


def _choose_points(grey: np.ndarray) -> np.ndarray:
    """Centres of patches with texture in every direction, spread over the image."""
    block = 4 if min(grey.shape) > 16 * PATCH else 2
    rim = MARGIN - PATCH // 2 + 1
    rows, cols = (np.subtract(grey.shape, 2 * rim + 1) // block).tolist()
    span = (PATCH - 1) // block
    if min(rows, cols) < span:
        return np.empty((0, 2))
    grey = grey[rim : rim + rows * block + 1, rim : rim + cols * block + 1]
    falling, rising = grey[1:, 1:] - grey[:-1, :-1], grey[1:, :-1] - grey[:-1, 1:]

    def patch_means(values: np.ndarray) -> np.ndarray:
        for _ in range(2):
            blocks = np.add.reduce([values[k::block] for k in range(block)])
            values = np.add.reduce([blocks[k : len(blocks) - span + 1 + k] for k in range(span)]).T
        return values / (2 * (PATCH - 1) ** 2)

    a, b, c = patch_means(falling * falling), patch_means(falling * rising), patch_means(rising * rising)
    weak = (a + c) / 2 - np.hypot((a - c) / 2, b)
    # Dividing by the total prefers texture to strong edges, which are often occlusions.
    strength = np.where(weak > np.maximum(_FAINT, 0.08 * (a + c)), weak * weak / (a + c + _FAINT), 0)
    places = _best_in_cells(strength, 3 * _CELLS)
    cells = (places * _CELLS // strength.shape) @ (_CELLS, 1)
    chosen = np.zeros(len(places), bool)
    chosen[np.unique(cells, return_index=True)[1]] = True
    chosen[np.flatnonzero(~chosen)[:_EXTRA]] = True
    return places[chosen] * float(block) + rim + PATCH // 2


def _best_in_cells(strength: np.ndarray, cells: int) -> np.ndarray:
    """The ``(y, x)`` of each cell's greatest value if it is positive, greatest first."""
    tall, wide = (-(-side // cells) for side in strength.shape)
    padded = np.zeros((cells * tall, cells * wide), strength.dtype)
    padded[: strength.shape[0], : strength.shape[1]] = strength
    by_cell = padded.reshape(cells, tall, cells, wide).swapaxes(1, 2).reshape(cells * cells, -1)
    peaks = by_cell.max(1)
    order = np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks)]
    corners = np.stack(np.divmod(order, cells), axis=1) * (tall, wide)
    return corners + np.stack(np.divmod(by_cell[order].argmax(1), wide), axis=1)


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
