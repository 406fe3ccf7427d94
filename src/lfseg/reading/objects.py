"""Objects that come as a mask each: in a COCO file, or as a folder of black-and-white pictures."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array
from lfseg.core.limits import check_size
from lfseg.core.masks import bounds
from lfseg.edits.catalogue import MAX_LABEL
from lfseg.lightfield import LightField, View
from lfseg.reading import files
from lfseg.reading.formats import coco, pictures
from lfseg.reading.formats.base import Streamed, decoding, manifest
from lfseg.reading.inference import names
from lfseg.reading.mapping import place_in_input, view_finder, view_named

_SAME_OBJECT = 0.3  # the IoU from which the masks of a folder are one object in neighbouring views
_SAME_AREA = 0.8  # or the least area of its masks, over the greatest
_PURE = 0.1  # how far from black or white a pixel may lie, as a share of white


class Objects(NamedTuple):
    """What a file or a folder of masks holds."""

    #: ``(H, W)``, or 4D on the grid of the pictures that were labelled.
    labels: Array
    #: The class of each object that has one.
    class_of: dict[int, str]
    #: Whether they lie on the user's files, and not on pictures that lfseg wrote of the views.
    on_files: bool = True


def read_objects(path: Path, field: LightField | None = None, view: View | None = None) -> Objects | None:
    """None if `path` is neither kind. Of many pictures, those of `field` count, or that of its `view`."""
    with decoding(path):
        if path.is_dir():
            return _from_masks(path, field)
        return _from_coco(path, field, view) if path.suffix.lower() == ".json" else None


def classes_in(path: Path, field: LightField, view: View) -> dict[int, str]:
    """The classes that a file gives to the objects that `read_labels` finds in it. Only COCO has any."""
    found = read_objects(path, field, view) if path.is_file() else None
    return found.class_of if found else {}


def _stem(name: str) -> str:
    return PureWindowsPath(name).stem.casefold()


def _stacked(masks: Iterable[tuple[int, np.ndarray]], size: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Where masks overlap the smaller wins, since a part lies on its whole and a thing on its ground."""
    labels = np.zeros(size, dtype)
    boxed = [(number, box := bounds(mask), mask[box].copy()) for number, mask in masks if mask.any()]
    for number, box, mask in sorted(boxed, key=lambda each: np.count_nonzero(each[2]))[::-1]:
        labels[box][mask] = number
    return labels


def _from_coco(path: Path, field: LightField | None, view: View | None) -> Objects:
    data, capture = json.loads(path.read_bytes()), field and field.name
    if not isinstance(data, dict) or not {"images", "annotations"} <= data.keys():
        raise FormatError(f"{path} is not a COCO file: it has no images and annotations.")
    named = view_finder(field) if field else lambda _: None
    views = {each["id"]: named(each["file_name"]) for each in data["images"]}
    images = [each for each in data["images"] if each.get("capture", _stem(each["file_name"])) == capture]
    images = images or [each for each in data["images"] if views[each["id"]]] or data["images"]
    if len({(each.get("capture"), each.get("frame")) for each in images}) > 1:
        raise FormatError(f"{path} labels several light fields, and this is not one of them.")
    drawn: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for each in data["annotations"]:
        drawn[each["image_id"]].append(each)
    labelled = [image for image in images if drawn[image["id"]]]
    tracked = all(_track(each) is not None for image in labelled for each in drawn[image["id"]])
    if not tracked or len(images) == 1:  # then only one view can be taken
        wanted = (None, field and place_in_input(field, view))
        images = labelled = [each for each in labelled if views[each["id"]] in wanted]
    annotations = [each for image in labelled for each in drawn[image["id"]]]
    if not annotations:
        whose = " in this view. Choose the view that it labels" if any(drawn.values()) else ""
        raise FormatError(f"{path} has no objects{whose}.")
    if not all(each.get("segmentation") for each in annotations):
        raise FormatError(f"{path} has boxes without masks.")
    if not tracked and len(labelled) > 1:
        raise FormatError(
            f"{path} labels {len(labelled)} pictures, and has no track_id to say which of their objects are "
            "the same. Export the labels of one picture, and lfseg will carry them to the others."
        )
    numbers = _numbered([int(_track(each)) if tracked else at for at, each in enumerate(annotations)])
    categories = {
        each["id"]: " ".join(str(each.get("name") or "").split()) for each in data.get("categories", ())
    }
    class_of = {}
    for each, number in zip(annotations, numbers, strict=True):
        each["number"] = number
        if (name := categories.get(each.get("category_id"))) and name != coco.NO_CLASS:
            class_of[number] = name
    size, dtype = (int(labelled[0]["height"]), int(labelled[0]["width"])), np.min_scalar_type(max(numbers))

    def labels(image: dict[str, Any] | None) -> np.ndarray:
        with decoding(path):
            own = drawn[image["id"]] if image else []
            return _stacked(
                ((one["number"], coco.mask(one["segmentation"], size)) for one in own), size, dtype
            )

    check_size((1, 1, *size))
    info = data.get("info", {})
    on_files = info.get("pictures") != "views"
    if len(images) == 1:
        return Objects(labels(labelled[0]), class_of, on_files)
    grid, at = _placed(images, info.get("missing", []))
    if field and "capture" in images[0]:  # a training set may have only some views, in lfseg's order
        grid = field.grid
    check_size((*grid, *size))
    rays = Streamed((*grid, *size), dtype, lambda *view: labels(at.get(view)))
    if field and not on_files and "capture" not in images[0]:
        return Objects(field.source.file_order.apply(rays), class_of, on_files)
    return Objects(rays, class_of, on_files)


