"""The true disparity, the labels and the camera that come with a dataset."""

import configparser
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from lfseg.core.errors import FormatError, LightFieldError
from lfseg.core.lazy import Array, view_of
from lfseg.core.notes import Note
from lfseg.lightfield import DepthScale, LightField
from lfseg.reading import files
from lfseg.reading.formats import pictures
from lfseg.reading.formats.base import Listing, Streamed, decoding, mapped, without_folder
from lfseg.reading.inference import names

Places = list[Path | None]

#: The names of arrays in a file, and, with ``#`` for a number, those of files beside the views; best first.
ARRAYS = {
    "disparity": r"(gt_|true_)?disp(arity)?(_lowres)?",
    "depth": r"gt_depth|depth_lowres",
    "labels": r"(gt_|true_)?labels?",
}
_FILES = {
    "disparity": [
        r"gt_disp_lowres_cam#|disparity_#_#|#_#_disparity",
        r"gt_disp_lowres|(gt|true)_disp(arity)?",
    ],
    "depth": [r"gt_depth_lowres"],
    "labels": [
        r"#_#_label|objectids_(low|high)res_cam#",
        r"objectids_lowres|label|(gt|true)_labels?",
        r"objectids_highres",
    ],
}
WRONG_SIGN = "The true disparity fits the views only with the opposite sign, so its sign was changed."
_COMPARED = 256  # pixels across
_CLEARLY = 0.8
_CAMERA = ("baseline_mm", "focal_length_mm", "sensor_size_mm", "focus_distance_m")


@dataclass
class Truth:
    """Maps are ``(H, W)`` for the centre view, or 4D with the views in their stored order."""

    maps: dict[str, Array] = field(default_factory=dict)
    depth_scale: DepthScale | None = None
    #: In pixels.
    focal_length: float | None = None
    notes: list[Note] = field(default_factory=list)

    def add(self, what: str, source: Path, values: Array) -> None:
        """Keep a map. Depth becomes disparity, and is of no use without the camera."""
        if what == "depth" and self.depth_scale is not None:
            what, values = "disparity", mapped(values, np.float32, partial(from_metres, self.depth_scale))
        if what != "depth" and what not in self.maps:
            self.maps[what] = values
            self.notes.append(Note("found", f"True {what} came with it, in {source.name}."))


def from_metres(scale: DepthScale, depth: np.ndarray) -> np.ndarray:
    """The disparity at a distance."""
    with np.errstate(divide="ignore"):
        return scale.factor / depth.astype(np.float32) - scale.shift


def read_parameters(folder: Path) -> dict[str, float]:
    """The numbers in the HCI benchmark's ``parameters.cfg``, if a folder has one."""
    file = next((file for file in names.visible(folder) if file.name.lower() == "parameters.cfg"), None)
    if file is None:
        return {}
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#", ";"))
    with decoding(file):
        lines = file.read_text("utf-8-sig", errors="replace").splitlines()
        parser.read_file(map(str.strip, lines), file.name)
    texts = {name: text for section in parser.values() for name, text in section.items()}
    numbers = {}
    for name in (*_CAMERA, "num_cams_x", "num_cams_y"):
        if name in texts:
            try:
                numbers[name] = float(np.asarray_chkfinite(float(texts[name].strip("\"'"))))
            except ValueError:
                raise FormatError(f"In {file}, {name} is {texts[name]!r}, which is not a number.") from None
    return numbers


def beside_views(places: Places, centre: Path | None, size: tuple[int, ...]) -> Truth:
    """The truth in the folder of some views. A file that cannot be used is noted, and stops nothing."""
    views = [view for view in places if view]
    truth = Truth()
    with suppress(FormatError):  # which was noted as the views were found
        truth = _benchmark_camera(
            read_parameters(Path(os.path.commonpath([view.parent for view in views]))), size
        )
    suffixes = (".npy", ".pfm", ".png", ".tif", ".tiff", ".h5")
    others = set(names.visible(views[0].parent)) - set(views)
    series = names.find_series(sorted(file for file in others if file.suffix.lower() in suffixes))
    series.sort(key=lambda each: each.files[0].suffix.lower() == ".png")  # beside an array, it is a preview
    for what, patterns in _FILES.items():
        for each in [each for pattern in patterns for each in series if re.fullmatch(pattern, each.template)]:
            if ("disparity" if what == "depth" else what) in truth.maps:
                break
            try:
                _add_series(truth, what, each.files, places, centre, size)
            except LightFieldError as error:
                cause = without_folder(error, views[0].parent)
                truth.notes.append(Note("unused", f"The true {what} could not be used: {cause}"))
    return truth


def inside_file(path: Path, found: Listing, shape: tuple[int, ...]) -> Truth:
    """The truth in the file of the views, and in the ``labels.h5`` of the HCI 2013 set beside it."""
    truth = _file_camera(path, found, shape[2:4])
    sources = [(path, found, ARRAYS)]
    for file in labels_beside(path):
        with suppress(LightFieldError):
            sources.append((file, files.open_file(file), {"labels": "gt_labels"}))
    for file, contents, patterns in sources:
        for what, pattern in patterns.items():
            for name in files.named(contents, pattern):
                entry = contents.arrays[name]
                if entry.shape in (shape[:4], shape[2:4]):
                    truth.add(what, file, files.open_map(file, entry))
    return truth


