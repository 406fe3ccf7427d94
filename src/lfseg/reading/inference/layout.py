"""How one image holds a light field: as lenslets, a mosaic or a quilt."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from lfseg.capture.lenslets.lattice import find_lattices
from lfseg.core.errors import FormatError, InputError, NotALightField, Option, Reading
from lfseg.core.limits import MAX_VIEWS
from lfseg.reading.inference.periods import (
    SMALLEST_VIEW,
    repeats_whole,
    sample_lines,
    shift_gain,
    tile_counts,
    whole_pitch,
)
from lfseg.reading.inference.trials import Layout, Trials, are_raw_lenslets, refines
from lfseg.source import Grid, Lattice

LAYOUTS = ("lenslet", "mosaic", "quilt")
_USUAL_COUNTS = range(1, 18)
_PROMISING = 0.3  # shift gain
_GUESSES = 3  # of the finest, and as many of the best
_LONGEST = 5  # the ratio of a view's sides
_FEWEST = 0.6  # lenslets along a side, for each pixel across one; fewer are the round views of a mosaic
_APPARENT = 0.1  # how far the period of spots that are out of focus may be from the pitch
_CLOSE = 0.9  # of the best layout's merit
_REPEATED = (
    "The image shows one picture several times, but not as tiles with parallax. If it is the frame of a "
    "Fourier microscope, save each view as a file and open their folder. Otherwise give ",
    Option("layout"),
    " and ",
    Option("grid"),
    ".",
)


def infer_layout(image: np.ndarray, kind: str | None = None, grid: Grid | None = None) -> Layout:
    """The layout of an image, as far as `kind` and `grid` do not give it.

    What repeats proposes layouts, and the one whose views show the best parallax is taken.
    """
    if kind not in (None, *LAYOUTS):
        raise InputError(f"The layout is one of {', '.join(LAYOUTS)}, not {kind!r}.")
    if grid and np.greater(grid, image.shape[:2]).any():
        raise InputError("A grid of {}x{} does not fit an image of {}x{} pixels.".format(*grid, *image.shape))
    if grid and kind in ("mosaic", "quilt"):
        return Layout(kind, grid)
    lenslets, mesh = [], None
    for lattice in find_lattices(image) if kind in (None, "lenslet") else ():
        is_oblong = lattice.has_gaps and not lattice.is_regular and not lattice.is_whole(image.shape)
        mesh = lattice if is_oblong and _are_many(image, lattice.grid) else mesh
        for layout in lenslet_layouts(image, lattice):
            if layout.grid == grid or (grid is None and (kind or _are_many(image, layout.grid))):
                if not (lattice.has_gaps and lattice.is_regular):
                    lenslets.append(layout)
                elif kind or grid or are_raw_lenslets(image, layout, lattice):
                    return layout
                else:
                    mesh = lattice
    trials = Trials(image)
    if grid is not None and kind is not None:
        return Layout.of_whole_lenslets(image, grid)
    if grid is not None:
        trials.add([Layout("mosaic", grid), Layout.of_whole_lenslets(image, grid)])
    elif mesh is None:
        for layout in lenslets:  # an overtone of whole seams looks like a fraction
            trials.add([layout], guessed=bool(layout.lattice and layout.lattice.start is None))
        _search(trials, kind)
    elif kind is None:  # any other pitch would only find the mesh's moire
        _search(trials, "mosaic")
    ranked = trials.ranked()
    if mesh and grid is None:  # its lines pass for parallax between tiles, so those are only offered
        raise _about_mesh(mesh, [each.layout for each in ranked[:1]])
    if not ranked:
        raise _refusal(image, kind, grid, trials.irregular)
    best = ranked[0].layout
    rivals = [each.layout for each in ranked if each.merit > _CLOSE * ranked[0].merit]
    rivals += [each for each in trials.irregular if refines(each, best)]
    if other := next((each for each in rivals if each[:2] != best[:2]), None):
        raise FormatError(
            "The pixels fit more than one layout: ", _reading(best), " or ", _reading(other), "."
        )
    if best.kind == "lenslet" and (kind, grid) == (None, None) and repeats_whole(image):
        raise FormatError(*_REPEATED)
    return best._replace(kind=kind or best.kind)


def lenslet_layouts(image: np.ndarray, lattice: Lattice) -> Iterator[Layout]:
    """The ways in which a lattice may cut an image, the likeliest first."""
    if 1 in lattice.grid and np.mod(image.shape[:2], lattice.grid).any():
        return  # one wave alone, which lines of print make too
    if lattice.is_whole(image.shape):
        yield Layout.of_whole_lenslets(image, lattice.grid, lattice.has_gaps)
    elif lattice.is_regular:
        common = math.gcd(*image.shape[:2])
        for pitch in () if lattice.has_gaps else range(1, common + 1):
            if common % pitch == 0 and abs(pitch / lattice.pitch[0] - 1) < _APPARENT:
                yield Layout.of_whole_lenslets(image, (pitch, pitch))
        yield Layout("lenslet", lattice.grid, lattice)


def _are_many(image: np.ndarray, grid: Grid) -> bool:
    counts = np.floor_divide(image.shape[:2], grid)
    return bool(counts.min() >= max(SMALLEST_VIEW, _FEWEST * max(grid))) and math.prod(grid) > 1


def _search(trials: Trials, kind: str | None) -> None:
    """Try what the axes propose, then guesses, then the best one's kin, until a layout is beyond doubt."""
    image = trials.image
    kinds = ["lenslet", "mosaic"] if kind is None else [_cut_as(kind)]
    lines = [sample_lines(image, axis) for axis in (0, 1)]
    if "lenslet" in kinds:
        trials.add(_ordered(image, "lenslet", {(whole_pitch(lines[0]), whole_pitch(lines[1]))}))
    if "mosaic" in kinds:
        down, across = (tile_counts(each) | {1} for each in lines)
        trials.add(_ordered(image, "mosaic", set(itertools.product(down, across))))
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
            layouts.append(Layout(kind, grid, Lattice.whole(grid) if kind == "lenslet" else None))
    return layouts


