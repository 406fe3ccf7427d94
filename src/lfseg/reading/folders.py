"""Find the light field in a folder, whatever lies beside it, and read a series of files as views."""

import math
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from lfseg.core.errors import FormatError, LightFieldError, NotALightField, Option
from lfseg.core.lazy import Streamed
from lfseg.core.limits import check_size
from lfseg.reading.files import ARRAY_SUFFIXES, FILM_SUFFIXES, LYTRO_SUFFIXES, header, load
from lfseg.reading.formats import pictures, zarr_store
from lfseg.reading.formats.base import AXES, MOST_GREY_ROWS, StoredArray, decoding
from lfseg.reading.inference.names import (
    FRAME_NAMES,
    Placed,
    Series,
    find_series,
    is_companion,
    listed,
    place,
    template,
    visible,
)
from lfseg.reading.inference.rigs import joined

_WHOLE_FIELD = re.compile(r"eslf|rectified|_qs\d+x\d+|^lf$", re.IGNORECASE)
_VIEWS_FOLDER = re.compile(r"images?|imgs?|views|viewpoints.*|rgb|colou?r|inputs?|rectified", re.IGNORECASE)
FEW = 3  # so few numbered pictures may as well be previews, or light fields of their own


def find_input(folder: Path, key: str | None, one_image: bool, frame_given: bool = False) -> list[Path]:
    """The files of the views in a folder or one level down, or else the one file that holds them all.

    If `one_image` holds all views, several files are the frames of a sequence.
    """
    entries = _entries(folder)
    if key is not None:
        wanted = [entry for entry in entries if key.lower() in entry.relative_to(folder).as_posix().lower()]
        entries = wanted or [entry for entry in entries if entry.suffix.lower() in ARRAY_SUFFIXES]
    images = [entry for entry in entries if entry.suffix.lower() in pictures.SUFFIXES]
    arrays = [entry for entry in entries if entry.suffix.lower() in ARRAY_SUFFIXES]
    series = joined(find_series(images), frame_given)
    series = [each for each in series if len(each.files) > 1 and not _are_fields(each)]
    series = series or [each for each in joined(find_series(arrays), frame_given) if _are_views(each)]
    films = [entry for entry in entries if entry.suffix.lower() in FILM_SUFFIXES]
    cameras = [each for each in joined(find_series(films), True) if len(each.files) > 1]
    if cameras and not one_image and all(len(each.files) <= FEW for each in series):
        return _likeliest(folder, cameras)
    whole = [file for file in images + arrays if _WHOLE_FIELD.search(file.stem)] or arrays
    whole = [file for file in whole if not is_companion(file.stem)]
    plain = [file for file in images if not is_companion(file.stem)]
    views = [] if one_image else _likeliest(folder, series)
    if len(views) > FEW or (views and not whole and (views[0] in plain or not plain)):
        return views
    files = whole or plain or films or images + arrays
    files = [
        file for file in files if not re.search("|".join(FRAME_NAMES.values()), file.stem, re.I)
    ] or files
    files = [file for file in files if file.parent == folder] or files
    if len(files) == 1:
        return files
    if one_image and len(frames := find_series(files)) == 1:
        return frames[0].files
    if files:
        raise several(folder, files, "quilt" if all("_qs" in file.stem for file in files) else None)
    raw = [entry for entry in entries if entry.suffix.lower() in LYTRO_SUFFIXES]
    if raw:
        return raw[:1]
    if not visible(folder):
        raise NotALightField(f"The folder {folder} is empty.")
    if key:
        raise FormatError(f"{folder} holds no pictures or arrays with {key!r} in their names.")
    kinds = Counter(entry.suffix.lower() or "plain" for entry in entries).most_common()
    held = listed([f"{count} {suffix} file{'s' * (count > 1)}" for suffix, count in kinds]) or "folders"
    raise NotALightField(
        f"{folder} holds only {held}, which lfseg does not read as views. Views are pictures such as PNG, "
        "JPEG, TIFF or PFM, arrays or films, in the folder or one level down."
    )


def several(folder: Path, files: list[Path], layout: str | None = None) -> FormatError:
    """The error for a folder that holds more than one light field, perhaps each in one `layout`."""
    names = listed([file.relative_to(folder).as_posix() for file in files])
    frames = (" If they are the frames of a sequence, give ", Option("layout", layout), ".") if layout else ()
    return NotALightField(f"{folder} holds no single light field, but {names}. Open one of them.", *frames)


