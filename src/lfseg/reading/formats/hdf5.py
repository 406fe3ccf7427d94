"""HDF5."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, Box, LazyArray
from lfseg.reading.formats.base import Listing, StoredArray


class _Dataset(LazyArray):
    """An array in a file that is open only while a part of it is being read."""

    def __init__(self, path: Path, name: str, item: Array) -> None:
        super().__init__(item.shape, item.dtype)
        self.path, self.name = path, name

    def read(self, box: Box) -> np.ndarray:
        import h5py

        with opened(self.path) as file:
            steps = file[self.name].id.get_create_plist()
            for number, *_ in map(steps.get_filter, range(steps.get_nfilters())):
                if not h5py.h5z.filter_avail(number):
                    raise FormatError(
                        f"{self.path} is compressed with HDF5 filter {number}, which is not installed. "
                        "Save it with gzip, or in Python, import hdf5plugin first."
                    )
            return np.asarray(file[self.name][box])


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file, for reading. Through a Python file, another program's lock does not matter."""
    import h5py

    with path.open("rb") as handle:
        try:
            file = h5py.File(handle, "r")
        except OSError as error:
            if "already open" not in str(error):
                raise
            raise FormatError(f"{path} is open for writing in another program. Close it there.") from None
        with file:
            yield file


def contents(path: Path) -> Listing:
    """Every dataset that lies in the file itself."""
    import h5py

    arrays = {}

    def visit(name: str, item: Any) -> None:
        if (
            isinstance(item, h5py.Dataset)
            and item.shape is not None
            and not (item.external or item.is_virtual)
        ):
            arrays[name] = StoredArray.of(_Dataset(path.absolute(), name, item))

    with opened(path) as file:
        file.visititems(visit)
        return Listing(arrays, dict(file.attrs))
