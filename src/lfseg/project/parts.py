"""How each part of a project maps to arrays and attributes."""

import operator
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.edits.catalogue import check_label, check_labels, from_json, to_json
from lfseg.edits.changes import classified
from lfseg.edits.clicked import Clicked
from lfseg.edits.edits import Edits
from lfseg.edits.prompts import Prompts
from lfseg.edits.runs import Runs
from lfseg.edits.store import Labels
from lfseg.geometry import Cameras
from lfseg.lightfield import DepthScale, LightField
from lfseg.project.container import write_group
from lfseg.project.migrations import attributes_of
from lfseg.project.results import Depth
from lfseg.project.shards import METADATA, RAY_AXES, open_array, write_array
from lfseg.regions.hierarchy import Hierarchy
from lfseg.scene import Points, Scene
from lfseg.source import Source

#: By name, each array with the names of its axes. None stands for an array that is not there.
_Arrays: TypeAlias = dict[str, tuple[Array | None, Sequence[str]]]

_EXTRAS = ("weights", "true_disparity", "true_labels")
_OUTLINES = "outlines-{}-{}"  # by the view's row and column
_CAMERA_AXES = {"positions": ["yx"], "offsets": ["yx"], "gains": ["channel"], "usable": []}
_POINT_AXES: dict[str, list[str]] = {
    "y": [],
    "x": [],
    "disparity": [],
    "confidence": [],
    "colour": ["channel"],
}


def write_field(field: LightField, folder: Path, progress: Progress) -> None:
    arrays: _Arrays = {"views": (field.views, [*RAY_AXES, "channel"])}
    arrays |= {name: _map(getattr(field, name)) for name in _EXTRAS}
    arrays |= {
        name: (getattr(field.cameras, name), ["row", "col", *axes]) for name, axes in _CAMERA_AXES.items()
    }
    scale = field.depth_scale and field.depth_scale._asdict()
    facts = {"name": field.name, "linear": field.linear, "depth_scale": scale, "metadata": field.own_metadata}
    facts |= {"focal_length": field.focal_length, "missing": np.argwhere(field.missing).tolist()}
    facts["source"] = field.source.printed().to_json()
    _write(folder, arrays, facts, progress)


def read_field(folder: Path) -> LightField:
    facts = attributes_of(folder)
    field = LightField(
        open_array(folder / "views"),
        linear=facts["linear"],
        depth_scale=facts["depth_scale"] and DepthScale(**facts["depth_scale"]),
        name=facts["name"],
        focal_length=facts["focal_length"],
        missing=facts["missing"],
        source=Source.from_json(facts["source"]),
        metadata=facts["metadata"],
        **{name: open_array(folder / name) for name in _EXTRAS if name in facts["arrays"]},
    )
    ideal = Cameras.ideal(field.grid)
    field.cameras = Cameras(**{name: _like(folder / name, getattr(ideal, name)) for name in _CAMERA_AXES})
    return field


def write_depth(depth: Depth, folder: Path, progress: Progress) -> None:
    scene = depth.scene
    arrays = {"index": _map(scene.index), "given": _map(depth.given)}
    outlined = dict(scene.outlined)
    arrays |= {_OUTLINES.format(*view): (each, ["direction", "y", "x"]) for view, each in outlined.items()}
    arrays |= {name: (getattr(scene.points, name), ["bundle", *axes]) for name, axes in _POINT_AXES.items()}
    facts = {"references": scene.references, "settings": depth.settings, "corrected": depth.is_corrected}
    _write(folder, arrays, facts, progress)


def read_depth(folder: Path, field: LightField) -> Depth:
    facts = attributes_of(folder)
    points = Points(**{name: open_array(folder / name) for name in _POINT_AXES})
    references = np.array([field.check_view(view) for view in facts["references"]])
    if len({len(values) for values in points}) > 1:
        raise ValueError("the arrays of its bundles differ in length")
    scene = Scene(field, points, _index(folder, field, len(points.y)), references)
    for row, col in np.ndindex(field.grid):
        if (name := _OUTLINES.format(row, col)) in facts["arrays"]:
            scene.outlined[row, col] = _like(folder / name, np.empty((2, *field.size), np.uint8))
    given = open_array(folder / "given") if "given" in facts["arrays"] else None
    return Depth(scene, facts["settings"], given, bool(facts["corrected"]))


def write_hierarchy(hierarchy: Hierarchy, depth: Depth, folder: Path, progress: Progress) -> None:
    arrays = {
        "leaves": (hierarchy.leaves, ["node"]),
        "parents": (hierarchy.parents, ["region"]),
        "index": _map(None if hierarchy.index is depth.scene.index else hierarchy.index),
    }
    _write(folder, arrays, {}, progress)


