"""Which scene point each ray of a view shows.

Points are splatted through a z-buffer. Rounding leaves that in doubt at depth edges and in gaps, so those
rays, the free rays of Hog et al., are decided one by one.
"""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.scene.points import Points, Sight, land, mismatch

NOTHING = np.float32(-1e30)  # the z-buffer where no point has landed
#: The eight ways out of a pixel. Those that point back in raster order come first.
WAYS = np.array([(0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1)])

# What speaks against a point for a free ray, in grey levels summed over the channels.
_PER_SQUARED_PIXEL = 10.0
_SETTLED = 10.0  # no other point is tried after one this good
_AGAINST_GIVEN = 120.0
_PER_PIXEL_OF_GAP = 2.0
_FOR_NOT_BEING_FARTHEST = 60.0
_AROUND = np.vstack([(0, 0), WAYS[::2], WAYS[1::2]])
_NO_MAP = np.zeros((0, 0), np.float32)


def splat(points: Points, sight: Sight, step: np.float32) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nearest point at each pixel, or -1; its disparity; and the flat pixels that are in doubt.

    A change of disparity over `step` between neighbours is a depth edge.
    """
    size = sight.picture.shape[:2]
    index, depth = np.full(size, -1, np.int32), np.full(size, NOTHING)
    doubtful = np.zeros(size, bool)
    _splat(points, sight, index, depth)
    _mark_edges(depth, step, np.empty((2, size[1] + 2), np.float32), doubtful)
    free = np.flatnonzero(doubtful)
    _close_cracks(points, sight, step, free, index, depth)
    return index, depth, free


def render(points: Points, sight: Sight, step: np.float32, given: np.ndarray | None = None) -> np.ndarray:
    """The point that each pixel shows. `given` is a user's disparity for the view."""
    splatted, _, free = splat(points, sight, step)
    index = splatted.copy()
    _decide(points, sight, step, _NO_MAP if given is None else given, free, splatted, index)
    gaps = free[index.ravel()[free] < 0]
    if len(gaps):
        _fill_gaps(points, sight, step, gaps, nearest_known(gaps, index.shape), index)
    return index


