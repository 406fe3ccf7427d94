"""`read`: from a path to a light field in the convention."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.channels import picked
from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, view_of
from lfseg.core.notes import Note
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_map
from lfseg.io import files, folders, truth
from lfseg.io.archives import unpacked
from lfseg.io.arranging import settle
from lfseg.io.formats import pictures, zarr_store
from lfseg.io.formats.base import check_fits, mapped, naming, regrid
from lfseg.io.handheld import film
from lfseg.io.handheld.opening import Choice, choose_photos, open_film, rectified
from lfseg.io.inference import rigs
from lfseg.io.inference.names import listed
from lfseg.io.inference.order import Arrangement
from lfseg.io.inference.view_order import ViewOrder
from lfseg.io.part import Part, whole_numbers
from lfseg.io.single_image import Calibration
from lfseg.io.stored import Grid, Stored, Wanted, open_stored
from lfseg.lightfield import DepthScale, LightField

SUFFIXES = (*pictures.SUFFIXES, *files.ARRAY_SUFFIXES, *files.LYTRO_SUFFIXES, *film.SUFFIXES, ".zip")


def can_read(path: str | Path) -> bool:
    """Whether `read` may have something to say about a path. Only its name is looked at."""
    return Path(path).is_dir() or Path(path).suffix.lower() in SUFFIXES


def read(
    path: str | Path,
    layout: str | None = None,
    grid: Grid | None = None,
    *,
    order: str | ViewOrder | None = None,
    central: int | None = None,
    crop: tuple[int, int, int, int] | None = None,
    shrink: int = 1,
    linear: bool | None = None,
    channels: Any = None,
    key: str | None = None,
    frame: int | None = None,
    stretch: tuple[int, int] | None = None,
    frames: int | Sequence[int] | None = None,
    rectify: bool = True,
    white: str | Path | None = None,
    dark: str | Path | None = None,
    progress: Progress = None,
) -> LightField:
    """Open a folder of views, one image that holds them all, an array or a film. The rest is inferred.

    Parameters
    ----------
    path
        A folder or its zip, an image, an MPO, a film, or a ``.npy``, ``.npz``, ``.mat``, HDF5, TIFF or Zarr
        array.
    layout
        How one image holds the views: ``"lenslet"``, ``"mosaic"`` or ``"quilt"``.
    grid
        ``(rows, cols)`` as stored: of the views, of the pixels under a lenslet, or of a quilt's tiles.
    order
        ``"as-stored"``, or any of ``snake-rows``, ``snake-cols``, ``transpose``, ``flip-rows`` and
        ``flip-cols`` with commas between them.
    central
        Keep only this many rows and columns of views about the centre.
    crop
        ``(top, left, height, width)`` in the input's pixels.
    shrink
        Divide the height and the width by this whole number.
    linear
        Whether the values are linear light.
    channels
        The numbers of the channels to use, from 0.
    key
        Which array of a file, or which files of a folder by a part of their names.
    frame
        Which of a rig's frames, by the number in its names. The path ``FOLDER@NUMBER`` says the same.
    stretch
        The first and the last frame of a film, or photo of a burst, to choose views from; counted from 0.
    frames
        How many of them to take as views, or else the number of each.
    rectify
        Whether to turn views that do not face one way, as from a hand-held camera or a hand-built rig.
    white, dark
        The frames that calibrate a raw lenslet image, or ``"none"``. By default, those that lie beside it.

    Returns
    -------
    LightField
        Its `notes` say what was found and inferred. The views are in memory,
        except those of a Zarr store.
    """
    source, frame = _source(path, frame)
    if source.suffix.lower() == ".lfseg":
        raise FormatError(f"{path} is a project, not a light field. Open it with lfseg.Project.open.")
    if grid is not None:
        rows, cols = whole_numbers(grid, 2, "grid is (rows, cols), both at least 1")
        grid = rows, cols
    given = None if order is None else ViewOrder.parse(order)
    wanted = Wanted(layout, grid, key, frame, Calibration(white, dark))
    report(progress, "Reading", 0.0)
    with ExitStack() as stack:
        stack.enter_context(naming(source))
        zipped = source.suffix.lower() == ".zip" and source.is_file()
        inner = stack.enter_context(unpacked(source, span(progress, 0, 0.1))) if zipped else source
        choice, values = Choice(stretch, frames), {"channels": channels, "linear": linear}
        filmed = inner.is_file() and inner.suffix.lower() in film.SUFFIXES
        start = 0.7 if filmed else 0.2
        stored = open_film(inner, choice, span(progress, 0, start)) if filmed else open_stored(inner, wanted)
        if not stored.chosen and any(each is not None for each in choice):
            stored = choose_photos(stored, choice, values, span(progress, 0.1, start))
        if (central, crop, shrink) == (None, None, 1) and not (stored.lazy or stored.others):
            check_fits(stored.path, stored.views)
        stored = rectified(stored, values, grid is not None) if rectify else stored
        stored, arrangement = settle(stored, grid, given, **values)
        stored.lazy &= not zipped
        field = _assembled(
            stored, arrangement, (central, crop, shrink), channels, linear, span(progress, start, 1)
        )
        if zipped:  # its files are about to go
            for name in ("true_disparity", "true_labels"):
                setattr(field, name, None if getattr(field, name) is None else np.array(getattr(field, name)))
    field.name = source.resolve().name if source.is_dir() else source.stem
    field.name += "" if stored.frame is None else f"@{stored.frame}"
    field.metadata["source"] = str(
        (source if zipped else stored.path if stored.frame is None else source).resolve()
    )
    report(progress, "Reading", 1.0)
    return field


def rig_frames(path: str | Path, **options: Any) -> dict[Path, list[Path]]:
    """For a folder with numbered frames of a rig: the path by which `read` opens each, and its files.

    Empty for anything else. `options` are those of `read`.
    """
    source = Path(path)
    wanted = Wanted(*(options.get(name) for name in ("layout", "grid", "key", "frame")))
    if not source.is_dir() or zarr_store.is_store(source) or wanted.frame is not None:
        return {}
    if not rigs.split(folders.find_input(source, wanted.key, wanted.layout is not None)).ways:
        return {}
    stored = open_stored(source, wanted)
    if stored.others:
        stored, _ = settle(
            stored, wanted.grid, None, channels=options.get("channels"), linear=options.get("linear")
        )
    return {Path(f"{source.absolute()}@{number}"): take for number, take in stored.takes.items()}


def _source(path: str | Path, frame: Any) -> tuple[Path, int | None]:
    """The path that exists, and the frame that the option or the path's end asks for."""
    if frame is not None:
        (frame,) = whole_numbers(frame, 1, "frame is the number in a frame's names", least=0)
    if (
        isinstance(path, str | Path)
        and (found := re.fullmatch(r"(.+)@(\d+)", str(path)))
        and not Path(path).exists()
    ):
        return files.existing(found[1]), int(found[2])
    return files.existing(path), frame


