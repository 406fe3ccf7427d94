"""Which scene point each ray of a view shows.

Points are splatted through a z-buffer. Rounding leaves that in doubt at depth edges and in gaps, so those
rays, the free rays of Hog et al., are decided one by one.
"""

from typing import Any, TypeAlias

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.masks import near_boundaries
from lfseg.geometry.cameras import project, project_back
from lfseg.scene.filling import NOTHING, WAYS, surfaces_about
from lfseg.scene.points import Points, Sight, land, mismatch

#: The ``y``, ``x`` and disparity of some points, each ``(n,)`` float32.
Places: TypeAlias = tuple[np.ndarray, ...]

# What speaks against a point for a free ray, in grey levels summed over the channels.
_PER_SQUARED_PIXEL = 2.5  # times the grain, so that in noise place counts for more than colour
_LEAST_GRAIN = 4.0
_MISMATCH = 40.0  # the least that is unlike
_CRACK, _FOR_CLOSING = 2, 2.0  # pixels to each side of a crack, and grains
_AGAINST_GIVEN = 120.0
_FOR_NOT_BEING_FARTHEST = 60.0
_AROUND = np.vstack([(0, 0), WAYS[::2], WAYS[1::2]])
_NO_MAP = np.zeros((0, 0), np.float32)


def splat(points: Points, sight: Sight) -> tuple[np.ndarray, np.ndarray]:
    """The nearest point at each pixel, or -1, and its disparity, or `NOTHING`."""
    return z_buffer(points[:3], sight.pose, sight.picture.shape[:2])


def places_of(disparity: np.ndarray, pose: np.ndarray) -> Places:
    """Those of all the pixels of a view, which has some `pose`."""
    y, x = np.indices(disparity.shape, np.float32).reshape(2, -1)
    return *project_back(pose, y, x, disparity.ravel()), disparity.ravel()


