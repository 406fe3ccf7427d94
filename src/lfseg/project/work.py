"""All that a user has made or decided, as one value."""

import secrets
from typing import Any, NamedTuple

from lfseg.edits.edits import Edits
from lfseg.project.camera import Camera
from lfseg.project.results import Depth


class Work(NamedTuple):
    """What cannot be computed again. Saving, autosave and undo know work only through this value."""

    edits: Edits
    #: The project's depth, if the user loaded or corrected it.
    depth: Depth | None = None
    camera: Camera | None = None
    #: Whether near and far are the reverse of what the reader gave.
    swapped: bool = False
    #: Names this state in every process. Each change makes a new one, and None stands for no work.
    revision: str | None = None

    def changed(self, **parts: Any) -> "Work":
        """With some parts replaced."""
        work = self._replace(**parts)
        if not work.changes_from(self):
            return self
        return work._replace(revision=secrets.token_hex(8) if work.described() else None)

    def changes_from(self, other: "Work") -> list[str]:
        """The names of the parts that differ."""
        same = {
            "edits": self.edits.same_as(other.edits),
            "depth": self.depth is other.depth,
            "camera": self.camera == other.camera,
            "swapped": self.swapped == other.swapped,
        }
        return [name for name in self._fields[:-1] if not same[name]]

    def described(self) -> list[str]:
        """What there is of it, in words."""
        present = {
            "your objects": not self.edits.is_empty,
            "the depth that you loaded": self.depth and self.depth.given is not None,
            "your corrections of depth": self.depth and self.depth.is_corrected,
            "the camera that you described": self.camera and not self.camera.from_points,
            "the distances that you gave for points": self.camera and self.camera.from_points,
            "your choice of near and far": self.swapped,
        }
        return [what for what, there in present.items() if there]

    def reversed(self) -> "Work":
        """On the same pictures with near and far swapped, without what rests on the depth as it was."""
        camera = None if self.camera and self.camera.from_points else self.camera
        return self.changed(edits=self.edits.reversed(), depth=None, camera=camera, swapped=not self.swapped)
