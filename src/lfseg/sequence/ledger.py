"""A sequence's present state, its frames in memory, and one undo history over all of them.

One frame at a time is open: it has edits that are only in memory, with a step of undo for each. When work
goes on elsewhere, they are written to disk and become one step of the sequence.
"""

import threading
from collections import deque
from collections.abc import Callable, Collection
from functools import partial
from weakref import WeakValueDictionary

import numpy as np

from lfseg.edits.catalogue import including
from lfseg.edits.edits import Edits
from lfseg.edits.store import Labels
from lfseg.lightfield import LightField
from lfseg.project import parts
from lfseg.project.history import Basis, History
from lfseg.project.results import Results
from lfseg.project.reversal import reversed_field
from lfseg.project.work import Work
from lfseg.sequence.state import Record, State
from lfseg.sequence.store import Store, new_name

_MOST_STEPS = 100


class Page(History):
    """One frame's history, which tells the ledger of each step."""

    def __init__(self, ledger: "Ledger", index: int, field: LightField) -> None:
        super().__init__(field)
        self.ledger, self.index, self.lock = ledger, index, ledger.lock
        #: The work that the ledger's state holds for it, and the record that this came from.
        self.settled, self.record = self.work, Record()

    def take(self, work: Work, basis: Basis | None = None) -> None:
        with self.lock:
            if work is not self.work or basis is not None:
                super().take(work, basis)
                self.ledger.edited(self)

    def swap(self) -> None:
        self.ledger.change_all(State.reversed)

    def settle(self, record: Record) -> None:
        self.settled, self.record, self.stroke_start = self.work, record, None
        self._past.clear()
        self._future.clear()


