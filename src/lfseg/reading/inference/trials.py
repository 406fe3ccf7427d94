"""Layouts of one image, judged by the parallax of the views that they cut it into."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lfseg.capture.lenslets.lattice import has_round_cells, middle_of
from lfseg.capture.lenslets.resampling import has_colour_filter, resample
from lfseg.geometry.survey import Survey
from lfseg.geometry.tracking import masked_median
from lfseg.lightfield import LightField
from lfseg.reading.inference.order import CONVINCING, orderings
from lfseg.reading.inference.periods import is_pattern, lenslet_start, sample_lines, tile_starts
from lfseg.source import Lattice, Source

_PLAUSIBLE = 0.15  # the least quality of a layout
_EVIDENT = 0.35  # the least for a pitch that was guessed, or is one of _FEIGNED
_FEIGNED = (2, 8, 16)  # by a Bayer filter, or by JPEG's blocks
_SURE = 0.7  # the quality of a square grid that ends the search
_GUESSED = 0.75  # how far a guessed layout is believed
_NEARLY, _NEARLY_LINE = 0.62, 0.4  # of a coarser layout's quality
_EXACT = 0.002  # the shortfall of correlation that counts as none
_ONE_LINE = 0.6  # how far lenslets of one row or column are believed
_EVEN = 0.3  # the least spacing of lenslet views, of the greatest
_QUILT_MARGIN = 0.1  # of agreement
_OFF_PHOTO = 0.2  # pixels by which a track must differ from any that a plain photo could give
_LIKE_PHOTO = 0.2  # of the shift in a plain photo; a point that is nearer to that moves as in one
_ENOUGH = 0.15  # the share of the tracks that must, of those that move
_ALIKE = 0.7  # the correlation between the thumbnails of neighbouring tiles
_GOES_ON = 0.6  # the correlation of detail between neighbouring lines of a photo
_TRACKED = 0.5  # the share of tracks that parallax explains in tiles which are surely views
_FLAT, _AS_ONE = 0.9, 0.3  # the share of a flat scene's tracks that move alike, to within these pixels
_STILL = 0.05  # pixels
_SURVEYED = 192  # lenslets along a side


class Layout(NamedTuple):
    """Lenslet, mosaic or quilt, and the ``(rows, cols)`` of pixels under a lenslet, or of tiles."""

    kind: str
    grid: tuple[int, int]
    #: Where the lenslets lie. Without it they are whole, and start at the corner.
    lattice: Lattice | None = None
    #: The rows and the columns at which tiles start. Without them, the image's seams show that.
    starts: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def of(cls, source: Source) -> "Layout":
        """That which a source records."""
        grid = source.lattice.grid if source.lattice else (len(source.starts[0]), len(source.starts[1]))
        return cls(source.layout, grid, source.lattice, source.starts)

    def recorded(self, source: Source, image: np.ndarray) -> Source:
        """A source whose image is cut in this way."""
        if self.kind == "lenslet":
            return replace(source, layout=self.kind, lattice=self.lattice or Lattice.whole(self.grid))
        return replace(source, layout=self.kind, starts=(self._starts(image, 0), self._starts(image, 1)))

    @classmethod
    def of_whole_lenslets(cls, image: np.ndarray, grid: tuple[int, int], has_gaps: bool = False) -> "Layout":
        """Lenslets of whole pixels, starting where the image shows them to."""
        top, left = (lenslet_start(sample_lines(image, axis), grid[axis]) for axis in (0, 1))
        return cls("lenslet", grid, Lattice.whole(grid, (top, left))._replace(has_gaps=has_gaps))

    @classmethod
    def noted(cls, tag: dict[str, Any]) -> "Layout":
        """That of an image which lfseg wrote."""
        return cls(tag.get("layout", "mosaic"), (tag["grid"][0], tag["grid"][1]))

    def split(self, image: np.ndarray) -> np.ndarray:
        """The views in an ``(H, W)`` or ``(H, W, C)`` image. A quilt gives one row, from its bottom left."""
        if self.lattice is not None:
            if (start := self.lattice.start) is None:
                return resample(image, self.lattice)
            image = image[start[0] :, start[1] :]
        rows, cols = self.grid
        height, width = image.shape[0] // rows, image.shape[1] // cols
        rest = image.shape[2:]
        if self.kind == "lenslet":
            cells = image[: height * rows, : width * cols].reshape(height, rows, width, cols, *rest)
            return np.moveaxis(cells, (1, 3), (0, 1))
        for axis, side in enumerate((height, width)):
            if image.shape[axis] % self.grid[axis]:
                image = image.take(np.add.outer(self._starts(image, axis), np.arange(side)).ravel(), axis)
        tiles = image.reshape(rows, height, cols, width, *rest).swapaxes(1, 2)
        return tiles[::-1].reshape(1, -1, height, width, *rest) if self.kind == "quilt" else tiles

    def _starts(self, image: np.ndarray, axis: int) -> tuple[int, ...]:
        if self.starts:
            return self.starts[axis]
        from_bottom = self.kind == "quilt" and axis == 0
        return tuple(tile_starts(sample_lines(image, axis), self.grid[axis], from_bottom).tolist())


class _Trial(NamedTuple):
    layout: Layout
    #: Up to 1: how much of the centre view regular parallax finds in its neighbours.
    quality: float = 0.0
    #: That, weighed by how exactly the views match, and by how many of them the parallax predicts.
    merit: float = 0.0
    #: Whether a strip of tiles holds views of one scene, but from cameras that stand in no line.
    is_irregular: bool = False


class Trials:
    """The layouts of an image that were tried, and those that proved plausible."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self.irregular: list[Layout] = []
        self._tried: set[Layout] = set()
        self._plausible: list[_Trial] = []

    def add(self, layouts: list[Layout], *, guessed: bool = False) -> None:
        """Try layouts. Among many that were only guessed one may fit by chance, so they count for less."""
        trust, least = (_GUESSED, _EVIDENT) if guessed else (1, _PLAUSIBLE)
        for layout in layouts:
            if layout not in self._tried and not self._outdone(_Trial(layout, trust)):
                self._tried.add(layout)
                trial = (_as_lenslets if layout.kind == "lenslet" else _as_tiles)(self.image, layout)
                self.irregular += [layout] * trial.is_irregular
                if trial.quality >= least:
                    self._plausible.append(_Trial(trial.layout, trust * trial.quality, trust * trial.merit))

    def ranked(self) -> list[_Trial]:
        """The plausible layouts, best first."""
        return sorted(
            (each for each in self._plausible if not self._outdone(each)), key=lambda each: -each.merit
        )

    def sure(self) -> Layout | None:
        """The best layout, if it is square and so good that only a finer one could beat it."""
        best = self.ranked()[:1]
        return next(
            (layout for layout, quality, *_ in best if len(set(layout.grid)) == 1 and quality > _SURE), None
        )

    def _outdone(self, coarse: _Trial) -> bool:
        """Whole rows of a mosaic make a light field too, so a finer layout wins though it tracks worse."""
        least = coarse.quality * (_NEARLY_LINE if 1 in coarse.layout.grid else _NEARLY)
        return any(refines(each.layout, coarse.layout) and each.quality > least for each in self._plausible)


