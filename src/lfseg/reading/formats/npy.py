"""numpy's .npy and .npz. Nothing is ever unpickled."""

import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from lfseg.core.errors import FormatError
from lfseg.reading.formats.base import Listing, Mapped, StoredArray, check_fits, read_note, sidecar
from lfseg.source.record import checksum

_PICKLED = (
    "holds pickled Python objects, which could run code, so lfseg never loads them. Save plain numbers."
)


def contents(path: Path) -> Listing:
    """The array of a .npy, mapped from the disk, or the arrays of a .npz."""
    with path.open("rb") as file:
        start = file.read(2)
        if start.startswith(b"\x80"):
            raise FormatError(f"{path} {_PICKLED}")
        if start == b"PK":
            return _archive(path)
        file.seek(0)
        shape, dtype = _header(file)
    if dtype.hasobject:
        raise FormatError(f"{path} {_PICKLED}")
    place = path.absolute()  # it may be opened after a change of the working folder
    entry = StoredArray.of(Mapped(shape, dtype, lambda: np.load(place, "r")))
    note = read_note(sidecar(path))
    return Listing({"": entry}, {} if "crc" in note and note["crc"] != checksum(path) else note)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    first = npy_format.read_magic(file) == (1, 0)
    shape, _, dtype = (npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0)(file)
    return shape, dtype


def _archive(path: Path) -> Listing:
    def load(name: str) -> np.ndarray:
        check_fits(path, arrays[name], "Save it as .npy, of which a part can be read.")
        with np.load(path) as archive:
            return archive[name]

    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    arrays[member[:-4]] = StoredArray(*_header(file), partial(load, member[:-4]))
    numbers = {name: entry for name, entry in arrays.items() if not entry.dtype.hasobject}
    if len(numbers) < len(arrays) and not any(len(entry.shape) > 1 for entry in numbers.values()):
        raise FormatError(f"{path} {_PICKLED}")
    return Listing(numbers)
