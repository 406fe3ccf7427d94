"""What the canvas shows over the objects: the selection's outline, stripes on a preview, and the clicks."""

from collections.abc import Sequence

import numpy as np

from lfseg.core.lazy import Array, Box, LazyArray
from lfseg.edits.prompts import Prompts

PALE, DARK, STRIPE, INSIDE, OUTSIDE = range(1, 6)
COLOURS = np.array(
    [(0, 0, 0, 0), (1, 1, 1, 1), (0, 0, 0, 0.9), (1, 1, 1, 0.45), (0, 0.75, 0.2, 1), (0.95, 0.1, 0.1, 1)]
)
_ONE_WIDE = 560  # pixels; in a view with a longer side, lines are wider
_STRIPE_GAP, _DOT = 8, 6  # in widths of a line


class Guides(LazyArray):
    """Indices into `COLOURS`, drawn in whichever slice is read."""

    def __init__(
        self, objects: Array, selected: Sequence[int], preview: Array | None, prompts: Prompts | None
    ) -> None:
        super().__init__(objects.shape, np.uint8)
        self._objects, self._selected, self._preview, self._prompts = (
            objects,
            selected,
            preview,
            prompts or Prompts(),
        )
        self._scale = max(objects.shape[2:]) / _ONE_WIDE
        self._width = max(1, round(self._scale))

    def read(self, box: Box) -> np.ndarray:
        row, col, y, x = np.ogrid[box]
        out = np.zeros(np.broadcast(row, col, y, x).shape, np.uint8)
        marked = np.zeros(out.shape, bool)
        if self._selected:
            marked |= np.isin(self._objects[box], self._selected, kind="sort")
        if self._preview is not None:
            previewed = self._preview[box] != 0
            out[previewed & ((y + x) % (_STRIPE_GAP * self._width) < self._width)] = STRIPE
            marked |= previewed
        if marked.any():
            self._outline(out, marked)
        for kind, rays in (INSIDE, self._prompts.inside), (OUTSIDE, self._prompts.outside):
            for ray in rays:
                self._dot(out, np.equal(row, ray[0]) & np.equal(col, ray[1]), y - ray[2], x - ray[3], kind)
        return out

    def _outline(self, out: np.ndarray, marked: np.ndarray) -> None:
        """A pale line inside and a dark one outside show on any surface."""
        edge, width = np.zeros(marked.shape, bool), self._width
        for axis in 2, 3:
            lines, edges = marked.swapaxes(0, axis), edge.swapaxes(0, axis)
            differs = lines[:-width] != lines[width:]
            edges[:-width] |= differs
            edges[width:] |= differs
        out[edge] = np.where(marked[edge], PALE, DARK)

    def _dot(
        self, out: np.ndarray, here: np.ndarray, down: np.ndarray, across: np.ndarray, kind: int
    ) -> None:
        """A disc with a plus or a minus on it, so that colour alone need not tell them apart."""
        radius = max(2, _DOT * self._scale)
        rows, cols = (np.flatnonzero(abs(each) <= radius + self._width) for each in (down, across))
        if here.any() and len(rows) and len(cols):
            near = np.s_[:, :, rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1]
            down, across = abs(down[near[:3]]), abs(across[..., near[3]])
            far, thin = np.hypot(down, across), self._width / 2
            sign = ((down <= thin) | ((across <= thin) & (kind == INSIDE))) & (far <= 0.6 * radius)
            dot = np.where((far > radius) | (sign & (radius > 3)), PALE, kind)
            np.copyto(out[near], dot, "unsafe", where=here & (far <= radius + self._width))
