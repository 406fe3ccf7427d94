"""A user's work on one light field: what the viewer and the command work on."""

import json
from pathlib import Path
from typing import Any, Self

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.lightfield import LightField
from lfseg.project.calls.depth import DepthCalls
from lfseg.project.calls.listing import ListingCalls
from lfseg.project.calls.painting import PaintingCalls
from lfseg.project.calls.prompting import PromptingCalls
from lfseg.project.container import plain
from lfseg.project.file import ProjectFile, State
from lfseg.project.history import History


class Project(DepthCalls, PaintingCalls, PromptingCalls, ListingCalls):
    """A light field with its depth, regions, objects and scribbles.

    Unlike the functions of lfseg, a project keeps what it computes. Reading a property computes nothing. Each
    edit computes what it lacks, and is one undo step. Computing depth or regions again leaves objects and
    scribbles as they are. A call that takes `progress` may run on another thread while this one reads and
    edits: it takes effect when it ends, and not at all if it is cancelled or fails.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.

    Attributes
    ----------
    objects, scribbles
        ``(rows, cols, H, W)`` int32: each ray's object and scribbled label, or 0. Both are writable.
    view_state
        Whatever a front end wants saved with the project, as values that JSON can hold.

    Examples
    --------
    >>> project = Project(lfseg.samples.sample(grid=(3, 3), size=(64, 64)).field)
    >>> project.pick((1, 1, 32, 32), regions=20, label=1)
    >>> int(project.objects[1, 1, 32, 32])
    1
    """

    def __init__(self, field: LightField | Array | History) -> None:
        super().__init__(field)
        self.file = ProjectFile()
        self.view_state: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"<Project of {self.field!r} with {len(self.catalogue)} objects>"

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Open a saved project. Views are read as they are indexed, so this is quick at any size."""
        file = ProjectFile.open(Path(path).expanduser())
        assert file.saved is not None
        return cls._of(file.saved.state, file)

    @classmethod
    def _of(cls, state: State, file: ProjectFile) -> Self:
        project = cls(state.field)
        project.file, project.view_state, project.classes = file, state.view_state, state.classes
        project.analysis.results, project.history.work = state.results, state.work
        return project

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what a save would, and so no undo history."""
        return self._of, (self._state(), self.file)

    def save(
        self, path: str | Path | None = None, overwrite: bool = False, progress: Progress = None
    ) -> None:
        """Save everything, writing only what has changed. An interruption leaves what was there before.

        Parameters
        ----------
        path
            By default, where it was last saved or opened from.
        overwrite
            Whether to replace a file, or work that this project has not seen: that of another project,
            or that saved to its own file from elsewhere.
        progress
            Called as ``progress(stage, fraction)``. What it raises ends the call.
        """
        self.file.save(path, self._state, overwrite, progress)

    def take_work(self, path: str | Path) -> None:
        """Take over the work of a project on the same views, as one undo step, to `save` in its place.

        Depth that was loaded here and the camera stay, unless that work has its own. Regions that this
        project has are computed again if the work changes their depth.
        """
        path, (depth, hierarchy, _) = Path(path).expanduser(), self.results
        old, swapped = self.file.take_over(path, self.analysis.field)
        self.view_state, self.classes = old.view_state, old.classes
        with self.one_step():
            if swapped:
                self.history.swap()
            mine, work = self.work, old.work._replace(swapped=self.work.swapped)
            self.history.adopt(
                work.changed(depth=work.depth or mine.depth, camera=work.camera or mine.camera)
            )
        if depth and self.results.depth is None:
            self.estimate_depth(**depth.settings)
        if hierarchy is not None:
            self.segment()

    @property
    def path(self) -> Path | None:
        """Where the project was last saved, or opened from."""
        return self.file.saved.path if self.file.saved else None

    @property
    def modified(self) -> bool:
        """Whether anything has been computed or edited that is not saved."""
        return self.file.lacks(self._state())

    @property
    def unsaved(self) -> bool:
        """Whether there is work that is not saved, and that could not be computed again."""
        return self.work.revision != self.file.revision

    def _state(self) -> State:
        with self.history.lock:
            return State(*self.history.basis, self.work, dict(self.view_state), self.classes)

    @property
    def provenance(self) -> dict[str, Any]:
        """The settings and models that the results came from, as exports record them."""
        depth, scale = self.results.depth, self.field.depth_scale
        settings = self.settings | {"reading": self.field.source.settings | {"linear": self.field.linear}}
        settings["depth"] |= {"given": True} if depth and depth.given is not None else {}
        camera = scale and scale._asdict() | {"focal_length": self.field.focal_length}
        facts = {"settings": settings, "models": self.history.edits.models, "camera": camera}
        return json.loads(json.dumps(facts, default=plain))
