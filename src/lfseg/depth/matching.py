"""The network on one view of a light field: which views, at what size, and how many levels."""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.progress import Progress, span
from lfseg.depth import network
from lfseg.depth.photometry import Photometry, compare
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.stack import Stack, build_stacks
from lfseg.depth.sweep import MOST_VIEWS

_STEP, _LEVELS = 0.9, (16, 48)  # pixels of parallax from one level to the next, and the counts of training
_LEAST_PARALLAX = 3.0  # over the whole range, as in training


class Match(NamedTuple):
    """What the network's first part found, and what it was shown."""

    estimate: network.Estimate
    stack: Stack
    #: The disparity that is one pixel of parallax in the `stack`.
    pixel: float
    #: How many times noisier than a clean picture the `stack` is.
    noise: float


def match(
    pyramid: Pyramid,
    ends: tuple[float, float],
    shrink: int,
    guess: np.ndarray | None = None,
    defocus: float = 0,
    progress: Progress = None,
) -> Match:
    """Search between two disparities. With a `guess` at them, the views' shading is evened out first."""
    views = pyramid.views(MOST_VIEWS, ends[1] - ends[0], shrink)
    at, light = tuple(np.array(views).T), Photometry.even(len(views))
    if guess is not None:  # at the full size, since aliasing in a small copy would pass for noise
        pictures = [pyramid.picture(view, 1) for view in views]
        light = compare(pictures, pyramid.field.cameras.gains[at], pyramid.poses[at], guess)
    pixel, stacks = (
        shrink / pyramid.reach(views),
        build_stacks(pyramid, views, shrink, light, span(progress, 0, 0.1)),
    )
    middle, parallax = sum(ends) / 2 / pixel, max((ends[1] - ends[0]) / pixel, _LEAST_PARALLAX)
    levels = middle + parallax * np.linspace(-0.5, 0.5, np.clip(math.ceil(parallax / _STEP), *_LEVELS))
    estimate = network.match(stacks, levels, defocus, span(progress, 0.1, 1))
    return Match(estimate, stacks[0], pixel, 1 + (light.noise - 1) / shrink)
