"""`read`: from a path to a light field in the convention."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.limits import check_size
from lfseg.core.notes import Note
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_map
from lfseg.geometry.likeness import are_unrelated
from lfseg.io import files
from lfseg.io.formats import pictures
from lfseg.io.formats.base import Streamed, check_fits, naming, regrid
from lfseg.io.inference.names import listed
from lfseg.io.inference.order import Arrangement, infer_grid, infer_order
from lfseg.io.inference.view_order import ViewOrder
from lfseg.io.part import Part, whole_numbers
from lfseg.io.single_image import Calibration
from lfseg.io.stored import Grid, Stored, open_stored
from lfseg.lightfield import DepthScale, LightField

SUFFIXES = (*pictures.SUFFIXES, *files.ARRAY_SUFFIXES, *files.LYTRO_SUFFIXES)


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
    key: str | None = None,
    white: str | Path | None = None,
    dark: str | Path | None = None,
    progress: Progress = None,
) -> LightField:
    """Open a folder of views, one image that holds them all, or an array. What is not given is inferred.

    Parameters
    ----------
    path
        A folder, an image, or a ``.npy``, ``.npz``, ``.mat``, HDF5, TIFF or Zarr array.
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
    key
        Which array of a file, or which files of a folder by a part of their names.
    white, dark
        The frames that calibrate a raw lenslet image, or ``"none"``. By default, those that lie beside it.

    Returns
    -------
    LightField
        Its `notes` say what was found and inferred. The views are in memory,
        except those of a Zarr store.
    """
    source = files.existing(path)
    if source.suffix.lower() == ".lfseg":
        raise FormatError(f"{path} is a project, not a light field. Open it with lfseg.Project.open.")
    if grid is not None:
        rows, cols = whole_numbers(grid, 2, "grid is (rows, cols), both at least 1")
        grid = rows, cols
    given = None if order is None else ViewOrder.parse(order)
    report(progress, "Reading", 0.0)
    with naming(source):
        stored = open_stored(source, layout, grid, key, Calibration(white, dark))
        check_size(stored.views.shape)
    linear = bool(stored.tag.get("linear", stored.linear) if linear is None else linear)
    if grid is not None and stored.layout in ("views", "array"):
        _impose(stored, grid)

    # A part is cut from views that are still on the disk, so that the whole never has to fit in memory.
    whole = central is None and crop is None and shrink == 1
    views, weights = _split(stored, stored.views, span(progress, 0, 0.9)) if whole else (stored.views, None)
    arrangement = _arrange(stored, views, given, linear)
    if arrangement.doubt and stored.layout == "views" and grid is None:
        _check_related(stored, views, linear)

    def arranged(array: Array) -> Array:
        return arrangement.order.apply(regrid(array, arrangement.grid))

    views = arranged(views)
    shape = tuple(views.shape[:4])
    part = Part.of(shape, central, crop, shrink)
    if not whole:
        views, weights = _split(stored, part.of_views(views), span(progress, 0.1, 1))
        stored.notes.append(
            Note("found", "Only a part was read: {}x{} views of {}x{} pixels.".format(*part.shape))
        )
    elif weights is not None:
        weights = arranged(weights)
    if weights is not None:
        stored.notes.append(Note("guessed", "The last channel is taken as each ray's weight."))
    if linear:
        stored.notes.append(Note("guessed", "The values are taken as linear light.", "linear", "no"))
    absent = np.isin(arrangement.order.sources(arrangement.grid), stored.absent)[part.box[:2]]
    if missing := np.argwhere(absent).tolist():
        where = listed([str(tuple(view)) for view in missing])
        stored.notes.append(
            Note("missing", f"Missing are {len(missing)} of the {absent.size} views: {where}.")
        )

    maps = {what: arranged(m) if m.ndim == 4 else m for what, m in _usable_truth(stored, arrangement).items()}
    scale = stored.known.depth_scale
    notes = [*stored.notes, *stored.known.notes]
    metadata: dict[str, Any] = {
        "source": str(stored.path.resolve()),
        "layout": stored.layout,
        "stored_grid": list(arrangement.grid),
        "order": str(arrangement.order),
        "doubt": str(arrangement.doubt or ""),
        "missing": missing,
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
    if stored.lattice is not None:
        metadata["lattice"] = [list(pair) for pair in stored.lattice[:3]]
    report(progress, "Reading", 1.0)
    return _field(
        source,
        _kept(views),
        weights=weights,
        linear=linear,
        depth_scale=scale and DepthScale(scale.factor / part.shrink, scale.shift / part.shrink),
        name=source.resolve().name if source.is_dir() else source.stem,
        metadata=metadata,
        true_disparity=part.of_disparity(maps["disparity"]) if "disparity" in maps else None,
        true_labels=part.of_labels(maps["labels"]) if "labels" in maps else None,
    )


def _field(source: Path, views: Array, **options: Any) -> LightField:
    with naming(source):
        return LightField(views, **options)


def _kept(views: Array) -> Array:
    """Views on the disk, with those last used kept in memory."""
    if not isinstance(views, Streamed):
        return views
    return PerView(views.shape, views.dtype, views.view)


def _impose(stored: Stored, grid: Grid) -> None:
    count = math.prod(stored.views.shape[:2])
    if math.prod(grid) != count:
        raise FormatError(
            f"{stored.path} holds {count} views, but a grid of {grid[0]}x{grid[1]} has {math.prod(grid)}."
        )
    stored.views, stored.grid_known = regrid(stored.views, grid), True


def _arrange(stored: Stored, views: Array, given: ViewOrder | None, linear: bool) -> Arrangement:
    """The grid and the order of the stored views, with a note of how each was settled."""
    field = _field(stored.path, _kept(_channels(views)[0]), linear=linear)
    if not stored.grid_known:
        with naming(stored.path):
            found = infer_grid(field)
        stored.notes.append(
            Note("guessed", "No grid is stated, so {}x{} is inferred.".format(*found.grid), "grid")
        )
    elif given is None and not stored.tag.get("ordered"):
        found = infer_order(field)
    else:
        found = Arrangement(field.grid, ViewOrder())
    if given is not None:
        stored.notes.append(Note("found", f"The view order was given: {given.describe()}."))
        return Arrangement(found.grid, given)
    if any(found.order):
        text = f"The views were reordered to fit their parallax: {found.order.describe()}."
        stored.notes.append(Note("reordered", text, "order", "as-stored"))
    else:
        stored.notes.append(Note("found", "The views are in the order in which they were stored."))
    if found.doubt:
        stored.notes.append(found.doubt)
    return found


def _check_related(stored: Stored, views: Array, linear: bool) -> None:
    field = _field(stored.path, _kept(_channels(views)[0]), linear=linear)
    if are_unrelated(field.picture, field.grid):
        raise FormatError(
            f"The {math.prod(field.grid)} images in {stored.path} look like unrelated photos, "
            "not views of one scene. If they are a light field, give --grid ROWSxCOLS or --order as-stored."
        )


def _usable_truth(stored: Stored, arrangement: Arrangement) -> dict[str, Array]:
    """The true maps, without those of a centre view that the new order has moved off the centre."""
    rows, cols = arrangement.grid
    sources = arrangement.order.sources(arrangement.grid)
    if sources[sources.shape[0] // 2, sources.shape[1] // 2] == rows // 2 * cols + cols // 2:
        return stored.known.maps
    maps = {what: values for what, values in stored.known.maps.items() if values.ndim == 4}
    if len(maps) < len(stored.known.maps):
        stored.known.notes.append(
            Note("unused", "The truth of one view is left out, since that view is no longer the centre.")
        )
    return maps


def _channels(views: Array) -> tuple[Array, Array | None]:
    """The colours and the weights of 5D views, without reading them."""
    dtype = views.dtype.newbyteorder("=")
    count = views.shape[4] - (views.shape[4] in (2, 4))
    if count == views.shape[4] and dtype == views.dtype:
        return views, None

    def pick(shape: tuple[int, ...], channel: int | slice) -> Streamed:
        return Streamed(shape, dtype, lambda row, col: view_of(views, row, col)[..., channel].astype(dtype))

    weights = pick(views.shape[:4], -1) if count < views.shape[4] else None
    return pick((*views.shape[:4], count), slice(count)), weights


def _split(stored: Stored, views: Array, progress: Progress) -> tuple[Array, Array | None]:
    """The colours and the weights, decoded on all cores. Weights that are the same everywhere are dropped."""
    colours, weights = _channels(views)
    if stored.lazy or (colours is views and type(views) is np.ndarray and views.flags.c_contiguous):
        return colours, weights
    check_fits(stored.path, views)
    colours = np.empty(colours.shape, colours.dtype)
    weights = None if weights is None else np.empty(weights.shape, weights.dtype)

    def fill(place: tuple[int, ...]) -> None:
        view = view_of(views, *place)
        colours[place] = view[..., : colours.shape[4]]
        if weights is not None:
            weights[place] = view[..., -1]

    thread_map(fill, np.ndindex(views.shape[:2]), progress, "Reading")
    return colours, None if weights is None or weights.min() == weights.max() else weights
