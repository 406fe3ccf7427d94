"""Write labels, disparity, views and pictures. All is streamed, and appears whole or not at all."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import InputError, OutputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.core.staging import atomic
from lfseg.edits.catalogue import Catalogue, including, to_json
from lfseg.lightfield import DepthScale, LightField, View, as_field
from lfseg.reading.formats.base import mapped
from lfseg.reading.inference.layout import LAYOUTS
from lfseg.reading.mapping import in_input_order, place_in_input
from lfseg.reading.single_image import QUILT
from lfseg.source import Source
from lfseg.writing import encoders
from lfseg.writing.forms import PNG_TYPES, Facts, Looks, form_of, save

DISPARITY = {
    "content": "disparity",
    "unit": "pixels per step between adjacent views",
    "sign": "larger is nearer; 0 is the plane on which the views agree",
}
_DEPTH = {"content": "depth", "unit": "metres", "sign": "larger is farther"}
_CONFIDENCE = {"content": "confidence", "unit": "0 to 1", "sign": "larger is surer"}
_PNG_PEAK = 65535
_MOST_OBLONG = 2  # a quilt's long side over its short one


def write_labels(
    path: str | Path,
    labels: Array,
    *,
    legend: Catalogue | None = None,
    names: Any = None,
    orientations: Any = 1,
    missing: Any = None,
    facts: Facts = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write ``(H, W)`` or 4D labels as ``.npy``, ``.tif``, ``.h5``, ``.png``, or a folder of PNGs.

    `missing` is ``(rows, cols)`` bool, as ``field.missing``. Those views are listed in what is written, and
    so are the `facts` of any writer, such as ``project.provenance``. With a `legend`, as
    ``project.catalogue`` or empty, PNGs get a palette if all labels are below 256. The list goes beside them.
    `names` are ``(rows, cols)`` files of the views, after which those of a folder are named. A PNG or TIFF
    of one view is stored under that view's Exif tag in `orientations`, as its photo is.
    """
    labels = _checked_map(labels, "Labels")
    if labels.dtype.kind not in "bui":
        raise InputError(f"Labels are whole numbers, not {labels.dtype}.")
    form, palette = form_of(path), b""
    tag = marked({"content": "labels"}, missing, facts) | ({"legend": to_json(legend)} if legend else {})
    if form in ("", ".png") and legend is not None and _fit_a_byte(labels):
        labels, colours = mapped(labels, np.uint8), including(legend, range(256))
        palette = bytes.fromhex("000000" + "".join(colours[label].colour[1:] for label in range(1, 256)))
    elif form in ("", ".png") and labels.dtype not in PNG_TYPES:
        labels = mapped(labels, np.uint16, _png_labels)
    elif labels.dtype == bool:
        labels = mapped(labels, np.uint8)
    save(path, labels, tag, overwrite, progress, Looks(names, orientations, palette))


