"""The edits that need neither depth nor regions: the list of objects, and undo."""

import json
from collections.abc import Iterable
from pathlib import Path
from types import MappingProxyType

from lfseg.core.errors import FormatError, InputError
from lfseg.edits.catalogue import (
    Catalogue,
    Entry,
    check_label,
    from_json,
    make_entry,
    to_json,
    updated,
    without,
)
from lfseg.edits.history import Edits, History
from lfseg.edits.store import Labels
from lfseg.io import atomic
from lfseg.project.editable_labels import Canvas


class Editor:
    """Objects, scribbles and the list of objects, under one undo history. Each edit is one step of it."""

    def __init__(self, edits: Edits) -> None:
        self.history = History(edits)
        #: ``(rows, cols, H, W)``: each ray's object, or 0.
        self.objects = Canvas(self.history, "objects")
        #: ``(rows, cols, H, W)``: each ray's scribbled label, or 0.
        self.scribbles = Canvas(self.history, "scribbles")

    @property
    def catalogue(self) -> Catalogue:
        """The name and colour of each object, by number. An object may have no rays yet."""
        return MappingProxyType(self.history.edits.catalogue)

    @property
    def can_undo(self) -> bool:
        """Whether there is a step to take back."""
        return self.history.can_undo

    @property
    def can_redo(self) -> bool:
        """Whether there is a step to make again."""
        return self.history.can_redo

    def undo(self) -> bool:
        """Take back the last edit, in all views. False if there is none."""
        return self.history.undo()

    def redo(self) -> bool:
        """Make again the edit that was last taken back. False if there is none."""
        return self.history.redo()

    def new_object(self, name: str | None = None) -> int:
        """List an object with no rays, and give its number, which is above all those in use."""
        with self.history.lock:
            number = max([0, *self.catalogue, *self.scribbles.counts()]) + 1
            self.describe(number, name)
        return number

    def describe(self, number: int, name: str | None = None, colour: str | None = None) -> None:
        """Set an object's name, its colour (``"#rrggbb"``) or both. A new number is added to the list."""
        number = check_label(number, least=1)
        with self.history.lock:
            old = self.catalogue.get(number, make_entry(number))
            self._list({number: make_entry(number, old.name if name is None else name, colour or old.colour)})

    def renumber(self, old: int, new: int) -> None:
        """Give an object a number that no other has. It keeps its colour, and a name that you gave it."""
        new = check_label(new, least=1)
        with self.history.lock:
            entry = self._entry(old)
            if new == old:
                return
            if new in self.catalogue:
                raise InputError(
                    f"There is an object {new} already. Merge the two, or choose another number."
                )
            name = None if entry.name == make_entry(old).name else entry.name
            self._relabel([old], new, {new: make_entry(new, name, entry.colour)})

    def merge(self, numbers: Iterable[int], into: int) -> None:
        """Make the rays of some objects part of the object `into`, and drop those from the list."""
        with self.history.lock:
            self._relabel(
                [number for number in numbers if number != into], into, {int(into): self._entry(into)}
            )

    def delete(self, *numbers: int) -> None:
        """Clear the rays of some objects, and drop those from the list."""
        with self.history.lock:
            self._relabel(list(numbers), 0, {})

    def clear_scribbles(self) -> None:
        """Remove all scribbles, and with them the preview."""
        if not self.scribbles.is_empty:
            self.history.apply(lambda edits: edits._replace(scribbles=Labels(edits.scribbles.shape)))

    def save_catalogue(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the list of objects as JSON, for use with other light fields."""
        with atomic(Path(path), overwrite) as staged:
            staged.write_text(json.dumps(to_json(self.catalogue), indent=2) + "\n")

    def load_catalogue(self, path: str | Path) -> None:
        """Take the names and colours of a saved list. Objects with other numbers stay, and so do all rays."""
        try:
            entries = from_json(json.loads(Path(path).read_bytes()))
        except (OSError, ValueError, RecursionError) as error:
            raise FormatError(f"Cannot read {path} as a list of objects: {error}") from None
        self._list(entries)

    def _entry(self, number: int) -> Entry:
        if check_label(number, least=1) not in self.catalogue:
            raise InputError(f"There is no object {number}.")
        return self.catalogue[number]

    def _list(self, entries: Catalogue) -> None:
        self.history.apply(lambda edits: edits._replace(catalogue=updated(edits.catalogue, entries)))

    def _relabel(self, numbers: list[int], to: int, entries: Catalogue) -> None:
        for number in numbers:
            self._entry(number)
        if numbers:
            self.history.apply(
                lambda edits: edits._replace(
                    objects=edits.objects.renumbered(numbers, to),
                    catalogue=updated(without(edits.catalogue, numbers), entries),
                )
            )
