"""Write labels, disparity, views and pictures. All is streamed, and appears whole or not at all."""

from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import InputError, OutputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress
from lfseg.io.fitting import in_input_order
from lfseg.io.formats import pictures, png
from lfseg.io.formats.base import Streamed, blocks, mapped
from lfseg.io.writing.forms import PNG_TYPES, form_of, save
from lfseg.io.writing.staging import atomic
from lfseg.lightfield import DepthScale, LightField, as_field

_DISPARITY = {
    "content": "disparity",
    "unit": "pixels per step between adjacent views",
    "sign": "larger is nearer; 0 is the plane on which the views agree",
}
_DEPTH = {"content": "depth", "unit": "metres", "sign": "larger is farther"}
_CONFIDENCE = {"content": "confidence", "unit": "0 to 1", "sign": "larger is surer"}
_PNG_PEAK = 65535


def write_labels(
    path: str | Path,
    labels: Array,
    *,
    missing: Any = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write ``(H, W)`` or 4D labels as ``.npy``, ``.tif``, ``.h5``, ``.png``, or a folder of PNGs.

    `missing` is ``(rows, cols)`` bool, as ``field.missing``. Those views are listed in what is written.
    """
    labels = _checked_map(labels, "Labels")
    if labels.dtype.kind not in "bui":
        raise InputError(f"Labels are whole numbers, not {labels.dtype}.")
    if form_of(path) in ("", ".png") and labels.dtype not in PNG_TYPES:
        labels = mapped(labels, np.uint16, _png_labels)
    elif labels.dtype == bool:
        labels = mapped(labels, np.uint8)
    save(path, labels, _marked({"content": "labels"}, missing), overwrite, progress)


def write_disparity(
    path: str | Path,
    disparity: Array,
    *,
    depth_scale: DepthScale | None = None,
    missing: Any = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write ``(H, W)`` or 4D disparity, or with `depth_scale` metres, together with its unit and sign.

    The forms are ``.npy``, ``.tif``, ``.h5``, ``.pfm`` for one view, a folder of PFMs, and ``.png``, which
    holds 65,535 even steps. For ``.npy`` and ``.pfm``, the unit goes into ``NAME.json`` beside them.
    """
    convert = depth_scale.metres if depth_scale else np.asarray
    values = mapped(_checked_map(disparity, "Disparity"), np.float32, convert)
    _save_floats(path, values, _marked(_DEPTH if depth_scale else _DISPARITY, missing), overwrite, progress)


def write_confidence(
    path: str | Path,
    confidence: Array,
    *,
    missing: Any = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write the ``(H, W)`` or 4D confidence of a disparity, in the forms of `write_disparity`."""
    values = mapped(_checked_map(confidence, "Confidence"), np.float32)
    _save_floats(path, values, _marked(_CONFIDENCE, missing), overwrite, progress)


def write_views(
    path: str | Path,
    field: LightField | Array,
    *,
    order_of: LightField | None = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write views as ``.npy``, ``.tif``, ``.h5``, a ``.png`` mosaic, or a folder of PNGs (TIFFs for floats).

    The order of a `LightField` is marked as settled. That of a plain array is inferred when it is read. So is
    that of views which are put back in the order of the files that the light field `order_of` was read from.
    """
    tag: dict[str, Any] = {}
    views = as_field(field).views
    stored = in_input_order(views, order_of) if order_of else views
    if isinstance(field, LightField):
        tag = {"ordered": stored is views, "linear": field.linear, "white": field.metadata.get("white")}
        tag = _marked(tag, missing_views(field, order_of))
    save(path, stored, {"content": "views", **tag}, overwrite, progress)


def write_cutouts(
    path: str | Path,
    field: LightField | Array,
    mask: Array,
    *,
    order_of: LightField | None = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write what a mask covers as RGBA, clear elsewhere: all views, or the centre for ``(H, W)``.

    `order_of` is as for `write_views`.
    """
    field = as_field(field)
    mask = field.check_rays(mask, "mask")
    dtype = field.to_photo(view_of(field.views, *field.centre)).dtype

    def cut(row: int, col: int) -> np.ndarray:
        inside = (view_of(mask, row, col) if len(mask.shape) == 4 else np.asarray(mask)) != 0
        rgba = np.full((*field.size, 4), np.iinfo(dtype).max, dtype)
        rgba[..., :3] = field.to_photo(view_of(field.views, row, col))
        return rgba * inside[..., None]

    cutouts = Streamed((*field.shape, 4), dtype, cut) if len(mask.shape) == 4 else cut(*field.centre)
    stored = in_input_order(cutouts, order_of) if order_of else cutouts
    save(
        path,
        stored,
        {**_marked({}, missing_views(field, order_of)), "content": "cutout", "ordered": stored is cutouts},
        overwrite,
        progress,
    )


def write_image(path: str | Path, picture: Any, *, overwrite: bool = False) -> None:
    """Write one grey or colour picture. Floats lie in 0..1, and stay floats where the format allows."""
    picture = np.asarray(picture)
    if picture.ndim not in (2, 3) or not picture.size or picture.shape[2:] > (4,):
        raise InputError(f"A picture has shape (H, W) or (H, W, 1 to 4 channels), not {picture.shape}.")
    suffix = Path(path).suffix.lower()
    if suffix in (".npy", ".tif", ".tiff", ".h5", ".hdf5") or (
        suffix == ".png" and picture.dtype in PNG_TYPES
    ):
        save(path, picture, {"content": "picture"}, overwrite, None)
        return
    if picture.dtype != np.uint8:
        white = LightField(np.atleast_3d(picture)[None, None]).white
        picture = np.rint(np.clip(picture / white, 0, 1) * 255).astype(np.uint8)
    with atomic(path, overwrite) as staged:
        (png.write if suffix == ".png" else pictures.write_bytes)(staged, picture)


def missing_views(field: LightField, order_of: LightField | None) -> np.ndarray:
    """``field.missing``, in the order of the files that `order_of` was read from, if that is given."""
    missing = field.missing[..., None, None]
    return np.asarray(in_input_order(missing, order_of) if order_of else missing)[..., 0, 0]


def _marked(tag: dict[str, Any], missing: Any) -> dict[str, Any]:
    return tag | {"missing": np.argwhere(missing).tolist()} if np.any(missing) else tag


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
    path: str | Path, values: Array, tag: dict[str, Any], overwrite: bool, progress: Progress
) -> None:
    if form_of(path) == ".png":
        finite = (block[np.isfinite(block)] for _, block in blocks(values, None))
        ends = [float(end) for block in finite if block.size for end in (block.min(), block.max())] or [0.0]
        low, step = min(ends), (max(ends) - min(ends)) / (_PNG_PEAK - 1) or 1.0
        tag = tag | {"offset": low - step, "step": step, "value": "offset + step * grey; grey 0 is unknown"}
        values = mapped(
            values, np.uint16, lambda view: np.where(np.isfinite(view), np.rint((view - low) / step) + 1, 0)
        )
    save(path, values, tag, overwrite, progress)
