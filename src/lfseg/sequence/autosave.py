"""Keep a sequence's unsaved work on disk, and offer it back after a crash."""

from contextlib import closing
from datetime import datetime

from lfseg.core.errors import InputError
from lfseg.project.container import SEQUENCE
from lfseg.sequence.sequence import Sequence


class SequenceAutosave:
    """What `lfseg.project.Autosave` is to a project."""

    def __init__(self, sequence: Sequence) -> None:
        self._sequence, self._written = sequence, sequence.store.revision
        sequence.is_autosaved = True

    @property
    def is_behind(self) -> bool:
        return self._sequence.unsaved or self._written != self._sequence.store.revision

    def write(self) -> None:
        if (revision := self._sequence.ledger.state.revision) != self._written:
            self._sequence.keep()
            self._written = revision

    def offered(self) -> datetime | None:
        with closing(self._sequence.store.orphans()) as orphans:
            times = (datetime.fromtimestamp((orphan / SEQUENCE).stat().st_mtime) for orphan, _ in orphans)
            return next((each.astimezone() for each in times), None)

    def restore(self) -> None:
        with closing(self._sequence.store.orphans()) as orphans:
            if (found := next(orphans, None)) is None:
                raise InputError("There is no autosaved work to restore for this sequence.")
            self._sequence.take_over(*found)
            self.write()
            self._sequence.store.drop(found[0])

    def decline(self) -> None:
        with closing(self._sequence.store.orphans()) as orphans:
            if found := next(orphans, None):
                self._sequence.store.drop(found[0])

    def close(self) -> None:
        self._sequence.keep()
        self._sequence.store.close()