def _track(annotation: dict[str, Any]) -> Any:
    return annotation.get("attributes", {}).get("track_id", annotation.get("track_id"))


def _numbered(given: list[int]) -> list[int]:
    """Numbers stay as they are, unless one cannot be an object's: then all count from 1, in their order."""
    if min(given) > 0 and max(given) <= MAX_LABEL:
        return given
    return (np.unique(given, return_inverse=True)[1] + 1).tolist()


def _placed(images: list[dict[str, Any]], gaps: list[list[int]]) -> tuple[tuple[int, ...], dict[Any, Any]]:
    """The grid and the image at each place: as lfseg noted them, or else as the names of the files say."""
    if "row" in images[0]:
        at = {(image["row"], image["col"]): image for image in images}
        return tuple((np.max([*at, *gaps], axis=0) + 1).tolist()), at
    by_file = {Path(PureWindowsPath(image["file_name"]).as_posix()): image for image in images}
    found, stated, _ = names.place(list(by_file))
    side = math.isqrt(len(found))
    grid = stated or ((side, side) if side * side == len(found) else (1, len(found)))
    return grid, {view: by_file[file] for view, file in zip(np.ndindex(grid), found, strict=True) if file}


def _from_masks(folder: Path, field: LightField | None) -> Objects | None:
    """A folder may as well hold one object in each view. Then the names show that, or the masks are alike."""
    if manifest(folder, "labels").exists():
        return None
    found, masks = [], []
    shown = (file for file in names.visible(folder) if file.suffix.lower() in pictures.SUFFIXES)
    for _, members in sorted(names.find_series(shown)):
        if len(members) > 1 and ((field and view_named(field, members[0])) or names.place(members).grid):
            return None
        for file in members:
            if (mask := _mask(file)) is not None:
                found.append(file)
                masks.append(mask)
            elif len(members) > 1:  # one alone is a stray, such as the photo
                return None
    if len(found) < 2 and not any(map(names.numbers, found)):
        return None
    size = masks[0].shape
    for file, mask in zip(found, masks, strict=True):
        if mask.shape != size:
            raise FormatError(f"{file} has shape {mask.shape}, but {found[0].name} has {size}.")
    overlaps = [
        np.count_nonzero(a & b) / both for a, b in pairwise(masks) if (both := np.count_nonzero(a | b))
    ]
    areas = [np.count_nonzero(mask) for mask in masks]
    as_many = field and len(masks) == np.count_nonzero(~field.missing)  # parallax carries a small object far
    if (overlaps and np.median(overlaps) > _SAME_OBJECT) or (
        as_many and min(areas) > _SAME_AREA * max(areas)
    ):
        return None
    given = [abs(int(each[-1])) for file in found if (each := names.numbers(file))]
    numbers = _numbered(given if len(set(given)) == len(found) else list(range(len(found))))
    return Objects(_stacked(zip(numbers, masks, strict=True), size, np.min_scalar_type(max(numbers))), {})


def _mask(file: Path) -> np.ndarray | None:
    """The white or opaque part of a picture, whose edge may be soft. None if it has areas of other values."""
    picture = files.load_picture(file)
    clear = picture.shape[2] in (2, 4) and picture[..., -1].min() < picture[..., -1].max()
    values = (
        picture[..., -1]
        if clear
        else reduce(np.maximum, np.moveaxis(picture, 2, 0)[: 3 if picture.shape[2] > 2 else 1])
    )
    white = float(values.max())
    grey = (values > _PURE * white) & (values < (1 - _PURE) * white)
    amid = grey[1:-1, 1:-1] & grey[:-2, 1:-1] & grey[2:, 1:-1] & grey[1:-1, :-2] & grey[1:-1, 2:]
    return None if amid.any() else values > white / 2
