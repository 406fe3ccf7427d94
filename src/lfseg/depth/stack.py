"""The views that one view is matched against, laid out for the sweep."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import kernel
from lfseg.core.threads import thread_map
from lfseg.depth.lanes import LANES
from lfseg.lightfield import LightField, View

SECTORS = 8
PAD = LANES + 2
LUMA, DETAIL, RED, BLUE, COVER = range(5)
NO_RAY = 255


class Stack(NamedTuple):
    """The reference view, then the others in order of their direction from it."""

    planes: np.ndarray
    baselines: np.ndarray
    offsets: np.ndarray
    sectors: np.ndarray


def choose_views(field: LightField, view: View, rings: int, radius: float = np.inf) -> list[View]:
    """Up to `rings` views in each of eight directions, spread evenly out to `radius` steps."""
    chosen = []
    for dr, dc in ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)):
        arm = [(view[0] + k * dr, view[1] + k * dc) for k in range(1, int(min(max(field.grid), radius)) + 1)]
        arm = [(r, c) for r, c in arm if 0 <= r < field.grid[0] and 0 <= c < field.grid[1]]
        arm = [each for each in arm if field.cameras.usable[each]]
        picks = np.unique(np.ceil(np.arange(1, rings + 1) * len(arm) / rings).astype(int)) - 1
        chosen += [arm[i] for i in picks if arm]
    return chosen


def build_stack(field: LightField, view: View, others: list[View], shrink: int = 1) -> Stack:
    cameras = field.cameras
    at = tuple(np.array([view, *others]).T)
    baselines = (cameras.positions[at] - cameras.positions[view]) / shrink
    offsets = (cameras.offsets[at] - cameras.offsets[view]) / shrink
    steps = np.array([view, *others]) - view
    sector = np.round(np.arctan2(*steps[1:].T) / (2 * np.pi) * SECTORS).astype(int) % SECTORS
    height, width = (-(-side // shrink) for side in field.size)
    planes = np.zeros((len(baselines), 5, height + 2, width + 2 * PAD), np.uint8)
    planes[:, COVER] = NO_RAY
    planes[:, COVER, 1:-1, PAD:-PAD] = 0

    def fill(i: int) -> None:
        each = [view, *others][i]
        picture = field.picture(*each)
        if shrink > 1:
            from PIL import Image

            picture = np.array(Image.fromarray(picture).reduce(shrink))
        _fill_planes(picture, cameras.gains[each], planes[i])

    thread_map(fill, range(len(planes)))
    return Stack(planes, baselines, offsets, 1 + np.searchsorted(sector, np.arange(SECTORS + 1)))


@kernel
def _fill_planes(picture: np.ndarray, gain: np.ndarray, planes: np.ndarray) -> None:
    height, width = picture.shape[:2]
    luma = np.empty((height + 2, width + 2), np.float32)
    for y in range(height + 2):
        for x in range(width + 2):
            pixel = picture[min(max(y - 1, 0), height - 1), min(max(x - 1, 0), width - 1)]
            r, g, b = pixel[0] * gain[0], pixel[1] * gain[1], pixel[2] * gain[2]
            luma[y, x] = (r + g + b) / 3
            planes[LUMA, y, x + PAD - 1] = min(luma[y, x] + 0.5, 255)
            planes[RED, y, x + PAD - 1] = min(max(128.5 + r - g, 0), 255)
            planes[BLUE, y, x + PAD - 1] = min(max(128.5 + b - g, 0), 255)
    for y in range(1, height + 1):
        for x in range(1, width + 1):
            around = luma[y - 1, x] + luma[y + 1, x] + luma[y, x - 1] + luma[y, x + 1]
            planes[DETAIL, y, x + PAD - 1] = min(max(128.5 + 2 * luma[y, x] - around / 2, 0), 255)
