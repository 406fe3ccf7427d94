"""Keep objects that lie side by side in colours that can be told apart."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from lfseg.edits.catalogue import COLOURS, Catalogue, make_entry
from lfseg.edits.store import Labels

_APART = 15  # in CIEDE2000
_REACHES = (1, 8)  # pixels; objects that are so far from each other are neighbours


def told_apart(catalogue: Catalogue, objects: Labels) -> Catalogue:
    """With a new colour for each object that looks like a neighbour in the middle view.

    The first objects all differ already, and a colour that the user chose stays.
    """
    free = [
        number
        for number, entry in catalogue.items()
        if number > len(COLOURS) and entry.colour in (make_entry(number).colour, *COLOURS)
    ]
    if not free:
        return catalogue
    changed, neighbours = dict(catalogue), _neighbours(objects[objects.shape[0] // 2, objects.shape[1] // 2])
    for number in filter(neighbours.__contains__, reversed(free)):
        choices = [changed[number].colour, *COLOURS]
        nearest = _distances(choices, [changed[other].colour for other in neighbours[number]]).min(axis=1)
        if nearest[0] < _APART:
            changed[number] = changed[number]._replace(colour=choices[nearest.argmax()])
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


def _distances(these: list[str], those: list[str]) -> np.ndarray:
    return np.array([[_distance(one, other) for other in those] for one in these])


@lru_cache(1 << 16)
def _distance(one: str, other: str) -> float:
    from skimage.color import deltaE_ciede2000, rgb2lab

    return float(deltaE_ciede2000(*rgb2lab(np.array([[*bytes.fromhex(c[1:])] for c in (one, other)]) / 255)))
