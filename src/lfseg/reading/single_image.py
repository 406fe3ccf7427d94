"""The views in one image: lenslets, raw or rectified, a mosaic or a quilt."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lfseg.capture.lenslets import frames
from lfseg.capture.lenslets.lattice import find_lattices
from lfseg.core.errors import FormatError, LightFieldError, Option
from lfseg.core.lazy import Shaped
from lfseg.core.levels import without_outliers
from lfseg.core.notes import Note
from lfseg.reading import files
from lfseg.reading.formats import pictures
from lfseg.reading.inference.layout import infer_layout, lenslet_layouts
from lfseg.reading.inference.names import FRAME_NAMES, listed, visible
from lfseg.reading.inference.trials import Layout
from lfseg.reading.opened import Opened
from lfseg.reading.options import ReadOptions
from lfseg.source import Grid, Source

QUILT = re.compile(r"_qs(\d+)x(\d+)", re.IGNORECASE)
_CALIBRATES = (
    "which calibrates a light field and is none. Open the sample's image; the frames beside it are used."
)


def find_cut(opened: Opened, source: Source, options: ReadOptions) -> Source:
    """The source with how its image holds the views, and with the frames that calibrate its lenslets."""
    path, image, kind, grid = (
        opened.folder / source.frame_files[0],
        opened.image(source),
        options.layout,
        options.grid,
    )
    is_told, quilt = kind is not None and grid is not None, QUILT.search(path.stem)
    if quilt and kind in (None, "quilt"):
        kind, grid = "quilt", grid or (int(quilt[2]), int(quilt[1]))
    if _is_named(path, "dark") and frames.is_blank(image):
        raise FormatError(f"The image is a dark frame, {_CALIBRATES}")
    white = _find_frame("white", options.white, path, image) if kind in (None, "lenslet") else None
    layout = (white and _from_white(files.load_picture(white), grid)) or _from_pixels(image, kind, grid, path)
    text = f"The image holds {_describe(layout)}, "
    if is_told or quilt:
        note = Note("found", text + ("as given." if is_told else "as its name says."))
    else:
        note = Note("guessed", text + "as inferred from its pixels.", "layout")
    source = layout.recorded(source, image).noting(note)
    if layout.lattice is None:
        return source
    is_raw = layout.lattice.start is None or white is not None or options.dark is not None
    dark = _find_frame("dark", options.dark, path, image) if is_raw else None
    names = []
    for what, file in (("white", white), ("dark", dark)):
        inside = file and file.is_relative_to(opened.folder)
        names.append((file.relative_to(opened.folder) if inside else file).as_posix() if file else "")
        if file:
            source = source.noting(Note("found", f"The {what} frame is {file.name}.", what, "none"))
    return replace(source, white_frame=names[0], dark_frame=names[1])


def _is_named(path: Path, kind: str) -> bool:
    """Whether a file's name says that it is such a frame. Its pixels have to say so too."""
    return bool(re.search(FRAME_NAMES[kind], path.stem, re.IGNORECASE))


def _find_frame(kind: str, given: str | Path | None, path: Path, image: np.ndarray) -> Path | None:
    """The white or the dark frame that the user gave, or else the one beside the image, if there is one."""

    def fits(frame: Shaped) -> bool:  # a dark frame is subtracted, so it must count in the image's units
        units = kind == "white" or frame.dtype.itemsize == image.dtype.itemsize
        return frame.shape[:2] == image.shape[:2] and units

    if str(given).lower() == "none" and given is not None:
        return None
    if given is not None:
        if not fits(frame := files.header(file := files.existing(given))):
            raise FormatError(
                f"The {kind} frame {file} is {frame.dtype} of shape {frame.shape[:2]}, but the "
                f"image is {image.dtype} of shape {image.shape[:2]}."
            )
        return file.absolute()
    found = []
    for file in visible(path.parent):
        if file.name != path.name and file.suffix.lower() in pictures.SUFFIXES and _is_named(file, kind):
            with suppress(LightFieldError):
                if fits(files.header(file)):
                    pixels = files.load_picture(file)
                    if frames.is_white(pixels) if kind == "white" else frames.is_dark(pixels, image):
                        found.append(file)
    if len(found) > 1:
        names = listed([file.name for file in found])
        raise FormatError(
            f"Several {kind} frames lie beside {path}: {names}. Name one with ", Option(kind), "."
        )
    return found[0] if found else None


def _from_white(white: np.ndarray, grid: tuple[int, int] | None) -> Layout | None:
    lattice = next(find_lattices(without_outliers(white)), None)
    if lattice is None or not lattice.has_gaps or grid not in (None, lattice.grid):
        return None
    return next(lenslet_layouts(white, lattice), None)


def _from_pixels(image: np.ndarray, kind: str | None, grid: Grid | None, path: Path) -> Layout:
    """A name that speaks of lenslets counts only where the pixels leave the layout open."""
    image = without_outliers(image)
    white = FormatError(f"Every lenslet shows the same, so the image is a white frame, {_CALIBRATES}")
    try:
        layout = infer_layout(image, kind, grid)
    except FormatError:
        if kind is None and _is_named(path, "white") and frames.is_white(image):
            raise white from None
        if kind is None and re.search("eslf|rectified", path.stem, re.IGNORECASE):
            with suppress(FormatError):
                return infer_layout(image, "lenslet", grid)
        raise
    if kind is None and frames.is_even(image, layout.lattice):
        raise white
    return layout


def _describe(layout: Layout) -> str:
    rows, cols = layout.grid
    if layout.kind != "lenslet":
        return f"a {layout.kind} of {rows}x{cols} tiles"
    lattice = layout.lattice
    if lattice is None or lattice.start is not None:
        start = f" from pixel {lattice.start}" if lattice and lattice.start != (0, 0) else ""
        return f"lenslets of {rows}x{cols} pixels{start}"
    turn = min((math.atan2(*lattice.across), -math.atan2(*lattice.down[::-1])), key=abs)
    shape = "hexagonal" if lattice.is_hexagonal else "square"
    apart = f"{lattice.pitch[1]:.2f} pixels apart"
    return f"a {shape} lattice of lenslets {apart}, turned by {math.degrees(turn):.2f} degrees"