def read_hierarchy(folder: Path, field: LightField, depth: Depth) -> Hierarchy:
    leaves, parents = open_array(folder / "leaves"), open_array(folder / "parents")
    ordered = (parents[1:] >= 0) & (parents[1:] < np.arange(1, len(parents)))
    if not ordered.all() or not 1 <= leaves.min() <= leaves.max() < len(parents):
        raise ValueError("its hierarchy is not a tree")
    if "index" in attributes_of(folder)["arrays"]:
        return Hierarchy(_index(folder, field, len(leaves)), leaves, parents, field.missing)
    if len(leaves) != len(depth.scene):
        raise ValueError("its hierarchy is not over its bundles")
    return Hierarchy(depth.scene.index, leaves, parents, field.missing)


def write_edits(edits: Edits, folder: Path, progress: Progress) -> None:
    arrays: _Arrays = {}
    layers = {"objects": edits.objects, "scribbles": edits.scribbles}
    facts: dict[str, Any] = {"catalogue": to_json(edits.catalogue, edits.class_of), "models": edits.models}
    if clicked := edits.clicked:
        layers["readings"] = clicked.readings
        counts = {"label": clicked.label, "readings": clicked.readings.shape[1], "chosen": clicked.chosen}
        facts["clicked"] = counts | {"prompts": clicked.prompts._asdict()}
    for name, labels in layers.items():
        runs = [np.column_stack([each.labels, each.lengths]) for each in labels.all_runs()]
        arrays[name] = np.concatenate(runs, dtype=np.int32), ["run", "label_length"]
    _write(folder, arrays, facts, progress)


def read_edits(folder: Path, shape: tuple[int, ...]) -> Edits:
    objects, scribbles = (_labels(open_array(folder / name), shape) for name in ("objects", "scribbles"))
    facts = attributes_of(folder)
    clicked = _clicked(folder, shape, facts["clicked"]) if "clicked" in facts else None
    catalogue, class_of = from_json(facts["catalogue"])
    edits = Edits(objects, scribbles, catalogue, clicked=clicked, models=tuple(facts["models"]))
    return classified(edits, class_of)


def _clicked(folder: Path, shape: tuple[int, ...], facts: dict[str, Any]) -> Clicked:
    runs = open_array(folder / "readings")
    if not 0 <= operator.index(facts["chosen"]) < facts["readings"] <= len(runs):
        raise ValueError("its clicks have no reading")
    readings = _labels(runs, (1, facts["readings"], *shape[2:]))
    prompts = Prompts.checked(shape, **facts["prompts"])
    return Clicked(check_label(facts["label"], least=1), prompts, readings, facts["chosen"])


def _labels(runs: np.ndarray, shape: tuple[int, ...]) -> Labels:
    labels, lengths = check_labels(runs).T
    blank = Labels(shape)
    ends = np.cumsum(lengths, dtype=np.int64)
    view_ends = np.arange(1, blank.view_count + 1) * blank.view_size
    last = ends.searchsorted(view_ends)
    if last[-1] != len(ends) - 1 or not lengths.all() or (ends[last] != view_ends).any():
        raise ValueError("its runs of labels do not fill the views")
    views = enumerate(zip(np.split(ends, last[:-1] + 1), np.split(labels, last[:-1] + 1), strict=True))
    return Labels.from_runs(
        shape, {view: Runs.joined(e - view * blank.view_size, v) for view, (e, v) in views}
    )


def _map(array: Array | None) -> tuple[Array | None, Sequence[str]]:
    """An ``(H, W)`` or 4D array with the names of its axes."""
    return array, () if array is None else RAY_AXES[-array.ndim :]


def _write(
    folder: Path,
    arrays: _Arrays,
    attributes: Mapping[str, Any],
    progress: Progress,
) -> None:
    present = {name: (array, axes) for name, (array, axes) in arrays.items() if array is not None}
    folder.mkdir()
    write_group(folder / METADATA, {**attributes, "arrays": list(present)})
    shares = np.cumsum([0, *(array.size for array, _ in present.values())])
    for turn, (name, (array, axes)) in enumerate(present.items()):
        write_array(
            folder / name, array, axes, span(progress, *(shares[turn : turn + 2] / shares[-1]).tolist())
        )


def _like(folder: Path, model: np.ndarray) -> np.ndarray:
    array = open_array(folder)
    if array.shape != model.shape:
        raise ValueError(f"{folder.name} has shape {array.shape}, not {model.shape}")
    return array.astype(model.dtype)


def _index(folder: Path, field: LightField, nodes: int) -> Array:
    """The node of each ray. Kernels trust it, so each tile is checked as it is read."""
    index = open_array(folder / "index", below=nodes)
    if index.shape != field.shape or index.dtype.kind != "i":
        raise ValueError(f"its index is {index.dtype} of shape {index.shape}")
    return index
