"""Defocus of any strength, from one sharp picture and its disparity.

Equations 28 to 30 shift the views further off the mask. That spreads them into separate copies, and smears
the object over its surroundings. So here the picture is cut into layers by depth. Each is blurred with the
whole disc that a larger aperture would give it, and laid over those behind.
"""

import math
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.masks import bounds, grown
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import bands, thread_map
from lfseg.effects.matting.one_view import ViewMatte
from lfseg.effects.pictures import filled

#: The radius in pixels of each layer's disc, going away from the plane of focus.
_RADII = np.concatenate([[0, 1, 2], 3 * 1.4 ** np.arange(22)])
_MAX_CELLS = 4.5  # a wider disc is drawn on cells of several pixels
_TILE, _TILE_CELLS = 96, 40  # the least side of a tile, in pixels and in cells
_MIXED, _FATTENED = 2, 3  # pixels round an object that may have its colour, and its disparity
_DOUBT = 1e-3  # the weight of such a pixel: it counts only where nothing else reaches
_FILL_EVERY = 3  # of the foreground's layers, which also guess at what nearer ones hide
_SUPPORT = np.float32(0.15)  # the share of a disc from which a hidden surface can be told


class Stage(NamedTuple):
    """What is to be blurred."""

    #: ``(H, W, 4)`` float32: three channels and a weight.
    colour: np.ndarray
    #: ``(H, W)`` float32.
    disparity: np.ndarray
    #: ``(H, W)`` bool: what stays sharp.
    sharp: np.ndarray


class _Layer(NamedTuple):
    #: 0 in the plane of focus, and larger nearer.
    number: float
    #: The side of a cell, in pixels.
    cell: int
    disc: np.ndarray


class _Target(NamedTuple):
    #: ``(H, W, 4)`` float32: the colour so far, and how well it is known.
    canvas: np.ndarray
    #: ``(H, W)`` bool: the pixels that are being drawn.
    where: np.ndarray


def set_stages(
    picture: np.ndarray, disparity: np.ndarray, matte: ViewMatte, unseen: np.ndarray, three: np.ndarray
) -> tuple[Stage, Stage]:
    """`three` channels with the mixed pixels taken apart: as the rest has them, and as the sharp objects do.

    Where `unseen`, the disparity is not the picture's.
    """
    opaque, covered, bulk = matte.alpha == 1, matte.alpha > 0, matte.alpha > 0.5
    rest = np.empty((*opaque.shape, 4), np.float32)
    rest[..., :3] = picture[..., three]
    rest[..., 3] = np.where((grown(bulk, _MIXED) | covered) & ~opaque, _DOUBT, 1)
    objects = rest.copy()
    rest.reshape(-1, 4)[matte.mixed, :3] = matte.other[:, three]
    objects.reshape(-1, 4)[matte.mixed, :3] = matte.own[:, three]
    objects[covered, 3] = 1
    around = filled(disparity[..., None], ~(grown(bulk, _FATTENED) | covered | unseen))[..., 0]
    return (
        Stage(rest, np.where(opaque, disparity, around), opaque),
        Stage(objects, np.where(covered, matte.disparity, around), covered),
    )


def defocus(
    stages: tuple[Stage, Stage],
    alpha: np.ndarray,
    focus: float,
    radius: float,
    blur: float,
    progress: Progress = None,
) -> np.ndarray:
    """The ``(H, W, 3)`` picture, blurred by `radius` pixels for each unit of disparity from `focus`.

    `blur` multiplies that, but does not widen the veil that something in front lays on a sharp object.
    """
    rest, objects = stages
    level = _levels(rest, focus, blur * radius)
    canvas = _drawn(rest, level, ~rest.sharp, -math.inf, span(progress, 0, 0.9))
    if objects.sharp.any():
        level = _levels(objects, focus, min(blur, 1) * radius)
        veiled = _drawn(objects, level, objects.sharp, level[objects.sharp].min(), None)
        at = np.flatnonzero(objects.sharp)
        back, front = (each.reshape(-1, 4).take(at, axis=0) for each in (canvas, veiled))
        canvas.reshape(-1, 4)[at] = front + (1 - alpha.take(at)[:, None]) * (back - front)
    report(progress, "Refocusing", 1)
    return canvas[..., :3]


