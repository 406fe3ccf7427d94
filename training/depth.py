"""Train the network of depth and outlines, on rooms that are rendered as it goes."""

import collections
import functools
import os
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from lfseg.depth.stages import WEIGHTS
from training.camera import capture
from training.launch import DEVICE, GPU
from training.muon import Muon
from training.network import Network
from training.rigs import LEVELS, rig
from training.rooms import SIDE, room
from training.textures import texture

_RATE, _WARM_UP = 2e-3, 60
_USES, _KEPT = 3, 300  # rendering is half of the cost, so a batch is used about three times
_REPORTS = 40


class Plan(NamedTuple):
    steps: int = 38_000
    batch: int = 12
    side: int = SIDE
    textures: int = 384


TINY = Plan(steps=2, batch=1, side=32, textures=2)


def fit(seed, resume=False, tiny=None):
    """With `resume`, go on from the shipped weights, at less than half of the rate."""
    plan, rng = TINY if tiny else Plan(), np.random.default_rng(seed)
    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    network = (Network().load() if resume else Network()).to(DEVICE, memory_format=torch.channels_last)
    optimiser, learners, figures = Muon(network), {}, []
    for step, (levels, *batch) in enumerate(_batches(plan, seed, rng)):
        optimiser.rate.fill_(
            _RATE * (0.4 if resume else 1) * min((step + 1) / _WARM_UP, 1 - step / plan.steps)
        )
        if levels not in learners:
            learn = functools.partial(_learn, network, optimiser, levels)
            learners[levels] = _as_graph(learn, batch) if GPU else learn
        figures.append(learners[levels](*batch))
        if (plan.steps - 1 - step) % -(-plan.steps // _REPORTS) == 0:
            print(
                f"Step {step + 1}: losses", torch.stack(figures).nanmean(0).cpu().numpy().round(3), flush=True
            )
            figures.clear()
            network.save(tiny / WEIGHTS.name if tiny else WEIGHTS)


def _made(make, count):
    """``make(0)``, ``make(1)`` and so on. Beside a GPU, other processes work ahead."""
    workers = max(os.cpu_count() - 2, 1) if GPU else 0
    return iter(torch.utils.data.DataLoader(range(count), None, num_workers=workers, collate_fn=make))


def _texture(seed, number):
    return texture([seed, number])


def _rooms(plan, seed, number):
    rng = np.random.default_rng([seed, number, 1])
    levels = int(rng.choice(list(LEVELS), p=[each[0] for each in LEVELS.values()]))
    drawn = [(room(rng, plan.textures), *rig(rng, levels)) for _ in range(plan.batch)]
    return levels, *map(np.stack, zip(*drawn, strict=True))


def _batches(plan, seed, rng):
    """For each step: the number of levels, and the arguments of `_learn`, mirrored and recoloured."""
    bank = torch.tensor(
        np.stack(list(_made(functools.partial(_texture, seed), plan.textures))), device=DEVICE
    )
    drawn, kept = _made(functools.partial(_rooms, plan, seed), plan.steps), collections.deque(maxlen=_KEPT)
    for step in range(plan.steps):
        if fresh := step < _KEPT / _USES or step % _USES == 0:
            levels, rooms, *rigs = next(drawn)
            poses, parallax = (torch.tensor(each, dtype=torch.float32, device=DEVICE) for each in rigs)
            kept.append((levels, poses, parallax, *capture(bank, rooms, poses, parallax, plan.side)))
        levels, poses, parallax, views, truth, things = kept[-1 if fresh else rng.integers(len(kept))]
        poses, views = poses.clone(), views.roll(int(rng.integers(3)), 2)
        for axis in np.flatnonzero(rng.random(2) < [0.15, 0.5]).tolist():
            views, truth, things = (each.flip(axis - 2) for each in (views, truth, things))
            poses[..., axis] *= -1
        yield levels, views, poses, truth, things, *_loose_range(truth, parallax, levels)


def _loose_range(truth, parallax, levels):
    """Wider than the truth, as a range that is found from the views is, and sometimes much wider."""
    low, draws = truth.flatten(1).amin(1), torch.rand(3, 2, len(truth), device=DEVICE)
    margins = parallax * 0.05 * 8 ** draws[0] + 0.5
    spare = (1.2 * levels - parallax - margins.sum(0)).clamp(min=0).minimum(2 * parallax)
    margins += 0.7 * spare * draws[1] ** 3 + draws[2] / 2
    return low - margins[0], low + parallax + margins[1]


def _learn(network, optimiser, levels, views, poses, truth, things, low, high):
    with torch.autocast("cuda", torch.bfloat16, enabled=GPU, cache_enabled=False):
        outputs = network(views / 255, poses, low, high, levels)
    terms = losses(outputs, truth, things, low.view(-1, 1, 1, 1), high.view(-1, 1, 1, 1))
    network.zero_grad()
    terms.sum().backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
    for weights in network.parameters():
        weights.grad.nan_to_num_(0, 0, 0)
    optimiser.step()
    return terms.detach()


def losses(outputs, truth, things, low, high):
    """For the choice of level, the disparity, its doubt, and the outlines."""
    beliefs, estimates, doubt, outlines = outputs
    levels = torch.arange(beliefs[0].shape[1], device=DEVICE).view(1, -1, 1, 1)
    target, choice = (
        (1 - ((truth - low) / (high - low) * (levels.numel() - 1) - levels).abs()).clamp(min=0),
        0,
    )
    for belief, share in zip(beliefs[::-1], (1, 0.3, 0.2, 0.15), strict=True):
        choice, target = choice - share * (target * belief).sum(1).mean(), F.avg_pool2d(target, 2)
    errors = [(estimate - truth).abs() for estimate in estimates]
    nearness = sum(
        share * (torch.log1p(error / 0.04) + 4 * error / (high - low)).mean()
        for error, share in zip(errors, (0.2, 0.5, 1), strict=True)
    )
    # `doubt - 2` is the log of the median error, and the log of the error is logistic about it.
    excess = 2 * ((errors[-1].detach() + 0.005).log() - (doubt - 2))
    parted = [things.diff(dim=2, append=things[..., -1:, :]), things.diff(dim=3, append=things[..., -1:])]
    drawn = F.binary_cross_entropy_with_logits(2 * outlines - 3, (torch.cat(parted, 1) != 0).float())
    return torch.stack([choice, nearness, 0.05 * (excess + 2 * F.softplus(-excess)).mean(), 5 * drawn])


def _as_graph(function, examples):
    """`function` as a CUDA graph. Launching its kernels one by one takes twice as long as running them."""
    slots, stream, graph = [each.clone() for each in examples], torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(2):  # cuDNN chooses its algorithms, and Adam makes its state
            function(*slots)
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="relaxed"):
        result = function(*slots)

    def run(*inputs):
        for slot, value in zip(slots, inputs, strict=True):
            slot.copy_(value)
        graph.replay()
        return result.clone()

    return run
