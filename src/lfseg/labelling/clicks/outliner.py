"""From marks on one picture to the masks that they may mean."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import ndimage

from lfseg.edits.prompts import Kind, Mark
from lfseg.labelling.clicks.choice import Candidate, box_of, candidates, ranked
from lfseg.labelling.clicks.evidence import Evidence, bounds, iou

if TYPE_CHECKING:
    from lfseg.labelling.clicks.network import Encoding, Network

_MOST_TURNS = 8  # after which the remaining clicks are given together
_SAME = 0.85  # the IoU from which two masks are one reading
_SPECK = 0.01  # of a mask's area
_DAB = 0.015  # of the picture's longer side: the radius of what a click gets if nothing else will do


class Start(NamedTuple):
    """A mask to go on from."""

    #: Those that it answers.
    marks: tuple[Mark, ...]
    mask: np.ndarray
    #: What the model made of them, if it was asked.
    logits: np.ndarray | None = None


class Outliner:
    """Takes marks in turn as a user gives them, each from the mask before. So one more costs one turn."""

    def __init__(self, network: "Network", encoding: "Encoding", evidence: Evidence) -> None:
        self._network, self._encoding, self.evidence = network, encoding, evidence
        self._turns: dict[tuple[bytes, tuple[Mark, ...]], list[Start]] = {}

    def readings(self, marks: Sequence[Mark], start: Start | None = None) -> list[np.ndarray]:
        """Masks that differ and that honour the marks, the likeliest first."""
        found, earlier, self._turns = [start] if start else [], self._turns, {}
        while waiting := [mark for mark in marks if not start or mark not in start.marks]:
            if start is None:
                waiting = [mark for mark in waiting if mark.kind > Kind.INSIDE] or waiting[:1]
            elif len(self._turns) < _MOST_TURNS:
                waiting = [mark for mark in waiting if start.mask[mark.y, mark.x] != mark.kind][:1] or waiting
            given = (*start.marks, *waiting) if start else tuple(waiting)
            key = np.packbits(start.mask).tobytes() if start else b"", given
            found = self._turns[key] = earlier.get(key) or self.best(given, self.candidates(given, start))
            start = found[0]
        return [each.mask for each in found]

    def candidates(self, marks: Sequence[Mark], start: Start | None = None) -> list[Candidate]:
        """All that there is to choose from in one turn."""
        masks = self._network.decode(self._encoding, marks, *start[1:] if start else ())
        return candidates(self.evidence, masks, marks, start.mask if start else None)

    def best(self, marks: tuple[Mark, ...], found: list[Candidate]) -> list[Start]:
        """The likeliest candidate, then the likeliest from each other answer of the model if it differs."""
        found = ranked(found, lone=len(marks) == 1)
        starts = [
            Start(marks, found[0].mask, found[0].logits)
            if found
            else Start(marks, np.zeros(self._encoding.size, bool))
        ]
        for source in dict.fromkeys(each.source for each in found):
            mask, _, logits, traits = next(each for each in found if each.source == source)
            if not traits["defied"] and differs(mask, [each.mask for each in starts]):
                starts.append(Start(marks, mask, logits))
        return [
            each._replace(mask=honouring(cleaned(each.mask, self.evidence), marks, self.evidence))
            for each in starts
        ]


def differs(mask: np.ndarray, others: list[np.ndarray]) -> bool:
    """Whether a mask is another reading than each of the others."""
    return all(iou(mask, other) < _SAME for other in others)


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
        pieces = ndimage.label(np.pad(part == side, 1, constant_values=not side))[0]
        small = np.bincount(pieces.ravel()) < least
        small[[0, pieces[0, 0]]] = False
        part[small.take(pieces[1:-1, 1:-1]) & belongs.take(ids)] = not side
    return mask


def honouring(mask: np.ndarray, marks: Sequence[Mark], evidence: Evidence) -> np.ndarray:
    """A mask within the box, if no click lies outside that, and with each click on its side."""
    clicks, mask = [mark for mark in marks if mark.kind <= Kind.INSIDE], mask.copy()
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