def labels_beside(path: Path) -> list[Path]:
    """The ``labels.h5`` that the HCI 2013 set keeps beside ``lf.h5``, or beside the only other ``.h5``."""
    if path.suffix.lower() != ".h5" or not path.is_file():
        return []
    beside = [file for file in names.visible(path.parent) if file.suffix.lower() == ".h5" and file != path]
    rivals = [file for file in beside if not names.is_companion(file.stem) and path.name.lower() != "lf.h5"]
    return [file for file in beside if file.name.lower() == "labels.h5" and not rivals]


def has_wrong_sign(field: LightField, disparity: Array) -> bool:
    """Whether the views next to the centre match it much better under the opposite of a disparity."""
    from scipy.ndimage import map_coordinates

    centre = np.nan_to_num(
        view_of(disparity, *field.centre) if len(disparity.shape) == 4 else disparity[...], posinf=0, neginf=0
    )
    steps = np.argwhere(~field.missing) - field.centre
    step = max(field.size) // _COMPARED + 1
    pixels, shifts = np.indices(field.size)[:, ::step, ::step], centre[::step, ::step]
    own = field.picture(*field.centre)[::step, ::step, 1].astype(np.float32)
    errors = np.zeros(2)
    for move in steps[np.square(steps).sum(axis=1).argsort(kind="stable")[1:3]]:
        other = field.picture(*(field.centre + move))[..., 1].astype(np.float32)
        for at, sign in enumerate((1, -1)):
            seen = map_coordinates(
                other, pixels - sign * move[:, None, None] * shifts, order=1, mode="nearest"
            )
            errors[at] += np.abs(seen - own - np.median(seen - own)).mean()
    return bool(errors[1] < _CLEARLY * errors[0])


def _add_series(
    truth: Truth, what: str, found: list[Path], places: Places, centre: Path | None, size: tuple[int, ...]
) -> None:
    """A file belongs to the view whose numbers end as its own. Without numbers, it is the centre's."""
    views = sorted((view for view in places if view), key=names.numbers)
    by_numbers, count = {names.numbers(file): file for file in found}, len(names.numbers(found[0]))
    own = {view: by_numbers.get(names.numbers(view)[-count:]) for view in views}
    if not all(own.values()) and len(found) == len(views):
        own = dict(zip(views, found, strict=True))
    if count and all(own.values()):
        first = _read_map(found[0], size, 1)

        def read(_: int, at: int) -> np.ndarray:
            file = own[view] if (view := places[at]) else None
            return np.asarray(_read_map(file, size, 1)) if file else np.zeros_like(first)

        truth.add(what, found[0], Streamed((1, len(places), *size), first.dtype, read))
    elif file := (own[centre] if centre else None) if count else found[0]:
        truth.add(what, file, _read_map(file, size, len(places)))


def _read_map(file: Path, size: tuple[int, ...], count: int) -> Array:
    entry = files.header(file)
    if entry.shape[2:] == size and entry.shape[0] * entry.shape[1] == count:
        return files.open_map(file, entry)
    indices = pictures.palette_indices(file) if file.suffix.lower() in pictures.SUFFIXES else None
    values = files.load(file, entry) if indices is None else indices
    factor = values.shape[0] // size[0] if values.ndim == 2 else 0
    if values.shape != (factor * size[0], factor * size[1]) or (
        factor > 1 and "highres" not in file.stem.lower()
    ):
        raise FormatError(f"{file.name} has shape {values.shape}, but the views are {size[0]}x{size[1]}.")
    return np.ascontiguousarray(values[factor // 2 :: factor, factor // 2 :: factor])


def _benchmark_camera(camera: Mapping[str, float], size: tuple[int, ...]) -> Truth:
    baseline, focal, sensor, focus = (camera.get(name, 0.0) for name in _CAMERA)
    if min(baseline, focal, sensor) <= 0 or "focus_distance_m" not in camera:
        return Truth()
    factor = baseline / 1000 * focal * max(size) / sensor
    shift = factor / focus if focus > 0 else 0.0  # a focus of 0 stands for infinity
    return Truth(depth_scale=DepthScale(factor, shift), focal_length=focal * max(size) / sensor)


def _file_camera(path: Path, found: Listing, size: tuple[int, ...]) -> Truth:
    with suppress(KeyError, TypeError, ValueError):
        step, focal, shift = (float(np.squeeze(found.attributes[n])) for n in ("dH", "focalLength", "shift"))
        return Truth(depth_scale=DepthScale(step * focal, shift), focal_length=focal)
    camera = {
        name: float(files.load(path, found.arrays[key]).flat[0])
        for name in _CAMERA
        for key in files.named(found, name)
    }
    return _benchmark_camera(camera, size)
