"""The forms that depth, regions and the user's earlier mask give to one of the model's masks."""

from collections.abc import Sequence

import numpy as np
import scipy

from lfseg.core.masks import bounds, grown
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks.evidence import Evidence, Parts

_SPECK = 0.01  # of a mask's area
_DAB = 0.008  # of the picture's longer side: the radius of what a click gets if nothing else will do


def forms(
    evidence: Evidence, mask: np.ndarray, clicks: Sequence[Mark], earlier: np.ndarray | None
) -> dict[str, np.ndarray]:
    """By name, those that differ."""
    snapped, filled = _snapped(evidence.surfaces, mask, clicks)
    made = {"given": mask, "snapped": snapped, "filled": filled, "extended": _extended(mask, snapped)}
    made["regional"] = _snapped(evidence.regions, mask, clicks)[1]
    if earlier is not None:
        made["local"] = changed_at(clicks, earlier, mask)
    distinct: dict[str, np.ndarray] = {}
    for name, form in made.items():
        if not any(np.array_equal(form, other) for other in distinct.values()):
            distinct[name] = form
    return distinct


def with_surfaces(evidence: Evidence, mask: np.ndarray, clicks: Sequence[Mark]) -> np.ndarray:
    """A mask in which each click that it defies has its whole surface."""
    changed, ids = mask.copy(), evidence.surfaces.ids
    for y, x, side in clicks:
        if mask[y, x] != side:
            changed[ids == ids[y, x]] = side
    return changed


def _snapped(parts: Parts, mask: np.ndarray, clicks: Sequence[Mark]) -> tuple[np.ndarray, np.ndarray]:
    """With each part wholly on the side that most of it has, and then also with all of those clicked on.

    A part that a click puts on the other side stays divided.
    """
    most = 2 * np.bincount(parts.ids[mask], minlength=len(parts.areas)) > parts.areas
    outside, inside = clicked = np.zeros((2, len(most)), bool)
    for y, x, side in clicks:
        clicked[int(side), parts.ids[y, x]] = True
    whole, allowed, wanted = 1, 2, 4
    states = whole * (most & ~outside) + allowed * (most | inside) + wanted * (inside & ~outside)
    state = states.astype(np.uint8).take(parts.ids)
    snapped = (state & whole > 0) | (mask & (state & allowed > 0))
    return snapped, snapped | (state & wanted > 0)


def _extended(mask: np.ndarray, snapped: np.ndarray) -> np.ndarray:
    """With the limbs that its surfaces have beyond it: not slivers, nor the ground that leaves the view."""
    limbs = ~grown(~snapped | mask, 1)
    if not limbs.any():
        return mask
    crop, mask = bounds(limbs := grown(limbs, 1)), mask.copy()
    pieces = np.zeros(mask.shape, np.int32)
    pieces[crop] = scipy.ndimage.label(limbs[crop])[0]
    ground = np.concatenate([[0], pieces[0], pieces[-1], pieces[:, 0], pieces[:, -1]])
    mask[crop] |= ~np.isin(pieces[crop], ground, kind="table")
    return mask


def changed_at(clicks: Sequence[Mark], earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """An `earlier` mask with just those pieces of a `later` one's changes that some clicks ask for."""
    mask = earlier.copy()
    for y, x, side in clicks:
        if mask[y, x] != side == later[y, x]:
            change = later & ~mask if side else mask & ~later
            rows, cols = crop = bounds(change)
            pieces = scipy.ndimage.label(change[crop])[0]
            mask[crop][pieces == pieces[y - rows.start, x - cols.start]] = side
    return mask


def cleaned(mask: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Without specks and pinholes, but for those that are surfaces of their own."""
    if not mask.any():
        return mask
    mask, (ids, areas) = mask.copy(), evidence.surfaces
    crop = bounds(mask)
    part, ids = mask[crop], ids[crop]
    held = np.bincount(ids[part], minlength=len(areas))
    most, least = 2 * held > areas, _SPECK * held.sum()
    for side, belongs in (True, ~most), (False, most | (held > least)):
        pieces = scipy.ndimage.label(np.pad(part == side, 1, constant_values=not side))[0]
        small = np.bincount(pieces.ravel()) < least
        small[[0, pieces[0, 0]]] = False
        part[small.take(pieces[1:-1, 1:-1]) & belongs.take(ids)] = not side
    return mask


def honouring(mask: np.ndarray, marks: Sequence[Mark], evidence: Evidence) -> np.ndarray:
    """A mask within the box, if no click lies outside that, and with each click on its side."""
    clicks, mask = [mark for mark in marks if mark.kind <= MarkKind.INSIDE], mask.copy()
    if box := box_of(marks):
        boxed = np.zeros_like(mask)
        boxed[box] = True
        if all(boxed[y, x] for y, x, inside in clicks if inside):
            mask &= boxed
    radius, ids = max(round(_DAB * max(mask.shape)), 2), evidence.surfaces.ids
    for y, x, side in clicks:
        if mask[y, x] != side:
            crop = np.s_[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]
            rows, cols = np.ogrid[
                tuple(slice(*part.indices(n)) for part, n in zip(crop, mask.shape, strict=True))
            ]
            distance = np.hypot(rows - y, cols - x)
            dab = (distance <= radius) & (ids[crop] == ids[y, x])
            for other in clicks:
                dab &= (other.kind == side) | (distance < np.hypot(rows - other.y, cols - other.x))
            mask[crop][dab] = side
    return mask


def box_of(marks: Sequence[Mark]) -> tuple[slice, slice] | None:
    """The pixels of the box among some marks."""
    corners = [mark for mark in marks if mark.kind > MarkKind.INSIDE]
    return (slice(corners[0].y, corners[1].y + 1), slice(corners[0].x, corners[1].x + 1)) if corners else None
