"""How what version 1 of the format holds is read as version 2.

The root and each part state their own version, since a save keeps the parts that did not change.
"""

from typing import Any

VERSION = 2

#: The attributes that version 2 added to the root or to a part, with what version 1 means by their absence.
_ADDED: dict[str, dict[str, Any]] = {
    "root": {"lfseg": None, "classes": [], "camera": None},
    "edits": {"models": []},
}


def upgraded(kind: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes of the ``"root"`` or of a part, as the present version has them."""
    attributes = _ADDED.get(kind, {}) | attributes
    if attributes.get("version", 1) == VERSION:
        return attributes
    if kind == "field" and "stored_grid" in (metadata := attributes["metadata"]):  # the reader made it
        findings = [{"kind": _kind(text, metadata), "text": text} for text in metadata.get("notes", [])]
        attributes["metadata"] = metadata | {"findings": findings}
    return attributes


def _kind(note: str, metadata: dict[str, Any]) -> str:
    if note == metadata.get("doubt"):
        return "doubt"
    return "reordered" if note.startswith("The view order is inferred") else "found"
