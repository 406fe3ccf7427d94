"""A zip of a light field, which is unpacked into a temporary folder while it is read."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from lfseg.core.errors import FormatError, LightFieldError, LimitError
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress, report
from lfseg.reading.formats import zarr_store
from lfseg.reading.formats.base import decoding
from lfseg.reading.inference.names import visible

_MOST_FILES = 100_000
_MOST_PACKED = 200  # times smaller than its contents, for a zip that holds more than `_SMALL`
_SMALL = 1 << 28
_UNPACK = "Unpack it yourself, and open the folder."


@contextmanager
def unpacked(path: Path, progress: Progress = None) -> Iterator[Path]:
    """The innermost folder that holds all of a zip. Errors meanwhile name the zip in place of that."""
    with tempfile.TemporaryDirectory(prefix="lfseg-") as scratch:
        folder = top = Path(scratch, path.stem.strip(". ") or "zip")
        top.mkdir()
        with decoding(path), zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _check(path, members, shutil.disk_usage(scratch).free)
            for done, member in enumerate(members):
                report(progress, "Unpacking", done / len(members))
                member.filename = member.filename.replace("\\", "/")
                archive.extract(member, top)
        while len(inside := visible(folder)) == 1 and inside[0].is_dir() and not zarr_store.is_store(folder):
            folder = inside[0]
        try:
            yield folder
        except LightFieldError as error:
            pieces = (
                piece.replace(str(top), str(path)) if isinstance(piece, str) else piece
                for piece in error.args
            )
            raise type(error)(*pieces) from None


def _check(path: Path, members: list[zipfile.ZipInfo], free: int) -> None:
    """Python never unpacks more of a file than its entry declares, so the entries can be trusted."""
    if len(members) > _MOST_FILES:
        raise LimitError(f"{path} holds {len(members):,} files; the limit is {_MOST_FILES:,}.")
    for member in members:
        name = PureWindowsPath(member.filename)
        if name.anchor or ".." in name.parts:
            raise FormatError(f"{path} would unpack outside itself, to {member.filename!r}.")
        if member.flag_bits & 1:
            raise FormatError(f"{path} needs a password. {_UNPACK}")
    size = sum(member.file_size for member in members)
    limit = min(free, max(_SMALL, _MOST_PACKED * path.stat().st_size))
    if size > limit:
        reason = "the free disk" if limit == free else f"the limit of {_MOST_PACKED} times its own size"
        raise LimitError(f"{path} would unpack to {size / 1e9:.1f} GB, which is past {reason}.")
    check_memory(size, f"Unpacking {path}", _UNPACK)
