"""A user's work on one light field: what the viewer and the command work on."""

import threading
from functools import partial
from pathlib import Path
from typing import Any, Self

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.lightfield import LightField, as_field
from lfseg.project import file
from lfseg.project.selection import Selection


class Project(Selection):
    """A light field with its depth, regions, objects and scribbles.

    Unlike the functions of lfseg, a project keeps what it computes. Computing depth or regions again leaves
    objects and scribbles as they are. A call that takes `progress` may run on another thread while this one
    reads and edits: it takes effect when it ends, and not at all if it is cancelled or fails.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.

    Examples
    --------
    >>> project = Project(lfseg.samples.sample(grid=(3, 3), size=(64, 64)).field)
    >>> project.pick((1, 1, 32, 32), regions=20, label=1)
    >>> int(project.objects[1, 1, 32, 32])
    1
    """

    def __init__(self, field: LightField | Array) -> None:
        super().__init__(as_field(field))
        #: Whatever a front end wants saved with the project, as values that JSON can hold.
        self.view_state: dict[str, Any] = {}
        #: What was last saved or opened.
        self.saved: file.Saved | None = None
        #: The parts at each path, as this project last opened or saved it.
        self._known: dict[Path, dict[str, str]] = {}
        self._saving = threading.Lock()

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Open a saved project. Views are read as they are indexed, so this is quick at any size."""
        saved = file.load(Path(path).expanduser())
        project = cls(saved.contents.field)
        _, project.results, project.history.edits, project.view_state = saved.contents
        project.saved = saved
        project._known[saved.path] = saved.folders
        return project

    @property
    def path(self) -> Path | None:
        """Where the project was last saved, or opened from."""
        return self.saved.path if self.saved else None

    @property
    def modified(self) -> bool:
        """Whether anything has been computed or edited that is not saved."""
        if self.saved is None:
            return self.results.depth is not None or not self.history.edits.is_empty
        _, results, edits, _ = self.saved.contents
        return self.results is not results or not self.history.edits.same_as(edits)

    def save(
        self, path: str | Path | None = None, overwrite: bool = False, progress: Progress = None
    ) -> None:
        """Save to `path`, or where it was last saved. An interruption leaves what was there before.

        Saving again writes only what has changed. It takes `overwrite` to replace a file, or objects that
        this project has not seen: those of another, or those saved to its own file from elsewhere.
        """
        with self._saving:
            if (path := path or self.path) is None:
                raise InputError("This project has not been saved yet, so give a path.")
            path = Path(path).expanduser().resolve()
            check = partial(file.check_target, path, overwrite, self._known.get(path))
            contents = file.Contents(self.field, self.results, self.history.edits, dict(self.view_state))
            self.saved = file.save(path, contents, self.saved, check, progress)
            self._known[path] = self.saved.folders

    def __repr__(self) -> str:
        return f"<Project of {self.field!r} with {len(self.catalogue)} objects>"
