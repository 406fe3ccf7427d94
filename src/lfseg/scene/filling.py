"""Filling gaps in a view: what cannot be seen nearly always continues a surface about its gap."""

from typing import Any, NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.mixing import Index, colour_at, distance

NOTHING = np.float32(-1e30)  # the disparity where no surface is known
#: The eight ways out of a pixel. Those that point back in raster order come first.
WAYS = np.array([(0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1)])

_HOP = 32  # pixels past the rim within which a second surface is sought
_INSIDE, _BASE = 2, 8  # a surface is read this many pixels past its edge, and its slope over this many more
_PER_PIXEL = 1.0  # of distance, in grey levels summed over the channels
_VOTE_RADIUS = 2
_ALIKE = 30.0  # grey levels at which a vote counts half


class Surfaces(NamedTuple):
    """For each pixel of a gap, ``(n, 16)``: the surface at the rim along each way, then those past them."""

    #: The flat pixel at which the surface begins.
    pixel: np.ndarray
    #: Its disparity, continued to the pixel of the gap.
    disparity: np.ndarray
    #: How unlike and how far away that pixel is, in grey levels; infinite where there is no surface.
    cost: np.ndarray

    def cheapest(self, penalty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel of the gap, where the best surface begins, and its cost with a `penalty` added."""
        cost = self.cost + penalty
        best = np.arange(len(cost)), cost.argmin(axis=1)
        return self.pixel[best], cost[best]


def surfaces_about(picture: np.ndarray, depth: np.ndarray, step: np.float32, gap: np.ndarray) -> Surfaces:
    """The surfaces that sorted flat pixels may continue. `depth` is the view's disparity, or `NOTHING`."""
    shape = len(gap), 2 * len(WAYS)
    surfaces = Surfaces(
        np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
    )
    place = np.full(depth.shape, -1, np.int32)
    place.put(gap, np.arange(len(gap)))
    _find_surfaces(picture, depth, step, gap, place, np.empty((len(gap), 2, 3), np.float32), surfaces)
    return surfaces


def vote(picture: np.ndarray, values: np.ndarray, step: float | np.float32, pixels: np.ndarray) -> np.ndarray:
    """For flat `pixels`, the mean of the values, within a `step`, that most like-coloured neighbours have."""
    voted = np.empty(len(pixels), np.float32)
    _vote(picture, values, np.float32(step), pixels, np.empty((3, (2 * _VOTE_RADIUS + 1) ** 2)), voted)
    return voted


@inline
def _along(depth: np.ndarray, y: Index, x: Index, way: int, steps: int) -> np.float32:
    row, col = y + steps * WAYS[way, 0], x + steps * WAYS[way, 1]
    return depth[row, col] if 0 <= row < depth.shape[0] and 0 <= col < depth.shape[1] else NOTHING


@inline
def _next_surface(depth: np.ndarray, y: Index, x: Index, way: int, step: np.float32) -> int:
    """The steps to the surface past the one next to a pixel, or 0 if there is none nearby."""
    last = _along(depth, y, x, way, 1)
    for steps in range(2, _HOP):
        here = _along(depth, y, x, way, steps)
        if here != NOTHING:
            if abs(here - last) > 2 * step:
                return steps
            last = here
    return 0


@inline
def _line(depth: np.ndarray, y: Index, x: Index, way: int, steps: int, step: np.float32) -> tuple[Any, Any]:
    """The disparity and the slope of the surface that begins `steps` away. Its edge is unreliable."""
    edge, inside = _along(depth, y, x, way, steps), _along(depth, y, x, way, steps + _INSIDE)
    if inside == NOTHING or (
        abs(inside - edge) > 2 * step and abs(_along(depth, y, x, way, steps + 1) - edge) < step
    ):
        return edge, 0.0
    middle = _along(depth, y, x, way, steps + _INSIDE + _BASE // 2)
    slope = (inside - _along(depth, y, x, way, steps + _INSIDE + _BASE)) / _BASE
    is_straight = abs(slope) < step and abs(middle + slope * _BASE / 2 - inside) < abs(slope)
    return inside, slope if is_straight else 0.0


@bare_kernel
def _find_surfaces(
    picture: np.ndarray,
    depth: np.ndarray,
    step: np.float32,
    gap: np.ndarray,
    place: np.ndarray,
    lines: np.ndarray,
    surfaces: Surfaces,
) -> None:
    """A pixel at the rim reads the surfaces off the view, and hands them on to the pixels behind it."""
    height, width = depth.shape
    for way in range(len(WAYS)):
        dy, dx = WAYS[way, 0], WAYS[way, 1]
        for turn in range(len(gap)):
            i = np.uint32(turn if way < 4 else len(gap) - 1 - turn)
            y, x = divmod(np.uint32(gap[i]), np.uint32(width))
            own = colour_at(picture, y, x)
            ahead = place[y + dy, x + dx] if 0 <= y + dy < height and 0 <= x + dx < width else i
            for hop in range(2):
                if ahead == i:
                    steps, (level, slope) = 0, (0.0, 0.0)
                elif ahead < 0:
                    steps = _next_surface(depth, y, x, way, step) if hop else 1
                    level, slope = _line(depth, y, x, way, steps, step)
                else:
                    line = lines[np.uint32(ahead), hop]
                    steps, level, slope = int(line[0]) + (line[0] > 0), line[1], line[2]
                lines[i, hop, 0], lines[i, hop, 1], lines[i, hop, 2] = steps, level, slope
                if steps:
                    k, row, col = way + hop * len(WAYS), y + steps * dy, x + steps * dx
                    unlike = distance(own, colour_at(picture, row, col))
                    surfaces.pixel[i, k], surfaces.cost[i, k] = row * width + col, unlike + _PER_PIXEL * steps
                    surfaces.disparity[i, k] = level + slope * min(steps + _INSIDE, 3 * _BASE)


@bare_kernel
def _vote(
    picture: np.ndarray,
    values: np.ndarray,
    step: np.float32,
    pixels: np.ndarray,
    scratch: np.ndarray,
    voted: np.ndarray,
) -> None:
    height, width = values.shape
    choices, weights, sums = scratch[0], scratch[1], scratch[2]
    for i in range(len(pixels)):
        y, x = pixels[i] // width, pixels[i] % width
        own, count, best = colour_at(picture, y, x), 0, 0
        for row in range(max(y - _VOTE_RADIUS, 0), min(y + _VOTE_RADIUS + 1, height)):
            for col in range(max(x - _VOTE_RADIUS, 0), min(x + _VOTE_RADIUS + 1, width)):
                value, k = values[row, col], 0
                while k < count and abs(choices[k] - value) > step:
                    k += 1
                if k == count:
                    choices[k], weights[k], sums[k] = value, 0, 0
                    count += 1
                weight = 1 / (1 + (distance(own, colour_at(picture, row, col)) / _ALIKE) ** 2)
                weights[k] += weight
                sums[k] += weight * value
                best = k if weights[k] > weights[best] else best
        voted[i] = sums[best] / weights[best]