def _assembled(
    stored: Stored,
    arrangement: Arrangement,
    cut: tuple[Any, ...],
    channels: Any,
    linear: bool | None,
    progress: Progress,
) -> LightField:
    """The part that is wanted, in order and in memory, with its truth and all that is known of it."""

    def arranged(array: Array) -> Array:
        return array if len(array.shape) == 2 else arrangement.order.apply(regrid(array, arrangement.grid))

    views, notes = arranged(stored.views), stored.notes
    shape = tuple(views.shape[:4])
    part = Part.of(shape, *cut)
    if part.shape != shape:
        notes.append(Note("found", "Only a part was read: {}x{} views of {}x{} pixels.".format(*part.shape)))
    colours, weighted = stored.channels(channels)
    views, weights = _loaded(stored, part.of_views(views), colours, weighted, progress)
    if weights is not None:
        notes.append(Note("guessed", "The last channel is taken as each ray's weight.", "channels"))
    if linear is None and stored.linear:
        notes.append(Note("guessed", "The values are taken as linear light.", "linear", "no"))
    scale, (central, crop, _) = stored.known.depth_scale, cut
    field = LightField(
        views,
        weights=weights,
        linear=bool(stored.linear if linear is None else linear),
        depth_scale=scale and DepthScale(scale.factor / part.shrink, scale.shift / part.shrink),
        metadata={"channels": colours, "white": stored.white},
    )
    if not stored.lazy or stored.tag.get("missing"):
        field.metadata["missing"] = missing = np.argwhere(field.missing).tolist()
        if missing:
            where = listed([str(tuple(view)) for view in missing])
            text = f"Of the {field.missing.size} views, {len(missing)} {'is' if len(missing) == 1 else 'are'}"
            notes.append(Note("missing", f"{text} missing or black: {where}."))

    maps = {what: arranged(values) for what, values in _usable_truth(stored, arrangement, field).items()}
    if "labels" in maps:
        field.true_labels = part.of_labels(maps["labels"])
    if "disparity" in maps:
        field.true_disparity = part.of_disparity(maps["disparity"])
        if truth.has_wrong_sign(field, field.true_disparity):
            field.true_disparity = mapped(field.true_disparity, np.float32, np.negative)
            notes.append(Note("doubt", truth.WRONG_SIGN))
    notes += stored.known.notes
    field.metadata |= {
        "layout": stored.layout,
        "stored_grid": list(arrangement.grid),
        "order": str(arrangement.order),
        "doubt": str(arrangement.doubt or ""),
        "input_shape": list(shape),
        "part": {
            "central": None if central is None else int(central),
            "crop": None if crop is None else list(map(int, crop)),
            "shrink": part.shrink,
        },
        "truth": {what: files.fingerprint(stored.known.sources[what]) for what in maps},
        "notes": list(map(str, notes)),
        "findings": [note._asdict() for note in notes],
    }
    if stored.chosen:
        field.metadata["frames"] = arrangement.order.apply(np.reshape(stored.chosen, arrangement.grid))[
            part.box[:2]
        ].tolist()
    if stored.lattice is not None:
        field.metadata["lattice"] = [list(pair) for pair in stored.lattice[:3]]
    return field


