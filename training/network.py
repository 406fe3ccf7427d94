"""The network of `lfseg.depth.network`, in torch, so that it can be trained.

`lfseg.depth.stages` repeats its convolutions, so a change of the architecture must be made in both.
"""

import itertools

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from lfseg.depth.network import FINEST_VIEWS
from lfseg.depth.stages import WEIGHTS
from training.launch import GPU, blur, launch

SCALES = 4  # at which views are matched
WIDTHS, FINE = (16, 32, 48, 64, 96, 128), (16, 24, 32, 48)
FEATURES, FINE_FEATURES, TOLD = 24, 16, 8


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values, weights, gap):
        values, weights, ctx.gap = values.contiguous(), weights.contiguous(), gap
        ctx.save_for_backward(values, weights)
        out = torch.empty_like(values)
        launch("spread", weights.numel() // 9, values, weights, out, *values.shape[1:], gap)
        return out

    @staticmethod
    def backward(ctx, grad):
        values, weights = ctx.saved_tensors
        grads = torch.empty_like(values), torch.empty_like(weights)
        arrays = values, weights, grad.contiguous(), *grads
        launch("spread_back", weights.numel() // 9, *arrays, *values.shape[1:], ctx.gap)
        return *grads, None


def spread(values, logits, gaps):
    """Filter by learned 3x3 weights, once for each gap between taps."""
    for weights, gap in zip(logits.unflatten(1, (-1, 9)).softmax(2).unbind(1), gaps, strict=True):
        values = _Spread.apply(values, weights, gap)
    return values


def _steps(values):
    """To the next pixel and from the last, each down and across."""
    padded = F.pad(values, (1, 1, 1, 1), mode="replicate")
    after = torch.cat([padded[..., 2:, 1:-1], padded[..., 1:-1, 2:]], 1) - values
    return after, values - torch.cat([padded[..., :-2, 1:-1], padded[..., 1:-1, :-2]], 1)


def _slopes(values):
    """Down and across. Of the differences on the two sides of a pixel, a jump hardly counts."""
    after, before = _steps(values)
    a, b = 1 / (0.04 + after**2), 1 / (0.04 + before**2)
    return (a * after + b * before) / (a + b + 1)


def with_bands(views):
    grey = (views[:, :, :1] + 2 * views[:, :, 1:2] + views[:, :, 2:]) / 4
    return torch.cat([views, blur(grey, 0.5) - blur(grey, 2.0), 2 * (grey - blur(grey, 0.7))], 2)


def _halved(views):
    return F.avg_pool2d(blur(views, 0.6).flatten(1, 2), 2).unflatten(1, views.shape[1:3])


def _conv(inputs, outputs, size=3, stride=1, gain=1.0):
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2)
    nn.init.normal_(layer.weight, std=gain * (2 / inputs / size**2) ** 0.5)
    nn.init.zeros_(layer.bias)
    return layer


class _Block(nn.Module):
    """Residual convolutions."""

    def __init__(self, width, count):
        super().__init__()
        self.layers = nn.ModuleList(_conv(width, width, gain=0.3) for _ in range(count))

    def forward(self, x):
        for layer in self.layers:
            x = x + layer(F.relu(x))
        return x


def _up(x):
    return F.interpolate(x, scale_factor=2)


def _fed(*parts):
    return torch.cat(parts, 1).to(torch.bfloat16 if GPU else torch.float32, memory_format=torch.channels_last)


def _plain(x):
    return x.to(torch.float32, memory_format=torch.contiguous_format)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        pairs, fine_pairs = list(itertools.pairwise(WIDTHS)), list(itertools.pairwise(FINE))
        self.read = nn.ModuleList(_conv(FEATURES, width) for width in WIDTHS[:SCALES])
        self.down = nn.ModuleList(_conv(a, b, stride=2) for a, b in pairs)
        self.before = nn.ModuleList(map(_Block, WIDTHS, (1, 1, 2, 2, 2, 4)))
        self.lift = nn.ModuleList(
            _conv(b + TOLD * (scale + 1 < SCALES), a, 1, gain=0.5) for scale, (a, b) in enumerate(pairs)
        )
        self.after = nn.ModuleList(_Block(width, 2) for width in WIDTHS[:-1])
        self.heads = nn.ModuleList(_conv(width, 32, 1, gain=0.05) for width in WIDTHS[:SCALES])
        self.fine_read = _conv(FINE_FEATURES, FINE[0])
        self.fine_down = nn.ModuleList(_conv(a, b, stride=2) for a, b in fine_pairs)
        self.fine_lift = nn.ModuleList(_conv(b, a, 1, gain=0.5) for a, b in fine_pairs)
        self.fine_after = nn.ModuleList(_Block(width, 2) for width in FINE)
        self.fine_head = _conv(FINE[0], 72, 1, gain=0.05)

    def load(self, path=WEIGHTS):
        """Take the weights in a file, by default those that lfseg ships."""
        with np.load(path) as stored:
            self.load_state_dict({name: torch.from_numpy(value) for name, value in stored.items()})
        return self

    def save(self, path):
        """Write the weights as lfseg reads them."""
        np.savez(path, **{name: value.half().cpu().numpy() for name, value in self.state_dict().items()})

    def descend(self, scale, features, carried=0):
        """What the way up takes at this scale, and what is carried to the next."""
        x = self.before[scale](carried + self.read[scale](features) if scale else self.read[0](features))
        return x, self.down[scale](F.relu(x))

    def turn(self, carried):
        """The two scales below the last that is matched."""
        x = self.before[SCALES](carried)
        return self.ascend(SCALES, x, self.before[SCALES + 1](self.down[SCALES](F.relu(x))))

    def ascend(self, scale, skip, coarser, told=None):
        x = F.relu(coarser) if told is None else torch.cat([F.relu(coarser), told], 1)
        return self.after[scale](skip + _up(self.lift[scale](x)))

    def fine_descend(self, features, x):
        x = 0.5 * x + self.fine_read(features)
        return x, self.fine_down[0](F.relu(x))

    def fine_turn(self, carried):
        x = self.fine_down[1](F.relu(carried))
        return self.fine_ascend(2, x, self.fine_after[3](self.fine_down[2](F.relu(x))))

    def fine_ascend(self, scale, skip, coarser):
        return self.fine_after[scale](skip + _up(self.fine_lift[scale](F.relu(coarser))))

    def forward(self, views, poses, low, high, levels, rounds=2):
        """Views are (batch, views, 3, H, W) in 0..1, with sides that 32 divides.

        Returns the log of the belief in each level at each scale, the disparity before and after each round
        in pixels of the farthest view, and the last round's raw doubt and outlines.
        """
        ladder = torch.linspace(-1, 1, levels, device=views.device).view(1, -1, 1, 1)
        middle, half = ((high + low) / 2).view(-1, 1, 1, 1), ((high - low) / 2).view(-1, 1, 1, 1)
        facts = _facts(poses, half.flatten(1), levels)
        matched, carried = [], 0
        for scale in range(SCALES):
            views = _halved(views) if scale else views
            planes = with_bands(views)
            swept = [each[:, : None if scale else 1 + FINEST_VIEWS].contiguous() for each in (planes, poses)]
            costs, features = _match(*swept, (middle + half * ladder) / 2**scale, facts)
            skip, carried = self.descend(scale, features, carried)
            matched.append((planes, costs, skip))

        x, told, beliefs = self.turn(carried), None, []
        for scale in reversed(range(SCALES)):
            planes, costs, skip = matched[scale]
            x = self.ascend(scale, skip, x, told)
            beliefs.append(self._believe(scale, x, costs, ladder, beliefs[-1].exp() if beliefs else None))
            mode, mean, peak, mass = _describe(beliefs[-1].exp(), ladder)
            told = _fed(2 * mode, 2 * mean, 2 * peak, 2 * mass - 1, facts.expand(-1, -1, *mode.shape[2:]))

        estimates = [middle + half * mode]
        for _ in range(rounds):
            fixed = estimates[-1].detach().contiguous()
            x, disparity, doubt, outlines = self._refine(x, planes, poses, fixed, mass.detach())
            estimates.append(disparity)
        return beliefs, estimates, doubt, outlines

    def _believe(self, scale, x, costs, ladder, coarser):
        head = _plain(self.heads[scale](x))
        weights, gate, centre, firmness, parents, around, _ = head.split([5, 1, 1, 1, 9, 9, 6], 1)
        logits = -(costs * (3 * F.softplus(2 * weights))[:, :, None]).sum(1)
        if scale:  # where nothing can be matched, the network's own guess
            logits = logits - F.softplus(2 * firmness) * torch.log1p(100 * (ladder - centre).square())
        if coarser is not None:
            logits = logits + 1.5 * gate.sigmoid() * (spread(_up(coarser), parents, [2]) + 1e-3).log()
        return spread(logits, 2 * around, [1]).log_softmax(1)

    def _refine(self, x, planes, poses, fixed, mass):
        size = planes.shape[-2:]
        found = planes.new_empty(len(planes), 12, *size)
        launch("measure", fixed.numel(), planes, poses, fixed, found, poses.shape[1], *size)
        steps, information, left = found.split(4, 1)
        shape = torch.cat([20 * _steps(fixed)[0], 20 * (fixed - blur(fixed, 2.0))], 1).asinh() / 2
        features = (8 * steps).asinh() / 2, (information + 0.01).log() / 4, left / 4, shape, 2 * mass - 1
        skip, carried = self.fine_descend(_fed(*features), x)
        x = self.fine_ascend(0, skip, self.fine_ascend(1, carried, self.fine_turn(carried)))

        head = _plain(self.fine_head(x))
        trust, damping, nudge, doubt, outlines, pooling, smoothing = head.split([4, 1, 1, 1, 2, 27, 36], 1)
        trust = information.clamp(max=1e4) * (2 * trust - 1).sigmoid()
        sums = torch.cat([(trust * steps).sum(1, keepdim=True), trust.sum(1, keepdim=True)], 1)
        sums = spread(sums, 2 * pooling, [4, 2, 1])
        moved = fixed + sums[:, :1] / (sums[:, 1:] + (2 * damping + 1).clamp(-8, 12).exp())

        # Where the filter looks to one side, the slope carries its mean back to the pixel.
        axes = (torch.arange(-side / 2, side / 2, device=x.device) for side in size)
        places = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(planes), -1, -1, -1)
        middle_tap = 3.0 * (torch.arange(36, device=x.device) % 9 == 4).view(1, -1, 1, 1)
        surface = torch.cat([moved, _slopes(moved.detach()), places], 1)
        mean, slope, place = spread(surface, 3 * smoothing + middle_tap, [8, 4, 2, 1]).split([1, 2, 2], 1)
        return x, mean + (slope * (places - place)).sum(1, keepdim=True) + 0.1 * nudge, doubt, outlines


