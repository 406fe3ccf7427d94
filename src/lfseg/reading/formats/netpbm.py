"""PGM and PPM of up to 16 bits, and PFM. Pillow would cut 10-bit colour to 8 bits."""

import math
import re
from pathlib import Path

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.reading.formats.base import Listing, StoredArray, read_note, sidecar

MAGIC = (b"P2", b"P3", b"P5", b"P6", b"Pf", b"PF")
_GAP = rb"(?:\s|#[^\n]*\n)+"
_HEADER = re.compile(rb"P([2356fF])" + _GAP + rb"(\d+)" + _GAP + rb"(\d+)" + _GAP + rb"([-+.\deE]+)[ \t]*?\s")
_LONGEST_HEADER = 4096


def contents(path: Path) -> Listing:
    """The one picture in the file, with the values as stored."""
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    found = _HEADER.match(start)
    if not found:
        raise FormatError(f"{path} has a damaged header.")
    kind, width, height, scale = found[1], int(found[2]), int(found[3]), float(found[4])
    shape = (height, width, 3) if kind in b"36F" else (height, width)
    floats = kind in b"fF"
    stored = np.dtype(("<f4" if scale < 0 else ">f4") if floats else ">u2" if scale > 255 else "u1")
    if kind in b"23":
        text = StoredArray(
            shape, stored.newbyteorder("="), lambda: _from_text(path, found.end(), text), white=scale
        )
        return Listing({"": text})
    spare = path.stat().st_size - found.end() - math.prod(shape) * stored.itemsize
    if spare < 0:
        raise FormatError(f"{path} is cut off: {-spare:,} bytes of its {height}x{width} pixels are missing.")
    offset = found.end() + (spare > 0 and start.startswith(b"\r\n", found.end() - 1))

    def load() -> np.ndarray:
        values = np.fromfile(path, stored, math.prod(shape), offset=offset).reshape(shape)
        return np.ascontiguousarray(values[::-1] if floats else values, stored.newbyteorder("="))

    entry = StoredArray(shape, stored.newbyteorder("="), load, white=None if floats else scale)
    return Listing({"": entry}, read_note(sidecar(path)) if floats else {})


def _from_text(path: Path, offset: int, entry: StoredArray) -> np.ndarray:
    return np.fromstring(path.read_bytes()[offset:], entry.dtype, sep=" ").reshape(entry.shape)
