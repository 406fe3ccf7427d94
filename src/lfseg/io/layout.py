"""How one image holds a light field: as lenslets, a mosaic or a quilt."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import FormatError, InputError
from lfseg.core.limits import MAX_VIEWS
from lfseg.geometry.survey import Survey
from lfseg.io.order import CONVINCING, readings
from lfseg.io.periods import has_lattice, lenslet_pitch, sample_lines, tile_counts
from lfseg.lightfield import LightField

LAYOUTS = ("lenslet", "mosaic", "quilt")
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

    What repeats along each axis proposes layouts, and the first whose views show parallax is taken.
    """
    if kind not in (None, *LAYOUTS):
        raise InputError(f"The layout is one of {', '.join(LAYOUTS)}, not {kind!r}.")
    if grid is None:
        proposed = list(_proposals(image, kind))
    else:
        grid = _checked_grid(grid, image.shape)
        if kind is not None:
            return Layout(kind, grid)
        proposed = [Layout("mosaic", grid), Layout("lenslet", grid)]
    for layout in proposed:
        found = _as_lenslets(image, layout) if layout.kind == "lenslet" else _as_tiles(image, layout)
        if found is not None:
            return Layout(kind or found.kind, found.grid)
    if kind is not None and proposed:
        return Layout(kind, proposed[0].grid)
    raise FormatError(_refusal(image, kind, grid))


def _checked_grid(grid: Any, shape: tuple[int, ...]) -> tuple[int, int]:
    try:
        rows, cols = map(operator.index, grid)
    except (TypeError, ValueError):
        raise InputError(f"A grid is a pair of whole numbers (rows, cols), not {grid!r}.") from None
    if not (0 < rows <= shape[0] and 0 < cols <= shape[1]):
        raise InputError(f"A grid of {rows}x{cols} does not fit an image of {shape[0]}x{shape[1]} pixels.")
    return rows, cols


def _proposals(image: np.ndarray, kind: str | None) -> Iterator[Layout]:
    down, across = sample_lines(image, 0), sample_lines(image, 1)
    pitch = (lenslet_pitch(down), lenslet_pitch(across)) if kind in (None, "lenslet") else (1, 1)
    tiles = list(itertools.product(tile_counts(down), tile_counts(across))) if kind != "lenslet" else []
    layouts = [Layout("lenslet", pitch)] + [Layout("mosaic", grid) for grid in tiles]
    # Small tiles look like wide lenslets, but a light field has more pixels in a view than it has views.
    if min(pitch) == 1 or (pitch[0] * pitch[1]) ** 2 > image.shape[0] * image.shape[1]:
        layouts.append(layouts.pop(0))
    return (layout for layout in layouts if 1 < layout.grid[0] * layout.grid[1] <= MAX_VIEWS)


def _survey(image: np.ndarray, layout: Layout) -> tuple[Survey, float]:
    """Where the layout's views were taken, and how well their best order agrees with that."""
    survey = Survey(LightField(layout.split(np.atleast_3d(image))).picture, layout.grid)
    return survey, readings(survey.places, layout.grid)[0].agreement


def _as_lenslets(image: np.ndarray, layout: Layout) -> Layout | None:
    views = layout.split(np.atleast_3d(image))
    (rows, cols), stride = layout.grid, max(min(views.shape[2:4]) // 32, 1)
    aperture = views[:, :, ::stride, ::stride, :3].mean((2, 3, 4))
    corners = aperture[:: max(rows - 1, 1), :: max(cols - 1, 1)]
    if min(rows, cols) >= 5 and corners.max() < 0.5 * aperture[rows // 2, cols // 2]:
        return layout
    # Any photo splits into views that shift by one pixel over the grid, or by less if it is blocky.
    survey, agreement = _survey(image, layout)
    tracks = survey.tracks
    photo = ((rows // 2, cols // 2) - tracks.views[:, None]) / layout.grid
    nearest = np.clip(tracks.shifts, np.minimum(photo, 0), np.maximum(photo, 0))
    unlike = (np.abs(tracks.shifts - nearest).max(2) > _OFF_PHOTO) & survey.explained
    return layout if agreement >= CONVINCING and unlike.sum() > _ENOUGH * tracks.found.sum() else None


def _as_tiles(image: np.ndarray, layout: Layout) -> Layout | None:
    survey, as_mosaic = _survey(image, layout)
    as_quilt = readings(survey.places[::-1], (1, layout.grid[0] * layout.grid[1]))[0].agreement
    if max(as_mosaic, as_quilt) < CONVINCING:
        return None
    return Layout("quilt", layout.grid) if as_quilt > as_mosaic + 0.1 else layout


def _refusal(image: np.ndarray, kind: str | None, grid: tuple[int, int] | None) -> str:
    kinds = f"{', '.join(LAYOUTS[:-1])} or {LAYOUTS[-1]}"
    if grid is not None:
        return (
            f"The pixels do not show how the image holds {grid[0]}x{grid[1]} views. Set the layout: {kinds}."
        )
    if kind in (None, "lenslet") and has_lattice(image):
        return (
            "The image looks like an undecoded sensor image: its microlenses do not line up with the pixels. "
            "Decode it with the camera's calibration, using LFToolbox, PlenoptiCam or Lytro Power Tools, "
            "and open the result."
        )
    if kind is not None:
        return f"The pixels do not show the grid of this {kind} image. Set the grid, as rows and columns."
    return (
        "The image looks like an ordinary photo, not a light field: it shows no lenslets and no tiles with "
        f"parallax. If it is one, set the layout ({kinds}) and the grid. To open a folder of views, name the folder."
    )
