"""The network's second part: it weighs measurements of the shift that remains, and smooths the result."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lfseg.core.threads import thread_map
from lfseg.depth import residuals, stages
from lfseg.depth.banding import banded
from lfseg.depth.convolution import planar
from lfseg.depth.filters import blur
from lfseg.depth.heads import outputs, room, spread
from lfseg.depth.stack import Stack
from lfseg.depth.stages import head


class Estimate(NamedTuple):
    """Maps of the size of a `Stack`, in pixels of parallax in its farthest view."""

    disparity: np.ndarray
    #: The share of the belief that lay near the disparity which matching chose.
    mass: np.ndarray
    #: What the network passes on to its next round.
    state: np.ndarray

    def error(self) -> np.ndarray:
        """The median error that the network expects. It needs a round of `refine`, as `outlines` does."""
        return np.exp(outputs(self.state, head("fine_head")[6:7])[0] - 2)

    def outlines(self) -> np.ndarray:
        """``(2, H, W)``: the chance that an object ends below each pixel, and to its right."""
        return _sigmoid(2 * outputs(self.state, head("fine_head")[7:9]) - 3)


def _read(state: np.ndarray, measured: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    found, features = np.split(measured, [2 * residuals.KINDS])
    return [stages.fine_read(np.concatenate([features, *others]), state), found]


def _trusted(skip: np.ndarray, coarser: np.ndarray, found: np.ndarray) -> list[np.ndarray]:
    """The sums of the steps by their trust and of that trust; the state; and the damping and a nudge."""
    x, kinds = planar(*stages.fine_ascend(0, skip, coarser)), residuals.KINDS
    told = outputs(x, head("fine_head")[: kinds + 2])
    trust = found[kinds:] * _sigmoid(2 * told[:kinds] - 1)
    told[kinds] = np.exp(np.clip(2 * told[kinds] + 1, -8, 12))
    return [np.stack([(trust * found[:kinds]).sum(axis=0), trust.sum(axis=0)]), x, told[kinds:]]


def refine(stack: Callable[[], Stack], estimate: Estimate) -> Estimate:
    """One round of measuring the shift that remains, pooling it, and smoothing the result.

    The `stack` is asked for and let go again, and the `estimate`'s state is overwritten, to spare memory.
    """
    (fixed, mass, x), weights = estimate, head("fine_head")
    others = [each[None] for each in (*thread_map(partial(_shape, fixed), range(3)), 2 * mass - 1)]
    _, found = banded(_read, [x, partial(residuals.measure_residuals, stack(), fixed), *others], 1, [x])
    (carried,) = banded(stages.fine_descend, [x], 2)
    (coarser,) = banded(stages.fine_turn, [carried], 20)
    (coarser,) = banded(partial(stages.fine_ascend, 1), [carried, coarser], 2)
    sums, x, (damping, nudge) = banded(_trusted, [x, coarser, found], 2, [room(2, *fixed.shape)])
    del others, carried, coarser, found

    for first, gap in zip(range(9, 36, 9), (4, 2, 1), strict=True):
        sums = spread(sums, x, 2 * weights[first : first + 9], gap)
    moved = fixed + sums[0] / (sums[1] + damping)

    # Where the filter looks to one side, the slope carries its mean back to the pixel.
    places = [np.arange(side, dtype=np.float32) - side / 2 for side in fixed.shape]
    places[0], surface = places[0][:, None], room(5, *fixed.shape)
    surface[0], surface[3], surface[4] = moved, *places
    surface[1:3] = thread_map(partial(_slope, moved), (0, 1))
    for first, gap in zip(range(36, 72, 9), (8, 4, 2, 1), strict=True):
        taps = 3 * weights[first : first + 9]
        taps[4, -1] += 3
        surface = spread(surface, x, taps, gap)
    back = surface[1] * (places[0] - surface[3]) + surface[2] * (places[1] - surface[4])
    return Estimate(surface[0] + back + 0.1 * nudge, mass, x)


def _shape(values: np.ndarray, k: int) -> np.ndarray:
    """The change to the next pixel down, that across, and as the third the bulge over the neighbours."""
    return asinh(20 * (_steps(values, k)[0] if k < 2 else values - blur(values, 2))) / 2


def _steps(values: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """The change to the next pixel along an axis, and that from the last; 0 at the frame."""
    steps = np.pad(np.diff(values, axis=axis), [(1, 1) if each == axis else (0, 0) for each in (0, 1)])
    return (steps[:, 1:], steps[:, :-1]) if axis else (steps[1:], steps[:-1])


def _slope(values: np.ndarray, axis: int) -> np.ndarray:
    """Of the changes on the two sides of a pixel, a jump hardly counts."""
    after, before = _steps(values, axis)
    a, b = 1 / (0.04 + after * after), 1 / (0.04 + before * before)
    return (a * after + b * before) / (a + b + 1)


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values.clip(-40, 40)))


def asinh(values: np.ndarray) -> np.ndarray:
    """Several times as fast as numpy's."""
    return np.copysign(np.log(np.abs(values) + np.sqrt(values * values + 1)), values)
