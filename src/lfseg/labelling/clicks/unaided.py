"""Outline without the model: marks are taken as scribbles, and regions give the other readings."""

from collections.abc import Sequence

import numpy as np

from lfseg.core.lazy import view_of
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks.choice import Answer, middle
from lfseg.labelling.clicks.evidence import Evidence
from lfseg.labelling.clicks.mending import box_of, honouring
from lfseg.labelling.clicks.outliner import Outliner, Start, differs
from lfseg.labelling.scribbles import Scribbler
from lfseg.lightfield import View
from lfseg.regions.hierarchy import Hierarchy

_LEVELS = (10, 40, 160, 640)


class UnaidedOutliner(Outliner):
    """For a whole view."""

    def __init__(self, evidence: Evidence, scribbler: Scribbler, hierarchy: Hierarchy, view: View) -> None:
        super().__init__(evidence)
        self._scribbler, self._hierarchy, self._view = scribbler, hierarchy, view

    def _sides(self, marks: Sequence[Mark]) -> tuple[np.ndarray, np.ndarray, Sequence[int] | None]:
        """The masks of the clicks inside and outside, and the box. A box with no click is clicked on."""
        outside, inside = sides = np.zeros((2, *self.evidence.depth.shape), bool)
        for y, x, kind in marks:
            if kind <= MarkKind.INSIDE:
                sides[int(kind), y, x] = True
        box = None
        if crop := box_of(marks):
            if not inside.any() and (free := ~outside[crop]).any():
                inside[crop][middle(free)] = True
            if inside[crop].sum() == inside.sum():
                box = *self._view, crop[0].start, crop[1].start, crop[0].stop, crop[1].stop
        return inside, outside, box

    def _answers(self, marks: Sequence[Mark], start: Start | None) -> list[Answer]:
        inside, outside, box = self._sides(marks)
        mask = np.zeros_like(inside) if start is None else start.mask
        mask = mask | self._cut(inside & ~mask, np.zeros_like(inside), box)
        if (mask & outside).any():
            mask &= self._cut(inside, outside, box)
        return [Answer(mask)]

    def _finished(self, marks: Sequence[Mark], found: list[Start]) -> list[np.ndarray]:
        (inside, outside, _), nodes = self._sides(marks), view_of(self._hierarchy.index, *self._view)
        masks = [each.mask for each in found]
        for level in _LEVELS:
            regions = self._hierarchy.table(min(level, self._hierarchy.n_leaves)).take(nodes)
            other = np.isin(regions, regions[inside])
            if not (other & outside).any() and differs(other, masks):
                masks.append(honouring(other, marks, self.evidence))
        return masks

    def _cut(self, inside: np.ndarray, outside: np.ndarray, box: Sequence[int] | None) -> np.ndarray:
        if not inside.any():
            return inside
        pixels, (row, col) = np.flatnonzero(inside | outside), self._view
        rays = pixels + (row * self._scribbler.field.grid[1] + col) * inside.size
        return (
            view_of(self._scribbler.solve(rays, 2 - inside.take(pixels).astype(np.uint8), box=box), row, col)
            == 1
        )