def refines(fine: Layout, coarse: Layout) -> bool:
    """Whether each view of `coarse` is made of several of `fine`."""
    alike = (fine.kind == "lenslet") == (coarse.kind == "lenslet")
    return alike and fine.grid != coarse.grid and not np.mod(fine.grid, coarse.grid).any()


def are_raw_lenslets(image: np.ndarray, layout: Layout, lattice: Lattice) -> bool:
    """Whether cells with gaps between them are lenslets, and not a mesh or ruled paper in a photo.

    That takes parallax. Round cells in more than 8 bits need only not move as the parts of a photo do.
    """
    if image.dtype == np.uint8 or layout.grid == (2, 2) or not has_round_cells(image, lattice):
        return _as_lenslets(image, layout).quality > 0
    survey = _survey(image, layout)
    photo = survey.tracks.found[..., None] * _shifts_of_photo(survey, layout)
    along, whole = ((photo * each).sum((0, 2)) for each in (survey.tracks.shifts, photo))
    return bool(np.count_nonzero(abs(along - whole) < _LIKE_PHOTO * whole) <= np.count_nonzero(whole) / 2)


def _shifts_of_photo(survey: Survey, layout: Layout) -> np.ndarray:
    """``(v, 1, 2)``: any photo splits into views that shift by one pixel over the grid."""
    return np.subtract(survey.tracker.view, survey.tracks.views[:, None]) / layout.grid / survey.tracker.scale


def _survey(image: np.ndarray, layout: Layout) -> Survey:
    if (lattice := layout.lattice) and lattice.start is None:  # resampling is slow, so the middle must do
        part = middle_of(image, _SURVEYED * layout.grid[1])
        origin = lattice.origin[0] - part[0].start, lattice.origin[1] - part[1].start
        image, layout = image[part], layout._replace(lattice=lattice._replace(origin=origin))
    return Survey(LightField(layout.split(np.atleast_3d(image))).picture, layout.grid)


def _beside_centre(survey: Survey) -> np.ndarray:
    return np.abs(survey.tracks.views - survey.tracker.view).sum(1) == 1


def _is_moire(survey: Survey) -> bool:
    """Whether the views show one flat pattern. Any cut of a chequerboard moves so, as if by parallax."""
    shifts, found = (each[_beside_centre(survey)] for each in (survey.tracks.shifts, survey.tracks.found))
    alike = np.abs(shifts - masked_median(shifts, found)[:, None]).max(2) < _AS_ONE
    return alike[found].sum() > _FLAT * found.sum() and is_pattern(
        survey.tracker.picture(*survey.tracker.view)
    )


