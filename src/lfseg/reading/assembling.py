"""From settled views to the light field: the wanted part, its truth, and the record of how it was read."""

from typing import Any

import numpy as np

from lfseg.core.channels import picked
from lfseg.core.lazy import Array, view_of
from lfseg.core.notes import Note
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.lightfield import DepthScale, LightField
from lfseg.reading import files, truth
from lfseg.reading.formats.base import check_fits, mapped, regrid
from lfseg.reading.inference.names import listed
from lfseg.reading.inference.order import Arrangement
from lfseg.reading.part import Part
from lfseg.reading.stored import Stored


def assemble(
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
    whole = part.shape[2:] == shape[2:]
    for name, each in {"frames": stored.chosen, "files": whole and stored.files}.items():
        if each:
            on_grid = arrangement.order.apply(np.reshape(each, arrangement.grid))
            field.metadata[name] = on_grid[part.box[:2]].tolist()
    if stored.known.focal_length:
        field.metadata["focal_length"] = stored.known.focal_length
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
