"""What a user can do to the objects, each as a function from one state of the edits to the next."""

from collections.abc import Collection

from lfseg.core.errors import InputError
from lfseg.edits.catalogue import Catalogue, Entry, check_label, including, make_entry, updated, without
from lfseg.edits.history import Edits
from lfseg.edits.picking import Pick
from lfseg.hierarchy import Hierarchy


def picked(edits: Edits, pick: Pick, hierarchy: Hierarchy) -> Edits:
    """With a pick made, in place of any earlier form of it."""
    catalogue = including(edits.catalogue, [] if pick.mode == "remove" else [pick.label])
    return edits._replace(objects=pick.objects(hierarchy), catalogue=catalogue, pick=pick)


def listed(edits: Edits, entries: Catalogue) -> Edits:
    """With `entries` added to the list, or replaced in it."""
    return edits._replace(catalogue=updated(edits.catalogue, entries))


def described(edits: Edits, number: int, name: str | None, colour: str | None) -> Edits:
    """With an object's name or colour set, where they are given."""
    old = edits.catalogue.get(check_label(number, least=1), make_entry(int(number)))
    return listed(
        edits, {int(number): make_entry(number, old.name if name is None else name, colour or old.colour)}
    )


def renumbered(edits: Edits, old: int, new: int) -> Edits:
    """With an object under a number that is not in use. A name that only said the old number goes."""
    entry, new = _entry(edits, old), check_label(new, least=1)
    if new == old:
        return edits
    if new in edits.numbers:
        raise InputError(f"There is an object {new} already. Merge the two, or choose another number.")
    name = None if entry.name == make_entry(old).name else entry.name
    return listed(relabelled(edits, [old], new), {new: make_entry(new, name, entry.colour)})


def merged(edits: Edits, numbers: Collection[int], into: int) -> Edits:
    """With some objects made part of another."""
    entry = _entry(edits, into)
    return listed(
        relabelled(edits, [number for number in numbers if number != into], into), {int(into): entry}
    )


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
    )


def _entry(edits: Edits, number: int) -> Entry:
    if check_label(number, least=1) not in edits.numbers:
        raise InputError(f"There is no object {number}.")
    return edits.catalogue.get(number) or make_entry(number)
