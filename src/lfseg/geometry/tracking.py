"""Follow small patches of one view into others, with no knowledge of where those were taken."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lfseg.core.threads import bands, thread_map
from lfseg.geometry.patches import (
    MARGIN,
    PATCH,
    align,
    grey,
    halve,
    make_templates,
    pyramid,
    search,
    solve_pairs,
)
from lfseg.geometry.points import choose_points

#: ``picture(row, col)`` gives a contiguous ``(H, W, 3)`` uint8 view; a third argument cuts a part from it.
Picture = Callable[..., np.ndarray]

#: Fewer tracks than this say nothing about a view.
FEWEST = 6
_FOUND = 0.85  # the correlation at which a patch counts as found
_FINEST = 800**2  # pixels; larger views are tracked at half size or less, where their detail is
_REPEATED = 0.98
_NEARBY = np.array([(y, x) for y in range(-14, 15, 2) for x in range(-14, 15, 2) if max(abs(y), abs(x)) > 2])
_NEAREST = 4
_LEEWAY = 2  # pixels from where it is expected, within which a glimpse finds a patch
_KEPT = 0.6  # the share of the expected motion that a glimpse must find
_BLOCK = 2048  # windows in one block of work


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
    #: ``(v, n, 3)``: the mean colour at each match.
    colours: np.ndarray


class Tracker:
    """The patches of a reference view. `points` holds their ``(n, 2)`` centres, and may be empty."""

    def __init__(self, picture: Picture, view: tuple[int, int], cells: int = 8) -> None:
        self.picture = picture
        self.view = view
        reference = picture(*view)
        self.size = reference.shape[:2]
        levels = pyramid(reference)
        self._skipped = sum(level.size > _FINEST for level in levels[:-1])
        #: The pixels of a view that one tracked pixel spans.
        self.scale = 2**self._skipped
        #: The reference in grey: in tracked pixels, and then halved again and again.
        self.levels = levels[self._skipped :]
        self._places = places = choose_points(self.levels[0], cells)
        self.points = (places + 0.5) * self.scale - 0.5
        #: The share of the points that count as independent, since patches overlap in small views.
        self.independent = len(set(map(tuple, (places // PATCH).tolist()))) / max(len(places), 1)
        #: ``(n, 3)``: the mean colour at each point.
        self.colours = _colours(reference, self.points)
        self._templates = make_templates(self.levels[0], places)

    def follow(self, views: np.ndarray, known: Tracks | None = None) -> Tracks:
        """The `known` tracks, and those into ``(v, 2)`` more views.

        The whole of each view is searched. Where several places match alike, as in repeating texture, a point
        goes on as it did in the known views, or else moves least.
        """
        tracks = self._blank(views)
        if len(self.points):
            expected = self._expected(known, views)
            thread_map(lambda v: self._search(tracks, v, expected[v]), range(len(views)))
        return _joined(known, tracks)

    def glimpse(self, views: np.ndarray, known: Tracks) -> Tracks:
        """As `follow`, but a view is first read only in small windows, where the `known` tracks lead."""
        tracks, expected = self._blank(views), self._expected(known, views)
        side = PATCH + 2 * _LEEWAY + 2
        corners = (self._places + expected).round().astype(np.intp) - side // 2
        inside = ((corners >= 0) & (corners <= np.subtract(self.levels[0].shape, side))).all(2)
        motion = (np.abs(expected).max(2) + 0.5) * inside * (2 * known.found.sum(0) >= len(known.found))
        span = side * self.scale

        def windows(v: int) -> np.ndarray:
            def pick(view: np.ndarray) -> np.ndarray:
                shape = (*np.subtract(self.size, span - 1), span, span, view.shape[2])
                every = np.lib.stride_tricks.as_strided(view, shape, view.strides[:2] + view.strides)
                return every[*(corners[v].T * inside[v] * self.scale)].reshape(-1, span, view.shape[2])

            return self.picture(*views[v].tolist(), pick)

        def look(band: tuple[int, int]) -> None:
            part = slice(*band)
            column = np.concatenate([windows(v) for v in range(*band)])
            image = grey(column)
            for _ in range(self._skipped):
                image = halve(image)
            centres = (self._places + expected[part] - corners[part]).reshape(-1, 2)
            centres[:, 0] += side * np.arange(len(centres))
            misses, scores = align(image, self._templates, centres, np.zeros((len(centres), 1, 2)))
            near = np.abs(misses).max(1) < _LEEWAY - 0.5
            tracks.shifts[part] = expected[part] + misses.reshape(-1, len(self.points), 2)
            tracks.found[part] = (near & (scores > _FOUND)).reshape(inside[part].shape) & inside[part]
            tracks.scores[part].flat[:] = scores
            tracks.colours[part].flat[:] = _colours(column, (centres + misses + 0.5) * self.scale - 0.5)

        if inside.any():
            thread_map(look, bands(len(views), _BLOCK // (len(self.points) * self.scale**2) + 1))
        lost = (motion * tracks.found).sum(1) <= _KEPT * motion.sum(1)
        if len(self.points):
            thread_map(lambda v: self._search(tracks, v, expected[v]), np.flatnonzero(lost).tolist())
        return _joined(known, tracks)

    def distinct(self) -> np.ndarray:
        """``(n,)`` bool: false for patches that repeat nearby, whose tracks may all be off by a period."""
        starts = np.zeros((len(self.points), 1, 2)) + _NEARBY
        shifts, scores = align(self.levels[0], self._templates, self._places, starts)
        return (scores < _REPEATED) | (np.abs(shifts).max(1) < 2) | ~self._inside(shifts)

    def _blank(self, views: np.ndarray) -> Tracks:
        shape = (len(views), len(self.points))
        return Tracks(
            views, np.zeros((*shape, 2)), np.zeros(shape, bool), np.zeros(shape), np.zeros((*shape, 3))
        )

    def _expected(self, known: Tracks | None, views: np.ndarray) -> np.ndarray:
        """``(v, n, 2)``: each point's shifts, as a linear function of row and column."""
        if known is None:
            return np.zeros((len(views), len(self.points), 2))
        steps = (known.found[..., None] * (known.views - self.view)[:, None])[..., None]
        slopes = solve_pairs(
            *((steps * each).sum(0) for each in (steps.swapaxes(2, 3), known.shifts[:, :, None]))
        )
        down, across = (views - self.view).T[..., None, None]
        return down * slopes[:, 0] + across * slopes[:, 1]

    @cached_property
    def _stages(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The templates and their centres in each level."""
        stages = [(self._templates, self._places)]
        for k, level in enumerate(self.levels[1:], 1):
            centres = (
                ((self._places + 0.5) / 2**k - 0.5).round().clip(MARGIN, np.subtract(level.shape, MARGIN + 1))
            )
            stages.append((make_templates(level, centres), centres))
        return stages

    @cached_property
    def _fellows(self) -> np.ndarray:
        """The patches whose shift each may take over: itself, the nearest, and a far one."""
        down, across = (np.square(each[:, None] - each) for each in self._places.T)
        by_distance = (down + across).argsort(1, kind="stable")
        return np.hstack([by_distance[:, : _NEAREST + 1], by_distance[:, [len(by_distance) // 4]]])

    def _search(self, tracks: Tracks, v: int, guess: np.ndarray) -> None:
        """Fill in the tracks of one view, from coarse to fine, or else from ``(n, 2)`` guesses."""
        picture = self.picture(*tracks.views[v].tolist())
        levels = pyramid(picture)[self._skipped :]
        stages = [(level, *stage) for level, stage in zip(levels, self._stages, strict=True)]
        shifts = search(*stages[-1]) / 2
        for image, templates, centres in stages[::-1]:
            shifts, scores = align(image, templates, centres, 2 * shifts[self._fellows])
        shifts, scores = align(*stages[0], shifts[self._fellows])
        guessed, guessed_scores = align(*stages[0], guess[:, None])
        keep = 1 - guessed_scores < 2 * (1 - scores) + 0.02
        shifts[keep], scores[keep] = guessed[keep], guessed_scores[keep]
        tracks.shifts[v], tracks.scores[v] = shifts, scores
        tracks.found[v] = (scores > _FOUND) & self._inside(shifts)
        tracks.colours[v] = _colours(picture, self.points + self.scale * shifts)

    def _inside(self, shifts: np.ndarray) -> np.ndarray:
        places = self._places + shifts
        return ((places > MARGIN - 0.5) & (places < np.subtract(self.levels[0].shape, MARGIN + 0.5))).all(1)


def masked_median(values: np.ndarray, found: np.ndarray) -> np.ndarray:
    """For each of ``(v, n, ...)`` rows, the median of the values that ``(v, n)`` marks, or else 0."""
    ordered = np.sort(np.where(found.T, values.T, np.inf).T, axis=1)
    rows, counts = np.arange(len(found)), found.sum(1)
    middles = ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2] if found.size else ordered.sum(1)
    return np.where(counts > 0, middles.T / 2, 0).T


def _joined(known: Tracks | None, tracks: Tracks) -> Tracks:
    return tracks if known is None else Tracks(*map(np.concatenate, zip(known, tracks, strict=True)))


def _colours(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean colour of the 5x5 pixels about each point."""
    width, (y, x) = picture.shape[1], points.round().astype(np.intp).T
    around = np.add.outer(np.arange(-2, 3) * width, np.arange(-2, 3)).reshape(-1, 1)
    return picture.reshape(-1, 3).take(around + y * width + x, axis=0, mode="clip").sum(0, np.uint16) / 25
