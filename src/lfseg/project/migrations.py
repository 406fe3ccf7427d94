"""How what versions 1 and 2 of the format hold is read as version 3.

The root and each part state their own version, since a save keeps the parts that did not change.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from lfseg.project.shards import METADATA, open_array

VERSION = 3

#: The attributes that version 2 added to the root or to a part, with what version 1 means by their absence.
_ADDED: dict[str, dict[str, Any]] = {
    "root": {"lfseg": None, "classes": [], "camera": None},
    "edits": {"models": []},
}
_CORRECTED = 0.5  # the confidence to which version 2 raised the points that it corrected


def attributes_of(part: Path) -> dict[str, Any]:
    """Those of the part in a folder, as the present version has them."""
    kind, attributes = part.name.partition("-")[0], _stored(part)
    if kind == "depth" and attributes.get("version", 1) < 3:  # it did not say whether it was corrected
        may_be = attributes.get("version") == 2
        attributes["corrected"] = may_be and bool((open_array(part / "confidence") == _CORRECTED).any())
    return upgraded(kind, attributes)


def upgraded_root(path: Path, attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a project's root, as the present version has them."""
    root = upgraded("root", attributes)
    if root["version"] >= 3:
        return root
    parts, swapped, own_depth = root["parts"], False, False
    with suppress(KeyError, OSError, ValueError):  # damage is named when the part is read
        swapped = bool(_stored(path / parts["field"])["metadata"].get("swapped"))
        depth = attributes_of(path / parts["depth"])
        own_depth = depth["corrected"] or "given" in depth["arrays"]
    work = [parts.get("edits"), own_depth and parts["depth"], root["camera"], swapped]
    return root | {"swapped": swapped, "revision": json.dumps(work) if any(work) else None}


def upgraded(kind: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes of the ``"root"`` or of a part, with the changes that need nothing else."""
    attributes = _ADDED.get(kind, {}) | attributes
    if attributes.get("version", 1) > 1:
        return attributes
    if kind == "field" and "stored_grid" in (metadata := attributes["metadata"]):  # the reader made it
        findings = [{"kind": _kind(text, metadata), "text": text} for text in metadata.get("notes", [])]
        attributes["metadata"] = metadata | {"findings": findings}
    return attributes


def _stored(part: Path) -> dict[str, Any]:
    return json.loads((part / METADATA).read_bytes())["attributes"]


def _kind(note: str, metadata: dict[str, Any]) -> str:
    if note == metadata.get("doubt"):
        return "doubt"
    return "reordered" if note.startswith("The view order is inferred") else "found"
