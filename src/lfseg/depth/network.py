"""The network: one view's disparity, its likely error, and the outlines of objects.

A U-Net reads summaries of the sweep's costs at four scales, and from the coarsest up says how to weigh and
filter them. A smaller one then weighs measurements of the shift that remains. Weights are shared by all
levels and all views, so any rig and any range work. `training.network` is the same network in torch.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lfseg.core.progress import Progress, report
from lfseg.core.threads import thread_map
from lfseg.depth import residuals, stages
from lfseg.depth.banding import banded
from lfseg.depth.convolution import planar
from lfseg.depth.filters import blur
from lfseg.depth.heads import describe, outputs, room, spread, weigh
from lfseg.depth.stack import BAND, BLUE, GREY, LEVEL, RED, SCALES, Stack
from lfseg.depth.stages import head
from lfseg.depth.sweep import KINDS, MOST_VIEWS, summarise, sweep

#: The views that are swept at the first scale. The others need all, to see through noise.
FINEST_VIEWS = 8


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


def match(stacks: list[Stack], levels: np.ndarray, defocus: float = 0, progress: Progress = None) -> Estimate:
    """Choose among evenly spaced `levels`. The list of `stacks` is emptied, so that their memory can go."""
    middle, half = float(levels[0] + levels[-1]) / 2, float(levels[-1] - levels[0]) / 2
    facts, swept, matched = _facts(stacks[0].poses, half, len(levels)), [], []
    while stacks:
        count = MOST_VIEWS if len(stacks) > 1 else FINEST_VIEWS
        swept.append((sweep(stacks[-1].first(count), levels, defocus), stacks.pop().own.copy()))
        report(progress, "Matching", 0.4 * 0.25 ** len(stacks))
    carried: list[np.ndarray] = []
    for scale in range(SCALES):
        costs, own = swept.pop()
        skip, *carried = banded(partial(_descend, scale, facts), [costs, own, *carried], 4 + 2 * (scale > 1))
        matched.append((skip, costs))
        report(progress, "Matching", 0.7 - 0.3 * 0.25 ** (scale + 1))
    above = [stages.turn(*carried)]
    for scale in reversed(range(SCALES)):
        above = banded(partial(_ascend, scale, facts), [*matched.pop(), *above], 4)
        report(progress, "Matching", 0.7 + 0.3 * 0.25**scale)
    state, (mode, _, _, mass) = above
    return Estimate(middle + half * mode, mass.copy(), state)


def _facts(poses: np.ndarray, half: float, levels: int) -> np.ndarray:
    """What the network is told of the range, the number of views, their spread, and the levels' spacing."""
    used, (down, across) = len(poses) - 1, np.abs(poses[:, :2]).sum(axis=0)
    facts = (
        math.log(half) - 2,
        math.log(min(used, MOST_VIEWS)) - 2,
        2 * (across - down) / used,
        math.log(3 * half / levels),
    )
    return np.array(facts, np.float32)[:, None, None]


def _descend(
    scale: int, facts: np.ndarray, costs: np.ndarray, own: np.ndarray, *carried: np.ndarray
) -> list[np.ndarray]:
    features = np.empty((3 * KINDS + 9, *own.shape[1:]), np.float32)
    summarise(np.ascontiguousarray(costs), features)
    grey, red, blue, band = (own[k] * np.float32(1 / (255 * LEVEL)) for k in (GREY, RED, BLUE, BAND))
    green = np.maximum(2 * grey - (red + blue) / 2, 0)
    looks = 4 * red - 2, 4 * green - 2, 4 * blue - 2, np.log(green + 0.03) + 1, _asinh(150 * band) / 2
    features[3 * KINDS : -4], features[-4:] = looks, facts
    return stages.descend(scale, features, *carried)


def _ascend(
    scale: int, facts: np.ndarray, skip: np.ndarray, costs: np.ndarray, *coarser: np.ndarray
) -> list[np.ndarray]:
    """The state, the `describe`d belief and, for a finer scale, the belief itself; `coarser` is the same."""
    weights, prior = head(f"heads.{scale}"), room(len(costs) // KINDS, *skip.shape[1:])
    if len(coarser) == 1:
        state, prior[:] = stages.ascend(scale, skip, *coarser), 1
        x = planar(state)
    else:
        state, found, belief = coarser
        told = np.concatenate([2 * found, np.broadcast_to(facts, found.shape)])
        told[3] -= 1
        x = planar(state := stages.ascend(scale, skip, state, told))
        prior[:, ::2, ::2] = prior[:, ::2, 1::2] = belief
        prior[:, 1::2] = prior[:, ::2]
        prior = spread(prior, x, weights[8:17], 2)
    belief = spread(
        weigh(np.ascontiguousarray(costs), x, weights[:8], prior, scale > 0), x, 2 * weights[17:26], 1
    )
    return [state, describe(belief), belief][: 3 if scale else 2]


def refine(stack: Callable[[], Stack], estimate: Estimate) -> Estimate:
    """One round of measuring the shift that remains, pooling it, and smoothing the result.

    The `stack` is asked for, and let go before the convolutions, which need as much memory again.
    """
    fixed, weights, kinds = estimate.disparity, head("fine_head"), residuals.KINDS
    features = np.empty((3 * kinds + 4, *fixed.shape), np.float32)
    found = residuals.measure_residuals(stack(), fixed, features)

    features[-4:-1] = thread_map(partial(_shape, fixed), range(3))
    features[-1] = 2 * estimate.mass - 1
    skip, carried = banded(stages.fine_descend, [features, estimate.state], 2)
    del features
    (x,) = banded(stages.fine_turn, [carried], 20)
    (x,) = banded(partial(stages.fine_ascend, 1), [carried, x], 2)
    (x,) = banded(lambda *x: [planar(stages.fine_ascend(0, *x)[0])], [skip, x], 2)
    del skip, carried

    told, sums = outputs(x, weights[: kinds + 2]), room(2, *fixed.shape)
    trust = found[kinds:] * _sigmoid(2 * told[:kinds] - 1)
    sums[:] = (trust * found[:kinds]).sum(axis=0), trust.sum(axis=0)
    for first, gap in zip(range(9, 36, 9), (4, 2, 1), strict=True):
        sums = spread(sums, x, 2 * weights[first : first + 9], gap)
    moved = fixed + sums[0] / (sums[1] + np.exp(np.clip(2 * told[kinds] + 1, -8, 12)))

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
    return Estimate(surface[0] + back + 0.1 * told[kinds + 1], estimate.mass, x)


def _shape(values: np.ndarray, k: int) -> np.ndarray:
    """The change to the next pixel down, that across, and as the third the bulge over the neighbours."""
    return _asinh(20 * (_steps(values, k)[0] if k < 2 else values - blur(values, 2))) / 2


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


def _asinh(values: np.ndarray) -> np.ndarray:
    """Several times as fast as numpy's."""
    return np.copysign(np.log(np.abs(values) + np.sqrt(values * values + 1)), values)
