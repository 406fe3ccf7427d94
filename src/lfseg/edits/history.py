"""One undo history over everything that a user makes by hand."""

import threading
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from lfseg.edits.catalogue import Catalogue
from lfseg.edits.clicked import Clicked
from lfseg.edits.picking import Pick
from lfseg.edits.store import Labels

MAX_STEPS = 1000
MAX_BYTES = 512 << 20


class Edits(NamedTuple):
    """One state. States share whatever did not change between them."""

    objects: Labels
    scribbles: Labels
    catalogue: Catalogue
    #: The pick that made these objects, while it can still be extended, grown and shrunk.
    pick: Pick | None = None
    #: The object that waits to be kept. Scribbling drops it.
    clicked: Clicked | None = None
    #: The class of each object that has one.
    class_of: Mapping[int, str] = MappingProxyType({})
    #: The pretrained models that had a part in them.
    models: tuple[str, ...] = ()

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Edits":
        """No objects and no scribbles."""
        return cls(Labels(shape), Labels(shape), {})

    def __reduce__(self) -> tuple[Any, ...]:
        return Edits, (
            *self._replace(catalogue=dict(self.catalogue), pick=None, class_of=dict(self.class_of)),
        )

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to lose. Every label of the objects is in the catalogue."""
        return not self.catalogue and self.scribbles.is_empty and self.clicked is None

    @property
    def numbers(self) -> set[int]:
        """Those in use: of the objects, and of scribbles and clicks that have not become objects yet."""
        return {*self.catalogue, *self.scribbles.counts(), *([self.clicked.label] if self.clicked else [])}

    def same_as(self, other: "Edits") -> bool:
        """Whether no edit lies between the two."""
        same_rays = self.objects is other.objects and self.scribbles is other.scribbles
        same_list = (self.catalogue, self.class_of, self.models) == (
            other.catalogue,
            other.class_of,
            other.models,
        )
        return same_rays and same_list and self.clicked is other.clicked


class _Step(NamedTuple):
    #: Those on its far side, as seen from the present.
    edits: Edits
    nbytes: int
    #: Exchanges something outside the edits with what it was on the far side.
    swap: Callable[[], None] | None = None


class History:
    """The present `Edits`, and those that undo and redo lead to. Any thread may read and edit."""

    def __init__(self, edits: Edits) -> None:
        self.edits = edits
        #: The state before the stroke that is being drawn, if one is.
        self.stroke_start: Edits | None = None
        self.lock = threading.RLock()
        self._past: list[_Step] = []
        self._future: list[_Step] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def apply(self, change: Callable[[Edits], Edits], amend: bool = False) -> None:
        """Make a new step, or `amend` the last. A change that raises, or changes nothing, leaves no step."""
        with self.lock:
            before, after = self.edits, change(self.edits)
            if after.same_as(before):
                return
            if after.pick is before.pick and after.objects is not before.objects:
                after = after._replace(pick=None)
            if after.clicked is before.clicked and after.scribbles is not before.scribbles:
                after = after._replace(clicked=None)
            if amend and self._past and self._past[-1].swap is None:
                before = self._past.pop().edits
            self.edits = after
            nbytes = before.objects.bytes_beyond(after.objects) + before.scribbles.bytes_beyond(
                after.scribbles
            )
            self._record(_Step(before, nbytes))

    def add_swap(self, swap: Callable[[], None], nbytes: int) -> None:
        """Make a step of a change outside the edits. Undo and redo both call `swap`, which holds `nbytes`."""
        with self.lock:
            self._record(_Step(self.edits, nbytes, swap))

    def dab(self, change: Callable[[Edits], Edits]) -> None:
        """Add to the open stroke, or open one. Any other step, undo or redo ends it."""
        with self.lock:
            before, start = self.edits, self.stroke_start
            self.apply(change, amend=start is not None)
            if self.edits is not before:
                self.stroke_start = start or before

    def undo(self) -> bool:
        return self._cross(self._past, self._future)

    def redo(self) -> bool:
        return self._cross(self._future, self._past)

    def _cross(self, ahead: list[_Step], behind: list[_Step]) -> bool:
        with self.lock:
            if not ahead:
                return False
            step = ahead.pop()
            behind.append(step._replace(edits=self.edits))
            self.edits, self.stroke_start = step.edits, None
            if step.swap:
                step.swap()
            return True

    def _record(self, step: _Step) -> None:
        self._past.append(step)
        self._future.clear()
        self.stroke_start = None
        while len(self._past) > 1 and (
            len(self._past) > MAX_STEPS or sum(step.nbytes for step in self._past) > MAX_BYTES
        ):
            del self._past[0]
