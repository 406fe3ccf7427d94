"""The white and the dark frame that calibrate a raw lenslet image."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import ndimage

from lfseg.capture.lenslets.lattice import Lattice, find_lattices, to_grey
from lfseg.core.errors import FormatError, LightFieldError, Option
from lfseg.core.lazy import Shaped
from lfseg.core.levels import without_outliers
from lfseg.reading import files
from lfseg.reading.formats import pictures
from lfseg.reading.inference.names import FRAME_NAMES, listed, visible

FrameKind: TypeAlias = Literal["white", "dark"]
NONE = "none"

_EVEN = 0.08  # the most detail in a white frame, of the contrast of its lenslets
_FLAT = 0.2  # the most contrast in a dark frame, of the image's


class Frame(NamedTuple):
    path: Path
    pixels: np.ndarray


def is_named(path: Path, kind: FrameKind) -> bool:
    """Whether a file's name says that it is such a frame. Its pixels have to say so too."""
    return bool(re.search(FRAME_NAMES[kind], path.stem, re.IGNORECASE))


def find_frame(kind: FrameKind, given: str | Path | None, path: Path, image: np.ndarray) -> Frame | None:
    """The frame that the user gave, or else the one beside the image, if there is one."""
    if given is not None:
        if str(given).lower() == NONE:
            return None
        file = files.existing(given)
        frame = Frame(file, files.load_picture(file))
        if not _fits(kind, frame.pixels, image):
            raise FormatError(
                f"The {kind} frame {file} is {frame.pixels.dtype} of shape {frame.pixels.shape[:2]}, but the "
                f"image is {image.dtype} of shape {image.shape[:2]}."
            )
        return frame
    found = []
    for file in visible(path.parent):
        if file.name != path.name and file.suffix.lower() in pictures.SUFFIXES and is_named(file, kind):
            with suppress(LightFieldError):
                if _fits(kind, files.header(file), image):
                    pixels = files.load_picture(file)
                    if _is_white(pixels) if kind == "white" else _contrast(pixels) < _FLAT * _contrast(image):
                        found.append(Frame(file, pixels))
    if len(found) > 1:
        names = listed([frame.path.name for frame in found])
        raise FormatError(
            f"Several {kind} frames lie beside {path}: {names}. Name one with ", Option(kind), "."
        )
    return found[0] if found else None


def _is_white(image: np.ndarray) -> bool:
    image = without_outliers(image)
    return is_even(image, next(find_lattices(image), None))


def is_even(image: np.ndarray, lattice: Lattice | None) -> bool:
    """Whether an image shows lenslets with gaps, and nothing else: the middles of neighbours are alike."""
    if lattice is None or not lattice.has_gaps:
        return False
    grey, reach = to_grey(image), np.floor_divide(image.shape[:2], lattice.grid) // 2
    first = [round(each.item()) for each in lattice.places(*(np.array([side / 2]) for side in grey.shape))]
    i, j = np.mgrid[-reach[0] : reach[0], -reach[1] : reach[1]]
    y, x = np.moveaxis(np.rint(lattice.middles(i + first[0], j + first[1])).astype(int), -1, 0)
    inside = (y > 0) & (y < grey.shape[0] - 1) & (x > 0) & (x < grey.shape[1] - 1)
    y, x = y.clip(1, grey.shape[0] - 2), x.clip(1, grey.shape[1] - 2)
    middles = sum(grey[y + dy, x + dx] for dy in (-1, 0, 1) for dx in (-1, 0, 1)) / 9
    detail = np.abs(middles - ndimage.uniform_filter(middles, 9))[
        ndimage.binary_erosion(inside, iterations=4)
    ]
    return bool(
        detail.size and np.percentile(detail, 99) < _EVEN * (np.median(middles) - grey[::7, ::7].min())
    )


def is_blank(image: np.ndarray) -> bool:
    """Whether an image holds nothing but noise about one level."""
    grey = to_grey(image)
    return bool(ndimage.uniform_filter(grey, 8).std() <= np.diff(grey).std() / 2)


def _fits(kind: FrameKind, frame: Shaped, image: np.ndarray) -> bool:
    """A dark frame is subtracted, so it must count in the image's units."""
    units = kind == "white" or frame.dtype.itemsize == image.dtype.itemsize
    return frame.shape[:2] == image.shape[:2] and units


def _contrast(image: np.ndarray) -> float:
    return float(np.ptp(np.percentile(image[::3, ::3], (0.5, 99.5))))
