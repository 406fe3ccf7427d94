"""The views that one view is matched against: which they are, and their planes as the sweep reads them."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.depth.features import (
    AROUND,
    FLAT,
    Filter,
    contrasts,
    detail_correlation,
    fill_features,
    noise_level,
)
from lfseg.depth.lanes import LANES
from lfseg.lightfield import LightField, View

#: The planes of a view. `COVER` holds the rank of the nearest surface known at each pixel, 0 for none.
TONE, DETAIL, COVER = range(3)
#: In `COVER`: outside the frame, or a ray that the file marks as worthless.
NO_RAY = 255
#: Columns on each side of a plane, so that lanes may hang over its edge. One row lies above and below.
PAD = LANES + 2

_VIEWS_ON_AXES, _LONGEST_ARM = 16, 8
_LEAST_WEIGHT = 0.02  # of the heaviest ray in the centre view


class Stack(NamedTuple):
    """A reference view, which comes first in each array, and the views around it."""

    #: ``(n, 3, H + 2, W + 2 * PAD)`` uint8.
    planes: np.ndarray
    #: ``(n, 2)``: a point of disparity ``d`` moves by ``offsets - d * baselines`` pixels of the planes.
    baselines: np.ndarray
    offsets: np.ndarray
    #: ``(n,)``: the direction of each view on the grid. Views of one arm are adjacent, the nearest first.
    arms: np.ndarray
    #: The reference at the planes' size, its `contrasts` and its `noise_level`.
    picture: np.ndarray
    contrast: np.ndarray
    noise: float
    #: Of the reference's detail, between adjacent pixels.
    correlation: float

    @property
    def size(self) -> tuple[int, int]:
        """``(H, W)``."""
        return self.picture.shape[0], self.picture.shape[1]

    @property
    def lengths(self) -> np.ndarray:
        """``(n,)``: each view's baseline along its longer axis."""
        return np.abs(self.baselines).max(axis=1)


def baseline(field: LightField, view: View, other: View) -> float:
    """The distance between two cameras along its longer axis."""
    return float(np.abs(field.positions[other] - field.positions[view]).max())


def find_arms(field: LightField, view: View) -> list[list[View]]:
    """The usable views in each of the directions `AROUND` a view, the nearest first."""
    arms = []
    for down, right in AROUND.tolist():
        line = [(view[0] + k * down, view[1] + k * right) for k in range(1, max(field.grid))]
        line = [at for at in line if 0 <= at[0] < field.grid[0] and 0 <= at[1] < field.grid[1]]
        line = [at for at in line if field.cameras.usable[at] and baseline(field, view, at) > 0]
        arms.append(sorted(line, key=lambda at: baseline(field, view, at)))
    return arms


def thin_arms(arms: list[list[View]]) -> list[list[View]]:
    """About two dozen views, evenly spread to the end of each arm, and half as dense on the diagonals."""
    on_axis = [not (down and right) for down, right in AROUND]
    axes = sum(bool(arm) and straight for arm, straight in zip(arms, on_axis, strict=True))
    most = min(_VIEWS_ON_AXES // max(axes, 1), _LONGEST_ARM)
    counts = [
        min(most if straight else most // 2, len(arm)) for arm, straight in zip(arms, on_axis, strict=True)
    ]
    return [
        [arm[-(-k * len(arm) // n) - 1] for k in range(1, n + 1)] for arm, n in zip(arms, counts, strict=True)
    ]


def build_stack(
    field: LightField, view: View, arms: list[list[View]], shrink: int = 1, progress: Progress = None
) -> Stack:
    """Prepare a view and those in `arms`, made smaller by a whole factor."""
    cameras = field.cameras
    views = [view, *(at for arm in arms for at in arm)]
    picture = _shrunk(field.picture(*view), shrink)
    noise = noise_level(picture)
    how = Filter.for_noise(noise)
    height, width = picture.shape[:2]
    planes = np.empty((len(views), 3, height + 2, width + 2 * PAD), np.uint8)
    least = (
        0.0 if field.weights is None else _LEAST_WEIGHT * float(view_of(field.weights, *field.centre).max())
    )

    def fill(i: int) -> Any:
        own = _shrunk(field.picture(*views[i]), shrink) if i else picture
        planes[i, TONE], planes[i, DETAIL], planes[i, COVER] = 0, FLAT, NO_RAY
        fill_features(own, cameras.gains[views[i]], how, planes[i, TONE], planes[i, DETAIL], PAD)
        cover = planes[i, COVER, 1:-1, PAD:-PAD]
        cover[:] = 0
        if field.weights is not None:
            missing = (view_of(field.weights, *views[i]) < least).astype(np.uint8) * NO_RAY
            cover[_shrunk(missing, shrink) > 0] = NO_RAY
        return None if i else (contrasts(own, noise), detail_correlation(planes[0, DETAIL, 1:-1, PAD:-PAD]))

    contrast, correlation = thread_map(fill, range(len(views)), progress, "Preparing views")[0]
    at = tuple(np.array(views).T)
    return Stack(
        planes,
        (cameras.positions[at] - cameras.positions[view]) / shrink,
        (cameras.offsets[at] - cameras.offsets[view]) / shrink,
        np.repeat(np.arange(-1, len(arms)), [1, *map(len, arms)]),
        picture,
        contrast,
        noise,
        correlation,
    )


def _shrunk(picture: np.ndarray, factor: int) -> np.ndarray:
    return picture if factor == 1 else np.array(Image.fromarray(picture).reduce(factor))
