"""The matte of one view: weigh the pixels of the rim, fit a ramp across it, and let each pixel differ."""

from typing import NamedTuple

import numpy as np

from lfseg.core.lazy import view_of
from lfseg.effects.matting.evidence import weigh
from lfseg.effects.matting.rim import REACH, Rim, fitted_ramps, ramp
from lfseg.effects.pictures import on_scale
from lfseg.lightfield import LightField, View
from lfseg.scene.witnesses import Witnesses

_FIRST_MARGIN = 3.0  # pixels that count as mixed until the ramps are known
_SPARE = 1.5  # pixels by which a ramp may still widen in the second round
_SLIP = 0.5  # pixels by which the true outline may differ from a ramp's
_CLEAR = 0.02  # alpha this close to 0 or 1 is noise


class ViewMatte(NamedTuple):
    """What a mask's objects cover in one view."""

    #: ``(H, W)`` float32.
    alpha: np.ndarray
    #: ``(H, W)`` float32: the disparity, which on the mixed pixels is the objects' own.
    disparity: np.ndarray
    #: The flat pixels that the objects cover in part.
    mixed: np.ndarray
    #: ``(n, C)`` floats on the scale of the views: the objects' colour there, and that of the rest.
    own: np.ndarray
    other: np.ndarray


def solve(
    field: LightField, view: View, mask: np.ndarray, disparity: np.ndarray, step: np.float32
) -> ViewMatte:
    """Soften the bool `mask` of a view, given its disparity and the `step` of a depth edge."""
    alpha, disparity = mask.astype(np.float32, order="C"), np.array(disparity, np.float32, order="C")
    if mask.all() or not mask.any():
        return ViewMatte(alpha, disparity, np.empty(0, np.intp), *np.empty((2, 0, field.views.shape[4])))
    rim, picture, witnesses = Rim.of(mask), field.picture(*view), Witnesses.of(field, view, far=True)
    inset, margin = rim.inset.take(rim.pixels), np.full(len(rim.pixels), _FIRST_MARGIN, np.float32)
    for first in (True, False):
        # Half of the pixels tell how wide the ramps are, and then only those within reach of one matter.
        wanted = np.arange(len(inset)) % 2 == 0 if first else np.abs(inset) < margin + _SPARE
        found = weigh(rim, margin, wanted, picture, disparity, float(step), witnesses)
        middle, half = fitted_ramps(rim, found.share, found.precision)
        margin = np.minimum(np.abs(middle) + half, REACH)
    expected = ramp(inset, middle, half)
    slope = (ramp(inset + 1, middle, half) - ramp(inset - 1, middle, half)) / 2
    odds = (_SLIP * slope) ** 2 * found.precision
    cover = np.where(wanted, (expected + odds * found.share) / (1 + odds), inset > 0)
    cover[cover < _CLEAR], cover[cover > 1 - _CLEAR] = 0, 1
    alpha.put(rim.pixels, cover)

    part = np.flatnonzero((cover > 0) & (cover < 1))
    mixed, share, own, other = rim.pixels[part], cover[part, None], found.own[part], found.other[part]
    disparity.put(mixed, found.disparity[part])
    # The likeliest change of the two colours with which they mix to what is seen.
    at = np.divmod(mixed, mask.shape[1])
    give = (1 - share) * found.doubt[part, None]
    misfit = (picture[at] - share * own - (1 - share) * other) / (share**2 + (1 - share) * give)
    sides = own + share * misfit, other + give * misfit
    values = view_of(field.views, *view)[at]
    return ViewMatte(alpha, disparity, mixed, *(_changed(field, values, picture[at], each) for each in sides))


def _changed(field: LightField, values: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The views' values, changed as their picture is. Channels that a picture mixes stay as they are."""
    if values.shape[1] not in (1, 3):
        return values
    return values + (on_scale(field, new.clip(0, 255)) - on_scale(field, old))[:, : values.shape[1]]