def place_views(files: list[Path], grid: tuple[int, int] | None) -> Placed:
    """Put views in row order. A picture of another size whose number breaks the grid is no view."""
    with suppress(FormatError):
        if all((placed := place(files, grid)).files) and (placed.grid or placed.first is not None):
            return placed
    sizes = [_shape(file)[:2] for file in files]
    usual = (Counter(sizes).most_common(1)[0][0], ())
    return place([file for file, size in zip(files, sizes, strict=True) if size in usual], grid)


def stack_views(places: list[Path | None], entries: dict[Path, StoredArray]) -> StoredArray:
    """One row of views, decoded on demand, and 0 where there is no file. Their headers are checked now."""
    files, grid = [file for file in places if file], (1, len(places))
    check_size((*grid, 1, 1))
    headers = list(entries.values())
    sizes = [each.shape[:2] for each in headers]
    size = Counter(sizes).most_common(1)[0][0]
    for file, (height, width) in zip(files, sizes, strict=True):
        if (height, width) != size:
            raise NotALightField(
                f"The views differ in size: {file} is {height}x{width} pixels, but "
                f"{files[sizes.index(size)].name} is {size[0]}x{size[1]}."
            )
    check_size((*grid, *size))
    dtype = _common_dtype(entries)
    counts = {math.prod(each.shape[2:]) for each in headers}
    alpha = any(each.alpha for each in headers)
    if len(counts) > 1 and not counts <= ({1, 2, 3, 4} if alpha else {1, 3}):
        raise FormatError(f"The views in {files[0].parent} differ in their channels: {sorted(counts)}.")
    colours = max(counts) - alpha if len(counts) == 1 else 3 if max(counts) > 2 else 1

    def view(_: int, col: int) -> np.ndarray:
        if (file := places[col]) is None:
            return np.zeros((*size, colours + alpha), dtype)
        return _widened(np.atleast_3d(load(file, entries[file])), dtype, colours, alpha)

    views = Streamed((*grid, *size, colours + alpha), dtype, view)
    white = max(each.white or 0 for each in headers) or None
    tags = tuple(entries[file].tags[0] if file and entries[file].tags else 1 for file in places)
    entry = StoredArray.of(views)._replace(axes=AXES, alpha=alpha or None, white=white)
    entry = entry._replace(linear=headers[0].linear, micrometres=headers[0].micrometres)
    return entry._replace(tags=tags if max(tags) > 1 else ())


def view_header(file: Path) -> StoredArray:
    """The one picture in a file, with its channels last. A microscope's TIFF has a page for each."""
    entry = header(file)
    shape = entry.shape
    if len(shape) == 3 and (
        entry.axes[:1] == ("channel",) or (not entry.axes and shape[0] <= MOST_GREY_ROWS < shape[2])
    ):
        return entry._replace(shape=(*shape[1:], shape[0]), open=lambda: np.moveaxis(entry.open()[...], 0, 2))
    channels_last = (
        entry.axes[:1] == ("y",) if entry.axes else shape[2:] <= (max(4, min(shape[:2], default=0) - 1),)
    )
    if len(shape) == 2 or (len(shape) == 3 and channels_last):
        return entry
    raise FormatError(f"{file} holds a stack of shape {shape}, not one picture.")


def lookalikes(views: list[Path], known: list[Path], size: tuple[int, ...]) -> list[Path]:
    """The pictures beside some `views`, but for the `known`, that have their name, or numbers and size."""
    beside = {file for folder in {view.parent for view in views} for file in visible(folder)} - set(known)
    own = template(views[0].stem)
    found = []
    for name, files in find_series(
        sorted(file for file in beside if file.suffix.lower() in pictures.SUFFIXES)
    ):
        akin = "#" in name or ("#" in own and name.startswith(own.partition("#")[0].rstrip(" (") or "#"))
        if name == own or (akin and not is_companion(name) and _shape(files[0])[:2] == size):
            found += files
    return found


