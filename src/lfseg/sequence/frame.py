"""One frame of a sequence, as a project."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.core.progress import Progress
from lfseg.edits import changes
from lfseg.edits.edits import Edits
from lfseg.lightfield import LightField
from lfseg.project import Project
from lfseg.project.results import Depth, Results, Settings
from lfseg.sequence.ledger import Page
from lfseg.sequence.state import State

if TYPE_CHECKING:
    from lfseg.sequence.sequence import Sequence


class Frame(Project):
    """A project that shares its list of objects, its camera, its undo and its file with the other frames.

    So `delete`, `merge` and `renumber` reach every frame. To take an object out of one frame, erase it.
    """

    def __init__(self, sequence: "Sequence", page: Page) -> None:
        self.sequence, self.index, classes = sequence, page.index, sequence.classes
        super().__init__(page)
        self.view_state, sequence.classes, depths = sequence.view_state, classes, sequence.depths

        def estimate(field: LightField, progress: Progress, settings: Settings | None = None) -> Depth:
            return depths.estimated(page.index, field, page.work.swapped, progress, settings)

        self.analysis.estimate = estimate

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the frame alone."""
        return Project._of, (self._state(), self.file)

    @property
    def results(self) -> Results:
        """All that is computed. Depth that the sequence has found before is read from disk."""
        if self.analysis.results.depth is None and self.sequence.depths.has(self.index, self.work.swapped):
            self.analysis.depth()
        return self.analysis.results

    @property
    def _classes(self) -> tuple[str, ...]:
        return self.sequence.classes

    @_classes.setter
    def _classes(self, names: tuple[str, ...]) -> None:
        self.sequence.classes = names

    def save(
        self, path: str | Path | None = None, overwrite: bool = False, progress: Progress = None
    ) -> None:
        self.sequence.save(path, overwrite, progress)

    @property
    def path(self) -> Path | None:
        return self.sequence.path

    @property
    def unsaved(self) -> bool:
        return self.sequence.unsaved

    modified = unsaved

    @property
    def can_undo(self) -> bool:
        return self.sequence.ledger.can_undo

    @property
    def can_redo(self) -> bool:
        return self.sequence.ledger.can_redo

    def undo(self) -> bool:
        return self.sequence.ledger.undo()

    def redo(self) -> bool:
        return self.sequence.ledger.redo()

    def renumber(self, old: int, new: int) -> None:
        self._everywhere(lambda edits: changes.renumbered(edits, old, new), [old], new)

    def merge(self, numbers: Iterable[int], into: int) -> None:
        numbers = [number for number in numbers if number != into]
        self._everywhere(lambda edits: changes.merged(edits, numbers, into), numbers, into)

    def delete(self, *numbers: int) -> None:
        self._everywhere(lambda edits: changes.relabelled(edits, numbers, 0), numbers, 0)

    def _everywhere(self, change: Callable[[Edits], Edits], numbers: Collection[int], to: int) -> None:
        if not self.sequence.ledger.has_elsewhere(self.index, numbers):
            self.history.apply(change)  # no other frame has them
            return

        def changed(state: State) -> State:
            edits, records = change(self.history.edits), state.records
            for number in numbers:
                records = {at: record.with_number(int(number), int(to)) for at, record in records.items()}
            return state.changed(records=records, catalogue=edits.catalogue, class_of=edits.class_of)

        self.sequence.ledger.change_all(changed)
