"""Keep objects that lie side by side in colours that can be told apart."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from lfseg.edits.catalogue import COLOURS, Catalogue, make_entry
from lfseg.edits.store import Labels

_APART = 15  # in CIEDE2000
_REACHES = (1, 8)  # pixels; objects that are so far from each other are neighbours


def told_apart(catalogue: Catalogue, objects: Labels, before: Labels) -> Catalogue:
    """With a new colour for each object that looks like a neighbour in the middle view, since `before`.

    The first objects all differ already, and a colour that the user chose stays.
    """
    free = [
        number
        for number, entry in catalogue.items()
        if number > len(COLOURS) and entry.colour in (make_entry(number).colour, *COLOURS)
    ]
    if not free:
        return catalogue
    (rows, cols, _, width), changed = objects.shape, dict(catalogue)
    row, col = rows // 2, cols // 2
    edit = before.runs(row * cols + col).combined(objects.runs(row * cols + col), np.not_equal)
    if not len(at := np.flatnonzero(edit.labels)):
        return catalogue

    def clashes(number: int, others: set[int]) -> bool:
        colours = tuple(changed[other].colour for other in sorted(others))
        return bool(colours) and _distances(changed[number].colour, colours).min() < _APART

    # Each dab of the brush comes here, so the whole view is searched only if its own rows have a clash.
    top, bottom = (edit.ends - edit.lengths)[at[0]] // width, edit.ends[at[-1]] // width
    near = _neighbours(objects[row, col, max(top - _REACHES[-1], 0) : bottom + _REACHES[-1] + 1])
    if not any(clashes(number, near[number]) for number in free):
        return catalogue
    neighbours = _neighbours(objects[row, col])
    for number in reversed(free):
        if clashes(number, neighbours[number]):
            nearest = np.min([_distances(changed[other].colour, COLOURS) for other in neighbours[number]], 0)
            changed[number] = changed[number]._replace(colour=COLOURS[nearest.argmax()])
    return changed


def _neighbours(view: np.ndarray) -> dict[int, set[int]]:
    found = defaultdict(set)
    for lines in view, view.T:
        for reach in _REACHES:
            one, other = lines[:-reach], lines[reach:]
            meet = (one != other) & (one > 0) & (other > 0)
            for a, b in set(zip(one[meet].tolist(), other[meet].tolist(), strict=True)):
                found[a].add(b)
                found[b].add(a)
    return found


@lru_cache(1 << 12)
def _distances(one: str, others: tuple[str, ...]) -> np.ndarray:
    from skimage.color import deltaE_ciede2000, rgb2lab

    lab = rgb2lab(np.array([[*bytes.fromhex(colour[1:])] for colour in (one, *others)]) / 255)
    return deltaE_ciede2000(np.broadcast_to(lab[0], lab[1:].shape), lab[1:])