def _usable_truth(stored: Stored, arrangement: Arrangement, field: LightField) -> dict[str, Array]:
    """The true maps, without those of a centre view that is missing, or that the new order has moved."""
    rows, cols = arrangement.grid
    sources = arrangement.order.sources(arrangement.grid)
    stayed = sources[sources.shape[0] // 2, sources.shape[1] // 2] == rows // 2 * cols + cols // 2
    if not stored.known.maps or (stayed and field.centre == (field.grid[0] // 2, field.grid[1] // 2)):
        return stored.known.maps
    maps = {what: values for what, values in stored.known.maps.items() if values.ndim == 4}
    if len(maps) < len(stored.known.maps):
        text = "The truth of one view is left out, since that view is no longer the centre."
        stored.known.notes.append(Note("unused", text))
    return maps


def _loaded(
    stored: Stored, views: Array, colours: list[int], weighted: bool, progress: Progress
) -> tuple[Array, Array | None]:
    """The colours and the weights, decoded on all cores. Weights that are the same everywhere are dropped."""
    whole = colours == list(range(views.shape[4]))
    ready = whole and type(views) is np.ndarray and views[0, 0].flags.c_contiguous and views.dtype.isnative
    if stored.lazy or (ready and views.size == stored.views.size):
        return picked(views, colours), picked(views, views.shape[4] - 1) if weighted else None
    check_fits(stored.path, views)
    dtype = views.dtype.newbyteorder("=")
    values = np.empty((*views.shape[:4], len(colours)), dtype)
    weights = np.empty(views.shape[:4], dtype) if weighted else None

    def fill(place: tuple[int, ...]) -> None:
        view = view_of(views, *place)
        values[place] = view if whole else view[..., colours]
        if weights is not None:
            weights[place] = view[..., -1]

    thread_map(fill, np.ndindex(views.shape[:2]), progress, "Reading")
    return values, None if weights is None or weights.min() == weights.max() else weights
