"""What the network's last layers do: weigh costs into a belief, and filter with weights for each pixel.

A head is a 1x1 convolution from `stages.head`. It is applied where its outputs are used, so they are never
stored. Arrays are ``(channels, H, W)`` float32, and 16 divides the pixels of each channel.
"""

import math

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.threads import bands, thread_map
from lfseg.depth.lanes import FLOATS, Vector, exp, floats, full, log, store
from lfseg.depth.sweep import KINDS, STEP

_BAND, _RUN = 1 << 14, 256  # pixels
_LANE = np.arange(FLOATS, dtype=np.float32)


def room(*shape: int) -> np.ndarray:
    """An array for `spread` to read, which reads a little past both ends."""
    slack = 2 * FLOATS
    flat = np.empty(math.prod(shape) + 2 * slack, np.float32)
    flat[:slack] = flat[-slack:] = 0
    return flat[slack:-slack].reshape(shape)


def spread(values: np.ndarray, x: np.ndarray, head: np.ndarray, gap: int) -> np.ndarray:
    """Filter a `room` by 3x3 taps `gap` apart, weighted by the softmax of a head of nine outputs on `x`.

    A tap outside the frame reads the middle.
    """
    out = room(*values.shape)

    def work(part: tuple[int, int]) -> None:
        near, taps = np.empty((len(x), _RUN + FLOATS), np.float32), np.empty((9, _RUN + FLOATS), np.float32)
        _spread(values, x, head, gap, *part, near, taps, out)

    thread_map(work, bands(values[0].size, _BAND))
    return out


def outputs(x: np.ndarray, head: np.ndarray) -> np.ndarray:
    """A head's outputs, where they are needed as they are."""
    out = np.empty((len(head), *x.shape[1:]), np.float32)
    thread_map(lambda part: _outputs(x, head, *part, out), bands(x[0].size, _BAND))
    return out


def weigh(costs: np.ndarray, x: np.ndarray, head: np.ndarray, prior: np.ndarray, guesses: bool) -> None:
    """Turn each level's `prior` chance into its logit, in place, by the `sweep`'s costs.

    If it `guesses`, the network's own guess counts too, which decides where nothing can be matched.
    """
    _weigh(costs, x, head, guesses, np.empty((len(head), FLOATS), np.float32), prior)


def describe(logits: np.ndarray) -> np.ndarray:
    """Turn logits into a belief, in place. Return its mode and mean in -1..1, peak, and mass near that."""
    out = np.empty((4, *logits.shape[1:]), np.float32)
    _describe(logits, out)
    return out


@inline
def _apply(x: np.ndarray, head: np.ndarray, at: int, out: np.ndarray, stride: int, first: int) -> None:
    """Three outputs at a time, so that their sums overlap. The last may be made twice."""
    last = len(head) - 1
    for j in range(0, len(head), 3):
        one, two, three = head[j], head[min(j + 1, last)], head[min(j + 2, last)]
        a, b, c = full(one[-1]), full(two[-1]), full(three[-1])
        for k in range(len(x)):
            value = floats(x[k], at)
            a, b, c = a + value * one[k], b + value * two[k], c + value * three[k]
        store(out, first + j * stride, a)
        store(out, first + min(j + 1, last) * stride, b)
        store(out, first + min(j + 2, last) * stride, c)


