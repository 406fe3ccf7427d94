"""The network: one view's disparity, its likely error, and the outlines of objects.

A U-Net reads summaries of the sweep's costs at four scales, and from the coarsest up says how to weigh and
filter them. A smaller one then goes on `refining` the result. Weights are shared by all levels and all views,
so any rig and any range work. `training.network` is the same network in torch.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from lfseg.core.progress import Progress, report
from lfseg.depth import stages
from lfseg.depth.banding import banded
from lfseg.depth.convolution import planar
from lfseg.depth.heads import describe, room, spread, weigh
from lfseg.depth.lanes import FLOATS
from lfseg.depth.refining import Estimate, asinh
from lfseg.depth.stack import BAND, BLUE, GREY, LEVEL, RED, SCALES, Stack
from lfseg.depth.stages import head
from lfseg.depth.sweep import KINDS, MOST_VIEWS, summarise, sweep

#: The views that are swept at the first scale. The others need all, to see through noise.
FINEST_VIEWS = 8
_MOST_COSTS = 1 << 27  # bytes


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
    looks = 4 * red - 2, 4 * green - 2, 4 * blue - 2, np.log(green + 0.03) + 1, asinh(150 * band) / 2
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
