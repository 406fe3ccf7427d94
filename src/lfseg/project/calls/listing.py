"""A project's calls for its list of objects and their classes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from lfseg.core.errors import FormatError, InputError
from lfseg.core.progress import Progress, span
from lfseg.core.staging import atomic
from lfseg.edits import changes
from lfseg.edits.catalogue import Catalogue, from_json, to_json
from lfseg.project.calls.base import Base
from lfseg.review.doubts import Doubt, find_doubts


class ListingCalls(Base):
    @property
    def catalogue(self) -> Catalogue:
        """The name and colour of each object, by number. An object may have no rays yet."""
        return MappingProxyType(self.history.edits.catalogue)

    def new_object(self, name: str | None = None) -> int:
        """List an object with no rays, and give its number, which is above all those in use."""
        with self.history.lock:
            number = max(self.history.edits.numbers, default=0) + 1
            self.describe(number, name)
        return number

    def describe(self, number: int, name: str | None = None, colour: str | None = None) -> None:
        """Set an object's name, its colour (``"#rrggbb"``) or both. A new number is added to the list."""
        self.history.apply(lambda edits: changes.described(edits, number, name, colour))

    @property
    def class_of(self) -> Mapping[int, str]:
        """The class of each object that has one."""
        return MappingProxyType(dict(self.history.edits.class_of))

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes, whose numbers count from 1. Set it to number them alike in a dataset."""
        return tuple(dict.fromkeys([*self._classes, *self.class_of.values()]))

    @classes.setter
    def classes(self, names: Sequence[str]) -> None:
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise InputError(f"The classes are a list of names, not {names!r}.")
        self._classes = tuple(name.strip() for name in names)

    def classify(self, numbers: int | Iterable[int], name: str | None) -> None:
        """Put an object, or several, in a class; or for None in none."""
        before, class_of = self.classes, self.class_of
        chosen = numbers if isinstance(numbers, Iterable) else [numbers]
        self.history.apply(lambda edits: changes.classified(edits, dict.fromkeys(chosen, name)))
        # Earlier classes keep their numbers for good, but for a slip of the hand that this has just mended.
        if self.class_of != class_of:
            self.classes = [each for each in before if each in self.classes]

    def review(self, progress: Progress = None) -> list[Doubt]:
        """The places where the objects and the pictures disagree, worst first.

        Each has a ``view``, a ``label`` and a ``reason``, a ``score`` up to 1, and a ``place`` to look at.
        """
        if (objects := self.objects.snapshot()).is_empty:
            return []
        return find_doubts(self.analysis.depth(span(progress, 0, 0.5)).scene, objects, span(progress, 0.5, 1))

    def unlabelled(self, view: Any = None) -> float:
        """The share of a view, by default the centre, that belongs to no object."""
        return float((self.objects[self.field.check_view(view)] == 0).mean())

    def renumber(self, old: int, new: int) -> None:
        """Give an object and its scribbles an unused number. It keeps its colour, and a name you gave it."""
        self.history.apply(lambda edits: changes.renumbered(edits, old, new))

    def merge(self, numbers: Iterable[int], into: int) -> None:
        """Give the rays and scribbles of some objects to the object `into`, and drop those from the list."""
        self.history.apply(lambda edits: changes.merged(edits, list(numbers), into))

    def delete(self, *numbers: int) -> None:
        """Clear the rays and scribbles of some objects, and drop those from the list."""
        self.history.apply(lambda edits: changes.relabelled(edits, numbers, 0))

    def save_catalogue(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the list of objects as JSON, for use with other light fields."""
        with atomic(Path(path), overwrite) as staged:
            staged.write_text(json.dumps(to_json(self.catalogue, self.class_of), indent=2) + "\n")

    def load_catalogue(self, path: str | Path) -> None:
        """Take the names, colours and classes of a saved list. Other objects stay, and so do all rays."""
        try:
            entries, class_of = from_json(json.loads(Path(path).read_bytes()))
        except (OSError, ValueError, RecursionError) as error:
            raise FormatError(f"Cannot read {path} as a list of objects: {error}") from None
        self.history.apply(lambda edits: changes.listed(edits, entries, class_of))

    def copy_catalogue(self, other: "ListingCalls") -> None:
        """`load_catalogue`, from another project."""
        self.classes = other.classes + self.classes
        self.history.apply(lambda edits: changes.listed(edits, other.catalogue, other.class_of))