def _judged(layout: Layout, survey: Survey, agreement: float) -> _Trial:
    if agreement < CONVINCING or _is_moire(survey):
        return _Trial(layout)
    beside = _beside_centre(survey)
    quality = agreement**2 * float(survey.explained[beside].mean(1).min())
    # Along one line of views, a free disparity for each point explains many chance matches.
    if 1 in layout.grid:
        quality *= quality * (_ONE_LINE if layout.kind == "lenslet" else 1)
    mismatches = 1 - survey.tracks.scores[beside][survey.explained[beside]]
    exactness = float(-np.log(mismatches + _EXACT).sum()) / max(len(mismatches), 1)
    return _Trial(layout, quality, quality * exactness**2 * (1 - 1 / math.prod(layout.grid)))


def _as_lenslets(image: np.ndarray, layout: Layout) -> _Trial:
    if layout.grid == (2, 2) and image.shape[2:] == (1,) and has_colour_filter(image):
        return _Trial(layout)
    survey = _survey(image, layout)
    tracks, photo = survey.tracks, _shifts_of_photo(survey, layout)  # a blocky one shifts less
    beyond = np.abs(survey.shifts - np.clip(survey.shifts, np.minimum(photo, 0), np.maximum(photo, 0)))
    unlike = (beyond > _OFF_PHOTO).any(2) & survey.explained
    moved = tracks.found & (np.abs(tracks.shifts).max(2) > _STILL)
    for axis in np.flatnonzero(np.greater(layout.grid, 1)):
        line = photo[:, 0, 1 - axis] == 0
        if unlike[line].sum() <= _ENOUGH * max(moved[line].sum(), tracks.found[line].sum() / 5):
            return _Trial(layout)
    # Lenslets are evenly spaced. A multiple of the pitch is not, and a false axis has no parallax at all.
    row, col = survey.tracker.view
    steps = np.abs(np.concatenate([np.arange(layout.grid[0]) - row, np.arange(layout.grid[1]) - col]))
    lengths = np.hypot(*np.vstack([survey.places[:, col], survey.places[row]]).T)
    known = (steps > 0) & np.isfinite(lengths)
    spacings = lengths[known] / steps[known]
    if spacings.min(initial=np.inf) < _EVEN * spacings.max(initial=0):
        return _Trial(layout)
    trial = _judged(layout, survey, orderings(survey.places, layout.grid)[0].agreement)
    return _Trial(layout) if max(layout.grid) in _FEIGNED and trial.quality < _EVIDENT else trial


def _goes_on(tiles: np.ndarray) -> bool:
    """Whether detail runs on from each tile into the one to its right, as in a photo of a chequerboard."""
    lines = np.stack([tiles[:, :-1, :, -2], tiles[:, :-1, :, -1], tiles[:, 1:, :, 0]]).astype(np.float32)
    inner, edge, beyond = np.diff(lines, axis=3)
    within, across = (2 * np.sum(edge * each) / (np.sum(edge**2 + each**2) or 1) for each in (inner, beyond))
    return bool(min(within, across) > _GOES_ON)


def _are_views(image: np.ndarray, layout: Layout) -> bool:
    """Whether tiles have seams, and most show the same as the next. Tracks would follow any pattern."""
    tiles = layout.split(np.atleast_3d(image)[..., :3])
    if all(_goes_on(each) for each in (tiles, tiles.transpose(1, 0, 3, 2, 4)) if each.shape[1] > 1):
        return False
    height, width = (side // 4 for side in tiles.shape[2:4])
    quarters = [tiles[:, :, y * height :, x * width :][:, :, :height, :width] for y, x in np.ndindex(4, 4)]
    thumbnails = np.array([each.mean((2, 3, 4), np.float64).ravel() for each in quarters])
    thumbnails -= thumbnails.mean(0)
    own, other = thumbnails[:, 1:], thumbnails[:, :-1]
    return bool(np.mean(2 * (own * other).sum(0) > _ALIKE * (own**2 + other**2).sum(0)) > 0.5)


def _as_tiles(image: np.ndarray, layout: Layout) -> _Trial:
    if min(np.floor_divide(image.shape[:2], layout.grid)) < 4 or not _are_views(image, layout):
        return _Trial(layout)
    survey = _survey(image, layout)
    as_mosaic = orderings(survey.places, layout.grid)[0].agreement
    as_quilt = orderings(survey.places[::-1], (1, math.prod(layout.grid)))[0].agreement
    if as_quilt > as_mosaic + _QUILT_MARGIN:
        return _judged(Layout("quilt", layout.grid), survey, as_quilt)
    if 1 in layout.grid and as_mosaic < CONVINCING and survey.explained.mean() > _TRACKED:
        return _Trial(layout, is_irregular=not _is_moire(survey))
    return _judged(layout, survey, as_mosaic)
