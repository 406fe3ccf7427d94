"""napari's writers: File > Save Selected Layers, and Save All Layers."""

from pathlib import Path
from typing import Any

import numpy as np

from lfseg import io
from lfseg.core.errors import InputError
from lfseg.effects import for_display
from lfseg.lightfield import LightField
from lfseg.plugin.canvas.orientation import AXES
from lfseg.plugin.document import LINK, Link
from lfseg.project import Project
from lfseg.project.container import SUFFIX
from lfseg.writing.exports import KINDS, Request, Target, export

#: For each kind of layer, the suffixes that napari's own writers claim too.
_SHARED = {"labels": (".tif", ".tiff"), "image": (".tif", ".tiff", ".png", ".jpg", ".jpeg")}


def write_project(path: str, layers: list[tuple[Any, dict[str, Any], str]]) -> list[str]:
    """Save the whole project that the layers belong to."""
    projects = {link.project for _, meta, _ in layers if (link := _link(meta))}
    if len(projects) > 1:
        raise InputError("A project holds one light field. Select the layers of just one, and save again.")
    project = projects.pop() if projects else _new_project(layers)
    path = path if Path(path).suffix else f"{path}{SUFFIX}"  # not every system's dialog adds it
    project.save(path)  # a project is a folder, so napari's dialog has not asked about replacing one
    return [path]


def write_labels(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """Write a labels layer."""
    _spare_inputs(path, meta)
    if _is_plain(path, meta, "labels"):
        return _write_plain(path, data, meta, "labels")
    if (link := _link(meta)) and data.shape == link.project.field.shape:
        Target(Path(path), overwrite=True).write_labels(data, link.project.field, None)
    else:
        io.write_labels(path, data, overwrite=True)
    return [path]


def write_image(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """Write views, disparity or the result of an effect."""
    _spare_inputs(path, meta)
    link = _link(meta)
    if _is_plain(path, meta, "image"):
        return _write_plain(path, data, meta, "image")
    if link and link.role in ("views", "disparity"):
        request = Request(link.project, metres=link.document.metres and bool(link.project.field.depth_scale))
        export(KINDS[link.role], request, Target(Path(path), overwrite=True))
    elif link and link.role == "confidence":
        Target(Path(path), overwrite=True).write_confidence(data, link.project.field)
    elif link and tuple(data.shape[:2]) == (1, 1):
        io.write_image(path, for_display(link.project.field, np.asarray(data[0, 0])), overwrite=True)
    else:
        io.write_views(path, _in_input_order(data, meta), overwrite=True)
    return [path]


def _spare_inputs(path: str, meta: dict[str, Any]) -> None:
    if link := _link(meta):
        io.check_inputs_stay(path, link.project.field)


def _link(meta: dict[str, Any]) -> Link | None:
    link = meta.get("metadata", {}).get(LINK)
    return link if isinstance(link, Link) else None


def _in_input_order(data: Any, meta: dict[str, Any]) -> Any:
    link = _link(meta)
    over_rays = link and tuple(data.shape[:4]) == link.project.field.shape
    return io.in_input_order(data, link.project.field) if link and over_rays else data


def _is_plain(path: str, meta: dict[str, Any], kind: str) -> bool:
    """napari may hand any layer to this plugin. Those that are no light field's stay its own job."""
    ours = _link(meta) or tuple(meta.get("axis_labels", ())) == AXES
    return not ours and Path(path).suffix.lower() in _SHARED[kind]


def _write_plain(path: str, data: Any, meta: dict[str, Any], kind: str) -> list[str]:
    from napari_builtins.io import napari_write_image, napari_write_labels

    written = (napari_write_labels if kind == "labels" else napari_write_image)(path, data, meta)
    return [written] if written else []


def _new_project(layers: list[tuple[Any, dict[str, Any], str]]) -> Project:
    """A project from layers of the user's own: one light field, and labels as its objects."""
    images = [(data, meta) for data, meta, kind in layers if kind == "image"]
    if len(images) != 1:
        raise InputError("Select the image layer of one light field, and save again.")
    project = Project(LightField(images[0][0], name=images[0][1].get("name", "light field")))
    for data, _, kind in layers:
        if kind == "labels":
            project.import_labels(data)
    return project
