"""Scenes that glow, as in fluorescence: light adds, and nothing hides anything.

No view then agrees with another, since other things shine through each, and the network has never seen that.
But a thing is brightest in the mean of the views when that is focused on it.
"""

import math

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.depth.banding import banded
from lfseg.depth.filters import blur
from lfseg.depth.lanes import FLOATS, LANES, floats, store
from lfseg.depth.photometry import Photometry
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.search_range import CoarseDepth
from lfseg.depth.shifting import ROWS, UNIT, by_spline, shifts_for
from lfseg.depth.stack import GREY, PAD, RIM, Stack, build_stacks

_SIDE, _WINDOW = 64, 9  # about the size of the copy that is judged, and the pixels about each of its own
_SKEW = 2.0  # how many times more the picture rises above its surroundings than it falls below them
_PLAIN_SKEW = 20.0  # that which leaves no doubt, though the dark takes on the parallax of the spots in it
_SEEN_IN_THE_DARK = 0.2  # the share of the darker half with parallax that shows it to be a surface
_VIEWS = 32
_POOLING, _HAZE = 1.2, 5.0  # pixels; what is smoother than the second is haze
# Pixels of parallax in the farthest view: between levels, the most, and the width of one peak.
_STEP, _FARTHEST, _NEAR = 0.5, 32, 1.5
_LIT = 0.1  # the share of the brightest light from which there is a thing
_BRIGHTEST, _SUREST = 0.999, 0.85


def glows(pyramid: Pyramid, coarse: CoarseDepth) -> bool:
    """Whether a view is bright things of one or two colours, in a dark that shows no surface."""
    picture = pyramid.picture(pyramid.view, coarse.shrink)
    colours = picture[::4, ::4].reshape(-1, 3)
    is_dyed = (colours.max(axis=0) == colours.min(axis=0)).any() or (colours == colours[:, :1]).all()
    if pyramid.field.views.shape[4] == 3 and not is_dyed:
        return False
    from scipy import ndimage

    grey = blur(picture.mean(axis=-1), 1)
    small = grey[:: max(len(grey) // _SIDE, 1), :: max(grey.shape[1] // _SIDE, 1)]
    rise = small - ndimage.median_filter(small, _WINDOW)
    skew = np.square(rise.clip(0)).sum() / (np.square(rise.clip(None, 0)).sum() + 1)
    has_parallax = coarse.trusted & (np.abs(coarse.disparity) * pyramid.spacing > 0.05 * coarse.shrink)
    is_surface = has_parallax[grey <= np.median(grey)].mean() > _SEEN_IN_THE_DARK
    return skew > (_PLAIN_SKEW if is_surface else _SKEW)


def brightest_focus(pyramid: Pyramid, bounds: tuple[float, float] | None) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's disparity and confidence. The dark has no depth, and is put behind all that is lit.

    Only what rises above the haze about it can be focused. Haze takes the depth of the nearest such thing.
    """
    from scipy import ndimage

    views, (height, width) = pyramid.views(_VIEWS, 0, 1), pyramid.size(1)
    reach, stack = pyramid.reach(views), build_stacks(pyramid, views, 1, Photometry.even(len(views)), 1)[0]
    widest = min(_FARTHEST * max(max(height, width) / 256, 1), max(height, width) / 3)
    low, high = (-widest, widest) if bounds is None else np.multiply(bounds, reach)
    levels = np.linspace(low, high, min(math.ceil((high - low) / _STEP) + 2, round(4 * _FARTHEST / _STEP)))
    own = blur(stack.own[GREY] / np.float32(2 * UNIT), 1)
    haze, shifts, margin = blur(own, _HAZE), shifts_for(stack, levels), math.ceil(2 * _POOLING)

    def refocused(top: int, bottom: int) -> np.ndarray:
        light = np.zeros((len(levels), bottom - top, stack.size[1]), np.float32)
        _refocus(stack, shifts, top, np.empty((ROWS, LANES), np.int16), light)
        return light

    def focus(haze: np.ndarray, light: np.ndarray) -> list[np.ndarray]:
        # Squares let the middle of a thing decide for its rim, which is brighter out of focus.
        for level in light:
            level[:] = blur(np.square(np.maximum(level - haze, 0)), _POOLING)
        return [_peaks(np.sqrt(light[..., :width]), levels)]

    parallax, peak, rival = banded(focus, [haze[:height], refocused], margin)[0]
    own, rise = stack.framed(own), stack.framed(own - haze)
    things = rise >= _LIT * np.quantile(rise, _BRIGHTEST)
    nearest = tuple(ndimage.distance_transform_edt(~things, return_distances=False, return_indices=True))
    dark, bright = np.quantile(own, [0.25, _BRIGHTEST])
    lit = things | (own - dark > _LIT * (bright - dark))
    parallax = np.where(lit, parallax[nearest], np.quantile(parallax[things], 0.02))
    confidence = np.minimum(3 * (1 - rival / (peak + 1e-6)), _SUREST) * things
    return (parallax / reach).astype(np.float32), confidence.astype(np.float32)


def _peaks(light: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The brightest level, to a fraction; its light; and the most light at any level that is not near it."""
    best = light.argmax(axis=0)
    before, peak, after = np.take_along_axis(light, np.clip([best - 1, best, best + 1], 0, len(light) - 1), 0)
    found = levels[best] + (levels[1] - levels[0]) * (after - before) / (
        2 * (2 * peak - before - after) + 1e-6
    )
    rival = (light * (np.abs(levels[:, None, None] - found) > _NEAR)).max(axis=0)
    return np.stack([found.clip(levels[0], levels[-1]), peak, rival])


@bare_kernel
def _refocus(stack: Stack, shifts: np.ndarray, top: int, tile: np.ndarray, out: np.ndarray) -> None:
    """Add the mean of the views at each level to `out`. One that does not reach a pixel gives its nearest."""
    planes, (levels, height, width) = stack.planes, out.shape
    for level in range(levels):
        for y in range(0, height, ROWS):
            for x in range(0, width, LANES):
                for view in range(len(planes)):
                    by_spline(planes[view, GREY], top + y + RIM, x + PAD, shifts[level, view], 0, tile)
                    for row in range(min(ROWS, height - y)):
                        line = out[level, y + row]
                        for k in range(0, min(LANES, width - x), FLOATS):
                            store(
                                line,
                                x + k,
                                floats(line, x + k) + floats(tile[row], k) * (1 / UNIT / len(planes)),
                            )