def _entries(folder: Path) -> list[Path]:
    with decoding(folder):
        entries = visible(folder)
    for child in [entry for entry in entries if entry.is_dir() and not zarr_store.is_store(entry)]:
        if child.suffix.lower() != ".lfseg":
            try:
                entries += visible(child)
            except PermissionError:  # such as a drive's lost+found
                continue
    return [entry for entry in entries if entry.is_file() or entry.suffix.lower() == ".zarr"]


def _are_fields(series: Series) -> bool:
    """Whether each file is a light field of its own, as in ``IMG_0001_eslf.png``."""
    return bool(re.search(r"eslf$|_qs#x#", series.template))


def _are_views(arrays: Series) -> bool:
    return len(arrays.files) > FEW and not is_companion(arrays.template) and bool(_shape(arrays.files[0]))


def _likeliest(folder: Path, series: list[Series]) -> list[Path]:
    """The series of views: long, not named as depth or masks, near the top, large and in colour."""
    longest = max((len(each.files) for each in series), default=0)
    series = [each for each in series if 2 * len(each.files) >= longest or _is_capture(folder, each)]
    series = _least_companion(folder, series)
    series = [each for each in series if each.files[0].parent == folder] or series
    series = [each for each in series if _VIEWS_FOLDER.fullmatch(each.files[0].parent.name)] or series
    if len(series) < 2:
        return series[0].files if series else []
    homes = sorted({each.files[0].parent for each in series})
    if len(homes) > 1:
        raise several(folder, homes)
    merits = [_merit(each) for each in series]
    best = [each for each, merit in zip(series, merits, strict=True) if merit == max(merits)]
    if len(best) > 1:
        raise FormatError(
            f"{folder} holds several series of views, which start with "
            f"{listed([each.files[0].name for each in best])}. Give ",
            Option("key"),
            " with a part of the names of one, or ",
            Option("frame"),
            " if they are the frames of a rig's cameras.",
        )
    return best[0].files


def _is_capture(folder: Path, series: Series) -> bool:
    """Whether a series is a grid in a folder of its own, and so no mere extra of a longer one beside it."""
    count, home = len(series.files), series.files[0].parent
    is_grid = count > 2 * FEW and math.isqrt(count) ** 2 == count
    return is_grid and home != folder and not _VIEWS_FOLDER.fullmatch(home.name)


def _least_companion(folder: Path, series: list[Series]) -> list[Series]:
    """Words such as "depth" are counted, since a scene may itself be called "mask"."""
    words = [
        sum(map(is_companion, re.split(r"[\W\d]|(?<!object)_", each.files[0].relative_to(folder).as_posix())))
        for each in series
    ]
    return [each for each, count in zip(series, words, strict=True) if count == min(words)]


def _merit(series: Series) -> tuple[int, ...]:
    file = series.files[len(series.files) // 2]
    if not (shape := _shape(file)):
        return ()
    colour = shape[2:] >= (3,)
    return colour, shape[0] * shape[1], len(series.files), file.suffix.lower() not in pictures.LOSSY


def _shape(file: Path) -> tuple[int, ...]:
    """The shape of the picture in a file; empty if it holds anything else."""
    try:
        return view_header(file).shape
    except LightFieldError:
        return ()


def _common_dtype(entries: dict[Path, StoredArray]) -> np.dtype:
    """Optimisers save a 16-bit view in 8 bits where that loses nothing. Any other mix is a mistake."""
    holders = {entry.dtype: file for file, entry in entries.items()}
    if set(holders) == {np.dtype(np.uint8), np.dtype(np.uint16)}:
        return np.dtype(np.uint16)
    if len(holders) > 1:
        kinds = listed([f"{file.name} is {dtype}" for dtype, file in holders.items()])
        raise FormatError(f"The views in {min(entries).parent} differ in type: {kinds}.")
    return next(iter(holders))


def _widened(view: np.ndarray, dtype: np.dtype, colours: int, alpha: bool) -> np.ndarray:
    """A view that was saved with fewer bits or channels than others, brought to theirs."""
    if view.dtype != dtype:
        view = view.astype(dtype) * 257
    if view.shape[2] == colours + alpha:
        return view
    wide = np.full(
        (*view.shape[:2], colours + alpha), np.iinfo(dtype).max if dtype.kind in "iu" else 1, dtype
    )
    wide[..., :colours] = view[..., : 3 if view.shape[2] > 2 else 1]
    if view.shape[2] == 2:
        wide[..., -1] = view[..., 1]
    return wide
