"""What speaks for an object at each pixel, and what for its rival there."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lfseg.core.masks import Crop, on_boundaries
from lfseg.sequence.tracking.layer import COLOUR, DISPARITY, EXTENT, KNOWN, PICTURE, bins, corner_of, overlap
from lfseg.sequence.tracking.moment import THIRDS, Moment

#: How many maps `contest` gives.
CUES = 37
_OWN = 10
_NEAR = -0.3  # the second cue, about two pixels outside a layer


class Claim(NamedTuple):
    """A layer's case for the pixels of a box."""

    box: Crop
    #: ``(14, h, w)``: ten cues, then the layer's own colour and its disparity.
    maps: np.ndarray


def claim(moment: Moment, box: Crop, maps: np.ndarray, histogram: np.ndarray) -> Claim:
    """Compare a box of a frame with the maps that a layer's motion foretells for it."""
    picture, inside, disparity = moment.picture[box], maps[..., EXTENT] > 0.5, maps[..., DISPARITY]
    change, known = picture - maps[..., PICTURE], inside & (maps[..., KNOWN] > 0.5)
    own = np.flatnonzero(known)
    few = change.reshape(-1, 3)[own[:: len(own) // 300 + 1]] if len(own) else np.zeros((1, 3), np.float32)
    exposure = np.median(few, axis=0)
    edge = inside & on_boundaries(inside)
    within = ndimage.distance_transform_edt(~edge) if edge.any() else np.float32(99)
    cues = [
        maps[..., EXTENT],
        np.tanh(np.where(inside, within + 0.5, 0.5 - within) / 6),
        maps[..., KNOWN],
        _level(change - exposure),
        np.full(inside.shape, np.median(_level(few - exposure))),
        _level(picture - maps[..., COLOUR] - exposure),
        np.log(histogram[bins(picture)] + 1e-4) / 3 + 2,
        np.arcsinh((moment.disparity[box] - disparity) / moment.step) / 2,
        *np.log1p(moment.mismatch(disparity, *corner_of(box))) - 1.5,
    ]
    return Claim(box, np.array([*cues, *np.moveaxis(maps[..., COLOUR], 2, 0), disparity], np.float32))


def contest(moment: Moment, own: Claim, rest: Claim, others: list[Claim]) -> np.ndarray:
    """``(CUES, h, w)``: an object's claim, beside the rest's and the foremost other one at each pixel."""
    rival, taken = rest.maps.copy(), np.full(rest.maps.shape[1:], -np.inf)
    for other in others:
        here, there = overlap(own.box, other.box)
        maps, depth = other.maps[:, *there], taken[here]
        wins = (maps[1] > _NEAR) & (maps[-1] > depth)
        rival[:, *here][:, wins], depth[wins] = maps[:, wins], maps[-1][wins]
    picture, before = np.moveaxis(moment.picture[own.box], 2, 0), own.maps[-1] - rival[-1]
    contrast, seen = own.maps[_OWN:-1] - rival[_OWN:-1], picture - rival[_OWN:-1]
    slope = np.abs(picture - ndimage.uniform_filter(picture, 3, axes=(1, 2))).mean(0)
    cues = [
        np.arcsinh((own.maps[-1] - rest.maps[-1]) / moment.step) / 2,
        np.arcsinh(before / moment.step) / 2,
        np.arcsinh(before * moment.reach) / 2,
        # The share of a pixel that the object covers, were its colour a mix of the two.
        np.clip((seen * contrast).sum(0) / ((contrast**2).sum(0) + 4), -0.5, 1.5) * 2 - 1,
        np.log1p(np.abs(contrast).mean(0)) - 2.5,
        np.log1p(slope) - 1,
        2 * moment.outlines[own.box],
    ]
    return np.concatenate(
        [own.maps[:_OWN], rest.maps[:_OWN], rival[:_OWN] * (taken > -np.inf), cues], dtype=np.float32
    )


def _level(change: np.ndarray) -> np.ndarray:
    return np.log1p(np.abs(change) @ THIRDS) - 1.5
