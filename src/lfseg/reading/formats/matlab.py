"""MATLAB's .mat: version 5 through SciPy, and 7.3, which is HDF5 with every array's axes reversed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.limits import check_size
from lfseg.reading.formats import hdf5
from lfseg.reading.formats.base import TAG, Listing, StoredArray, check_fits

_WHOLE = "A .mat file can only be read whole; save it as .npy or as a folder of views."
_CLASSES = {"logical": "bool", "double": "float64", "single": "float32"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def contents(path: Path) -> Listing:
    """Every numeric variable and cell of views, and those inside structs as ``struct/field``."""
    import h5py

    values = dict(_version_7(path) if h5py.is_hdf5(path) else _version_5(path))
    arrays = {name: value for name, value in values.items() if isinstance(value, StoredArray)}
    if "LF" in arrays:
        arrays["LF"] = _as_decoded(arrays["LF"], values)
    return Listing(arrays, {TAG: values.get(TAG, {})})


def _as_decoded(views: StoredArray, values: dict[str, Any]) -> StoredArray:
    """LFToolbox saves linear light and a weight. Its record says whether it has applied a gamma since."""
    weighted = len(views.shape) == 5 and views.shape[4] == 4
    recorded = any(name.startswith("DecodeOptions/") for name in values)
    corrected = "colourcorrect" in str(values.get("DecodeOptions/OptionalTasks", "colourcorrect")).lower()
    gamma = values.get("DecodeOptions/Gamma")
    encoded = corrected and isinstance(gamma, StoredArray) and bool((np.asarray(gamma.open()) != 1).any())
    decoded = recorded or (weighted and views.dtype == np.uint16)
    return views._replace(alpha=weighted and decoded, linear=not encoded if decoded else None)


def _version_5(path: Path) -> Iterator[tuple[str, StoredArray | str]]:
    from scipy.io import loadmat, whosmat

    def load(name: str, entry: StoredArray | None = None) -> Any:
        if entry:
            check_fits(path, entry, _WHOLE)
        return loadmat(path, variable_names=[name], mat_dtype=True)[name]

    def parts(name: str, value: Any) -> Iterator[tuple[str, StoredArray | str]]:
        if not isinstance(value, np.ndarray):
            return
        if value.dtype.names and value.size == 1:
            for field in value.dtype.names:
                yield from parts(f"{name}/{field}", value[field].item())
        elif value.dtype.kind == "U":
            yield name, " ".join(value.flat)
        elif value.dtype == object:
            yield name, _cell(path, name, value.shape, [dict(parts("", item)).get("") for item in value.flat])
        else:
            yield name, StoredArray.of(value)

    for name, shape, kind in whosmat(path):
        if kind in _CLASSES:
            entry = StoredArray(shape, np.dtype(_CLASSES[kind]), partial(np.empty, 0))
            yield name, entry._replace(open=partial(load, name, entry))
        elif kind in ("struct", "cell") or name == TAG:
            yield from parts(name, load(name))


def _version_7(path: Path) -> Iterator[tuple[str, StoredArray | str]]:
    import h5py

    def load(entry: StoredArray) -> np.ndarray:
        check_fits(path, entry, _WHOLE)
        return np.asarray(entry.open()[...]).T

    def value(file: Any, name: str) -> StoredArray | str:
        item, entry = file[name], found[name]
        if item.attrs.get("MATLAB_empty"):
            return ""
        if item.attrs.get("MATLAB_class") in (b"char", "char"):
            return "".join(map(chr, load(entry).flat))
        if h5py.check_ref_dtype(entry.dtype) and not name.startswith("#"):
            check_size((item.size, 1, 1, 1))
            # h5py would search the whole file for the name of each.
            inner = [names.get(file[reference].id) for reference in item[...].T.flat]
            return _cell(path, name, entry.shape[::-1], [each and value(file, each) for each in inner])
        return StoredArray(entry.shape[::-1], entry.dtype, partial(load, entry))

    found = hdf5.contents(path).arrays
    with hdf5.opened(path) as file:
        names = {file[name].id: name for name in found if name.startswith("#")}
        yield from ((name, value(file, name)) for name in found if not name.startswith("#"))


def _cell(
    path: Path, name: str, shape: tuple[int, ...], items: list[StoredArray | str | None]
) -> StoredArray | str:
    """A cell of pictures as views, which are black where it is empty; any other cell as its texts."""
    views = {at: item for at, item in enumerate(items) if isinstance(item, StoredArray) and all(item.shape)}
    kinds = {(view.shape, view.dtype) for view in views.values()}
    if len(views) < 2 or len(shape) != 2 or any(len(size) > 3 or min(size[:2]) < 2 for size, _ in kinds):
        return " ".join(item for item in items if isinstance(item, str))
    size, dtype = min(kinds, key=str)

    def load() -> np.ndarray:
        if len(kinds) > 1:
            raise FormatError(f"The views in the cell {name} of {path} differ in size or type.")
        check_fits(path, entry, _WHOLE)
        stack = np.zeros((len(items), *size), dtype)
        for at, view in views.items():
            stack[at] = view.open()
        return stack.reshape(entry.shape)

    axes = ("view",) if 1 in shape else ("row", "col")
    grid = (len(items),) if 1 in shape else shape
    entry = StoredArray((*grid, *size), dtype, load, axes=(*axes, *("y", "x", "channel")[: len(size)]))
    return entry
