"""TIFF: one picture, a stack of views, or a whole grid."""

import html
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, Box, LazyArray, Streamed
from lfseg.reading.formats.base import (
    LETTERS,
    MOST_GREY_ROWS,
    ORIENTATION,
    Listing,
    StoredArray,
    check_fits,
    decoding,
    in_micrometres,
)

MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_CODED = (0, 3, 5)  # photometric interpretations: white is zero, palette, CMYK


def contents(path: Path) -> Listing | None:
    """The first series of pages, or all series as a stack where each is one picture of the same size.

    None where the values are codes for colours. In ImageJ's files and in a grid they are the data itself.
    """
    import tifffile

    with tifffile.TiffFile(path) as file:
        first, count = file.series[0], len(file.series)
        _check_whole(path, file)
        described = file.shaped_metadata[0] if file.shaped_metadata else {}
        shape, dtype = tuple(first.shape), np.dtype(first.dtype).newbyteorder("=")
        page = first.keyframe.shape
        coded = first.keyframe.photometric in _CODED and dtype == np.uint8
        if coded and not file.is_imagej and len(shape) <= len(page) + 1:
            return None
        micrometres, orientation = _pixel_size(file), first.keyframe.tags.valueof(ORIENTATION, 1)
        stack = count > 1 and all(each.shape == page for each in file.series)
        states = file.is_imagej or file.is_ome or "axes" in described
        if states and re.fullmatch(r"[TZC]+YX|[TZ]+YXS", first.axes):
            entry = StoredArray.of(_Pages(path, first))._replace(
                axes=tuple(map(LETTERS.__getitem__, first.axes))
            )
            return Listing(
                {"": entry._replace(micrometres=micrometres).upright(orientation, first.axes.index("Y"))},
                described,
            )
        planar = first.axes.endswith("SYX") and (len(shape) == 3 or not described)
        # tifffile also calls the three columns of a small grey grid channels.
        planar |= first.axes[1:] == "SYX" and shape[1] == 3 and shape[0] > MOST_GREY_ROWS
        # tifffile calls any fourth channel opacity, so in deeper files, as microscopes write, values decide.
        alpha = dtype == np.uint8 and page[2:] == (4,) and any(first.keyframe.extrasamples)
        samples = planar or first.axes.endswith("S")
        paged = (
            orientation == 1
            and not planar
            and len(shape) > 3
            and shape[2:] == page
            and len(first) == math.prod(shape[:2]) <= math.prod(page)
        )
    shape = (*shape[:-3], *shape[-2:], shape[-3]) if planar else shape
    shape = (count, *shape) if stack else shape

    def load() -> Array:
        check_fits(path, entry, "Save it as a folder of views, or as Zarr.")
        values = tifffile.imread(path, key=range(count) if stack else None)
        return np.moveaxis(values, -3, -1) if planar else values

    def view(row: int, col: int) -> np.ndarray:
        with decoding(path):
            return tifffile.imread(path, key=row * shape[1] + col, series=0)

    entry = StoredArray(shape, dtype, (lambda: Streamed(shape, dtype, view)) if paged and described else load)
    axes = ("y", "x", "channel") if samples and len(shape) == 3 and not stack else ()
    entry = entry._replace(alpha=alpha or None, axes=axes, micrometres=micrometres)
    return Listing({"": entry.upright(orientation, len(shape) - 2 - samples)}, described)


class _Pages(LazyArray):
    """A series of which only the pages in use are read."""

    def __init__(self, path: Path, series: Any) -> None:
        super().__init__(series.shape, np.dtype(series.dtype).newbyteorder("="))
        self._path, self._outer, self._offset = path.absolute(), series.axes.index("Y"), series.dataoffset
        self._stored = np.dtype(series.dtype).newbyteorder(series.parent.byteorder)

    def read(self, box: Box) -> np.ndarray:
        import tifffile

        if self._offset is not None:  # they lie in one piece, which is all that ImageJ says of a large file
            return np.array(
                np.memmap(self._path, self._stored, "r", self._offset, self.shape)[box], self.dtype
            )
        pages = np.arange(math.prod(self.shape[: self._outer])).reshape(self.shape[: self._outer])[
            box[: self._outer]
        ]
        values = tifffile.imread(self._path, key=pages.ravel().tolist(), series=0)
        return values.reshape(*pages.shape, *self.shape[self._outer :])[
            (slice(None),) * self._outer + box[self._outer :]
        ]


def _pixel_size(file: Any) -> tuple[float, float] | None:
    """As OME or ImageJ states it. The resolution of any other TIFF is that of a print."""
    if file.is_ome:
        stated = dict(reversed(re.findall(r'PhysicalSize(\w+)="([^"]*)"', file.ome_metadata)))
        y, x = (
            in_micrometres(stated.get(axis), html.unescape(stated.get(f"{axis}Unit", "um"))) for axis in "YX"
        )
    else:
        unit = (file.imagej_metadata or {}).get("unit")
        x, y = (in_micrometres(1 / (each or math.inf), unit) for each in file.pages.first.resolution)
    return (y or x, x) if x else None


def _check_whole(path: Path, file: Any) -> None:
    """tifffile only logs a broken chain of pages, and would give the pages before the break."""
    handle = file.filehandle
    handle.seek(file.pages.next_page_offset)
    if handle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise FormatError(f"{path} is cut off after {len(file.pages)} of its pages.")
