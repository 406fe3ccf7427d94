"""How one image holds a light field: as lenslets, a mosaic or a quilt."""

import itertools
import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import FormatError, InputError
from lfseg.core.limits import MAX_VIEWS
from lfseg.geometry.survey import Survey
from lfseg.io.order import CONVINCING, readings
from lfseg.io.periods import (
    SMALLEST_VIEW,
    aperture_pitch,
    has_lattice,
    is_grainy,
    lenslet_pitches,
    sample_lines,
    tile_counts,
)
from lfseg.lightfield import LightField

LAYOUTS = ("lenslet", "mosaic", "quilt")
_USUAL_PITCHES = range(2, 18)
_LONGEST = 5  # the ratio of a view's sides
_PLAUSIBLE = 0.15  # the least quality of a layout
_EVIDENT = 0.35  # the least for a pitch that was guessed, or is one of _FEIGNED
_FEIGNED = (2, 8, 16)  # by a Bayer filter, or by JPEG's blocks
_NEARLY = 0.4  # of a coarser layout's quality
_QUILT_MARGIN = 0.1  # of agreement
_OFF_PHOTO = 0.2  # pixels by which a track must differ from any that a plain photo could give
_ENOUGH = 0.15  # the share of tracks that must


class Layout(NamedTuple):
    """One of `LAYOUTS`, and the ``(rows, cols)`` of pixels under a lenslet, or of tiles."""

    kind: str
    grid: tuple[int, int]

    def split(self, image: np.ndarray) -> np.ndarray:
        """The views in an ``(H, W)`` or ``(H, W, C)`` image. A quilt gives one row, from its bottom left."""
        rows, cols = self.grid
        height, width = image.shape[0] // rows, image.shape[1] // cols
        rest = image.shape[2:]
        if self.kind == "lenslet":
            cells = image[: height * rows, : width * cols].reshape(height, rows, width, cols, *rest)
            return np.moveaxis(cells, (1, 3), (0, 1))
        # What is left over lies at the top of a quilt, which is filled from the bottom.
        top = image.shape[0] - height * rows if self.kind == "quilt" else 0
        tiles = image[top : top + height * rows, : width * cols].reshape(rows, height, cols, width, *rest)
        tiles = tiles.swapaxes(1, 2)
        return tiles[::-1].reshape(1, -1, height, width, *rest) if self.kind == "quilt" else tiles


def infer_layout(image: np.ndarray, kind: str | None = None, grid: Any = None) -> Layout:
    """The layout of an image, as far as `kind` and `grid` do not give it.

    What repeats along each axis proposes layouts, and the one whose views show regular parallax is taken.
    """
    if kind not in (None, *LAYOUTS):
        raise InputError(f"The layout is one of {', '.join(LAYOUTS)}, not {kind!r}.")
    if grid is None:
        qualities = _qualities(image, _proposals(image, kind))
        if kind in (None, "lenslet") and max(qualities.values(), default=0) < _EVIDENT and is_grainy(image):
            guesses = _qualities(image, _ordered(image, "lenslet", _squares(image, _USUAL_PITCHES)))
            qualities |= {layout: quality for layout, quality in guesses.items() if quality >= _EVIDENT}
    else:
        grid = _checked_grid(grid, image.shape)
        if kind is not None:
            return Layout(kind, grid)
        qualities = _qualities(image, [Layout("mosaic", grid), Layout("lenslet", grid)])
    if not qualities:
        raise FormatError(_refusal(image, kind, grid))
    best = max(qualities, key=qualities.__getitem__)
    return Layout(kind or best.kind, best.grid)


def _checked_grid(grid: Any, shape: tuple[int, ...]) -> tuple[int, int]:
    try:
        rows, cols = map(operator.index, grid)
    except (TypeError, ValueError):
        raise InputError(f"A grid is a pair of whole numbers (rows, cols), not {grid!r}.") from None
    if not (0 < rows <= shape[0] and 0 < cols <= shape[1]):
        raise InputError(f"A grid of {rows}x{cols} does not fit an image of {shape[0]}x{shape[1]} pixels.")
    return rows, cols


def _proposals(image: np.ndarray, kind: str | None) -> list[Layout]:
    """The layouts that the two axes suggest."""
    lines = [sample_lines(image, axis) for axis in (0, 1)]

    def grids(down: set[int], across: set[int]) -> set[tuple[int, int]]:
        guessed = down | across if {1} in (down, across) else set()
        return {*itertools.product(down, across), *_squares(image, guessed)}

    layouts = []
    if kind in (None, "lenslet"):
        aperture = Layout("lenslet", (aperture_pitch(lines[0]), aperture_pitch(lines[1])))
        if _has_aperture(image, aperture):
            return [aperture]
        layouts += _ordered(image, "lenslet", grids(*(lenslet_pitches(each) or {1} for each in lines)))
    if kind != "lenslet":
        layouts += _ordered(image, "mosaic", grids(*(tile_counts(each) | {1} for each in lines)))
    return layouts


def _squares(image: np.ndarray, counts: Iterable[int]) -> set[tuple[int, int]]:
    return {(n, n) for n in counts if image.shape[0] % n == image.shape[1] % n == 0}


