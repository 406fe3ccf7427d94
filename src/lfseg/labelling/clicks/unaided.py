"""Outline without the model: marks are taken as scribbles, and regions give the other readings."""

from collections.abc import Sequence

import numpy as np

from lfseg.core.lazy import view_of
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks.choice import middle
from lfseg.labelling.clicks.evidence import Evidence
from lfseg.labelling.clicks.mending import box_of, honouring
from lfseg.labelling.clicks.outliner import Start, differs
from lfseg.labelling.scribbles import Scribbler
from lfseg.lightfield import View
from lfseg.regions.hierarchy import Hierarchy

_LEVELS = (10, 40, 160, 640)


class UnaidedOutliner:
    """Stands in for an `Outliner` of a whole view."""

    def __init__(self, scribbler: Scribbler, hierarchy: Hierarchy, view: View, evidence: Evidence) -> None:
        self._scribbler, self._hierarchy, self._view, self._evidence = scribbler, hierarchy, view, evidence

    def readings(self, marks: Sequence[Mark], start: Start | None = None) -> list[np.ndarray]:
        """As for `Outliner`."""
        outside, inside = sides = np.zeros((2, *self._evidence.depth.shape), bool)
        for y, x, kind in marks:
            if kind <= MarkKind.INSIDE:
                sides[int(kind), y, x] = True
        box = None
        if crop := box_of(marks):
            if not inside.any() and (free := ~outside[crop]).any():
                inside[crop][middle(free)] = True
            if inside[crop].sum() == inside.sum():
                box = *self._view, crop[0].start, crop[1].start, crop[0].stop, crop[1].stop
        mask = np.zeros_like(inside) if start is None else start.mask
        mask = mask | self._cut(inside & ~mask, np.zeros_like(inside), box)
        if (mask & outside).any():
            mask &= self._cut(inside, outside, box)
        found, nodes = [honouring(mask, marks, self._evidence)], view_of(self._hierarchy.index, *self._view)
        for level in _LEVELS:
            regions = self._hierarchy.table(min(level, self._hierarchy.n_leaves)).take(nodes)
            other = np.isin(regions, regions[inside])
            if not (other & outside).any() and differs(other, found):
                found.append(honouring(other, marks, self._evidence))
        return found

    def _cut(self, inside: np.ndarray, outside: np.ndarray, box: Sequence[int] | None) -> np.ndarray:
        if not inside.any():
            return inside
        pixels, (row, col) = np.flatnonzero(inside | outside), self._view
        rays = pixels + (row * self._scribbler.field.grid[1] + col) * inside.size
        return (
            view_of(self._scribbler.solve(rays, 2 - inside.take(pixels).astype(np.uint8), box=box), row, col)
            == 1
        )
