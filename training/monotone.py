"""Fit a network of the kind that `lfseg.regions.graph.network` runs."""

import itertools
import math

import numpy as np
import torch

from lfseg.regions.graph.network import layers

_BATCH, _RATE, _DECAY = 512, 0.01, 0.05
_JITTER = 0.05  # standard deviations of noise on each input


def train(inputs, targets, weights, hidden, signs=None, steps=3000, seed=0):
    """The layers that best give the odds of `targets` from ``(n, k)`` inputs, for cases of some `weights`.

    The odds can only rise with an input whose sign is 1, and only fall with one of -1. That holds far from
    the cases too, where a free network gives any answer.
    """
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    inputs, weights = np.float32(inputs), np.float64(weights)
    mean, spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float) + 1e-3
    inputs, targets = (
        torch.tensor(each, dtype=torch.float32) for each in ((inputs - mean) / spread, targets)
    )
    linear = [torch.nn.Linear(*sizes) for sizes in itertools.pairwise([len(mean), *hidden, 1])]
    network = torch.nn.Sequential(*[part for each in linear for part in (each, torch.nn.ReLU())][:-1])

    # Every second unit falls as the odds rise, so that the whole can bend both ways.
    senses = [signs, *(np.resize([1, -1], size) for size in hidden), [1]]
    allowed = [] if signs is None else [torch.tensor(np.outer(b, a)) for a, b in itertools.pairwise(senses)]
    for layer, sign in zip(linear, allowed, strict=False):
        layer.weight.data = torch.where(layer.weight * sign < 0, -layer.weight, layer.weight).data

    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
    batches = np.random.default_rng(seed).choice(len(inputs), (steps, _BATCH), p=weights / weights.sum())
    for step, batch in enumerate(torch.tensor(batches)):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        optimiser.zero_grad()
        found = math.log(2) * network(inputs[batch] + _JITTER * torch.randn(_BATCH, len(mean)))[:, 0]
        torch.nn.functional.binary_cross_entropy_with_logits(found, targets[batch]).backward()
        optimiser.step()
        for layer, sign in zip(linear, allowed, strict=False):
            layer.weight.data[layer.weight * sign < 0] = 0

    fitted = [np.column_stack([each.weight.data, each.bias.data]) for each in linear]
    fitted[0][:, :-1] /= spread
    fitted[0][:, -1] -= fitted[0][:, :-1] @ mean
    return fitted


def save(path, fitted):
    """Write layers where lfseg reads them, and have it use them from now on."""
    np.savez(path, *(np.ascontiguousarray(each, np.float32) for each in fitted))
    layers.cache_clear()
