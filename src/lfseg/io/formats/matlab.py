"""MATLAB's .mat: version 5 through SciPy, and 7.3, which is HDF5 with every array's axes reversed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.io.formats import hdf5
from lfseg.io.formats.base import Contents, Entry, check_fits

_WHOLE = "A .mat file can only be read whole; save it as .npy or as a folder of views."
_CLASSES = {"logical": "bool", "double": "float64", "single": "float32"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def contents(path: Path) -> Contents:
    """Every numeric variable, and those inside structs as ``struct/field``."""
    import h5py

    if not h5py.is_hdf5(path):
        return Contents(dict(_version_5(path)))

    def turned(entry: Entry) -> np.ndarray:
        check_fits(path, entry, _WHOLE)
        return np.asarray(entry.open()).T

    found = hdf5.contents(path)
    arrays = {
        name: Entry(entry.shape[::-1], entry.dtype, partial(turned, entry))
        for name, entry in found.arrays.items()
        if not name.startswith("#")
    }
    return Contents(arrays, found.attributes)


def _version_5(path: Path) -> Iterator[tuple[str, Entry]]:
    from scipy.io import loadmat, whosmat

    def load(name: str, entry: Entry | None = None) -> Any:
        if entry:
            check_fits(path, entry, _WHOLE)
        return loadmat(path, variable_names=[name], mat_dtype=True)[name]

    variables = whosmat(path)
    if variables and all(kind == "cell" for *_, kind in variables):
        raise FormatError(f"{path} holds only cell arrays. Save the views as one numeric array.")
    for name, shape, kind in variables:
        if kind in _CLASSES:
            entry = Entry(shape, np.dtype(_CLASSES[kind]), lambda: None)
            yield name, entry._replace(open=partial(load, name, entry))
        elif kind == "struct":
            yield from _fields(name, load(name))


def _fields(name: str, value: Any) -> Iterator[tuple[str, Entry]]:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names is None:
        yield name, Entry.of(value)
    elif value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}/{field}", value[field].item())