def write_disparity(
    path: str | Path,
    disparity: Array,
    *,
    depth_scale: DepthScale | None = None,
    names: Any = None,
    orientations: Any = 1,
    missing: Any = None,
    facts: Facts = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write ``(H, W)`` or 4D disparity, or with `depth_scale` metres, together with its unit and sign.

    The forms are ``.npy``, ``.tif``, ``.h5``, ``.pfm`` for one view, a folder of PFMs, and ``.png``, which
    holds 65,535 even steps. For ``.npy`` and ``.pfm``, the unit goes into ``NAME.json`` beside them.
    The other options are as for `write_labels`.
    """
    convert = depth_scale.metres if depth_scale else np.asarray
    values = mapped(_checked_map(disparity, "Disparity"), np.float32, convert)
    tag = marked(_DEPTH if depth_scale else DISPARITY, missing, facts)
    _save_floats(path, values, tag, overwrite, progress, Looks(names, orientations))


def write_confidence(
    path: str | Path,
    confidence: Array,
    *,
    names: Any = None,
    orientations: Any = 1,
    missing: Any = None,
    facts: Facts = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write the ``(H, W)`` or 4D confidence of a disparity, in the forms of `write_disparity`."""
    values = mapped(_checked_map(confidence, "Confidence"), np.float32)
    _save_floats(
        path, values, marked(_CONFIDENCE, missing, facts), overwrite, progress, Looks(names, orientations)
    )


def write_views(
    path: str | Path,
    field: LightField | Array,
    *,
    layout: str | None = None,
    order_of: LightField | None = None,
    facts: Facts = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write views as ``.npy``, ``.tif``, ``.h5``, ``.mat``, ``.png``, or a folder of PNGs (TIFFs for floats).

    A `layout` makes one image of them: ``"mosaic"``, as any PNG is, ``"lenslet"``, or ``"quilt"``, which
    holds the middle row from left to right, and goes to its `quilt_path`. With `order_of`, views go back in
    the order of the files that it was read from. The order of a `LightField` is noted, for `read` to take.
    """
    if layout not in (None, *LAYOUTS) or (layout and not form_of(path)):
        raise InputError(f"A layout is one of {', '.join(LAYOUTS)}, and needs a file such as OUT.png.")
    tag: dict[str, Any] = {"content": "views", "layout": layout} if layout else {"content": "views"}
    settled, field = isinstance(field, LightField), as_field(field)
    if layout == "quilt":
        path, tag["grid"] = quilt_path(path, field), _quilt_grid(Path(path), field)
        tag["views"] = field.grid[1]
        field, order_of = (
            field.derived(
                row := field.views[field.centre[0]][None],
                source=replace(Source.of_array(row.shape), white=field.white),
            ),
            None,
        )
    stored = in_input_order(field.views, order_of) if order_of else field.views
    if settled:
        tag |= {
            "ordered": stored is field.views,
            "linear": field.linear,
            "white": field.source.white,
        }
        if order_of and not tag["ordered"]:
            tag["order"] = str(order_of.source.file_order)
    save(path, stored, marked(tag, settled and missing_views(field, order_of), facts), overwrite, progress)


def quilt_path(path: str | Path, field: LightField) -> Path:
    """With ``_qs``, the columns, rows and aspect in its name, by which Looking Glass knows a quilt."""
    path, (height, width) = Path(path), field.size
    rows, cols = _quilt_grid(path, field)
    ending = "" if QUILT.search(path.stem) else f"_qs{cols}x{rows}a{round(width / height, 4)}"
    return path.with_stem(path.stem + ending)


def _quilt_grid(path: Path, field: LightField) -> tuple[int, int]:
    """As the name says, or else the squarest. It has spare tiles only where no full one is near square."""
    count, (height, width) = field.grid[1], field.size
    if count == 1:
        raise InputError("A quilt holds a row of views, but this light field is one column.")
    grids = [(-(-count // cols), cols) for cols in range(count, 0, -1)]
    if named := QUILT.search(path.stem):
        if (grid := (int(named[2]), int(named[1]))) not in grids:
            raise InputError(f"{path.name} does not fit a row of {count} views. Leave out its {named[0]}.")
        return grid

    def cost(grid: tuple[int, int]) -> tuple[bool, int, int]:
        short, long = sorted((grid[0] * height, grid[1] * width))
        return grid[0] * grid[1] > count or long > _MOST_OBLONG * short, long, short

    return min(grids, key=cost)


def write_image(path: str | Path, picture: Any, *, facts: Facts = None, overwrite: bool = False) -> None:
    """Write one grey or colour picture. Floats lie in 0..1, and stay floats where the format allows."""
    picture = np.asarray(picture)
    if picture.ndim not in (2, 3) or not picture.size or picture.shape[2:] > (4,):
        raise InputError(f"A picture has shape (H, W) or (H, W, 1 to 4 channels), not {picture.shape}.")
    suffix = Path(path).suffix.lower()
    if suffix in (".npy", ".tif", ".tiff", ".h5", ".hdf5", ".mat") or (
        suffix == ".png" and picture.dtype in PNG_TYPES
    ):
        save(path, picture, {"content": "picture", **(facts or {})}, overwrite, None)
        return
    if picture.dtype != np.uint8:
        white = LightField(np.atleast_3d(picture)[None, None]).white
        picture = np.rint(np.clip(picture / white, 0, 1) * 255).astype(np.uint8)
    with atomic(path, overwrite) as staged:
        (encoders.write_png if suffix == ".png" else encoders.write_picture)(staged, picture)


def like_files(field: LightField, view: View | None = None) -> dict[str, Any]:
    """The options with which the writers make all views, or one, like the files that `field` came from."""
    source = field.source
    if view is None:
        return {
            "names": source.names,
            "orientations": source.orientations,
            "missing": missing_views(field, field),
        }
    return {"orientations": source.orientations[place_in_input(field, view)].item()}


def missing_views(field: LightField, order_of: LightField | None) -> np.ndarray:
    """``field.missing``, in the order of the files that `order_of` was read from, if that is given."""
    missing = field.missing[..., None, None]
    return np.asarray(in_input_order(missing, order_of) if order_of else missing)[..., 0, 0]


def marked(tag: dict[str, Any], missing: Any, facts: Facts) -> dict[str, Any]:
    """A tag with the views that are missing, and a caller's facts."""
    return {**tag, **({"missing": np.argwhere(missing).tolist()} if np.any(missing) else {}), **(facts or {})}


def _fit_a_byte(labels: Array) -> bool:
    return labels.dtype == np.uint8 or all(
        0 <= each.min() <= each.max() < 256 for _, each in encoders.blocks(labels, None)
    )


def _checked_map(array: Any, what: str) -> Array:
    array = array if hasattr(array, "dtype") else np.asarray(array)
    if len(array.shape) not in (2, 4) or not all(array.shape) or array.dtype.kind not in "buif":
        raise InputError(f"{what} must be numbers of shape (H, W) or (rows, cols, H, W), not {array.shape}.")
    return array


def _png_labels(view: np.ndarray) -> np.ndarray:
    for label in (int(view.max()), int(view.min())):
        if not 0 <= label <= _PNG_PEAK:
            raise OutputError(
                f"A PNG holds labels from 0 to 65,535, but there is a {label:,}. Write .npy, .tif or .h5."
            )
    return view


def _save_floats(
    path: str | Path, values: Array, tag: dict[str, Any], overwrite: bool, progress: Progress, looks: Looks
) -> None:
    if form_of(path) == ".png":
        finite = (block[np.isfinite(block)] for _, block in encoders.blocks(values, None))
        ends = [float(end) for block in finite if block.size for end in (block.min(), block.max())] or [0.0]
        low, step = min(ends), (max(ends) - min(ends)) / (_PNG_PEAK - 1) or 1.0
        tag = tag | {"offset": low - step, "step": step, "value": "offset + step * grey; grey 0 is unknown"}
        values = mapped(
            values, np.uint16, lambda view: np.where(np.isfinite(view), np.rint((view - low) / step) + 1, 0)
        )
    save(path, values, tag, overwrite, progress, looks)
