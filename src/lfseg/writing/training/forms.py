"""The files in which training tools take labels: COCO's and YOLO's. Pictures lie in ``images/SIDE``."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfseg.edits.catalogue import Catalogue
from lfseg.writing.annotations import annotations, coco_text
from lfseg.writing.forms import stamped
from lfseg.writing.training.polygons import polygons

#: For "train" and for "val": each picture as COCO describes it, with what `Form.label` gave for it.
Sides = Mapping[str, Sequence[tuple[dict[str, Any], Any]]]


class Form(NamedTuple):
    """One format of labels."""

    #: Takes the path of a picture, its labels, the list of objects, and each one's class counted from 1.
    label: Callable[[Path, np.ndarray, Catalogue, Mapping[int, int]], Any]
    #: Takes the set's folder, all its pictures, and the names of the classes.
    finish: Callable[[Path, Sides, Sequence[str]], None]


def _write_coco(folder: Path, sides: Sides, classes: Sequence[str]) -> None:
    categories, first_id = [{"id": at, "name": name} for at, name in enumerate(classes, 1)], 1
    info = stamped({"pictures": "views"})
    for side, pictures in sides.items():
        images, found = [image for image, _ in pictures], [own for _, own in pictures]
        (folder / f"{side}.json").write_text(coco_text(images, found, categories, info, first_id))
        first_id += sum(map(len, found))


def _write_polygons(picture: Path, view: np.ndarray, _: Catalogue, class_of: Mapping[int, int]) -> None:
    lines = [
        f"{class_of[number] - 1}{' %.6f' * corners.size}"
        % tuple((corners / view.shape[::-1]).ravel().tolist())
        for number, corners in polygons(view).items()
    ]
    folder = picture.parents[2] / "labels" / picture.parent.name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{picture.stem}.txt").write_text("".join(f"{line}\n" for line in lines))


def _write_yaml(folder: Path, sides: Sides, classes: Sequence[str]) -> None:
    """With no ``path``, the others count from this file, so the set can be moved."""
    val = "images/val" if sides["val"] else "images/train  # Nothing was held out, so scores will flatter."
    names = [f"  {at}: {json.dumps(name, ensure_ascii=False)}" for at, name in enumerate(classes)]
    (folder / "data.yaml").write_text(
        "\n".join(["train: images/train", f"val: {val}", "names:", *names, ""]), "utf-8"
    )


FORMS = {
    "coco": Form(lambda _, *labels: annotations(*labels), _write_coco),
    "yolo": Form(_write_polygons, _write_yaml),
}
