"""Train the tracker's judge on moving renders: ``python -m training.tracking``.

It learns from its own mistakes: each round tracks the clips with the judge as it then is, and adds the cues
that it met to what it trains on (Ross, Gordon and Bagnell, 2011). It takes about ten minutes on one core.
"""

import argparse

import numpy as np
import torch
from scipy import ndimage
from torch import nn

from lfseg import LightField, build_scene
from lfseg.samples import render_moving_scene
from lfseg.sequence.tracking.cues import CUES
from lfseg.sequence.tracking.judge import GAPS, NETWORK
from lfseg.sequence.tracking.moment import Moment
from lfseg.sequence.tracking.tracker import Tracker

FIRST_SEED = 1000  # benchmarks report on lower ones
_WIDTH, _SIDE, _BATCH = 20, 40, 12
_GRIDS = (3, 3), (3, 3), (3, 3), (1, 2), (1, 5)


class Judge(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(CUES, 32, 1), nn.ReLU(), nn.Conv2d(32, _WIDTH, 1))
        self.blocks = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=n, dilation=n) for n in GAPS)
        self.last = nn.Sequential(nn.ReLU(), nn.Conv2d(_WIDTH, _WIDTH, 1), nn.ReLU(), nn.Conv2d(_WIDTH, 1, 1))

    def forward(self, cues):
        features = self.first(cues)
        for block in self.blocks:
            features = features + block(features.relu())
        return 4 * self.last(features)


def clip(seed, frames):
    """The moments of a random scene, and their true labels. Half are spoilt as by a real camera."""
    rng = np.random.default_rng(seed)
    grid, side, real = _GRIDS[seed % len(_GRIDS)], int(rng.choice([128, 160, 224])), rng.random() < 0.5
    depth = rng.uniform(1, 4) * (2 if grid == (1, 2) else 1)
    options = {"hiding": rng.random() < 0.2, "floor": rng.random() < 0.3, "pan": rng.choice([0, 0, 1, 4])}
    scene = render_moving_scene(
        seed, 40, grid, (side, side), 5, rng.uniform(1, 5), (-depth, depth), 0, **options
    )
    numbers = np.arange(7) * (rng.random(7) < 0.85) * (np.arange(7) > 1)  # some objects are not labelled
    noise, blur, shimmer, astray = real * rng.uniform(0, 1, 4) ** 2 * (8, 1.0, 0.15, 4) + (1, 0, 0, 0)

    grey, dim = rng.random() < 0.2, rng.uniform(0.3, 1) if real else 1

    def clouds(width):
        values = ndimage.gaussian_filter(rng.standard_normal((side, side), np.float32), width)
        return values / values.std()

    for time in range(start := rng.integers(12), start + frames):
        true = scene[time]
        views = ndimage.gaussian_filter(true.views.astype(np.float32), blur, axes=(2, 3))
        views = dim * (views.mean(4, keepdims=True) if grey else views)
        views *= 1 + shimmer * (clouds(5)[..., None] + 0.3 * rng.normal(size=(*grid, 1, 1, 1)))
        views = (views + noise * rng.standard_normal(views.shape, np.float32) + 0.5).clip(0, 255)
        moment = Moment.of(build_scene(LightField(views.astype(np.uint8), cameras=true.cameras)))
        moment.disparity += astray * moment.step * clouds(6) * np.maximum(clouds(8) - 0.5, 0)
        yield moment, numbers[true.true_labels[true.centre]]


def examples(moments, judge):
    """The cues that tracking a clip meets, each with the true mask below. Without a `judge`, truth leads."""
    met, truth, scores = [], None, []

    def watched(number, box, cues):
        mask = truth[box] == number
        met.append(np.concatenate([cues, mask[None]], dtype=np.float16))
        if judge is None:
            return np.where(mask, 6.0, -6.0)
        with torch.no_grad():
            return judge(torch.from_numpy(cues)[None])[0, 0].numpy()

    tracker, astray = Tracker(judge=watched), set()
    for time, (moment, truth) in enumerate(moments):
        numbers = set(np.unique(truth)) - {0}
        tracker, (labels, _) = tracker.step(moment, truth, astray if time else numbers)
        ious = {
            n: ((labels == n) & (truth == n)).sum() / ((labels == n) | (truth == n)).sum() for n in numbers
        }
        astray = {number for number, iou in ious.items() if iou < 0.3}
        scores += ious.values()
    return met, scores


def fit(judge, met, steps, rate, rng):
    optimiser = torch.optim.AdamW(judge.parameters(), rate, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        batch = torch.from_numpy(
            np.stack([_patch(met[at], rng) for at in rng.integers(len(met), size=_BATCH)])
        )
        batch = batch.float().contiguous(memory_format=torch.channels_last)
        logits, masks, inside = judge(batch[:, :CUES])[:, 0], batch[:, CUES], batch[:, CUES + 1]
        loss = nn.functional.binary_cross_entropy_with_logits(logits, masks, inside)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(judge.parameters(), 0.5)
        optimiser.step()
        schedule.step()


def _patch(example, rng):
    """A square of an example, turned at random, with one more map that is 0 where it is padded."""
    y, x = (
        np.clip(rng.integers(length) - _SIDE // 2, 0, max(length - _SIDE, 0)) for length in example.shape[1:]
    )
    part, patch = example[:, y : y + _SIDE, x : x + _SIDE], np.zeros((CUES + 2, _SIDE, _SIDE), np.float16)
    patch[:-1, : part.shape[1], : part.shape[2]], patch[-1, : part.shape[1], : part.shape[2]] = part, 1
    return np.rot90(patch[..., :: rng.choice([-1, 1])], rng.integers(4), (1, 2))


def train(clips, steps, path=NETWORK, rounds=3):
    torch.manual_seed(0)
    judge, rng, met = Judge().to(memory_format=torch.channels_last), np.random.default_rng(0), []
    for turn in range(rounds):
        found = [examples(each, judge if turn else None) for each in clips[:: 1 if turn else 2]]
        met = met * (turn > 1) + [example for each, _ in found for example in each]
        print(f"round {turn}: IoU {np.mean([score for _, each in found for score in each]):.3f}", flush=True)
        fit(judge, met, steps * (turn + 1), 6e-3, rng)
    np.savez(path, **{name: value.numpy() for name, value in judge.state_dict().items()})
    return judge


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m training.tracking", description=__doc__)
    parser.add_argument("--clips", type=int, default=60)
    parser.add_argument("--frames", type=int, default=10)
    parser.add_argument("--steps", type=int, default=700)
    parser.add_argument("--output", default=NETWORK)
    args = parser.parse_args(arguments)
    clips = [list(clip(FIRST_SEED + turn, args.frames)) for turn in range(args.clips)]
    train(clips, args.steps, args.output)


if __name__ == "__main__":
    main()
