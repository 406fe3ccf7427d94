"""How one image holds a light field: as lenslets, a mosaic or a quilt."""

import itertools
import math
import operator
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError, InputError
from lfseg.core.limits import MAX_VIEWS
from lfseg.io.inference.periods import (
    SMALLEST_VIEW,
    aperture_pitch,
    has_lattice,
    lenslet_pitches,
    sample_lines,
    shift_gain,
    tile_counts,
)
from lfseg.io.inference.trials import Layout, Trials, has_aperture, refines

LAYOUTS = ("lenslet", "mosaic", "quilt")
_USUAL_COUNTS = range(1, 18)
_PROMISING = 0.3  # shift gain
_GUESSES = 3  # of the finest, and as many of the best
_LONGEST = 5  # the ratio of a view's sides
_CLOSE = 0.9  # of the best layout's merit


def infer_layout(image: np.ndarray, kind: str | None = None, grid: Any = None) -> Layout:
    """The layout of an image, as far as `kind` and `grid` do not give it.

    What repeats along each axis proposes layouts, and the one whose views show the best parallax is taken.
    """
    if kind not in (None, *LAYOUTS):
        raise InputError(f"The layout is one of {', '.join(LAYOUTS)}, not {kind!r}.")
    if grid is not None:
        grid = _checked_grid(grid, image.shape)
        if kind is not None:
            return Layout(kind, grid)
    trials = Trials(image)
    if grid is not None:
        trials.add([Layout("mosaic", grid), Layout("lenslet", grid)])
    elif (aperture := _aperture(image, kind)) is not None:
        return aperture
    else:
        _search(trials, kind)
    if not (ranked := trials.ranked()):
        raise FormatError(_refusal(image, kind, grid))
    if len(ranked) > 1 and ranked[1].merit > _CLOSE * ranked[0].merit:
        rivals = (f"--layout {name} --grid {rows}x{cols}" for (name, (rows, cols)), *_ in ranked[:2])
        raise FormatError(f"The pixels fit more than one layout. Say which, such as {' or '.join(rivals)}.")
    return Layout(kind or ranked[0].layout.kind, ranked[0].layout.grid)


def _search(trials: Trials, kind: str | None) -> None:
    """Try what the axes propose, then guesses, then the best one's kin, until a layout is beyond doubt."""
    image = trials.image
    kinds = ["lenslet", "mosaic"] if kind is None else [_cut_as(kind)]
    for each in kinds:
        trials.add(_ordered(image, each, _proposals(image, each)))
    grids = _usual_grids(image)
    if (sure := trials.sure()) is not None:
        kinds = [_cut_as(sure.kind)]
        grids = {grid for grid in grids if refines(Layout(sure.kind, grid), sure)}
    for each in kinds:
        trials.add(_guesses(image, _ordered(image, each, grids)), guessed=True)
    if trials.ranked() and trials.sure() is None:
        best = trials.ranked()[0].layout
        kin = {grid for grid in grids if grid[0] == best.grid[0] or grid[1] == best.grid[1]}
        trials.add(_ordered(image, _cut_as(best.kind), kin), guessed=True)


def _cut_as(kind: str) -> str:
    return "mosaic" if kind == "quilt" else kind


def _checked_grid(grid: Any, shape: tuple[int, ...]) -> tuple[int, int]:
    try:
        rows, cols = map(operator.index, grid)
    except (TypeError, ValueError):
        raise InputError(f"A grid is a pair of whole numbers (rows, cols), not {grid!r}.") from None
    if not (0 < rows <= shape[0] and 0 < cols <= shape[1]):
        raise InputError(f"A grid of {rows}x{cols} does not fit an image of {shape[0]}x{shape[1]} pixels.")
    return rows, cols


def _aperture(image: np.ndarray, kind: str | None) -> Layout | None:
    """The lenslets that a round aperture shows, if there are any."""
    if kind not in (None, "lenslet"):
        return None
    rows, cols = (aperture_pitch(sample_lines(image, axis)) for axis in (0, 1))
    layout = Layout("lenslet", (rows, cols))
    return layout if has_aperture(image, layout) else None


def _proposals(image: np.ndarray, kind: str) -> set[tuple[int, int]]:
    """The grids that the two axes suggest."""
    down, across = (
        lenslet_pitches(lines) or {1} if kind == "lenslet" else tile_counts(lines) | {1}
        for lines in (sample_lines(image, axis) for axis in (0, 1))
    )
    guessed = down | across if {1} in (down, across) else set()
    squares = {(n, n) for n in guessed if image.shape[0] % n == image.shape[1] % n == 0}
    return {*itertools.product(down, across), *squares}


def _guesses(image: np.ndarray, layouts: list[Layout]) -> list[Layout]:
    """The finest and the best of the layouts whose views match when shifted."""
    gains = {layout: shift_gain(layout.split(np.atleast_3d(image))) for layout in layouts}
    least = max(_PROMISING, max(gains.values(), default=0) / 2)
    finest = [layout for layout in layouts if gains[layout] > least]
    best = sorted(finest, key=gains.__getitem__)[-_GUESSES:]
    return [layout for rank, layout in enumerate(finest) if rank < _GUESSES or layout in best]


def _usual_grids(image: np.ndarray) -> set[tuple[int, int]]:
    down, across = ([n for n in _USUAL_COUNTS if side % n == 0] for side in image.shape[:2])
    return set(itertools.product(down, across))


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