@bare_kernel
def _outputs(x: np.ndarray, head: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    for at in range(start, stop, FLOATS):
        _apply(x, head, at, out, out[0].size, at)


@inline
def _normalise(taps: np.ndarray, i: int, at: int, height: int, width: int, gap: int) -> None:
    """Turn the logits in column `i`, of the pixels from `at`, into weights."""
    most, total = floats(taps[0], i), full(0.0)
    for k in range(1, 9):
        most = max(most, floats(taps[k], i))
    for k in range(9):
        weight = exp(floats(taps[k], i) - most)
        total += weight
        store(taps[k], i, weight)
    share, (y, x) = full(1.0) / total, divmod(at, width)
    for k in range(9):
        store(taps[k], i, floats(taps[k], i) * share)
    if gap <= y < height - gap and gap <= x <= width - gap - FLOATS:
        return
    below = (floats(_LANE, 0) + (x + 0.5)) // width
    row, col = below + (y - (height - 1) / 2), floats(_LANE, 0) - below * width + (x - (width - 1) / 2)
    for k in range(9):
        inside = (abs(row + (k // 3 - 1) * gap) <= height / 2) * (abs(col + (k % 3 - 1) * gap) <= width / 2)
        weight = floats(taps[k], i)
        store(taps[k], i, weight * inside)
        store(taps[4], i, floats(taps[4], i) + (weight - weight * inside))


@bare_kernel
def _spread(
    values: np.ndarray,
    x: np.ndarray,
    head: np.ndarray,
    gap: int,
    start: int,
    stop: int,
    near: np.ndarray,
    taps: np.ndarray,
    out: np.ndarray,
) -> None:
    """A run of pixels at a time, and a channel at a time: channels often lie where they evict each other."""
    height, width = values.shape[1:]
    for first in range(start, stop, _RUN):
        count = min(_RUN, stop - first)
        for channel in range(len(x)):
            for i in range(0, count, FLOATS):
                store(near[channel], i, floats(x[channel], first + i))
        for i in range(0, count, FLOATS):
            _apply(near, head, i, taps, taps.shape[1], i)
            _normalise(taps, i, first + i, height, width, gap)
        for channel in range(len(values)):
            for i in range(0, count, FLOATS):
                mean = full(0.0)
                for row in range(3):
                    at = min(max(first + i + (row - 1) * gap * width, -FLOATS), height * width)
                    for col in range(3):
                        mean += floats(values[channel], at + (col - 1) * gap) * floats(taps[3 * row + col], i)
                store(out[channel], first + i, mean)


@inline
def _softplus(values: Vector) -> Vector:
    return max(values, 0) + log(exp(abs(values) * -1) + 1)


@bare_kernel
def _weigh(
    costs: np.ndarray, x: np.ndarray, head: np.ndarray, guesses: bool, told: np.ndarray, logits: np.ndarray
) -> None:
    levels = len(logits)
    for at in range(0, logits[0].size, FLOATS):
        _apply(x, head, at, told, FLOATS, 0)
        for kind in range(KINDS):
            store(told[kind], 0, _softplus(floats(told[kind], 0) * 2) * (3 * STEP[kind]))
        gate = full(1.5) / (exp(floats(told[KINDS], 0) * -1) + 1)
        centre, firmness = floats(told[KINDS + 1], 0), _softplus(floats(told[KINDS + 2], 0) * 2)
        for level in range(levels):
            logit = gate * log(floats(logits[level], at) + 1e-3)
            for kind in range(KINDS):
                logit = logit - floats(costs[kind * levels + level], at) * floats(told[kind], 0)
            if guesses:
                off = centre - (2 * level / (levels - 1) - 1)
                logit = logit - firmness * log(off * off * 100 + 1)
            store(logits[level], at, logit)


@bare_kernel
def _describe(belief: np.ndarray, out: np.ndarray) -> None:
    """The mode is the mean of the five levels about the peak. Past an end, the end's level counts again."""
    levels, unit = len(belief), 2 / (len(belief) - 1)
    for at in range(0, belief[0].size, FLOATS):
        most, best, total = floats(belief[0], at), full(0.0), full(0.0)
        for level in range(1, levels):
            logit = floats(belief[level], at)
            best, most = max(best, (most <= logit) * level), max(most, logit)
        for level in range(levels):
            chance = exp(floats(belief[level], at) - most)
            total += chance
            store(belief[level], at, chance)
        peak = full(1.0) / total
        mass = mode = mean = full(0.0)
        for level in range(levels):
            chance, off = floats(belief[level], at) * peak, abs(best - level)
            near = chance * (max(full(3.0) - off, 0) if level == 0 or level == levels - 1 else off <= 2)
            mass, mode, mean = mass + near, mode + near * level, mean + chance * level
            store(belief[level], at, chance)
        found = mode / mass * unit - 1, mean * unit - 1, peak, mass
        for k in range(4):
            store(out[k], at, found[k])