def _drawn(
    stage: Stage, level: np.ndarray, where: np.ndarray, beyond: float, progress: Progress
) -> np.ndarray:
    """A canvas with the layers nearer than the level `beyond` laid on some pixels, farthest first."""
    (height, width), canvas = level.shape, stage.colour.copy()
    canvas[..., 3] = stage.sharp
    blurred = level[~stage.sharp]
    numbers = range(math.floor(blurred.min()), math.ceil(blurred.max()) + 1) if blurred.size else range(0)
    for done, number in enumerate(numbers, 1):
        if number <= beyond:
            continue
        layer = _layer(number)
        side = layer.cell * max(_TILE // layer.cell, _TILE_CELLS)
        present = (level > number - 1) & ~stage.sharp
        if number <= 0 or number % _FILL_EVERY:
            present &= level < number + 1
        reach = layer.cell * (len(layer.disc) // 2 + 1)
        tiles = [_trimmed(present, reach, *tile) for tile in product(bands(height, side), bands(width, side))]
        wanted = [tile for tile in tiles if tile and where[tile[0] : tile[1], tile[2] : tile[3]].any()]
        thread_map(partial(_draw_tile, stage, level, layer, _Target(canvas, where)), wanted)
        report(progress, "Refocusing", done / len(numbers))
    return canvas


def _levels(stage: Stage, focus: float, radius: float) -> np.ndarray:
    """Each pixel's place among the layers. A fraction shares it between two, so that no steps show."""
    signed = np.clip(
        radius * (stage.disparity.astype(float) - focus), -max(stage.sharp.shape), max(stage.sharp.shape)
    )
    level = np.copysign(np.interp(signed**2, _RADII**2, np.arange(len(_RADII))), signed).astype(np.float32)
    if stage.sharp.any():
        # Only what is clearly in front may veil an object, whatever errors its disparity has.
        own = level[stage.sharp]
        level[stage.sharp] = np.maximum(own, min(np.median(own[::7]), 0)) + 1
    return level


def _layer(number: int) -> _Layer:
    cell = max(math.ceil(_RADII[abs(number)] / _MAX_CELLS), 1)
    radius = _RADII[abs(number)] / cell
    reach = math.ceil(radius - 0.5)
    disc = np.clip(radius + 0.5 - np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]), 0, 1)
    return _Layer(float(number), cell, (disc / disc.sum() / cell**2).astype(np.float32))


def _trimmed(
    present: np.ndarray, reach: int, down: tuple[int, int], across: tuple[int, int]
) -> tuple[int, ...] | None:
    """The top, bottom, left and right of the part of a tile that a layer reaches."""
    top, left = max(down[0] - reach, 0), max(across[0] - reach, 0)
    near = present[top : down[1] + reach, left : across[1] + reach]
    if not near.any():
        return None
    rows, cols = bounds(near, reach)
    return (
        max(down[0], top + rows.start),
        min(down[1], top + rows.stop),
        max(across[0], left + cols.start),
        min(across[1], left + cols.stop),
    )


def _draw_tile(
    stage: Stage, level: np.ndarray, layer: _Layer, target: _Target, tile: tuple[int, ...]
) -> None:
    """Blur a layer and what is behind it, on cells that overlap the tile by one, and lay it on the canvas."""
    top, bottom, left, right = tile
    row, col = top // layer.cell - 1, left // layer.cell - 1
    rows, cols = (bottom - 1) // layer.cell + 2 - row, (right - 1) // layer.cell + 2 - col
    reach = len(layer.disc) // 2
    cells = np.zeros((rows + 2 * reach, (cols + 2 * reach) * 8), np.float32)
    blurred = np.zeros((rows, cols * 8), np.float32)
    _gather(stage, level, layer, row - reach, col - reach, cells)
    _convolve(cells, layer.disc, blurred)
    _lay_over(stage, level, layer, blurred, (row, col), tile, np.empty(cols * 8, np.float32), target)


