"""The views in one image: lenslets, raw or rectified, a mosaic or a quilt."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lfseg.capture.lenslets.lattice import find_lattices
from lfseg.capture.lenslets.resampling import resample
from lfseg.capture.raw import frames
from lfseg.core.errors import FormatError
from lfseg.core.levels import without_outliers
from lfseg.core.notes import Note
from lfseg.reading.inference.layout import infer_layout, lenslet_layouts
from lfseg.reading.inference.trials import Layout

QUILT = re.compile(r"_qs(\d+)x(\d+)", re.IGNORECASE)
_CALIBRATES = (
    "which calibrates a light field and is none. Open the sample's image; the frames beside it are used."
)


class Calibration(NamedTuple):
    """The user's white and dark frames: a path, "none", or None to look beside the image."""

    white: str | Path | None = None
    dark: str | Path | None = None


def cut_views(
    path: Path, image: np.ndarray, kind: str | None, grid: tuple[int, int] | None, given: Calibration
) -> tuple[np.ndarray, Layout, list[Note]]:
    """The ``(rows, cols, H, W, C)`` views of an image, how they lie in it, and how that is known."""
    is_told, quilt = kind is not None and grid is not None, QUILT.search(path.stem)
    if quilt and kind in (None, "quilt"):
        kind, grid = "quilt", grid or (int(quilt[2]), int(quilt[1]))
    elif kind is None and re.search("eslf|rectified", path.stem, re.IGNORECASE):
        kind = "lenslet"
    if frames.is_named(path, "dark") and frames.is_blank(image):
        raise FormatError(f"The image is a dark frame, {_CALIBRATES}")
    white = frames.find_frame("white", given.white, path, image) if kind in (None, "lenslet") else None
    layout = (white and _from_white(white.pixels, grid)) or _from_pixels(image, kind, grid)
    text = f"The image holds {_describe(layout)}, "
    if is_told or quilt:
        notes = [Note("found", text + ("as given." if is_told else "as its name says."))]
    else:
        notes = [Note("guessed", text + "as inferred from its pixels.", "layout")]
    if layout.lattice is None:
        return layout.split(image), layout, notes

    is_raw = layout.lattice.start is None or white is not None or given.dark is not None
    dark = frames.find_frame("dark", given.dark, path, image) if is_raw else None
    if white is None and dark is None:
        return layout.split(image), layout, notes
    for what, frame in (("white", white), ("dark", dark)):
        if frame is not None:
            notes.append(Note("found", f"The {what} frame is {frame.path.name}.", what, frames.NONE))
    return resample(image, layout.lattice, white and white.pixels, dark and dark.pixels), layout, notes


def _from_white(white: np.ndarray, grid: tuple[int, int] | None) -> Layout | None:
    lattice = next(find_lattices(without_outliers(white)), None)
    if lattice is None or not lattice.has_gaps or grid not in (None, lattice.grid):
        return None
    return next(lenslet_layouts(white, lattice))


def _from_pixels(image: np.ndarray, kind: str | None, grid: tuple[int, int] | None) -> Layout:
    image = without_outliers(image)
    layout = infer_layout(image, kind, grid)
    if kind is None and frames.is_even(image, layout.lattice):
        raise FormatError(f"Every lenslet shows the same, so the image is a white frame, {_CALIBRATES}")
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
