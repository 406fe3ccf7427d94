"""Tidy an object in every view: its islands, its holes and its outline."""

import math
from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

import numpy as np
import scipy
import skimage

from lfseg.core.errors import InputError
from lfseg.core.lazy import view_of
from lfseg.core.masks import Crop, bounds, grown
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.edits.runs import KEEP, Runs
from lfseg.edits.store import Labels
from lfseg.labelling.scribbles import Scribbler
from lfseg.lightfield import LightField, View

Tidying: TypeAlias = Literal["remove_islands", "fill_holes", "smooth", "snap", "take_rest"]

_SMALL = 0.1  # of the object's area in a view
_SIGMA, _REACH = 2.0, 6.0  # pixels


def check_tidying(how: str, size: float | None) -> None:
    """Refuse what a user may have mistyped."""
    if how not in get_args(Tidying):
        raise InputError(f"The ways to tidy are {', '.join(get_args(Tidying))}, not {how!r}.")
    if size is not None and not (isinstance(size, int | float | np.number) and 0 < size < math.inf):
        raise InputError(f"The size must be a number of pixels above 0, not {size!r}.")


def tidied(
    field: LightField,
    objects: Labels,
    label: int,
    how: Tidying,
    size: float | None,
    scribbler: Scribbler | None,
    progress: Progress = None,
) -> Labels:
    """The objects with one tidied, or the very same if no ray changes. Only snapping takes a scribbler."""
    reach = min(size or (_SIGMA if how == "smooth" else _REACH), max(field.size))
    snapped = _snapper(scribbler, objects, label, math.ceil(reach)) if scribbler else None

    def patch(view: View) -> Runs:
        old = view_of(objects, *view)
        mask, new = old == label, np.full(old.shape, KEEP, np.int32)
        if how == "take_rest":
            new[old == 0] = label
        elif mask.any():
            crop = bounds(mask, 4 * math.ceil(reach))
            old, mask = old[crop], mask[crop]
            if snapped:
                wanted = snapped(view, crop, mask)
            elif how == "smooth":
                wanted = _smoothed(mask, reach)
            elif how == "fill_holes":
                wanted = mask | (
                    _small(scipy.ndimage.binary_fill_holes(mask) & ~mask, mask, size, 1) & (old == 0)
                )
            else:
                wanted = mask & ~_small(mask, mask, size, 2)
            new[crop] = np.where(
                wanted == mask, KEEP, np.where(wanted, label, _surroundings(old, mask, wanted))
            )
        return Runs.of_view(new)

    views = [view for view in np.ndindex(field.grid) if not field.missing[view]]
    patches = zip(views, thread_map(patch, views, progress, "Tidying"), strict=True)
    changed = {row * field.grid[1] + col: runs for (row, col), runs in patches if (runs.labels != KEEP).any()}
    return objects.patched(changed.__getitem__, views=changed)


def _small(parts: np.ndarray, mask: np.ndarray, size: float | None, connectivity: int) -> np.ndarray:
    """The pieces of `parts` of at most `size` pixels, or else small beside `mask`, but for its largest."""
    pieces = scipy.ndimage.label(parts, scipy.ndimage.generate_binary_structure(2, connectivity))[0]
    areas = np.bincount(pieces.ravel(), parts.ravel())
    small = areas <= (size or _SMALL * np.count_nonzero(mask))
    if parts is mask:
        small &= areas < areas.max()
    return small.take(pieces) & parts


def _smoothed(mask: np.ndarray, sigma: float) -> np.ndarray:
    """Twice the blur less the blur of the blur, which neither shrinks a curve nor wipes out a thin part."""
    blurred = scipy.ndimage.gaussian_filter(mask.astype(np.float32), sigma, mode="nearest")
    return 2 * blurred - scipy.ndimage.gaussian_filter(blurred, sigma, mode="nearest") > 0.5


def _surroundings(labels: np.ndarray, mask: np.ndarray, wanted: np.ndarray) -> np.ndarray | int:
    """The nearest label outside a mask, which takes what the object gives up."""
    if mask.all() or not (mask & ~wanted).any():
        return 0
    return labels[
        tuple(scipy.ndimage.distance_transform_edt(mask, return_distances=False, return_indices=True))
    ]


def _snapper(
    scribbler: Scribbler, objects: Labels, label: int, reach: int
) -> Callable[[View, Crop, np.ndarray], np.ndarray]:
    """One view is scribbled but for a band along the outline. Each view follows within its own band."""
    field = scribbler.field

    def band(mask: np.ndarray) -> np.ndarray:
        return grown(mask, reach) & grown(~mask, reach)

    shows = (view for view in [field.centre, *np.ndindex(field.grid)] if label in view_of(objects, *view))
    row, col = next(shows, field.centre)
    mask = view_of(objects, row, col) == label
    # A part that is thinner than the band keeps its middle line. Thinning the rest too would take long.
    bulk = grown(mask & ~band(mask), reach)
    thin = skimage.morphology.skeletonize(mask & ~bulk) & ~grown(bulk, reach)
    pixels = np.flatnonzero(~band(mask) | thin)
    found = scribbler.solve(pixels + (row * field.grid[1] + col) * mask.size, 2 - mask.take(pixels))
    return lambda view, crop, held: np.where(band(held), view_of(found, *view)[crop] == 1, held)
