"""Zarr, of which only the views in use are ever read."""

from pathlib import Path

from lfseg.io.formats.base import Contents, Entry


def is_store(path: Path) -> bool:
    """Whether a folder is a Zarr array or group, of version 2 or 3."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def contents(path: Path) -> Contents:
    """The one array, or every array of a group."""
    import zarr

    root = zarr.open(path, mode="r")
    members = [("", root)] if isinstance(root, zarr.Array) else root.members(max_depth=None)
    arrays = {name: Entry.of(item) for name, item in members if isinstance(item, zarr.Array)}
    return Contents(arrays, dict(root.attrs))
