"""HDF5."""

import json
from pathlib import Path
from typing import Any

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.io.formats.base import TAG, Contents, Entry, blocks


def contents(path: Path) -> Contents:
    """Every dataset that lies in the file itself. The file closes when the last of them is dropped."""
    import h5py

    arrays = {}

    def visit(name: str, item: Any) -> None:
        if (
            isinstance(item, h5py.Dataset)
            and item.shape is not None
            and not (item.external or item.is_virtual)
        ):
            arrays[name] = Entry.of(item)

    file = h5py.File(path, "r")
    file.visititems(visit)
    return Contents(arrays, dict(file.attrs))


def write(path: Path, array: Array, tag: dict[str, Any], progress: Progress = None) -> None:
    """Write one dataset, named for its content, with a chunk for each view."""
    import h5py

    chunks = (1, 1, *array.shape[2:]) if len(array.shape) > 3 else array.shape
    packing = {"compression": "gzip", "compression_opts": 1} if tag["content"] == "labels" else {}
    # Through a Python file, a full disk is a plain OSError and the file still closes.
    with path.open("w+b") as handle, h5py.File(handle, "w") as file:
        file.attrs[TAG] = json.dumps(tag)
        dataset = file.create_dataset(tag["content"], array.shape, array.dtype, chunks=chunks, **packing)
        dataset.attrs.update({name: value for name, value in tag.items() if isinstance(value, str)})
        for place, values in blocks(array, progress):
            dataset[place] = values