def _reading(layout: Layout) -> Reading:
    grid = "{}x{}".format(*layout.grid)
    name = f"lenslets of {grid} pixels" if layout.kind == "lenslet" else f"a {layout.kind} of {grid} tiles"
    return Reading(name, (Option("layout", layout.kind), Option("grid", grid)))


def _about_mesh(mesh: Lattice, tiles: list[Layout]) -> FormatError:
    others = [piece for each in tiles for piece in (" It may also be ", _reading(each), ".")]
    if mesh.is_regular:
        text = "The image shows a mesh but no parallax, like an ordinary photo of one. It may be "
        return FormatError(text, _reading(Layout("lenslet", mesh.grid)), " over a flat scene.", *others)
    return FormatError(
        "The image shows cells of {:.1f} by {:.1f} pixels. It is an ordinary photo of a pattern, or else "
        "its lenslets are oblong, and lfseg finds only square and hexagonal ones. Resample it to whole "
        "pixels for each lenslet, and give ".format(*mesh.pitch),
        Option("layout", "lenslet"),
        " and ",
        Option("grid"),
        ".",
        *others,
    )


def _refusal(image: np.ndarray, kind: str | None, grid: Grid | None, irregular: list[Layout]) -> FormatError:
    """Why no layout is taken, with the reading that came nearest."""
    kinds = f"{', '.join(LAYOUTS[:-1])} or {LAYOUTS[-1]}"
    if irregular:
        text = "The image holds views, but their cameras do not follow the tiles. It may be "
        return FormatError(text, _reading(irregular[0]), ".")
    if grid is not None:
        unknown = f"The pixels do not show how the image holds {grid[0]}x{grid[1]} views."
        return FormatError(f"{unknown} Give ", Option("layout"), f": {kinds}.")
    if kind is not None:
        unknown = f"The pixels do not show the grid of this {kind} image."
        return FormatError(f"{unknown} Give ", Option("grid", "ROWSxCOLS"), ".")
    if repeats_whole(image):
        return FormatError(*_REPEATED)
    return NotALightField(
        "The image looks like an ordinary photo, not a light field: it shows no lenslets and no tiles with "
        "parallax. If it is one, give ",
        Option("layout"),
        f" ({kinds}) and ",
        Option("grid"),
        ". If it is one view of many, open their folder.",
    )