def _ordered(image: np.ndarray, kind: str, grids: set[tuple[int, int]]) -> list[Layout]:
    """The layouts on those grids that leave views of a fair size, finest first."""
    layouts = []
    for grid in sorted(grids, key=lambda grid: (-math.prod(grid), grid)):
        size = np.floor_divide(image.shape[:2], grid)
        narrowest = max(SMALLEST_VIEW, size.max() / _LONGEST)
        # Lenslets look like small tiles too, but a light field has more pixels in a view than it has views.
        if 1 < math.prod(grid) <= min(MAX_VIEWS, size.prod()) and size.min() >= narrowest:
            layouts.append(Layout(kind, grid))
    return layouts


def _qualities(image: np.ndarray, proposals: list[Layout]) -> dict[Layout, float]:
    """The plausible layouts among the proposals."""
    qualities: dict[Layout, float] = {}
    for proposed in proposals:
        # Whole rows of a mosaic make a light field too, so a finer layout wins even if it is harder to track.
        finer = max((quality for each, quality in qualities.items() if _refines(each, proposed)), default=0)
        if finer < _NEARLY:
            layout, quality = (_as_lenslets if proposed.kind == "lenslet" else _as_tiles)(image, proposed)
            if quality >= _PLAUSIBLE and finer < _NEARLY * quality:
                qualities[layout] = quality
    return qualities


def _refines(fine: Layout, coarse: Layout) -> bool:
    alike = (fine.kind == "lenslet") == (coarse.kind == "lenslet")
    return alike and not np.mod(fine.grid, coarse.grid).any()


def _survey(image: np.ndarray, layout: Layout) -> Survey:
    return Survey(LightField(layout.split(np.atleast_3d(image))).picture, layout.grid)


def _quality(survey: Survey, agreement: float) -> float:
    """The share of points that parallax finds in the worst neighbour, if the moves are regular."""
    if agreement < CONVINCING:
        return 0.0
    beside = np.abs(survey.tracks.views - survey.tracker.view).sum(1) == 1
    quality = agreement**2 * float(survey.explained[beside].mean(1).min())
    # Along one line of views, a free disparity for each point explains many chance matches.
    return quality**2 if 1 in survey.places.shape[:2] else quality


def _has_aperture(image: np.ndarray, layout: Layout) -> bool:
    """Whether the corner views are black, or blown out as where the image was divided by a flat field."""
    rows, cols = layout.grid
    if min(rows, cols) < 5:
        return False
    views = layout.split(np.atleast_3d(image))
    stride = max(min(views.shape[2:4]) // 32, 1)
    means = views[:, :, ::stride, ::stride, :3].mean((2, 3, 4))
    corners, middle = means[:: rows - 1, :: cols - 1], means[rows // 2, cols // 2]
    return bool(2 * corners.max() < middle or corners.min() > 2 * middle)


def _as_lenslets(image: np.ndarray, layout: Layout) -> tuple[Layout, float]:
    if _has_aperture(image, layout):
        return layout, 1.0
    if np.atleast_3d(image).shape[2] == 1 and has_lattice(image, besides=layout.grid):
        return layout, 0.0
    # Any photo splits into views that shift by one pixel over the grid, or by less if it is blocky.
    survey = _survey(image, layout)
    tracks = survey.tracks
    photo = np.subtract(survey.tracker.view, tracks.views[:, None]) / layout.grid / survey.tracker.scale
    beyond = np.abs(tracks.shifts - np.clip(tracks.shifts, np.minimum(photo, 0), np.maximum(photo, 0)))
    unlike = ((beyond > _OFF_PHOTO) & (photo != 0)).any(2) & survey.explained
    if unlike.sum() <= _ENOUGH * tracks.found.sum():
        return layout, 0.0
    quality = _quality(survey, readings(survey.places, layout.grid)[0].agreement)
    blocky = max(layout.grid) in _FEIGNED
    return layout, 0.0 if blocky and quality < _EVIDENT else quality / (2 if 1 in layout.grid else 1)


def _as_tiles(image: np.ndarray, layout: Layout) -> tuple[Layout, float]:
    survey = _survey(image, layout)
    as_mosaic = readings(survey.places, layout.grid)[0].agreement
    as_quilt = readings(survey.places[::-1], (1, math.prod(layout.grid)))[0].agreement
    if as_quilt > as_mosaic + _QUILT_MARGIN:
        return Layout("quilt", layout.grid), _quality(survey, as_quilt)
    return layout, _quality(survey, as_mosaic)


def _refusal(image: np.ndarray, kind: str | None, grid: tuple[int, int] | None) -> str:
    kinds = f"{', '.join(LAYOUTS[:-1])} or {LAYOUTS[-1]}"
    if grid is not None:
        return (
            f"The pixels do not show how the image holds {grid[0]}x{grid[1]} views. Give --layout: {kinds}."
        )
    if kind in (None, "lenslet") and has_lattice(image):
        return (
            "The image looks like an undecoded sensor image: its microlenses do not line up with the pixels. "
            "Decode it with the camera's calibration, using LFToolbox, PlenoptiCam or Lytro Power Tools, "
            "and open the result."
        )
    if kind is not None:
        return f"The pixels do not show the grid of this {kind} image. Give --grid ROWSxCOLS."
    return (
        "The image looks like an ordinary photo, not a light field: it shows no lenslets and no tiles with "
        f"parallax. If it is one, give --layout ({kinds}) and --grid."
        " If it is one view of many, open their folder."
    )
