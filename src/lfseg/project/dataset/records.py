"""What a run over a dataset remembers in its output folder: which input made which output, and how."""

import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lfseg.core.staging import atomic
from lfseg.project.container import SUFFIX

RECORDS = ".records"

_LONGEST_NAME = 150  # bytes, which leaves room for suffixes within any file system's limit


class Record(NamedTuple):
    """How one output was made."""

    source: str
    #: A digest of the input's bytes, the settings and the version of lfseg.
    recipe: str = ""
    #: The `stamp` of the output that the recipe made, and of the one that it was about to replace.
    made: str | None = None
    replaced: str | None = None


def record_path(output: Path) -> Path:
    return output.parent / RECORDS / f"{output.name}.json"


def read_record(path: Path) -> Record | None:
    """None if it is missing or damaged, so that its output counts as someone else's."""
    with suppress(OSError, ValueError, TypeError):
        return Record(**json.loads(path.read_bytes()))
    return None


def write_record(path: Path, record: Record, scratch: Path) -> None:
    """By way of a `scratch` folder, since `atomic` would look through all the records for dead drafts."""
    with atomic(scratch / ".record") as staged:
        staged.write_text(json.dumps(record._asdict(), indent=1))
    (scratch / ".record").replace(path)


def content_digest(path: Path, outputs: Path) -> str:
    """Of every byte of a file or of the files in a folder. Outputs and projects inside it do not count."""
    digest = hashlib.sha256()
    for file in _files(path, outputs):
        with file.open("rb") as stream:
            digest.update(
                os.fsencode(file.relative_to(path)) + hashlib.file_digest(stream, "sha256").digest()
            )
    return digest.hexdigest()


def stamp(output: Path) -> str | None:
    """Tells whether an output has changed, without reading it. None if there is no output."""
    if not output.exists():
        return None
    timed = output.suffix != SUFFIX  # any change to a project gives one of its parts a new name
    stats = {file.relative_to(output).as_posix(): file.stat() for file in _files(output)}
    facts = [(name, stat.st_size, timed and stat.st_mtime_ns) for name, stat in stats.items()]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def made_in(folder: Path, suffix: str = "") -> dict[Path, Path]:
    """The outputs with a suffix that runs have made in a folder, each with its source."""
    records = {path.stem: read_record(path) for path in sorted((folder / RECORDS).glob(f"*{suffix}.json"))}
    return {folder / name: Path(record.source) for name, record in records.items() if record}


def made_from(source: Path, folder: Path) -> list[Path]:
    """The outputs that runs have made of a source in a folder."""
    outputs = _by_source(folder.absolute(), (folder / RECORDS).stat().st_mtime_ns)
    return [output for output in outputs.get(source.resolve(), ()) if output.exists()]


@lru_cache(4)
def _by_source(folder: Path, changed: int) -> dict[Path, list[Path]]:
    """Read once for all the items of a run, and again only when the records have `changed`."""
    outputs = defaultdict(list)
    for output, source in made_in(folder).items():
        outputs[source.resolve()].append(output)
    return outputs


def name_outputs(sources: Sequence[Path], folder: Path, suffix: str) -> dict[Path, Path]:
    """A different output for each source: the one from an earlier run, or else the shortest name."""
    names = {source: output.name for output, source in made_in(folder, suffix).items()}
    taken = {name.casefold() for name in names.values()}
    choices = {
        source: [name + suffix for name in _names(source)] for source in sources if source not in names
    }
    wanted = Counter(name for each in choices.values() for name in {name.casefold() for name in each})
    for source, each in choices.items():
        names[source] = next(
            name for name in each if wanted[name.casefold()] == 1 and name.casefold() not in taken
        )
    return {source: folder / names[source] for source in sources}


def stem_of(source: Path) -> str:
    """The name of a light field. A dot in that of a folder, or of a rig's frame, starts no suffix."""
    whole = (source.is_dir() and source.suffix.lower() not in (SUFFIX, ".zarr")) or "@" in source.suffix
    return source.name if whole else source.stem


def _names(source: Path) -> Iterator[str]:
    """``lf``, ``scene_lf``, ``set_scene_lf`` and so on, then ``lf_h5``, then one that cannot be another's."""
    stem = stem_of(source)
    folders = source.parent.parts[1:]
    names = ["_".join([*folders[len(folders) - count :], stem]) for count in range(len(folders) + 1)]
    names.append(source.name.replace(".", "_"))
    yield from (name for name in names if len(os.fsencode(name)) <= _LONGEST_NAME)
    yield f"{stem[:32]}_{hashlib.sha256(os.fsencode(source)).hexdigest()[:16]}"


def _files(path: Path, skipped: Path | None = None) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    seen = {path.resolve(), skipped}
    for folder, folders, files in os.walk(path, followlinks=True):
        inner = {Path(folder, name).resolve(): name for name in sorted(folders) if not name.endswith(SUFFIX)}
        folders[:] = [name for place, name in inner.items() if place not in seen and not name.startswith(".")]
        seen.update(inner)
        found = (Path(folder, name) for name in sorted(files) if not name.startswith("."))
        yield from filter(Path.is_file, found)
