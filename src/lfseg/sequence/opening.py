"""Open whatever a path holds as a project: one that stands alone, or a frame of a sequence."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.project import Project, captures, is_sequence
from lfseg.sequence.fields import Fields
from lfseg.sequence.frame import Frame
from lfseg.sequence.sequence import Sequence


def load(path: str | Path, progress: Progress = None) -> Project:
    """As `captures.load`, but for a video one of its frames."""
    saved = next(filter(is_sequence, captures.located(path)), None)
    return saved_frame(saved) if saved else in_sequence(captures.load(path, progress))


def saved_frame(path: str | Path, frame: int | None = None, **options: Any) -> Frame:
    """A frame of a saved sequence, by its number in the files, or else the first."""
    sequence = Sequence.open(path, **options)
    if frame is not None and frame not in sequence.numbers:
        raise InputError(
            f"The frames of {path} are {sequence.numbers[0]} to {sequence.numbers[-1]}, not {frame}."
        )
    return sequence[0 if frame is None else sequence.numbers.index(frame)]


def in_sequence(project: Project) -> Project:
    """The same frame of the whole sequence, for a new project on one frame of a video. Others stay.

    That sequence is the one that is saved beside the video, if it was read in the same way.
    """
    source = project.field.source
    if len(source) == 1 or project.path or isinstance(project, Frame):
        return project
    saved = Sequence.open(home) if (home := captures.home_of(project)) and is_sequence(home) else None
    if (
        saved
        and saved.fields.source
        and saved.fields.source.at(0) == replace(source.at(0), path=saved.fields.source.path)
    ):
        return saved[source.frame]
    frame = Sequence.of(Fields.of_source(source))[source.frame]
    frame.classes = project.classes
    return frame
