"""What a user can do to the objects, each as a function from one state of the edits to the next."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from lfseg.core.errors import InputError
from lfseg.edits.catalogue import Catalogue, Entry, check_label, including, make_entry, updated, without
from lfseg.edits.edits import Edits
from lfseg.edits.picking import Pick
from lfseg.regions.hierarchy import Hierarchy


def picked(edits: Edits, pick: Pick, hierarchy: Hierarchy) -> Edits:
    """With a pick made, in place of any earlier form of it."""
    catalogue = including(edits.catalogue, [] if pick.mode == "remove" else [pick.label])
    return edits._replace(objects=pick.objects(hierarchy), catalogue=catalogue, pick=pick)


def listed(edits: Edits, entries: Catalogue, class_of: Mapping[int, Any] | None = None) -> Edits:
    """With `entries` added to the list or replaced in it, and some of them put in classes."""
    edits = edits._replace(catalogue=updated(edits.catalogue, entries))
    return classified(edits, class_of) if class_of else edits


def described(edits: Edits, number: int, name: str | None, colour: str | None) -> Edits:
    """With an object's name or colour set, where they are given."""
    old = edits.catalogue.get(check_label(number, least=1), make_entry(int(number)))
    return listed(
        edits, {int(number): make_entry(number, old.name if name is None else name, colour or old.colour)}
    )


def classified(edits: Edits, classes: Mapping[int, Any]) -> Edits:
    """With some objects in the classes of these names. A blank name, or None, stands for no class."""
    class_of = dict(edits.class_of)
    for number, name in classes.items():
        _entry(edits, number)
        if not isinstance(name, str | None):
            raise InputError(f"A class is named by text, not by {name!r}.")
        class_of[int(number)] = (name or "").strip()
    class_of = {number: name for number, name in class_of.items() if name}
    return edits._replace(catalogue=including(edits.catalogue, classes), class_of=class_of)


def with_model(edits: Edits, model: str | None) -> Edits:
    """With a model on record, if there is one."""
    return edits._replace(models=tuple(sorted({*edits.models, public_name(model)}))) if model else edits


def public_name(model: str) -> str:
    """That of a model, without the place of a folder, since projects and exports are shared."""
    folder = Path(model).expanduser()
    return folder.resolve().name if folder.is_dir() else model


def renumbered(edits: Edits, old: int, new: int) -> Edits:
    """With an object under a number that is not in use. A name that only said the old number goes."""
    entry, new = _entry(edits, old), check_label(new, least=1)
    if new == old:
        return edits
    if new in edits.numbers:
        raise InputError(f"There is an object {new} already. Merge the two, or choose another number.")
    name = None if entry.name == make_entry(old).name else entry.name
    moved = relabelled(edits, [old], new)
    return listed(moved, {new: make_entry(new, name, entry.colour)}, {new: edits.class_of.get(old)})


def merged(edits: Edits, numbers: Collection[int], into: int) -> Edits:
    """With some objects made part of another, which takes a class of theirs if it has none."""
    entry = _entry(edits, into)
    kind = next(filter(None, map(edits.class_of.get, (into, *numbers))), None)
    rest = relabelled(edits, [number for number in numbers if number != into], into)
    return listed(rest, {int(into): entry}, {into: kind})


def relabelled(edits: Edits, numbers: Collection[int], to: int) -> Edits:
    """With the rays, scribbles and clicks of some objects given to `to`, and those objects off the list."""
    for number in numbers:
        _entry(edits, number)
    if not numbers:
        return edits
    scribbled = edits.scribbles.counts().keys() & set(numbers)
    clicked = edits.clicked
    if clicked and clicked.label in numbers:
        clicked = clicked._replace(label=to) if to else None
    return edits._replace(
        clicked=clicked,
        objects=edits.objects.renumbered(numbers, to),
        scribbles=edits.scribbles.renumbered(scribbled, to) if scribbled else edits.scribbles,
        catalogue=without(edits.catalogue, numbers),
        class_of={number: name for number, name in edits.class_of.items() if number not in numbers},
    )


def _entry(edits: Edits, number: int) -> Entry:
    if check_label(number, least=1) not in edits.numbers:
        raise InputError(f"There is no object {number}.")
    return edits.catalogue.get(number) or make_entry(number)
