"""What the views say of each pixel on a rim: the colours of its two sides, and how it mixes them."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.mixing import Colour, colour_at, dot, mixture, plus, squared_distance
from lfseg.effects.matting.rim import Rim
from lfseg.geometry.cameras import project, project_back
from lfseg.labelling.outlines.matting import Labelled, with_parallax
from lfseg.scene.filling import WAYS
from lfseg.scene.witnesses import Witnesses, colour_in

_STEPS = 2  # from a pixel to the nearest sample of a side, and from there to the one that shows its texture
_LEAST_DOUBT = 100.0  # squared grey levels, since two samples may agree by chance
_PER_PIXEL = 1 / np.hypot(*WAYS.T)


class ViewEvidence(NamedTuple):
    """For each pixel of a rim, as float32."""

    #: The share that the object covers, and the inverse of that estimate's variance.
    share: np.ndarray
    precision: np.ndarray
    #: ``(n, 3)``: the colours of the object and of the rest.
    own: np.ndarray
    other: np.ndarray
    #: The variance of `other` as a multiple of that of `own`.
    doubt: np.ndarray
    #: The object's disparity.
    disparity: np.ndarray


def weigh(
    rim: Rim,
    margin: np.ndarray,
    wanted: np.ndarray,
    picture: np.ndarray,
    disparity: np.ndarray,
    step: float,
    witnesses: Witnesses,
) -> ViewEvidence:
    """Weigh the `wanted` pixels of a rim, given for each the `margin` about the outline that is mixed.

    The others get zeros.
    """
    purity = np.ones_like(rim.inset)
    purity.put(rim.pixels, np.abs(rim.inset.take(rim.pixels)) >= margin)
    shapes = [(len(margin), *rest) for rest in ((), (), (3,), (3,), (), ())]
    found = ViewEvidence(*(np.zeros(shape, np.float32) for shape in shapes))
    # The signed distance stands in for the labels.
    view = Labelled(picture, rim.inset, disparity, purity, step)
    _weigh(view, witnesses, rim.pixels, margin, np.flatnonzero(wanted), found)
    return found


@bare_kernel
def _weigh(
    view: Labelled,
    witnesses: Witnesses,
    pixels: np.ndarray,
    margin: np.ndarray,
    wanted: np.ndarray,
    out: ViewEvidence,
) -> None:
    for i in wanted:
        y, x = divmod(pixels[i], view.purity.shape[1])
        own, own_doubt, own_depth = _side(view, y, x, 1.0, margin[i])
        other, other_doubt, other_depth = _side(view, y, x, -1.0, margin[i])
        if own_depth > other_depth + view.step:
            other, other_doubt = _seen_behind(
                view, witnesses, y, x, own_depth, other_depth, other, other_doubt
            )
        share, precision = mixture(colour_at(view.picture, y, x), (other, other_doubt), (own, own_doubt))
        share, precision = with_parallax(view, witnesses, y, x, other_depth, own_depth, share, precision)
        out.share[i], out.precision[i], out.disparity[i] = share, precision, own_depth
        out.doubt[i] = (other_doubt + _LEAST_DOUBT) / (own_doubt + _LEAST_DOUBT)
        for c in range(3):
            out.own[i, c], out.other[i, c] = own[c], other[c]


@inline
def _side(view: Labelled, y: int, x: int, sign: float, margin: float) -> tuple[Colour, float, float]:
    """The nearest pure colour on one side, its variance as a guess at the pixel's, and its disparity."""
    near = _climbed(view.labels, y, x, sign, margin)
    far = _climbed(view.labels, *near, sign, 0.0)
    colour = colour_at(view.picture, *near)
    texture = squared_distance(colour, colour_at(view.picture, *far))
    reach = max(np.sqrt((near[0] - y) ** 2 + (near[1] - x) ** 2) / _STEPS, 1.0)
    return colour, reach * texture, view.disparity[_climbed(view.labels, *far, sign, 0.0)]


@inline
def _climbed(inset: np.ndarray, y: int, x: int, sign: float, margin: float) -> tuple[int, int]:
    """Go straight into one side: `_STEPS` at least, past the `margin`, or to the middle of a thin part."""
    steps = 0
    while steps < _STEPS or sign * inset[y, x] < margin:
        best, steepest = (y, x), 0.0
        for way in range(len(WAYS)):
            row, col = y + WAYS[way, 0], x + WAYS[way, 1]
            if 0 <= row < inset.shape[0] and 0 <= col < inset.shape[1]:
                slope = sign * (inset[np.uint32(row), np.uint32(col)] - inset[y, x]) * _PER_PIXEL[way]
                if slope > steepest:
                    best, steepest = (row, col), slope
        if steepest == 0:
            break
        (y, x), steps = best, steps + 1
    return y, x


@inline
def _seen_behind(
    view: Labelled,
    witnesses: Witnesses,
    y: int,
    x: int,
    front: float,
    back: float,
    guess: Colour,
    doubt: float,
) -> tuple[Colour, float]:
    """The colour behind a pixel and its variance, from the witnesses that see it; or else the guess."""
    total, squares, count = (0.0, 0.0, 0.0), 0.0, 0
    for k in range(len(witnesses.poses)):
        pose = witnesses.poses[k]
        at_y, at_x = project_back(pose, *project(pose, y, x, back), front)
        row, col = int(at_y + 0.5), int(at_x + 0.5)
        inside = 0 <= row < view.purity.shape[0] and 0 <= col < view.purity.shape[1]
        if inside and view.purity[row, col] and view.labels[row, col] < 0:
            seen = colour_in(witnesses, k, y, x, back)
            if not np.isnan(seen[0]):
                total, squares, count = plus(total, 1.0, seen), squares + dot(seen, seen), count + 1
    if count == 0:
        return guess, doubt
    mean = plus((0.0, 0.0, 0.0), 1 / count, total)
    return mean, squares / count - dot(mean, mean) + doubt / (4 * count)