class Ledger:
    """Any thread may use it. Its pages share its lock."""

    def __init__(self, store: Store, state: State, shape: tuple[int, ...]) -> None:
        self.store, self.shape, self.lock = store, shape, threading.RLock()
        #: Counts the changes to all frames at once, which a run of the tracker cannot outlast.
        self.epoch = 0
        self._state = state
        self._past: deque[State] = deque(maxlen=_MOST_STEPS)
        self._future: deque[State] = deque()
        self._pages: WeakValueDictionary[int, Page] = WeakValueDictionary()
        self._open: Page | None = None
        self._folded: tuple[Work, State, State] | None = None

    def page(self, index: int, read: Callable[[], LightField]) -> Page:
        """A frame's page. While anyone holds it, it is the same one."""
        if (page := self._pages.get(index)) is not None:
            return page
        field = read()
        with self.lock:
            return self._pages.setdefault(index, self._load(Page(self, index, field)))

    def edits(self, index: int) -> Edits:
        """A frame's edits, without reading its views. Only those of a page have the list of objects."""
        with self.lock:
            page = self._pages.get(index)
            return page.edits if page else self._read_edits(self._state.record(index))

    @property
    def state(self) -> State:
        """With the open frame's edits, which this writes to disk."""
        with self.lock:
            page, last = self._open, self._folded
            if page is None or page.work is page.settled:
                return self._state
            if not last or last[0] is not page.work or last[1] is not self._state:
                last = self._folded = page.work, self._state, self._fold(page)
            return last[2]

    @property
    def shared(self) -> State:
        """The state, up to date in all but the open frame's record. This writes nothing."""
        with self.lock:
            if (page := self._open) is None:
                return self._state
            edits, camera = page.edits, page.work.camera
            return self._state._replace(catalogue=edits.catalogue, class_of=edits.class_of, camera=camera)

    @property
    def unsaved(self) -> bool:
        with self.lock:
            page, last = self._open, self._folded
            if page is None or page.work is page.settled:
                return self._state.revision != self.store.revision
            folded = last and last[0] is page.work and last[1] is self._state
            return not (last and folded and last[2].revision == self.store.revision)

    @property
    def has_new_objects(self) -> bool:
        with self.lock:
            changed = (
                self._open is not None and self._open.edits.objects is not self._open.settled.edits.objects
            )
            return changed or any(record.fresh for record in self._state.records.values())

    def has_elsewhere(self, index: int, numbers: Collection[int]) -> bool:
        """Whether any of some objects is on record, other than in the open edits of one frame."""
        with self.lock:
            state = self._state if self._open and self._open.index == index else self.state
        return any(k in each.fixed or k in each.trails for each in state.records.values() for k in numbers)

    def change(self, change: Callable[[State], State], amend: bool = False, frame: int | None = None) -> None:
        """Change the state in a new step, or `amend` the last, in which only that `frame` may change."""
        with self.lock:
            if not amend or (self._open and self._open.index == frame):
                self._settle()
            state = change(self._state)
            if not amend:
                self._past.append(self._state)
                self._future.clear()
            self._go_to(state)

    def change_all(self, change: Callable[[State], State]) -> None:
        """One step that changes every frame. A run of the tracker has to start again after it."""
        with self.lock:
            self.change(lambda state: change(state.without_wave()))
            self.epoch += 1

    def write_edits(self, edits: Edits) -> str:
        listed = edits._replace(catalogue=including({}, edits.objects.counts()), class_of={})
        return self.store.write(new_name("edits"), partial(parts.write_edits, listed, progress=None))

    def edited(self, page: Page) -> None:
        """A page has taken a step."""
        if page is not self._open:
            self._settle()
            self._open = page
        self._future.clear()
        self._go_to(self._state)

    @property
    def can_undo(self) -> bool:
        return bool(self._past or (self._open and self._open.can_undo))

    @property
    def can_redo(self) -> bool:
        return bool(self._future or (self._open and self._open.can_redo))

    def undo(self) -> bool:
        with self.lock:
            if (page := self._open) and page.undo():
                self._go_to(self._state)
                return True
            if page and self._past:
                while page.redo():  # so that what was undone in this frame can be redone, as one step
                    pass
                if self._settle():
                    self._cross(self._past, self._future)
            return self._cross(self._past, self._future)

    def redo(self) -> bool:
        with self.lock:
            if self._open and self._open.redo():
                self._go_to(self._state)
                return True
            return self._cross(self._future, self._past)

    def _cross(self, ahead: deque[State], behind: deque[State]) -> bool:
        if not ahead:
            return False
        behind.append(self._state)
        self.epoch += 1
        self._go_to(ahead.pop())
        return True

    def _settle(self) -> bool:
        """Make the open frame's edits one step, if there are any."""
        state, page, before = self.state, self._open, self._state
        self._state, self._open, self._folded = state, None, None
        if page is not None:
            page.settle(state.record(page.index))
        if state is not before:
            self._past.append(before)
        return state is not before

    def _fold(self, page: Page) -> State:
        old, new, record = page.settled, page.work, self._state.record(page.index)
        if any(getattr(old.edits, name) is not getattr(new.edits, name) for name in _OF_ONE_FRAME):
            changed = _changed(old.edits.objects, new.edits.objects)
            record = record.with_edits(self.write_edits(new.edits))
            record = record._replace(fixed=record.fixed | changed, fresh=record.fresh | changed)
        if self._folded and self._folded[0].depth is new.depth:  # as each autosave finds it
            record = record._replace(depth=self._folded[2].record(page.index).depth)
        elif new.depth is not old.depth:
            write = new.depth and partial(parts.write_depth, new.depth, progress=None)
            record = record._replace(depth=self.store.write(new_name("depth"), write) if write else None)
        return self.shared.with_record(page.index, record)

    def _go_to(self, state: State) -> None:
        self._state = state
        for page in list(self._pages.values()):
            if page is not self._open:
                self._load(page)

    def _load(self, page: Page) -> Page:
        """Bring a page up to date. What has not changed stays the same object, so that nothing is redrawn."""
        state, work, was, (field, results) = self.shared, page.work, page.record, page.basis
        record, edits, depth = state.record(page.index), work.edits, work.depth
        if state.swapped != work.swapped or record.depth != was.depth:
            field, depth = field if state.swapped == work.swapped else reversed_field(field), None
            if record.depth:
                with self.store.reading(record.depth) as piece:
                    depth = parts.read_depth(piece, field)
            page.stand_on(Basis(field, Results(depth, None, results.settings)))
        if (record.edits, record.renumbered, record.reversed) != (was.edits, was.renumbered, was.reversed):
            edits = self._read_edits(record)
        edits = edits._replace(catalogue=state.catalogue, class_of=state.class_of)
        page.work = work.changed(edits=edits, depth=depth, camera=state.camera, swapped=state.swapped)
        page.settle(record)
        return page

    def _read_edits(self, record: Record) -> Edits:
        if record.edits is None:
            return Edits.blank(self.shape)
        with self.store.reading(record.edits) as piece:
            return record.applied(parts.read_edits(piece, self.shape))


_OF_ONE_FRAME = "objects", "scribbles", "clicked", "models"


def _changed(old: Labels, new: Labels) -> frozenset[int]:
    """The objects that have gained or lost rays."""
    numbers: set[int] = set()
    for before, after in zip(old.all_runs(), new.all_runs(), strict=True):
        for one, other in ((before, after), (after, before)) if before is not after else ():
            numbers.update(np.unique(one.combined(other, lambda a, b: a * (a != b)).labels).tolist())
    return frozenset(numbers - {0})
