"""A reference view and the views around it, at each scale, laid out as the kernels read them."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.depth.lanes import FLOATS, LANES, Vector, floats, store
from lfseg.depth.photometry import Photometry
from lfseg.depth.pyramid import Pyramid
from lfseg.lightfield import View

#: The planes of a view. Green follows from the first three, and the bands are its detail at two widths.
GREY, RED, BLUE, BAND, FINE = range(5)
#: One level of a picture, in a plane.
LEVEL = 128
#: In a cover: outside the frame, or a ray that the file marks as worthless.
NO_RAY = 255
#: The columns on each side of a plane, so that lanes may hang over its edge, and the rows above and below.
PAD, RIM = LANES + 2, 3
SCALES = 4

_TILE = 32  # the network halves a view five times
_MIXES = np.array([(0.25, 0.5, 0.25), (1, 0, 0), (0, 0, 1)], np.float32)
_LEAST_WEIGHT = 0.02  # of the heaviest ray in the centre view
_CLEAR = 0.05  # if more of the centre view has no weight, that is a clear background, which outlines things
_REACH = 5  # of the widest blur


class Stack(NamedTuple):
    """The views at one scale. The reference comes first in each array."""

    #: ``(n, 5, H + 2 * RIM, W + 2 * PAD)`` int16. H and W are the frame's, padded for the network.
    planes: np.ndarray
    #: The same without the second axis, as uint8: `NO_RAY`, or else 0 until `visibility` draws in it.
    cover: np.ndarray
    #: ``(n, 4)``, from the reference, in pixels of the planes. At the first scale, the farthest lies at 1.
    poses: np.ndarray
    #: The ``(H, W)`` of the views, without that padding.
    frame: tuple[int, int]

    @property
    def size(self) -> tuple[int, int]:
        """``(H, W)``."""
        return self.cover.shape[1] - 2 * RIM, self.cover.shape[2] - 2 * PAD

    def first(self, count: int) -> "Stack":
        """The reference and only `count` views. They are ordered so that the first few are spread out too."""
        return Stack(self.planes[: 1 + count], self.cover[: 1 + count], self.poses[: 1 + count], self.frame)

    def framed(self, maps: np.ndarray) -> np.ndarray:
        """Maps of its `size`, without the padding."""
        return maps[..., : self.frame[0], : self.frame[1]]

    @property
    def own(self) -> np.ndarray:
        """``(5, H, W)``: the reference's planes."""
        return self.planes[0, :, RIM:-RIM, PAD:-PAD]


