"""A reference view and the views around it at one scale, laid out as the kernels read them."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map, together
from lfseg.depth.features import COVER, DETAIL, NO_RAY, PAD, RIM, contrasts, detail_correlation, fill_features
from lfseg.depth.photometry import Photometry, compare
from lfseg.depth.pyramid import Pyramid
from lfseg.lightfield import View

_LEAST_WEIGHT = 0.02  # of the heaviest ray in the centre view


class Stack(NamedTuple):
    """The reference comes first in each array."""

    #: ``(n, 3, H + 2 * RIM, W + 2 * PAD)`` uint8, and each view's brightness in finer steps as uint16.
    planes: np.ndarray
    grey: np.ndarray
    #: ``(n, 4)``, from the reference, in pixels of the planes.
    poses: np.ndarray
    #: The reference, and its `contrasts`.
    picture: np.ndarray
    contrast: np.ndarray
    #: How many times noisier than a clean picture it is.
    noise: float
    #: Of the reference's detail, between adjacent pixels.
    correlation: float

    @property
    def size(self) -> tuple[int, int]:
        """``(H, W)``."""
        return self.picture.shape[0], self.picture.shape[1]

    @property
    def lengths(self) -> np.ndarray:
        """``(n,)``: each view's baseline along its longer axis."""
        return np.abs(self.poses[:, :2]).max(axis=1)

    @property
    def pixel(self) -> float:
        """The disparity that moves a point by one pixel in the farthest view."""
        return 1 / float(self.lengths.max())


def build_stack(
    pyramid: Pyramid, views: list[View], shrink: int, guess: np.ndarray | None, progress: Progress = None
) -> Stack:
    """Prepare the views. With a `guess` at the disparity, even out their brightness and measure the noise."""
    field, at = pyramid.field, tuple(np.array(views).T)
    poses, gains = pyramid.poses[at], field.cameras.gains[at]
    pictures = thread_map(lambda view: pyramid.picture(view, shrink), views)
    light = Photometry.even(len(views))
    if guess is not None:  # at the full size, since aliasing in a small copy would pass for noise
        light = compare([pyramid.picture(view, 1) for view in views], gains, poses, guess)
    poses, noise = poses / np.float32(shrink), 1 + (light.noise - 1) / shrink
    height, width = pictures[0].shape[:2]
    planes = np.empty((len(views), 3, height + 2 * RIM, width + 2 * PAD), np.uint8)
    grey = np.empty((len(views), *planes.shape[2:]), np.uint16)
    weights = field.weights
    least = 0.0 if weights is None else _LEAST_WEIGHT * float(view_of(weights, *field.centre).max())

    def fill(i: int) -> None:
        fill_features(pictures[i], gains[i], light.gain(i, (height, width)), noise, planes[i], grey[i])
        if weights is not None:
            missing = Image.fromarray((view_of(weights, *views[i]) < least).astype(np.uint8) * NO_RAY)
            planes[i, COVER, RIM:-RIM, PAD:-PAD][np.array(missing.reduce(shrink)) > 0] = NO_RAY

    thread_map(fill, range(len(views)), progress, "Preparing views")
    contrast, correlation = together(
        lambda: contrasts(pictures[0], noise),
        lambda: detail_correlation(planes[0, DETAIL, RIM:-RIM, PAD:-PAD]),
    )
    return Stack(planes, grey, poses, pictures[0], contrast, noise, correlation)
