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
from lfseg.depth.lanes import FLOATS
from lfseg.depth.stack import BAND, BLUE, GREY, LEVEL, RED, SCALES, Stack
from lfseg.depth.stages import head
from lfseg.depth.sweep import KINDS, MOST_VIEWS, summarise, sweep

#: The views that are swept at the first scale. The others need all, to see through noise.
FINEST_VIEWS = 8
_MOST_COSTS = 1 << 27  # bytes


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
    facts, swept, matched = _facts(2 * stacks[1].poses, half, len(levels)), [], []
    while stacks:
        costs = _costs(stacks[-1].first(MOST_VIEWS if stacks[1:] else FINEST_VIEWS), levels, defocus)
        swept.append((stacks.pop().own.copy(), costs))
        report(progress, "Matching", 0.4 * 0.25 ** len(stacks))
    carried: list[np.ndarray] = []
    below: list[np.ndarray] = []
    for scale in range(SCALES):
        own, costs = swept.pop()
        skip, *carried = banded(partial(_descend, scale, facts), [own, costs, *carried], 4 + 2 * (scale > 1))
        matched.append((skip, costs))
        report(progress, "Matching", 0.7 - 0.3 * 0.25 ** (scale + 1))
    state = stages.turn(*carried)
    for scale in reversed(range(SCALES)):
        skip, costs = matched.pop()
        (state,) = banded(partial(_ascend, scale, facts), [skip, state, *below[:1]], 2)
        del skip
        below = banded(partial(_believe, scale), [state, costs, *below[1:]], 4)
        report(progress, "Matching", 0.7 + 0.3 * 0.25**scale)
    mode, _, _, mass = below[0]
    return Estimate(middle + half * mode, mass.copy(), state)


def _costs(stack: Stack, levels: np.ndarray, defocus: float) -> np.ndarray | Callable[..., np.ndarray]:
    """The `sweep`, as `banded` takes it. A large one is made twice, a band at a time, and never held."""
    swept = partial(sweep, stack, levels, defocus)
    return swept if KINDS * len(levels) * math.prod(stack.size) > _MOST_COSTS else swept()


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
    scale: int, facts: np.ndarray, own: np.ndarray, costs: np.ndarray, *carried: np.ndarray
) -> list[np.ndarray]:
    features = np.zeros((2 * FLOATS, *own.shape[1:]), np.float32)  # with room to spare, as `convolve` needs
    summarise(np.ascontiguousarray(costs), features)
    grey, red, blue, band = (own[k] * np.float32(1 / (255 * LEVEL)) for k in (GREY, RED, BLUE, BAND))
    green = np.maximum(2 * grey - (red + blue) / 2, 0)
    looks = 4 * red - 2, 4 * green - 2, 4 * blue - 2, np.log(green + 0.03) + 1, _asinh(150 * band) / 2
    for k, values in enumerate([*looks, *facts], 3 * KINDS):
        features[k] = values
    return stages.descend(scale, features, *carried)


def _ascend(
    scale: int, facts: np.ndarray, skip: np.ndarray, state: np.ndarray, found: np.ndarray | None = None
) -> list[np.ndarray]:
    """The state, from that of the coarser scale and the belief that was `describe`d there."""
    told = None
    if found is not None:
        told = np.concatenate([2 * found, np.broadcast_to(facts, found.shape)])
        told[3] -= 1
    return [stages.ascend(scale, skip, state, told)]


def _believe(
    scale: int, state: np.ndarray, costs: np.ndarray, coarser: np.ndarray | None = None
) -> list[np.ndarray]:
    """The `describe`d belief and, for a finer scale, the belief itself."""
    x, weights, belief = planar(state), head(f"heads.{scale}"), room(len(costs) // KINDS, *state.shape[1:])
    if coarser is None:
        belief[:] = 1
    else:
        belief[:, ::2, ::2] = belief[:, ::2, 1::2] = coarser
        belief[:, 1::2] = belief[:, ::2]
        belief = spread(belief, x, weights[8:17], 2)
    weigh(np.ascontiguousarray(costs), x, weights[:8], belief, scale > 0)
    belief = spread(belief, x, 2 * weights[17:26], 1)
    return [describe(belief), belief][: 2 if scale else 1]


def _read(state: np.ndarray, measured: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    found, features = np.split(measured, [2 * residuals.KINDS])
    return [stages.fine_read(np.concatenate([features, *others]), state), found]


def refine(stack: Callable[[], Stack], estimate: Estimate) -> Estimate:
    """One round of measuring the shift that remains, pooling it, and smoothing the result.

    The `stack` is asked for and let go again, and the `estimate`'s state is overwritten, to spare memory.
    """
    (fixed, mass, x), weights, kinds = estimate, head("fine_head"), residuals.KINDS
    others = [each[None] for each in (*thread_map(partial(_shape, fixed), range(3)), 2 * mass - 1)]
    _, found = banded(_read, [x, partial(residuals.measure_residuals, stack(), fixed), *others], 1, [x])
    (carried,) = banded(stages.fine_descend, [x], 2)
    (coarser,) = banded(stages.fine_turn, [carried], 20)
    (coarser,) = banded(partial(stages.fine_ascend, 1), [carried, coarser], 2)
    (x,) = banded(lambda *bands: [planar(*stages.fine_ascend(0, *bands))], [x, coarser], 2)
    del others, carried, coarser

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
    return Estimate(surface[0] + back + 0.1 * told[kinds + 1], mass, x)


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