def _facts(poses, half, levels):
    """What the network is told of the range, the number of views, their spread, and the levels' spacing."""
    used = poses[..., 2].sum(1, keepdim=True) - 1
    lean = poses[..., :2].abs().sum(1).diff() / used
    facts = half.log() - 2, used.clamp(max=16).log() - 2, 2 * lean, (half * 3 / levels).log()
    return torch.cat(facts, 1)[..., None, None]


def _match(planes, poses, levels, facts):
    """Five kinds of cost for each level, and the features that the network reads."""
    count, size, own = len(planes), planes.shape[-2:], planes[:, 0]
    costs, summary = planes.new_empty(count, 5, levels.shape[1], *size), planes.new_empty(count, 15, *size)
    launch("sweep", costs.numel() // 5, planes, poses, levels, costs, poses.shape[1], levels.shape[1], *size)
    launch("summarise", summary.numel() // 3, costs, summary, levels.shape[1], *size)
    looks = own[:, :3] * 4 - 2, (own[:, 1:2] + 0.03).log() + 1, (own[:, 3:4] * 150).asinh() / 2
    return costs, _fed(summary, *looks, facts.expand(-1, -1, *size))


def _describe(belief, ladder):
    """A belief's mode and mean in -1..1, its peak, and its mass within two levels of that."""
    levels = belief.shape[1]
    peak, best = belief.max(1, keepdim=True)
    near = (best + torch.arange(-2, 3, device=best.device).view(1, -1, 1, 1)).clamp(0, levels - 1)
    shares = belief.gather(1, near)
    mass = shares.sum(1, keepdim=True)
    mode = (shares * near).sum(1, keepdim=True) / mass * (2 / (levels - 1)) - 1
    return mode, (belief * ladder).sum(1, keepdim=True), peak, mass