@bare_kernel
def _gather(stage: Stage, level: np.ndarray, layer: _Layer, row: int, col: int, cells: np.ndarray) -> None:
    """Eight sums for each cell: the weighted colour and weight of the layer, then of what is behind it."""
    height, width = level.shape
    zero, one = np.float32(0), np.float32(1)
    for y in range(max(row * layer.cell, 0), min((row + len(cells)) * layer.cell, height)):
        line, colours, levels, sharp = cells[y // layer.cell - row], stage.colour[y], level[y], stage.sharp[y]
        for j in range(max(-col, 0), len(line) // 8):
            sums = line[8 * j :]
            for x in range(
                np.uint64((col + j) * layer.cell), np.uint64(min((col + j + 1) * layer.cell, width))
            ):
                ahead = np.float32(layer.number) - levels[x]
                if ahead <= -one:
                    continue
                own = zero if sharp[x] else max(one - abs(ahead), zero) * colours[x, 3]
                behind = min(max(ahead, zero), one) * colours[x, 3]
                for k in range(3):
                    sums[k] += own * colours[x, k]
                    sums[4 + k] += behind * colours[x, k]
                sums[3] += own
                sums[7] += behind


@bare_kernel
def _convolve(cells: np.ndarray, disc: np.ndarray, blurred: np.ndarray) -> None:
    for y in range(len(blurred)):
        target = blurred[y]
        for dy in range(len(disc)):
            for dx in range(len(disc)):
                weight, source = disc[dy, dx], cells[y + dy, 8 * dx :]
                if weight > 0:
                    for i in range(len(target)):
                        target[i] += weight * source[i]


@bare_kernel
def _lay_over(
    stage: Stage,
    level: np.ndarray,
    layer: _Layer,
    blurred: np.ndarray,
    first_cell: tuple[int, int],
    tile: tuple[int, ...],
    line: np.ndarray,
    target: _Target,
) -> None:
    """The layer covers its share of all that is not in front of it, and so goes on behind nearer things.

    As far as the canvas's colour is not known, the blurred background stands in for it.
    """
    one, scale, canvas = np.float32(1), 1 / layer.cell, target.canvas
    for y in range(tile[0], tile[1]):
        place = (y + 0.5) * scale - 0.5 - first_cell[0]
        upper, lower, fy = blurred[int(place)], blurred[int(place) + 1], np.float32(place - int(place))
        for i in range(len(line)):
            line[i] = upper[i] + fy * (lower[i] - upper[i])
        for x in range(np.uint64(tile[2]), np.uint64(tile[3])):
            if not target.where[y, x]:
                continue
            place = (x + 0.5) * scale - 0.5 - first_cell[1]
            sums, fx = line[8 * int(place) :], np.float32(place - int(place))
            own, behind, known = _between(sums, 3, fx), _between(sums, 7, fx), canvas[y, x, 3]
            ahead = np.float32(layer.number) - level[y, x]
            if own + (one - known) * behind < 1e-12 or (stage.sharp[y, x] and ahead <= 0):
                continue
            trust = one if ahead > -one else min((own + behind) / _SUPPORT, one)
            canvas[y, x, 3] = trust + (one - trust) * known
            share, whole = trust / canvas[y, x, 3], one / (own + behind)
            for k in range(3):
                old = canvas[y, x, k]
                new = _between(sums, k, fx) + known * behind * old + (one - known) * _between(sums, 4 + k, fx)
                canvas[y, x, k] = old + share * (new * whole - old)


@inline
def _between(sums: np.ndarray, k: int, fraction: np.float32) -> float:
    """Sum `k` between a cell and the next."""
    return sums[k] + fraction * (sums[k + 8] - sums[k])
