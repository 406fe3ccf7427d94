"""Give each capture of a folder a project with the model's objects, for someone to review."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lfseg.core.errors import Cancelled, LightFieldError
from lfseg.core.progress import Progress, span
from lfseg.project.captures import Captures, project_of
from lfseg.project.container import is_project
from lfseg.project.dataset.task import Outcome
from lfseg.reading.files import existing
from lfseg.reading.formats import pictures, zarr_store
from lfseg.reading.reader import read


def _captures_in(path: Path, reading: dict[str, Any]) -> list[Path]:
    """The light fields in a folder. Pictures count if the largest is one, or else are views or strays."""
    if not path.is_dir() or is_project(path) or zarr_store.is_store(path):
        return [path]
    found = Captures.within(path).sources
    if images := {each for each in found if each.suffix.lower() in pictures.SUFFIXES}:
        try:
            read(max(images, key=lambda image: image.stat().st_size), **reading)
        except LightFieldError:
            found = [each for each in found if each not in images]
    return found or [path]


def find_in_captures(
    paths: Iterable[str | Path], model: str | None = None, progress: Progress = None, **reading: Any
) -> Iterator[Outcome]:
    """Save ``NAME.lfseg`` beside each capture, where the viewer opens it. One that has objects is kept.

    Each of `paths` is a light field or a folder of them, and `reading` are the options of `lfseg.read`.
    """
    sources = [source for path in paths for source in _captures_in(existing(path), reading)]
    for turn, source in enumerate(sources):
        share, saved = span(progress, turn / len(sources), (turn + 1) / len(sources)), source
        try:
            _, projects, place = Captures.beside(source.absolute())
            project = project_of(source.absolute(), saved := projects[place], span(share, 0, 0.2), **reading)
            if project.catalogue:
                yield Outcome(source, saved, "kept")
                continue
            project.find_objects(model=model, progress=span(share, 0.2, 0.8))
            project.save(saved, progress=span(share, 0.8, 1))
        except Cancelled:
            raise
        except (LightFieldError, OSError) as error:
            yield Outcome(source, saved, "failed", str(error))
        else:
            yield Outcome(source, saved, "done", notes=project.field.notes)
