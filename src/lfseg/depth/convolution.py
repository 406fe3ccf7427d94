"""Convolutions of ``(channels, H, W)`` float32. Results are stored a pixel at a time, as the next one reads.

A plain 3x3 convolution goes by Winograd's F(4x4, 3x3) (Lavin and Gray 2016), with a quarter of the usual
products: each patch of 6x6 becomes 36 terms, each term is mixed across channels, and 4x4 pixels come back.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.depth.lanes import FLOATS, Vector, aligned, floats, full, store, transpose

_RUN = 6  # pixels or patches whose sums are held in registers together
_TAPS = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]], np.float32) / 24


class Layer(NamedTuple):
    """A convolution's weights, in the order in which they are read."""

    #: ``(terms, outputs / 16, inputs, 16)``. A term is one of Winograd's 36, or else a row of taps.
    weights: np.ndarray
    bias: np.ndarray
    stride: int


def layer(weights: np.ndarray, bias: np.ndarray, stride: int = 1) -> Layer:
    """From ``(outputs, inputs, size, size)``. Outputs of 0 are added until 16 divides them."""
    bias, size = _filled(bias), weights.shape[2]
    taps = _filled(weights).reshape(-1, FLOATS, *weights.shape[1:]).transpose(2, 3, 4, 0, 1)
    if size == 3 and stride == 1:
        terms = np.tensordot(_TAPS, np.tensordot(_TAPS, taps, (1, 2)), (1, 2))
        terms = terms.reshape(36, len(taps), -1, FLOATS).transpose(0, 2, 1, 3)
    else:  # a row of taps reads a run of pixels, with the channels that fill each
        terms = (
            (_filled(taps) if size > 1 else taps)
            .transpose(1, 3, 2, 0, 4)
            .reshape(size, len(bias) // FLOATS, -1, FLOATS)
        )
    packed = aligned(terms.shape)
    packed[:] = terms
    return Layer(packed, bias, stride)


def convolve(layer: Layer, x: np.ndarray, rectify: bool, onto: np.ndarray | None = None) -> np.ndarray:
    """Convolve `x`, or with `rectify` its positive part, and add the result `onto` a map.

    Zeros lie about `x`. If the map is twice as large, each pixel is added to four.
    """
    x, floor = _by_pixel(x), np.float32(0 if rectify else -np.inf)
    sides = (len(x) // layer.stride, x.shape[1] // layer.stride) if onto is None else onto.shape[1:]
    out = aligned((*sides, len(layer.bias)))
    room = aligned((3, 28 * _RUN * max(x.shape[2], out.shape[2])))
    kernel = _by_patches if len(layer.weights) == 36 else _by_pixels
    kernel(layer, x, floor, out if onto is None else _by_pixel(onto), onto is not None, room, out)
    return out.transpose(2, 0, 1)


def planar(x: np.ndarray) -> np.ndarray:
    """A result of `convolve`, stored a channel at a time."""
    return _transposed(_by_pixel(x).reshape(-1, len(x))).reshape(x.shape)


def _by_pixel(x: np.ndarray) -> np.ndarray:
    """``(H, W, channels)``, with zeros added until 16 divides the channels."""
    x = _filled(x)
    if x.strides[0] == x.itemsize:
        return np.ascontiguousarray(x.transpose(1, 2, 0))
    return _transposed(np.ascontiguousarray(x).reshape(len(x), -1)).reshape(*x.shape[1:], -1)


def _filled(values: np.ndarray) -> np.ndarray:
    """As float32, with zeros added until 16 divides the length."""
    if missing := -len(values) % FLOATS:
        values = np.concatenate([values, np.zeros((missing, *values.shape[1:]), values.dtype)])
    return values.astype(np.float32, copy=False)


def _transposed(values: np.ndarray) -> np.ndarray:
    if min(values.shape) < FLOATS:
        return values.T.copy()
    out = aligned(values.shape[::-1])
    _transpose(values, out)
    return out


@bare_kernel
def _transpose(values: np.ndarray, out: np.ndarray) -> None:
    """The last block of an axis may overlap the one before it."""
    rows, cols = values.shape
    for first in range(0, rows, 4 * FLOATS):
        for left in range(0, cols, FLOATS):
            for top in range(first, min(first + 4 * FLOATS, rows), FLOATS):
                y, x = min(top, rows - FLOATS), min(left, cols - FLOATS)
                transpose(values, y * cols + x, cols, out, x * rows + y, rows)


@inline
def _gather(
    x: np.ndarray, floor: np.float32, top: int, left: int, rows: int, cols: int, out: np.ndarray
) -> None:
    """Copy a window, with zeros where it lies outside."""
    height, width, channels = x.shape
    pitch, first, last = cols * channels, max(-left, 0) * channels, min(cols, width - left) * channels
    for row in range(rows):
        at, end = ((top + row) * width + left) * channels, last if 0 <= top + row < height else 0
        if first or end < pitch:
            for k in range(0, pitch, FLOATS):
                store(out, row * pitch + k, full(0.0))
        for k in range(first, end, FLOATS):
            store(out, row * pitch + k, max(floats(x, at + k), floor))


@inline
def _mix(weights: np.ndarray, values: np.ndarray, first: int, stride: int, out: np.ndarray, to: int) -> None:
    """Multiply `_RUN` rows of values, which lie `stride` apart, by one term's weights."""
    for block in range(len(weights)):
        a = b = c = d = e = f = full(0.0)
        for k in range(weights.shape[1]):
            weight, at = floats(weights[block], k * FLOATS), np.uint64(first + k)
            step = np.uint64(stride)
            a, b = a + weight * values[at], b + weight * values[at + step]
            at += step + step
            c, d = c + weight * values[at], d + weight * values[at + step]
            at += step + step
            e, f = e + weight * values[at], f + weight * values[at + step]
        _put(out, to + block * FLOATS, len(weights) * FLOATS, (a, b, c, d, e, f))


@inline
def _put(out: np.ndarray, at: int, step: int, six: tuple[Vector, ...]) -> None:
    for k in range(6):
        store(out, at + k * step, six[k])


@inline
def _transformed(values: np.ndarray, at: int, step: int) -> tuple[Vector, ...]:
    a, b, c = floats(values, at), floats(values, at + step), floats(values, at + 2 * step)
    d, e, f = floats(values, at + 3 * step), floats(values, at + 4 * step), floats(values, at + 5 * step)
    even, odd, near, far = e - c * 4, d - b * 4, e - c, d - b
    return (a - c) * 4 + near, even + odd, even - odd, near + far * 2, near - far * 2, f - d - far * 4


@inline
def _restore(values: np.ndarray, at: int, step: int) -> None:
    """Six terms become four pixels, in place."""
    b, c = floats(values, at + step), floats(values, at + 2 * step)
    d, e = floats(values, at + 3 * step), floats(values, at + 4 * step)
    store(values, at, floats(values, at) + (b + c) + (d + e))
    store(values, at + step, b - c + (d - e) * 2)
    store(values, at + 2 * step, b + c + (d + e) * 4)
    store(values, at + 3 * step, b - c + (d - e) * 8 + floats(values, at + 5 * step))


@bare_kernel
def _by_patches(
    layer: Layer,
    x: np.ndarray,
    floor: np.float32,
    onto: np.ndarray,
    adds: bool,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    """`side` is 6. As a constant, it would make LLVM write out six copies of the loops."""
    (height, width, outputs), inputs, side = out.shape, x.shape[2], len(layer.weights) // 6
    pitch, line, near, terms, mixed = (4 * _RUN + 2) * inputs, _RUN * outputs, room[0], room[1], room[2]
    for top in range(0, height, 4):
        for left in range(0, width, 4 * _RUN):
            _gather(x, floor, top - 1, left - 1, side, 4 * _RUN + 2, near)
            for at in range(0, pitch, FLOATS):
                _put(near, at, pitch, _transformed(near, at, pitch))
            for row in range(side):
                for patch in range(0, _RUN * inputs, inputs):
                    for k in range(0, inputs, FLOATS):
                        _put(
                            terms,
                            patch + k,
                            _RUN * inputs,
                            _transformed(near, row * pitch + 4 * patch + k, inputs),
                        )
                for col in range(side):
                    _mix(
                        layer.weights[side * row + col],
                        terms,
                        col * _RUN * inputs,
                        inputs,
                        mixed,
                        (4 * row + col) * line,
                    )
                for at in range(4 * row * line, (4 * row + 1) * line, FLOATS):
                    _restore(mixed, at, line)
            for at in range(0, 4 * line, FLOATS):
                _restore(mixed, at, 4 * line)
            for row in range(min(4, height - top)):
                for col in range(min(4 * _RUN, width - left)):
                    at, to = (
                        (4 * row + (col & 3)) * line + (col >> 2) * outputs,
                        ((top + row) * width + left + col) * outputs,
                    )
                    for k in range(0, outputs, FLOATS):
                        value = floats(mixed, at + k) + floats(layer.bias, k)
                        store(out, to + k, value + floats(onto, to + k) if adds else value)


@bare_kernel
def _by_pixels(
    layer: Layer,
    x: np.ndarray,
    floor: np.float32,
    onto: np.ndarray,
    adds: bool,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    size, stride, inputs, outputs = len(layer.weights), layer.stride, x.shape[2], out.shape[2]
    height, width, cols = len(x) // stride, x.shape[1] // stride, (_RUN - 1) * stride + size
    up, near, mixed = len(out) // height - 1, room[0], room[1]
    for y in range(height):
        for left in range(0, width, _RUN):
            _gather(x, floor, y * stride - size // 2, left * stride - size // 2, size, cols, near)
            for row in range(size):
                _mix(
                    layer.weights[row],
                    near,
                    row * cols * inputs,
                    stride * inputs,
                    mixed,
                    row * _RUN * outputs,
                )
            for row in range(y << up, y + 1 << up):
                for col in range(min(_RUN, width - left) << up):
                    to = (row * out.shape[1] + (left << up) + col) * outputs
                    for k in range(0, outputs, FLOATS):
                        value = (
                            floats(layer.bias, k) + floats(onto, to + k) if adds else floats(layer.bias, k)
                        )
                        for term in range(size):
                            value += floats(mixed, (term * _RUN + (col >> up)) * outputs + k)
                        store(out, to + k, value)