def build_stacks(
    pyramid: Pyramid,
    views: list[View],
    shrink: int,
    light: Photometry,
    scales: int = SCALES,
    count: int | None = None,
    progress: Progress = None,
) -> list[Stack]:
    """The views at one brightness, at ``1 / shrink`` of their size and then halved for each further scale.

    With a `count`, it is as if each stack were cut to its `Stack.first` so many.
    """
    field, size = pyramid.field, pyramid.size(shrink)
    units = np.repeat([pyramid.reach(views), shrink], 2).astype(np.float32)
    views = views[: None if count is None else 1 + count]
    poses = pyramid.poses[*np.array(views).T] / units
    height, width = (-(-side // _TILE) * _TILE for side in size)
    stacks = []
    for scale in range(scales):
        shape = (height >> scale) + 2 * RIM, (width >> scale) + 2 * PAD
        planes, cover = np.empty((len(views), 5, *shape), np.int16), np.empty((len(views), *shape), np.uint8)
        stacks.append(Stack(planes, cover, poses / np.float32(2**scale), pyramid.size(shrink << scale)))
    weights = field.weights
    least = 0.0 if weights is None else _LEAST_WEIGHT * float(view_of(weights, *field.centre).max())
    if weights is not None and (view_of(weights, *field.centre) < least).mean() > _CLEAR:
        weights = None

    def fill(i: int) -> None:
        picture, colours = pyramid.picture(views[i], shrink), _colours(height, width)
        mixes = _MIXES * field.cameras.gains[views[i]] * np.float32(LEVEL)
        _unpack(
            picture.reshape(size[0], -1), mixes, light.gain(i, size), np.empty(size[1], np.float32), colours
        )
        worthless = (
            None if weights is None else Image.fromarray(view_of(weights, *views[i]) < least).convert("L")
        )
        for scale, stack in enumerate(stacks):
            lines, half = (
                np.zeros((3, colours.shape[2]), np.float32),
                _colours(*(side // 2 for side in stack.size)),
            )
            _fill(colours, _BELLS, lines, stack.planes[i], half)
            colours, (rows, cols) = half, stack.frame
            stack.cover[i] = NO_RAY
            lost = 0 if worthless is None else np.asarray(worthless.reduce(shrink << scale)) > 127
            stack.cover[i, RIM : RIM + rows, PAD : PAD + cols] = NO_RAY * lost

    thread_map(fill, range(len(views)), progress, "Preparing views")
    return stacks


def _colours(height: int, width: int) -> np.ndarray:
    """Room for grey, red and blue, with `FLOATS` columns to the left and twice as many to the right."""
    return np.zeros((3, height, width + 3 * FLOATS), np.float32)


def _bell(sigma: float) -> np.ndarray:
    """A Gaussian's weights from its middle outward."""
    bell = np.array([math.exp(-0.5 * (k / sigma) ** 2) * (k <= 2.5 * sigma + 0.6) for k in range(_REACH + 1)])
    return bell / (2 * bell.sum() - bell[0])


_BELLS = np.array([_bell(sigma) for sigma in (0.5, 0.7, 2.0, 0.6)], np.float32)
_REACHES = (1, 2, _REACH, 2)


@bare_kernel
def _unpack(
    picture: np.ndarray, mixes: np.ndarray, shading: np.ndarray, even: np.ndarray, colours: np.ndarray
) -> None:
    """Mix a picture's channels, take out its `Photometry.gain`, and repeat its last row and column."""
    width, across = len(even), np.float32(2 / len(even))
    for y in range(colours.shape[1]):
        row = min(y, len(picture) - 1)
        rgb, level, slope, curve = picture[row], shading[row, 0], shading[row, 1], shading[row, 2]
        for x in range(width):
            u = np.float32(x) * across - np.float32(1)
            even[x] = np.float32(1) / max(level + u * (slope + u * curve), np.float32(0.25))
        for k in range(3):
            line, red, green, blue = colours[k, y, FLOATS:], mixes[k, 0], mixes[k, 1], mixes[k, 2]
            for x in range(width):
                line[x] = (red * rgb[3 * x] + green * rgb[3 * x + 1] + blue * rgb[3 * x + 2]) * even[x]
            _extend(colours[k, y], FLOATS, FLOATS + width)


@inline
def _extend(line: np.ndarray, start: int, stop: int) -> None:
    """Repeat the ends of a part of a line over the rest of it."""
    first, last, after = line[start], line[stop - 1], line[stop:]
    for x in range(start):
        line[x] = first
    for x in range(len(after)):
        after[x] = last


@inline
def _down(plane: np.ndarray, y: int, x: int, bell: np.ndarray, reach: int) -> Vector:
    height, pitch = plane.shape
    total = floats(plane, y * pitch + x) * bell[0]
    for k in range(1, reach + 1):
        total += (
            floats(plane, max(y - k, 0) * pitch + x) + floats(plane, min(y + k, height - 1) * pitch + x)
        ) * bell[k]
    return total


@inline
def _across(line: np.ndarray, x: int, bell: np.ndarray, reach: int) -> Vector:
    total = floats(line, x) * bell[0]
    for k in range(1, reach + 1):
        total += (floats(line, x - k) + floats(line, x + k)) * bell[k]
    return total


@inline
def _put(line: np.ndarray, x: int, values: Vector) -> None:
    """A filter's rounding needs some room below the ends of int16."""
    store(line, x, min(max(values, -32760), 32760))


@bare_kernel
def _fill(
    colours: np.ndarray, bells: np.ndarray, lines: np.ndarray, planes: np.ndarray, half: np.ndarray
) -> None:
    """Write the planes of some `colours`, and those colours at half the size."""
    height, width, end = colours.shape[1], planes.shape[2] - 2 * PAD, colours.shape[2] - FLOATS
    for y in range(height):
        for x in range(0, end + 1, FLOATS):
            for k in range(3):
                store(lines[k], x, _down(colours[GREY], y, x, bells[k], _REACHES[k]))
        for x in range(FLOATS, FLOATS + width, FLOATS):
            at, soft = x - FLOATS + PAD, _across(lines[1], x, bells[1], 2)
            for k in range(3):
                _put(planes[k, y + RIM], at, floats(colours[k, y], x))
            _put(
                planes[BAND, y + RIM],
                at,
                _across(lines[0], x, bells[0], 1) - _across(lines[2], x, bells[2], _REACH),
            )
            _put(planes[FINE, y + RIM], at, (floats(colours[GREY, y], x) - soft) * 2)
        for k in range(len(planes)):
            _extend(planes[k, y + RIM], PAD, PAD + width)
        for k in range(3 * (y % 2)):
            for x in range(0, end + 1, FLOATS):
                store(
                    lines[0],
                    x,
                    _down(colours[k], y - 1, x, bells[3], 2) + _down(colours[k], y, x, bells[3], 2),
                )
            for x in range(FLOATS, FLOATS + width, FLOATS):
                store(lines[1], x - FLOATS, _across(lines[0], x, bells[3], 2) * 0.25)
            pairs, out = lines[1], half[k, y // 2, FLOATS:]
            for x in range(width // 2):
                out[x] = pairs[2 * x] + pairs[2 * x + 1]
            _extend(half[k, y // 2], FLOATS, FLOATS + width // 2)
    for k in range(len(planes)):
        for y in range(RIM):
            for x in range(planes.shape[2]):
                planes[k, y, x], planes[k, -1 - y, x] = planes[k, RIM, x], planes[k, -1 - RIM, x]