def nearest_known(unknown: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """For sorted flat pixels, the steps along each of `WAYS` to one not among them; 0 if there is none."""
    place = np.full(size, -1, np.int32)
    place.ravel()[unknown] = np.arange(len(unknown))
    steps = np.zeros((len(unknown), len(WAYS)), np.int32)
    _count_steps(unknown, place, steps)
    return steps


@bare_kernel
def _splat(points: Points, sight: Sight, index: np.ndarray, depth: np.ndarray) -> None:
    height, width = np.float32(index.shape[0]), np.float32(index.shape[1])
    for point in range(len(points.y)):
        y, x = land(points, point, sight.pose)
        y, x = y + np.float32(0.5), x + np.float32(0.5)
        if 0 <= y < height and 0 <= x < width:
            row, col = np.uint32(y), np.uint32(x)
            if points.disparity[point] > depth[row, col]:
                depth[row, col], index[row, col] = points.disparity[point], point


@bare_kernel
def _mark_edges(depth: np.ndarray, step: np.float32, scratch: np.ndarray, doubtful: np.ndarray) -> None:
    height, width = depth.shape
    low, high = scratch[0], scratch[1]
    for y in range(height):
        above, here, below, out = depth[max(y - 1, 0)], depth[y], depth[min(y + 1, height - 1)], doubtful[y]
        for x in range(width):
            low[x + 1], high[x + 1] = min(above[x], here[x], below[x]), max(above[x], here[x], below[x])
        low[0], high[0], low[width + 1], high[width + 1] = low[1], high[1], low[width], high[width]
        for x in range(width):
            spread = max(high[x], high[x + 1], high[x + 2]) - min(low[x], low[x + 1], low[x + 2])
            out[x] = (spread > step) | (here[x] == NOTHING)


@bare_kernel
def _close_cracks(
    points: Points, sight: Sight, step: np.float32, free: np.ndarray, index: np.ndarray, depth: np.ndarray
) -> None:
    """Close the lines that open in a surface which this view sees larger than the centre does."""
    height, width = index.shape
    for pixel in free:
        y, x = pixel // width, pixel % width
        for down in range(2):
            y0, x0, y1, x1 = y - down, x - 1 + down, y + down, x + 1 - down
            if y0 < 0 or x0 < 0 or y1 >= height or x1 >= width:
                continue
            near = min(depth[y0, x0], depth[y1, x1])
            if near > depth[y, x] + step and abs(depth[y0, x0] - depth[y1, x1]) < 2 * step:
                before, after = (
                    land(points, index[y0, x0], sight.pose),
                    land(points, index[y1, x1], sight.pose),
                )
                if (after[0] - before[0] if down else after[1] - before[1]) < 1.6:
                    index[y, x], depth[y, x] = index[y0, x0], depth[y0, x0]


@bare_kernel
def _decide(
    points: Points,
    sight: Sight,
    step: np.float32,
    given: np.ndarray,
    free: np.ndarray,
    splatted: np.ndarray,
    index: np.ndarray,
) -> None:
    """Give each free ray the point about it that is most alike in colour and lands closest."""
    height, width = index.shape
    for pixel in free:
        y, x = pixel // width, pixel % width
        least = np.float32(np.inf)
        for turn in range(len(_AROUND)):
            row, col = y + _AROUND[turn, 0], x + _AROUND[turn, 1]
            if not (0 <= row < height and 0 <= col < width) or splatted[row, col] < 0:
                continue
            point = np.uint32(splatted[row, col])
            at_y, at_x = land(points, point, sight.pose)
            cost = np.float32(_PER_SQUARED_PIXEL) * (
                (at_y - np.float32(y)) ** 2 + (at_x - np.float32(x)) ** 2
            )
            if cost >= least:
                continue
            cost += mismatch(points, point, sight, y, x)
            if len(given):
                cost += np.float32(
                    _AGAINST_GIVEN * min(abs(points.disparity[point] - given[y, x]) / (2 * step), 1)
                )
            if cost < least:
                least, index[y, x] = cost, point
                if cost < _SETTLED:
                    break


@bare_kernel
def _count_steps(unknown: np.ndarray, place: np.ndarray, steps: np.ndarray) -> None:
    height, width = place.shape
    for way in range(len(WAYS)):
        for n in range(len(unknown)):
            i = n if way < 4 else len(unknown) - 1 - n
            y, x = unknown[i] // width + WAYS[way, 0], unknown[i] % width + WAYS[way, 1]
            if 0 <= y < height and 0 <= x < width:
                if place[y, x] < 0:
                    steps[i, way] = 1
                elif steps[place[y, x], way]:
                    steps[i, way] = steps[place[y, x], way] + 1


@bare_kernel
def _fill_gaps(
    points: Points, sight: Sight, step: np.float32, gaps: np.ndarray, steps: np.ndarray, index: np.ndarray
) -> None:
    """Give each ray that no reference view saw a point from the rim of its gap, the background for choice."""
    width = index.shape[1]
    for i in range(len(gaps)):
        y, x = gaps[i] // width, gaps[i] % width
        farthest = least = np.inf
        for way in range(len(WAYS)):
            if steps[i, way]:
                rim = index[y + steps[i, way] * WAYS[way, 0], x + steps[i, way] * WAYS[way, 1]]
                farthest = min(farthest, points.disparity[rim])
        index[y, x] = y * width + x  # stands only if nothing at all lands in line with this ray
        for way in range(len(WAYS)):
            if steps[i, way]:
                rim = index[y + steps[i, way] * WAYS[way, 0], x + steps[i, way] * WAYS[way, 1]]
                cost = mismatch(points, rim, sight, y, x) + _PER_PIXEL_OF_GAP * steps[i, way]
                if points.disparity[rim] > farthest + step:
                    cost += _FOR_NOT_BEING_FARTHEST
                if cost < least:
                    least, index[y, x] = cost, rim
