"""How one image holds a light field: as lenslets, a mosaic or a quilt."""

from typing import NamedTuple

import numpy as np

from lfseg.core.errors import FormatError, InputError

LAYOUTS = ("lenslet", "mosaic", "quilt")


class Layout(NamedTuple):
    """One of `LAYOUTS`, and the ``(rows, cols)`` of pixels under a lenslet, or of tiles."""

    kind: str
    grid: tuple[int, int]

    def split(self, image: np.ndarray) -> np.ndarray:
        """The views in an ``(H, W)`` or ``(H, W, C)`` image. A quilt gives one row, from its bottom left."""
        rows, cols = self.grid
        height, width = image.shape[0] // rows, image.shape[1] // cols
        rest = image.shape[2:]
        if self.kind == "lenslet":
            cells = image[: height * rows, : width * cols].reshape(height, rows, width, cols, *rest)
            return np.moveaxis(cells, (1, 3), (0, 1))
        # What is left over lies at the top of a quilt, which is filled from the bottom.
        top = image.shape[0] - height * rows if self.kind == "quilt" else 0
        tiles = image[top : top + height * rows, : width * cols].reshape(rows, height, cols, width, *rest)
        tiles = tiles.swapaxes(1, 2)
        return tiles[::-1].reshape(1, -1, height, width, *rest) if self.kind == "quilt" else tiles


def infer_layout(image: np.ndarray, kind: str | None = None, grid: tuple[int, int] | None = None) -> Layout:
    """The layout of an image, as far as `kind` and `grid` do not give it."""
    if kind not in (None, *LAYOUTS):
        raise InputError(f"The layout is one of {', '.join(LAYOUTS)}, not {kind!r}.")
    if kind is None or grid is None:
        raise FormatError("It looks like an ordinary picture. Give layout and grid if it is a light field.")
    return Layout(kind, grid)
