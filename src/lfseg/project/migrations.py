"""How what versions 1 and 2 of the format hold is read as version 3.

The root and each part state their own version, since a save keeps the parts that did not change.
"""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from lfseg.core.notes import Note, NoteKind
from lfseg.project.shards import METADATA, open_array
from lfseg.reading.options import ReadOptions
from lfseg.source import Lattice, Source, ViewOrder

VERSION = 3

#: The attributes that version 2 added to the root or to a part, with what version 1 means by their absence.
_ADDED: dict[str, dict[str, Any]] = {
    "root": {"lfseg": None, "classes": [], "camera": None},
    "edits": {"models": []},
}
_READ = (
    "layout",
    "stored_grid",
    "input_shape",
    "order",
    "part",
    "frames",
    "files",
    "lattice",
    "channels",
    "white",
    "missing",
    "focal_length",
    "truth",
    "notes",
    "findings",
    "doubt",
    "swapped",
)
_CORRECTED = 0.5  # the confidence to which version 2 raised the points that it corrected


def attributes_of(part: Path) -> dict[str, Any]:
    """Those of the part in a folder, as the present version has them."""
    kind, attributes = part.name.partition("-")[0], _stored(part)
    if kind == "depth" and attributes.get("version", 1) < 3:  # it did not say whether it was corrected
        attributes["corrected"] = attributes.get("version") == 2 and _may_be_corrected(part)
    if kind == "field" and attributes.get("version", 1) < 3:
        attributes = upgraded_field(attributes, open_array(part / "views").shape)
    return _ADDED.get(kind, {}) | attributes


def upgraded_root(path: Path, attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a project's root, as the present version has them."""
    root = _ADDED["root"] | attributes
    if root["version"] >= 3:
        return root
    parts, swapped, own_depth = root["parts"], False, False
    with suppress(KeyError, OSError, ValueError):  # damage is named when the part is read
        swapped = bool(_stored(path / parts["field"])["metadata"].get("swapped"))
        depth = attributes_of(path / parts["depth"])
        own_depth = depth["corrected"] or "given" in depth["arrays"]
    work = [parts.get("edits"), own_depth and parts["depth"], root["camera"], swapped]
    return root | {"swapped": swapped, "revision": json.dumps(work) if any(work) else None}


def upgraded_field(facts: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """Versions 1 and 2 kept all that the reader found in `metadata`, among any values of the user's own."""
    old = facts["metadata"]
    is_read = "stored_grid" in old or "findings" in old
    taken = _READ if is_read else ("channels", "white", "missing")
    own = {name: value for name, value in old.items() if name not in taken}
    notes = [Note(_kind(text, old), text) for text in old.get("notes", [])] if is_read else []
    order = ViewOrder.parse(old.get("order", "as-stored") if is_read else "as-stored")
    rows, cols, *size = old.get("input_shape", shape[:4])
    grid = (cols, rows) if order.transpose else (rows, cols)
    source = replace(
        Source.of_array((*grid, *size, shape[4])),
        layout=old.get("layout", "array") if is_read else "array",
        order=order,
        lattice=Lattice._make([*map(tuple, old["lattice"]), False]) if is_read and "lattice" in old else None,
        channels=tuple(old.get("channels", range(shape[4]))),
        linear=facts["linear"],
        white=old.get("white"),
        notes=tuple([Note(**each) for each in old.get("findings", [])] or notes),
    )
    if is_read:
        source = ReadOptions(**old.get("part", {})).cut(source)
        stored = source.views.ravel().tolist()
        frames, names = (
            dict(zip(stored, chain(*old.get(each, [])), strict=False)) for each in ("frames", "files")
        )
        chosen = tuple(frames.get(at, 0) for at in range(rows * cols)) if frames else ()
        files = {frames.get(at, at): name for at, name in names.items()}
        listed = tuple(files.get(at, "") for at in range(max(chosen, default=rows * cols - 1) + 1))
        source = replace(source, chosen=chosen, files=(listed,) if names else ())
    known = {name: old.get(name) for name in ("focal_length", "missing")}
    return facts | known | {"metadata": own, "source": source.to_json()}


def _may_be_corrected(depth: Path) -> bool:
    """Not every correction left a trace, so all depth that has objects beside it is spared."""
    traced = bool((open_array(depth / "confidence") == _CORRECTED).any())
    return traced or "edits" in _stored(depth.parent)["parts"]


def _stored(part: Path) -> dict[str, Any]:
    return json.loads((part / METADATA).read_bytes())["attributes"]


def _kind(note: str, metadata: dict[str, Any]) -> NoteKind:
    if note == metadata.get("doubt"):
        return "doubt"
    return "reordered" if note.startswith("The view order is inferred") else "found"
