"""The folder of a project: parts that never change, and one small file that names those in force.

A save writes its new parts beside the old ones and then replaces that file, in one step. Up to that step the
folder is the old project, and after it the new one, so neither a kill nor a full disk can leave a mixture.
"""

import json
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from lfseg.core.errors import FormatError, InputError, OutputError
from lfseg.io import atomic
from lfseg.project.shards import METADATA

FORMAT = "lfseg-project"
VERSION = 1
SUFFIX = ".lfseg"

_PART = re.compile(r"(field|depth|hierarchy|edits)-[0-9a-f]{16}")
_LOCK = ".lock"
_STAGING = ".lfseg-"  # how the scratch folders of `atomic` begin


class Part(NamedTuple):
    """A part to be saved."""

    #: Fills a new folder.
    write: Callable[[Path], None]
    #: The folder that it was last saved as. A project that has that folder needs no new one.
    saved_as: str | None = None


def is_project(path: str | Path) -> bool:
    """Whether a path is a project, of any version, and not some other file or folder."""
    try:
        return _root_attributes(Path(path))["format"] == FORMAT
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def read_manifest(path: Path) -> dict[str, Any]:
    """The attributes of a project's root. Their ``parts`` name the folder of each part."""
    if not path.exists():
        raise FormatError(f"{path} does not exist.")
    if not is_project(path):
        raise FormatError(f"{path} is not an lfseg project, or its {METADATA} is missing or damaged.")
    with damage_named(path):
        manifest = _root_attributes(path)
        if manifest["version"] > VERSION:
            raise FormatError(
                f"{path} is in project format {manifest['version']}, which is newer than the "
                f"format {VERSION} that this lfseg reads. Upgrade napari-lfseg."
            )
        if not all(map(_PART.fullmatch, manifest["parts"].values())):
            raise ValueError("it names a part that is not its own")
    return manifest


@contextmanager
def damage_named(path: Path) -> Iterator[None]:
    """Turn whatever a broken project makes its reader raise into one error."""
    try:
        yield
    except PermissionError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror}.") from None
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise FormatError(f"The project {path} is damaged: {cause}.") from error


def commit(path: Path, parts: Mapping[str, Part], attributes: Mapping[str, Any]) -> dict[str, str]:
    """Make `path` a project of these parts, replacing any project there. Gives the folder of each part."""
    try:
        if not is_project(path):
            with suppress(OSError):
                path.rmdir()  # only if it is empty; the project can then arrive in one step
            with atomic(path, overwrite=True) as staged:
                staged.mkdir()
                folders = _switch(staged, parts, attributes, {})
                if path.is_file():
                    path.unlink()
            return folders
        with FileLock(path / _LOCK):
            try:
                _sweep(path)
                return _switch(path, parts, attributes, _parts_in_force(path) or {})
            finally:
                _sweep(path)
                with suppress(OSError):
                    (path / _LOCK).unlink()
    except (OSError, OutputError) as error:
        cause = error
        while isinstance(cause.__cause__, OSError | OutputError):  # past the messages that name a single part
            cause = cause.__cause__
        raise OutputError(f"Cannot save {path}: {getattr(cause, 'strerror', None) or cause}") from error


def write_group(file: Path, attributes: Mapping[str, Any]) -> None:
    """Write the metadata of a Zarr group."""
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    file.write_text(json.dumps(group, indent=1, default=_plain))


def _switch(
    path: Path, parts: Mapping[str, Part], attributes: Mapping[str, Any], present: Mapping[str, str]
) -> dict[str, str]:
    folders = {}
    for name, part in parts.items():
        if part.saved_as and part.saved_as == present.get(name) and (path / part.saved_as).is_dir():
            folders[name] = part.saved_as
            continue
        folders[name] = f"{name}-{secrets.token_hex(8)}"
        with atomic(path / folders[name], overwrite=False) as staged:
            part.write(staged)
    with atomic(path / METADATA, overwrite=True) as staged:
        write_group(staged, {"format": FORMAT, "version": VERSION, "parts": folders, **attributes})
    return folders


def _sweep(path: Path) -> None:
    """Remove the parts that were replaced, and what a save that was cut short left behind."""
    parts = _parts_in_force(path)
    if parts is None:
        return
    for entry in path.iterdir():
        ours = _PART.fullmatch(entry.name) or entry.name.startswith(_STAGING)
        if ours and entry.name not in parts.values():
            shutil.rmtree(entry, ignore_errors=True)  # Windows keeps what is open, until a later save


def _parts_in_force(path: Path) -> dict[str, str] | None:
    with suppress(FormatError):
        return read_manifest(path)["parts"]
    return None


def _root_attributes(path: Path) -> dict[str, Any]:
    return json.loads((path / METADATA).read_bytes())["attributes"]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"A project's metadata and settings must be values that JSON can hold, not {value!r}.")
