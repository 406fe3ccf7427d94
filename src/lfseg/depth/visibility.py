"""Which views see a point: a z-buffer of the current disparity in each view's cover."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.threads import thread_map
from lfseg.depth.lanes import LANES, load, lowest, store
from lfseg.depth.stack import NO_RAY, PAD, RIM, Stack
from lfseg.geometry.cameras import project

_NEAREST = NO_RAY - 1
_DRAWN_TOGETHER = 0.4  # pixels: points whose shifts differ by less are moved as one


class Ranks(NamedTuple):
    """The scale on which covers hold disparity: 1 at `low` and 254 at `high`."""

    low: float
    high: float

    @property
    def unit(self) -> float:
        """The disparity from one rank to the next."""
        return (self.high - self.low) / (_NEAREST - 1)

    def of(self, disparity: np.ndarray) -> np.ndarray:
        """The nearest ranks, as uint8."""
        return np.clip((disparity - self.low) / self.unit + 1.5, 1, _NEAREST).astype(np.uint8)


def draw_cover(stack: Stack, disparity: np.ndarray, ranks: Ranks) -> None:
    """Project the reference's surfaces into every view, where they hide what lies behind."""
    own = np.zeros(stack.cover.shape[1:], np.uint8)
    own[RIM:-RIM, PAD:-PAD] = ranks.of(disparity)
    # A point touches the four pixels around where it lands.
    spread = np.maximum(own[1:], own[:-1])
    spread[:, 1:] = np.maximum(spread[:, 1:], spread[:, :-1])

    def draw(view: int) -> None:
        cover = stack.cover[view]
        cover *= cover == NO_RAY
        if not view:
            np.maximum(cover, own, out=cover)
            return
        together = int(
            np.clip(_DRAWN_TOGETHER / (ranks.unit * np.abs(stack.poses[view, :2]).max()) + 1, 1, _NEAREST)
        )
        middles = ranks.low + ranks.unit * (np.arange(NO_RAY) - 1.0)
        shifts = np.floor(np.stack(project(stack.poses[view], 0, 0, middles), axis=1)).astype(np.int64)
        _draw(spread, shifts, together, cover)

    thread_map(draw, range(len(stack.planes)))


@bare_kernel
def _draw(spread: np.ndarray, shifts: np.ndarray, together: int, cover: np.ndarray) -> None:
    height, pitch = spread.shape
    for y in range(height):
        for x in range(PAD, pitch - PAD + 1, LANES):
            left = load(spread, y * pitch + x)
            while True:
                nearest = -lowest(left * -1)
                if nearest == 0:
                    break
                farthest = max(nearest - together + 1, 1)
                rest = left & (left <= farthest - 1)
                row, col = (
                    y + 1 + shifts[(nearest + farthest) // 2, 0],
                    x + shifts[(nearest + farthest) // 2, 1],
                )
                if 0 <= row < height and 0 <= col <= pitch - LANES:
                    store(cover, row * pitch + col, max(load(cover, row * pitch + col), left - rest))
                left = rest
