"""One undo history over all of a user's work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lfseg.core.errors import InputError
from lfseg.core.lazy import PerView
from lfseg.edits.edits import Edits
from lfseg.lightfield import LightField
from lfseg.project.results import Results
from lfseg.project.reversal import reversed_field
from lfseg.project.work import Work

MAX_STEPS = 1000
MAX_BYTES = 512 << 20


class Basis(NamedTuple):
    """What the work stands on: the views in their present order, and what is computed for them."""

    field: LightField
    results: Results


class _Step(NamedTuple):
    """What lies on its far side, as seen from the present."""

    work: Work
    #: Only for a step that replaced depth. What is computed between other steps outlasts their undoing.
    basis: Basis | None
    nbytes: int


class History:
    """The present `Work`, and those that undo and redo lead to. Any thread may read and edit."""

    def __init__(self, field: LightField) -> None:
        self.work = Work(Edits.blank(field.shape))
        self.basis = Basis(field, Results())
        #: The state before the stroke that is being drawn, if one is.
        self.stroke_start: Edits | None = None
        self.lock = threading.RLock()
        self._past: list[_Step] = []
        self._future: list[_Step] = []

    @property
    def edits(self) -> Edits:
        return self.work.edits

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def take(self, work: Work, basis: Basis | None = None) -> None:
        """Make a step to other work, and perhaps to another basis. A step to the same is none."""
        with self.lock:
            if work is self.work and basis is None:
                return
            self._past.append(self._step_from(self.work, basis and self.basis, work))
            self._future.clear()
            self.work, self.stroke_start = work, None
            self.stand_on(basis or self.basis)
            while len(self._past) > 1 and (
                len(self._past) > MAX_STEPS or sum(step.nbytes for step in self._past) > MAX_BYTES
            ):
                del self._past[0]

    def apply(
        self, change: Callable[[Edits], Edits], amend: bool = False, made_on: LightField | None = None
    ) -> None:
        """Change the edits in a new step, or `amend` the last. `made_on` is as for `check_order`."""
        with self.lock:
            self.check_order(made_on)
            work = self.work.changed(edits=self.edits.followed_by(change(self.edits)))
            if work is not self.work and amend and self._past and self._past[-1].basis is None:
                last = self._past.pop()
                self.take(work)
                self._past[-1] = self._step_from(last.work, None, work)
            else:
                self.take(work)

    def dab(self, change: Callable[[Edits], Edits]) -> None:
        """Add to the open stroke, or open one. Any other step, undo or redo ends it."""
        with self.lock:
            before, start = self.edits, self.stroke_start
            self.apply(change, amend=start is not None)
            if self.edits is not before:
                self.stroke_start = start or before

    def swap(self) -> None:
        """Make a step that reverses both axes of the grid. Depth and regions are left to be computed."""
        with self.lock:
            field, results = self.basis
            self.take(self.work.reversed(), Basis(reversed_field(field), Results(settings=results.settings)))

    def adopt(self, work: Work) -> None:
        """Make a step to other work on the same views, and to its depth if that differs."""
        with self.lock:
            field, results = self.basis
            same = work.depth is self.work.depth
            self.take(work, None if same else Basis(field, Results(work.depth, None, results.settings)))

    @contextmanager
    def one_step(self) -> Iterator[None]:
        """Join the steps of a block, and the stroke that is open when it begins."""
        with self.lock:
            earlier = self._past[: -1 if self.stroke_start else None]
        try:
            yield
        finally:
            with self.lock:
                known = set(map(id, earlier))
                if len(new := [step for step in self._past if id(step) not in known]) > 1:
                    basis = next((step.basis for step in new if step.basis), None)
                    self._past[-len(new) :] = [self._step_from(new[0].work, basis, self.work)]

    def check_order(self, made_on: LightField | None) -> None:
        """Refuse a result that was begun on the views of `made_on`, if they have changed places since."""
        if made_on is not None and made_on is not self.basis.field:
            raise InputError("Near and far were swapped meanwhile, so the result was not taken. Try again.")

    def stand_on(self, basis: Basis) -> None:
        """Take another basis, in no step, and let go of what the last one held in memory."""
        with self.lock:
            if basis.results is not self.basis.results:
                self.edits.objects.all_runs()  # picks that are not worked out yet hold the old results
            old, self.basis = self.basis.results.depth, basis
            if old is not None and old is not basis.results.depth and isinstance(old.scene.index, PerView):
                old.scene.index.forget()

    def undo(self) -> bool:
        return self._cross(self._past, self._future)

    def redo(self) -> bool:
        return self._cross(self._future, self._past)

    def _cross(self, ahead: list[_Step], behind: list[_Step]) -> bool:
        with self.lock:
            if not ahead:
                return False
            step = ahead.pop()
            behind.append(_Step(self.work, step.basis and self.basis, step.nbytes))
            self.work, self.stroke_start = step.work, None
            self.stand_on(step.basis or self.basis)
            return True

    @staticmethod
    def _step_from(work: Work, basis: Basis | None, to: Work) -> _Step:
        old, new = work.edits, to.edits
        nbytes = old.objects.bytes_beyond(new.objects) + old.scribbles.bytes_beyond(new.scribbles)
        return _Step(work, basis, nbytes + (basis.results.nbytes if basis else 0))
