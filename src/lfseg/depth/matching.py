"""Matching one view at one size: which views and levels the network gets, and the votes on what it finds."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.progress import Progress, report, span
from lfseg.depth import network
from lfseg.depth.filters import NEIGHBOURS
from lfseg.depth.photometry import Photometry, compare
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.refining import refine
from lfseg.depth.stack import Stack, build_stacks
from lfseg.depth.sweep import MOST_VIEWS
from lfseg.depth.visibility import Ranks
from lfseg.depth.votes import overrule

# Pixels of parallax in the farthest view.
_STEP, _LONGEST_STEP = 0.8, 1.4  # from one level to the next
_LEVELS = (16, 48)  # the fewest and most in training
_LEAST_PARALLAX = 3.0  # over the whole range, as in training
_VOTED_ERROR, _JUMP = 0.1, 1.0
_VOTED_OUTLINE, _ROUNDS, _VOTERS = 0.5, 2, 12
_REBUILT_FROM = 1 << 20  # pixels; such planes are made again for each use, which spares a third of the memory


class Match(NamedTuple):
    """Maps of the size of the `stack`, in pixels of parallax in its farthest view."""

    disparity: np.ndarray
    #: The median error that is expected.
    error: np.ndarray
    outlines: np.ndarray
    stack: Stack
    ranks: Ranks
    #: The disparity that is one pixel of parallax.
    pixel: float
    #: How many times noisier than a clean picture the `stack` is.
    noise: float


def match(
    pyramid: Pyramid,
    ends: tuple[float, float],
    shrink: int,
    guess: np.ndarray | None,
    final: bool = False,
    defocus: float = 0,
    progress: Progress = None,
) -> Match:
    """Search between two disparities: for the `final` result, or more quickly for the range.

    A `guess` at them shows the views' shading and noise.
    """
    views = pyramid.views(MOST_VIEWS, ends[1] - ends[0], shrink)
    at, light = tuple(np.array(views).T), Photometry.even(len(views))
    if guess is not None:  # at the full size, since aliasing in a small copy would pass for noise
        pictures = [pyramid.picture(view, 1) for view in views]
        light = compare(pictures, pyramid.field.cameras.gains[at], pyramid.poses[at], guess)
    stacks = build_stacks(pyramid, views, shrink, light, progress=span(progress, 0, 0.05))
    kept = stacks[:1] if math.prod(stacks[0].size) < _REBUILT_FROM else []

    def first_scale(count: int | None = None) -> Stack:
        return (kept or build_stacks(pyramid, views, shrink, light, 1, count))[0]

    del stacks[0]  # before a smaller one is built in its place
    stacks.insert(0, first_scale(network.FINEST_VIEWS))

    pixel, noise = shrink / pyramid.reach(views), 1 + (light.noise - 1) / shrink
    middle, parallax = sum(ends) / 2 / pixel, max((ends[1] - ends[0]) / pixel, _LEAST_PARALLAX)
    wanted = np.clip(parallax / _STEP, *_LEVELS) if final else _LEVELS[0]
    levels = middle + parallax * np.linspace(-0.5, 0.5, math.ceil(max(wanted, parallax / _LONGEST_STEP)))

    estimate = network.match(stacks, levels, defocus, span(progress, 0.05, 0.55))
    rounds = _ROUNDS if final else 1
    for turn in range(rounds):
        estimate = refine(first_scale, estimate)
        report(progress, "Measuring", 0.55 + 0.35 * (turn + 1) / rounds)
    disparity, error, outlines = estimate.disparity, estimate.error(), estimate.outlines()
    del estimate
    stack = first_scale()
    ranks = Ranks(float(min(levels[0], disparity.min())) - 1, float(max(levels[-1], disparity.max())) + 1)
    return Match(disparity, error, outlines, stack, ranks, pixel, noise)


def voted(found: Match, caution: float = 1) -> Match:
    """Let the views `overrule` the network. That changes the error and the outlines in place."""
    stack = found.stack.first(_VOTERS)
    disparity, overruled = overrule(stack, found.disparity, found.ranks, found.noise, caution)
    found.error[overruled] = _VOTED_ERROR
    for out, (here, there) in zip(found.outlines, NEIGHBOURS, strict=True):
        new = (overruled[here] | overruled[there]) & (np.abs(disparity[here] - disparity[there]) > _JUMP)
        np.maximum(out[here], _VOTED_OUTLINE, out=out[here], where=new)
    return found._replace(disparity=disparity)
