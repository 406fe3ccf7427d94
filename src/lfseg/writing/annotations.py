"""Objects as other tools take them: COCO's JSON for training, and a table of measurements."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.edits.catalogue import Catalogue
from lfseg.edits.runs import Runs
from lfseg.reading.formats.coco import BITS, MORE, ZERO
from lfseg.writing.forms import Facts, stamped, with_side_file

_FORMULA = ("=", "+", "-", "@")


def write_coco(
    path: str | Path,
    objects: Array,
    catalogue: Catalogue,
    classes: Catalogue,
    class_of: Mapping[int, int],
    *,
    names: Any = None,
    missing: Any = None,
    facts: Facts = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write an image for each view of 4D `objects` that is not `missing`, and a mask for each object in it.

    `class_of` gives each object's number in `classes`. Images have the ``(rows, cols)`` `names`, or else
    those that `write_views` gives. An annotation's ``track_id`` is its object.
    """
    grid, (height, width) = objects.shape[:2], objects.shape[2:]
    gaps = [] if missing is None else np.argwhere(missing).tolist()
    images: list[dict[str, Any]] = [
        {"id": at, "file_name": f"view_{row:02}_{col:02}.png" if names is None else str(names[row][col])}
        | {"height": height, "width": width, "row": row, "col": col}
        for at, (row, col) in enumerate(np.ndindex(grid), 1)
        if [row, col] not in gaps
    ]

    def annotate(image: dict[str, Any]) -> list[dict[str, Any]]:
        return annotations(view_of(objects, image["row"], image["col"]), catalogue, class_of)

    found = thread_map(annotate, images, progress, "Writing")
    categories = [{"id": at, **entry._asdict()} for at, entry in classes.items()]
    with with_side_file(path, None, overwrite) as staged:
        staged.write_text(coco_text(images, found, categories, stamped({"missing": gaps}, facts)))


def annotations(view: np.ndarray, catalogue: Catalogue, class_of: Mapping[int, int]) -> list[dict[str, Any]]:
    """COCO's, for the objects in one view. CVAT keeps only what stands under ``attributes``."""
    return [
        {"category_id": class_of[number], "iscrowd": 0, **mask, "track_id": number}
        | {"name": catalogue[number].name, "attributes": {"track_id": number}}
        for number, mask in _segmentations(view).items()
    ]


def _segmentations(view: np.ndarray) -> dict[int, dict[str, Any]]:
    """The ``segmentation``, ``area`` and ``bbox`` of each object in ``(H, W)`` labels."""
    runs, height, masks = Runs.of_view(view.T), len(view), {}
    order = runs.labels.argsort(kind="stable")
    numbers, firsts = np.unique(runs.labels[order], return_index=True)
    spans = np.column_stack([runs.ends - runs.lengths, runs.ends])[order]
    for number, own in zip(numbers.tolist(), np.split(spans, firsts[1:]), strict=True):
        if number:
            x, y = np.divmod(own - (0, 1), height)
            top, bottom = (0, height - 1) if (x[:, 0] != x[:, 1]).any() else (y.min(), y.max())
            counts = np.diff(own.ravel(), prepend=0, append=view.size)
            masks[number] = {
                "segmentation": {
                    "size": view.shape,
                    "counts": _packed(counts if counts[-1] else counts[:-1]),
                },
                "area": int(np.diff(own).sum()),
                "bbox": [int(each) for each in (x[0, 0], top, x[-1, 1] + 1 - x[0, 0], bottom + 1 - top)],
            }
    return masks


def _packed(counts: np.ndarray) -> str:
    """From the fourth on, each less the one two before it; in as few signed groups of bits as hold it."""
    counts[3:] = counts[3:] - counts[1:-2]
    rest = counts[:, None] >> BITS * np.arange(7)
    more = np.abs(2 * (rest >> BITS - 1) + 1) > 1  # unless all that is left is the sign
    needed = np.column_stack([np.ones(len(counts), bool), more[:, :-1]])
    return (rest % MORE + more * MORE + ZERO)[needed].astype(np.uint8).tobytes().decode()


def coco_text(
    images: Sequence[dict[str, Any]],
    found: Sequence[list[dict[str, Any]]],
    categories: Sequence[dict[str, Any]],
    info: dict[str, Any],
    first_id: int = 1,
) -> str:
    """A whole file, from images and the `annotations` of each, which are numbered from `first_id`."""
    masks = (
        {"image_id": image["id"], **one} for image, own in zip(images, found, strict=True) for one in own
    )
    return json.dumps(
        {
            "info": {"description": "Made with lfseg", **info},
            "licenses": [],
            "images": images,
            "categories": [{**each, "supercategory": ""} for each in categories],
            "annotations": [{"id": at, **each} for at, each in enumerate(masks, first_id)],
        }
    )


def write_table(
    path: str | Path, rows: Sequence[Mapping[str, Any]], *, facts: Facts = None, overwrite: bool = False
) -> None:
    """Write CSV. Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    columns = list({name: None for row in rows for name in row})
    # Excel reads UTF-8 only after a mark, which other readers leave in the first name.
    encoding = "utf-8" if str(rows).isascii() else "utf-8-sig"
    with (
        with_side_file(path, stamped({"content": "table"}, facts), overwrite) as staged,
        staged.open("w", encoding=encoding, newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([columns, *([_as_text(row.get(name, "")) for name in columns] for row in rows)])


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA) else cell