def z_buffer(places: Places, pose: np.ndarray, size: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """`splat` for bare places."""
    index, depth = np.full(size[0] * size[1] + 1, -1, np.int32), np.full(size[0] * size[1] + 1, NOTHING)
    _splat(places, pose, size, np.empty(1024, np.uint32), index, depth)
    return index[:-1].reshape(size), depth[:-1].reshape(size)


def render(
    points: Points,
    sight: Sight,
    step: np.float32,
    given: np.ndarray | None = None,
    labels: np.ndarray | None = None,
) -> np.ndarray:
    """The point that each pixel shows.

    `step` is a depth edge, and `given` a user's disparity for the view. With `labels` for the points,
    the rays between two labels are free too.
    """
    index, depth = splat(points, sight)
    _close_cracks(points, sight, step, np.flatnonzero(depth_edges(depth, step)), index, depth)
    doubtful = depth_edges(depth, step)
    if labels is not None:
        doubtful.put(near_boundaries(labels.take(index), 1), True)
    free = np.flatnonzero(doubtful)
    chosen = np.empty(len(free), np.int32)
    _decide(points, sight, step, _NO_MAP if given is None else given, free, chosen, index)
    if len(gap := free[chosen < 0]):  # no reference view saw these rays
        depth.put(free, points.disparity.take(chosen))
        depth.put(gap, NOTHING)
        about = surfaces_about(sight.picture, depth, step, gap)
        farthest = about.disparity.min(axis=1, keepdims=True, where=about.cost < np.inf, initial=np.inf)
        source, _ = about.cheapest(_FOR_NOT_BEING_FARTHEST * (about.disparity > farthest + step))
        index.put(gap, np.maximum(index.take(source), 0))
    return index


def depth_edges(depth: np.ndarray, step: np.float32) -> np.ndarray:
    """The mask of the pixels that are empty, or that differ by a `step` from one beside them."""
    edges = np.empty(depth.shape, bool)
    _mark_edges(depth, step, edges)
    return edges


def unlike_rays(points: Points, sight: Sight, index: np.ndarray) -> np.ndarray:
    """The mask of blocks of rays that are all unlike their points, as where something is in front."""
    unlike = np.zeros(index.shape, bool)
    _mark_unlike(points, sight, index, unlike)
    return unlike


@bare_kernel
def _splat(
    places: Places,
    camera: np.ndarray,
    size: tuple[int, ...],
    pixels: np.ndarray,
    index: np.ndarray,
    depth: np.ndarray,
) -> None:
    """`index` and `depth` are flat, with a last entry for all that is past the frame.

    Finding a batch of `pixels` apart from writing to them lets the compiler find several at once.
    """
    height, width, outside = size[0], np.int32(size[1]), np.int32(len(index) - 1)
    pose: Any = camera[0], camera[1], camera[2], camera[3]
    for start in range(0, len(places[0]), len(pixels)):
        count = min(len(pixels), len(places[0]) - start)
        ys, xs, ds = places[0][start:], places[1][start:], places[2][start:]
        for i in range(count):
            y, x = project(pose, ys[i], xs[i], ds[i])
            y, x = y + np.float32(0.5), x + np.float32(0.5)
            is_inside = (y >= 0) & (y < np.float32(height)) & (x >= 0) & (x < np.float32(width))
            pixels[i] = np.int32(y) * width + np.int32(x) if is_inside else outside
        for i in range(count):
            if ds[i] > depth[pixels[i]]:
                depth[pixels[i]], index[pixels[i]] = ds[i], start + i


@inline
def _nearer(depth: np.ndarray, y: int, x: int, dy: int, dx: int, than: np.float32) -> tuple[int, int]:
    """The first pixel along a way that is nearer `than` some disparity, or else the start."""
    for steps in range(1, _CRACK + 1):
        row, col = y + steps * dy, x + steps * dx
        if 0 <= row < depth.shape[0] and 0 <= col < depth.shape[1] and depth[row, col] > than:
            return row, col
    return y, x


@inline
def _is_flanked(depth: np.ndarray, y: int, x: int, than: np.float32) -> bool:
    """Whether a pixel may be in a crack. Most are not, which this tells with no branch to mispredict."""
    if min(y, x, depth.shape[0] - 1 - y, depth.shape[1] - 1 - x) < _CRACK:
        return True
    most = NOTHING
    for way in range(len(WAYS) // 2):
        one = other = NOTHING
        for steps in range(1, _CRACK + 1):
            dy, dx = steps * WAYS[way, 0], steps * WAYS[way, 1]
            one = max(one, depth[np.uint64(y + dy), np.uint64(x + dx)])
            other = max(other, depth[np.uint64(y - dy), np.uint64(x - dx)])
        most = max(most, min(one, other))
    return bool(most > than)


@bare_kernel
def _close_cracks(
    points: Points, sight: Sight, step: np.float32, pixels: np.ndarray, index: np.ndarray, depth: np.ndarray
) -> None:
    """Points of a stretched surface part. What lies behind shows between them only if the colour says so."""
    margin = _FOR_CLOSING * grain(points, sight, index)
    for pixel in pixels:
        y, x = divmod(pixel, index.shape[1])
        if not _is_flanked(depth, y, x, depth[y, x] + step):
            continue
        for way in range(len(WAYS) // 2):
            dy, dx, than = WAYS[way, 0], WAYS[way, 1], depth[y, x] + step
            one = _nearer(depth, y, x, dy, dx, than)
            other = _nearer(depth, y, x, -dy, -dx, than) if one != (y, x) else one
            if other != (y, x) and abs(depth[one] - depth[other]) < step:
                behind = mismatch(points, index[y, x], sight, y, x) if index[y, x] >= 0 else margin
                for at in one, other:
                    if mismatch(points, index[at], sight, y, x) < behind + margin:
                        index[y, x], depth[y, x] = index[at], depth[at]


@inline
def _is_edge(depth: np.ndarray, step: np.float32, y: int, x: int, left: int, right: int) -> bool:
    above, row, below, own = depth[max(y - 1, 0)], depth[y], depth[min(y + 1, len(depth) - 1)], depth[y, x]
    jump = max(abs(above[x] - own), abs(below[x] - own), abs(row[left] - own), abs(row[right] - own))
    return (own == NOTHING) | (jump > step)


@bare_kernel
def _mark_edges(depth: np.ndarray, step: np.float32, edges: np.ndarray) -> None:
    last = depth.shape[1] - 1
    for y in range(len(depth)):
        for x in range(1, last):
            edges[y, x] = _is_edge(depth, step, y, x, x - 1, x + 1)
        for x in 0, last:
            edges[y, x] = _is_edge(depth, step, y, x, max(x - 1, 0), min(x + 1, last))


@inline
def grain(points: Points, sight: Sight, index: np.ndarray) -> np.float32:
    """How far rays usually are from their own points' colours. The roots keep outliers from leading it."""
    total = count = 0.0
    for y in range(0, index.shape[0], 16):
        for x in range(0, index.shape[1], 16):
            if index[y, x] >= 0:
                total, count = total + np.sqrt(mismatch(points, index[y, x], sight, y, x)), count + 1
    return np.float32(max((total / (count + 1)) ** 2, _LEAST_GRAIN))


@bare_kernel
def _mark_unlike(points: Points, sight: Sight, index: np.ndarray, unlike: np.ndarray) -> None:
    most = max(_MISMATCH, 4 * float(grain(points, sight, index)))
    for y in range(0, index.shape[0] - 1, 2):
        for x in range(0, index.shape[1] - 1, 2):
            block = (y, x), (y, x + 1), (y + 1, x), (y + 1, x + 1)
            for row, col in block:
                if index[row, col] >= 0 and mismatch(points, index[row, col], sight, row, col) <= most:
                    break
            else:
                for pixel in block:
                    unlike[pixel] = True


@bare_kernel
def _decide(
    points: Points,
    sight: Sight,
    step: np.float32,
    given: np.ndarray,
    free: np.ndarray,
    chosen: np.ndarray,
    index: np.ndarray,
) -> None:
    """Give each free ray the point about it that is most alike in colour and lands closest.

    Indices are unsigned, which spares the test for one that counts from the end.
    """
    height, width = index.shape
    per_pixel = np.float32(_PER_SQUARED_PIXEL) * grain(points, sight, index)
    pose: Any = sight.pose[0], sight.pose[1], sight.pose[2], sight.pose[3]
    for i in range(len(free)):
        y, x = divmod(np.uint32(free[i]), np.uint32(width))
        least, best = np.float32(np.inf), index[y, x]
        for turn in range(len(_AROUND)):
            row, col = np.uint32(y + _AROUND[turn, 0]), np.uint32(x + _AROUND[turn, 1])
            if row >= height or col >= width or index[row, col] < 0:
                continue
            point = np.uint32(index[row, col])
            at_y, at_x = land(points, point, pose)
            cost = per_pixel * ((at_y - np.float32(y)) ** 2 + (at_x - np.float32(x)) ** 2)
            cost += mismatch(points, point, sight, y, x)
            if len(given):
                cost += np.float32(
                    _AGAINST_GIVEN * min(abs(points.disparity[point] - given[y, x]) / (2 * step), 1)
                )
            best, least = np.int32(point) if cost < least else best, min(cost, least)
            if least < per_pixel:
                break
        chosen[i] = best
    for i in range(len(free)):
        index[divmod(np.uint32(free[i]), np.uint32(width))] = chosen[i]
