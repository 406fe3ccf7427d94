"""The list of objects: a number, a name and a colour for each."""

import colorsys
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.labels import whole_labels

MAX_LABEL = 2**31 - 1
#: The first objects' colours. Any two differ by 20 or more in CIEDE2000.
COLOURS = (
    *("#ee3322", "#2266ff", "#44dd22", "#ffbb33", "#ee00ff", "#00ddff", "#ffbbee", "#229988", "#990066"),
    *("#668800", "#775500", "#88ffdd", "#ffaa99", "#aabbff", "#cc6688", "#5500cc", "#005533", "#773322"),
)
_GOLDEN_TURN = 0.618034  # of the colour wheel: it keeps the hues of later numbers in a row far apart


class Entry(NamedTuple):
    """How an object is shown."""

    name: str
    #: ``#rrggbb``.
    colour: str


Catalogue: TypeAlias = Mapping[int, Entry]


def check_label(label: Any, least: int = 0) -> int:
    """A user's object number as a plain integer."""
    if not isinstance(label, numbers.Integral) or not least <= int(label) <= MAX_LABEL:
        raise InputError(f"An object's number is a whole number from {least} to {MAX_LABEL}, not {label!r}.")
    return int(label)


def check_labels(labels: Any, what: str = "labels") -> np.ndarray:
    """A user's array of labels as int32."""
    labels = whole_labels(labels, what)
    if labels.size and not 0 <= labels.min().item() <= labels.max().item() <= MAX_LABEL:
        raise InputError(
            f"The {what} must lie from 0 to {MAX_LABEL}, not from {labels.min()} to {labels.max()}."
        )
    return labels.astype(np.int32, copy=False)


def make_entry(number: int, name: Any = None, colour: Any = None) -> Entry:
    """A checked entry. What is not given follows from the number."""
    if name is None:
        name = f"Object {number}"
    if colour is None and number <= len(COLOURS):
        colour = COLOURS[number - 1]
    elif colour is None:
        channels = colorsys.hsv_to_rgb((number - 1) * _GOLDEN_TURN % 1 + 0.02, 0.75, 0.95)
        colour = "#" + bytes(round(255 * channel) for channel in channels).hex()
    if not isinstance(name, str):
        raise InputError(f"An object's name is text, not {name!r}.")
    if not isinstance(colour, str) or not re.fullmatch("#[0-9a-fA-F]{6}", colour):
        raise InputError(f"An object's colour is written like '#ff8000', not {colour!r}.")
    return Entry(name, colour.lower())


def updated(catalogue: Catalogue, entries: Catalogue) -> Catalogue:
    """With `entries` added or replaced, in order of number."""
    return dict(sorted({**catalogue, **entries}.items()))


def including(catalogue: Catalogue, labels: Iterable[int]) -> Catalogue:
    """With an entry for each label but 0."""
    new = {int(label): make_entry(int(label)) for label in labels if label and label not in catalogue}
    return updated(catalogue, new) if new else catalogue


def without(catalogue: Catalogue, labels: Iterable[int]) -> Catalogue:
    """With no entry for any of `labels`."""
    gone = set(labels)
    return {number: entry for number, entry in catalogue.items() if number not in gone}


def to_json(catalogue: Catalogue, class_of: Mapping[int, str] | None = None) -> list[dict[str, Any]]:
    """The form in which the list is saved, alone or in a project."""
    classes = {number: {"class": name} for number, name in (class_of or {}).items()}
    return [
        {"number": number, **entry._asdict(), **classes.get(number, {})}
        for number, entry in catalogue.items()
    ]


def from_json(items: Any) -> tuple[Catalogue, dict[int, Any]]:
    """The reverse of `to_json`. A name or a colour may be left out. Keys are in any case, or ``color``."""
    listed = isinstance(items, list) and all(isinstance(item, dict) for item in items)
    items = (
        [{key.strip().lower(): value for key, value in item.items()} for item in items] if listed else [{}]
    )
    if not all("number" in item for item in items):
        raise InputError('A list of objects looks like [{"number": 1, "name": "cup", "colour": "#ff8000"}].')
    entries = {}
    for item in items:
        number = check_label(item["number"], least=1)
        if number in entries:
            raise InputError(f"The list has two objects with number {number}.")
        entries[number] = make_entry(number, item.get("name"), item.get("colour", item.get("color")))
    return updated({}, entries), {item["number"]: item["class"] for item in items if "class" in item}
