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
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from lfseg.core.drafts import draft, is_draft
from lfseg.core.errors import FormatError, InputError, OutputError
from lfseg.core.staging import atomic, check_output
from lfseg.project.migrations import VERSION, upgraded_root
from lfseg.project.shards import METADATA

FORMAT = "lfseg-project"
SUFFIX = ".lfseg"
#: The manifest of a saved sequence, which is a folder with the same suffix.
SEQUENCE = "sequence.json"

_PART = re.compile(r"(field|depth|hierarchy|edits)-[0-9a-f]{16}")
_LOCK = ".lock"


class Piece(NamedTuple):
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


def is_sequence(path: str | Path) -> bool:
    """Whether a path is a saved sequence."""
    path = Path(path).expanduser()
    return (path / SEQUENCE).is_file() and any(path.glob("views-*-0"))


def read_manifest(path: Path) -> dict[str, Any]:
    """The attributes of a project's root. Their ``parts`` name the folder of each part."""
    if not path.exists():
        raise FormatError(f"{path} does not exist.")
    if is_sequence(path):
        raise FormatError(f"{path} is a sequence, and not one light field. Open it with lfseg.Sequence.open.")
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
        return upgraded_root(path, manifest)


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


def commit(
    path: Path,
    parts: Mapping[str, Piece],
    attributes: Mapping[str, Any],
    check: Callable[[], None] = lambda: None,
) -> dict[str, str]:
    """Make `path` a project of these parts, replacing what is there. Gives the folder of each part.

    `check` may refuse. It is called once no other save can come between it and this one.
    """
    try:
        if not is_project(path):
            check_output(path, overwrite=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            with _locked(path.with_name(f".{path.name}{_LOCK}")):
                check()
                return _create(path, parts, attributes)
        with _locked(path / _LOCK):
            check()
            try:
                _sweep(path)
                return _switch(path, parts, attributes, _parts_in_force(path) or {})
            finally:
                _sweep(path)
    except (OSError, OutputError) as error:
        cause: BaseException = error
        while cause.__cause__ is not None:  # past the messages that name a single part
            cause = cause.__cause__
        if not isinstance(cause, OSError):
            raise
        raise OutputError(f"Cannot save {path}: {cause.strerror or cause}.") from error


def write_group(file: Path, attributes: Mapping[str, Any]) -> None:
    """Write the metadata of a Zarr group: the root or a part."""
    group = {"zarr_format": 3, "node_type": "group", "attributes": {"version": VERSION, **attributes}}
    file.write_text(json.dumps(group, indent=1, default=plain))


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    with FileLock(file):
        try:
            yield
        finally:
            with suppress(OSError):
                file.unlink()


def _create(path: Path, parts: Mapping[str, Piece], attributes: Mapping[str, Any]) -> dict[str, str]:
    """A new project arrives whole."""
    with draft(path.parent) as scratch:
        folders = _switch(scratch, parts, attributes, {})
        with suppress(OSError):
            path.unlink() if path.is_file() else path.rmdir()  # a folder goes only if it is empty
        with atomic(path, overwrite=True) as staged:
            scratch.rename(staged)
    with _locked(path / _LOCK):
        _sweep(path)  # the parts of a damaged project that was here
    return folders


def _switch(
    path: Path, parts: Mapping[str, Piece], attributes: Mapping[str, Any], present: Mapping[str, str]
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
        write_group(
            staged, {"format": FORMAT, "lfseg": version("napari-lfseg"), "parts": folders, **attributes}
        )
    return folders


def _sweep(path: Path) -> None:
    """Remove the parts that were replaced, and what a save that was cut short left behind."""
    parts = _parts_in_force(path)
    if parts is None:
        return
    for entry in path.iterdir():
        ours = _PART.fullmatch(entry.name) or is_draft(entry)
        if ours and entry.name not in parts.values():
            shutil.rmtree(entry, ignore_errors=True)  # Windows keeps what is open, until a later save


def _parts_in_force(path: Path) -> dict[str, str] | None:
    with suppress(FormatError):
        return read_manifest(path)["parts"]
    return None


def _root_attributes(path: Path) -> dict[str, Any]:
    return json.loads((path / METADATA).read_bytes())["attributes"]


def plain(value: Any) -> Any:
    """For JSON, a value that it does not know."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"A project's metadata and settings must be values that JSON can hold, not {value!r}.")
