"""Make each layer anew from a frame's labels, keeping what the frame does not show of it."""

import numpy as np
from scipy import ndimage

from lfseg.core.masks import Crop, grown
from lfseg.sequence.tracking.layer import (
    COLOUR,
    DISPARITY,
    EXTENT,
    KNOWN,
    PICTURE,
    Layer,
    box_about,
    corner_of,
    histogram,
    overlap,
)
from lfseg.sequence.tracking.moment import Moment
from lfseg.sequence.tracking.motion import Forecast

_KEPT = 0.85  # how much of its histogram a layer keeps in each frame
_EMERGING = 8  # pixels that may come out from behind an object in one frame
_ABOUT = 24  # pixels about the objects, whose colours are those of the rest


def object_layer(
    moment: Moment,
    shown: np.ndarray,
    taken: np.ndarray,
    old: Layer | None,
    foretold: Forecast | None,
    fixed: bool,
) -> Layer:
    """That of an object which is `shown` this surely at each pixel. `taken` is the mask of all objects."""
    if foretold and foretold.found and not fixed:
        shown = _believed(moment, shown, taken, foretold)
    mask = shown > 0.5
    hidden, extent = np.zeros(moment.size, bool), mask.copy()
    if foretold:
        box, maps = foretold[:2]
        nearer = (moment.disparity[box] - maps[..., DISPARITY]) / moment.step
        # A rim of what hides it counts as hidden, or the layer would be cut there.
        hidden[box] = grown((nearer > np.where(taken[box], -0.5, 1)) & ~mask[box], 2) & ~mask[box]
        extent[box] |= hidden[box] & (maps[..., EXTENT] > 0.5)
    box = box_about(extent, np.zeros(2), moment.size)
    before = np.zeros((*mask[box].shape, DISPARITY + 1), np.float32)
    if foretold:
        here, there = overlap(box, foretold.box)
        before[here] = foretold.maps[there]
    maps = _maps(moment, box, shown[box], hidden[box], before)
    if foretold and not fixed:  # matching loses thin parts now and then, so depth follows it only so far
        new, had = maps[here][..., DISPARITY], before[here][..., DISPARITY]
        new[:] = had + 0.5 * (new - had) / (1 + ((new - had) / moment.step) ** 2)
    return _after(old, foretold, Layer(maps, corner_of(box), histogram(moment.picture[mask])))


def rest_layer(moment: Moment, mask: np.ndarray, old: Layer | None, foretold: Forecast | None) -> Layer:
    """That of all that is no object, which goes on behind the objects."""
    clear = ~grown(~mask, 1)
    before = foretold.maps if foretold else np.zeros((*moment.size, DISPARITY + 1), np.float32)
    maps = _maps(moment, np.s_[:, :], clear, ~clear, before)
    unknown = maps[..., KNOWN] < 0.5
    maps[unknown, PICTURE], maps[..., EXTENT] = maps[unknown, COLOUR], 1
    # What comes in front of it may be an object's, so it takes that for its own only by and by.
    new, had = maps[..., DISPARITY], before[..., DISPARITY]
    new -= 0.9 * np.maximum(new - had - moment.step, 0) * before[..., KNOWN]
    colours = histogram(moment.picture[clear & grown(~mask, _ABOUT)])
    return _after(old, foretold, Layer(maps, np.zeros(2), colours))


def coasted(layer: Layer, size: tuple[int, int]) -> Layer:
    """A layer that is not seen goes on as it went, as far as the rim of the frame."""
    half = np.array(layer.maps.shape[:2]) / 2
    corner = np.clip(layer.corner + layer.velocity[:2], -half, size - half)
    return layer._replace(corner=corner, velocity=layer.velocity * (1, 1, 0), lost=layer.lost + 1)


def _believed(moment: Moment, shown: np.ndarray, taken: np.ndarray, foretold: Forecast) -> np.ndarray:
    """The shape to remember: as it was foretold, as far as the judge is unsure. Or guesses would add up.

    Beside a nearer object the forecast counts for nothing, since parts that were never seen come out there.
    """
    (box, maps), believed = foretold[:2], shown.copy()
    own, nearer = believed[box], moment.disparity[box] - maps[..., DISPARITY] > moment.step
    unsure = 2 * np.sqrt(own * (1 - own)) * ~grown(taken[box] & (own == 0) & nearer, _EMERGING)
    own += unsure * (maps[..., EXTENT] - own)
    return believed if (own > 0.5).any() else shown


def _maps(moment: Moment, box: Crop, shown: np.ndarray, hidden: np.ndarray, before: np.ndarray) -> np.ndarray:
    """A layer's maps over a box: the frame's where it is `shown`, and as `before` where it is `hidden`."""
    maps = np.empty((*shown.shape, DISPARITY + 1), np.float32)
    maps[..., PICTURE] = maps[..., COLOUR] = moment.picture[box]
    maps[..., EXTENT], maps[..., KNOWN], maps[..., DISPARITY] = shown, 1, moment.disparity[box]
    maps[hidden] = before[hidden]
    # Pixels on an outline mix two colours, and matching mixes up their depths. So take both from inside.
    inside = shown > 0.5
    core = ~grown(~inside, 1)
    core |= inside & ~grown(core, 2)
    core |= hidden & (before[..., EXTENT] > 0.5) & (before[..., KNOWN] > 0.5)
    if core.any() and not core.all():
        rim, nearest = (
            ~core,
            ndimage.distance_transform_edt(~core, return_distances=False, return_indices=True),
        )
        source = maps[*nearest[:, rim]]
        maps[rim, COLOUR], maps[rim, DISPARITY] = source[:, COLOUR], source[:, DISPARITY]
    return maps


def _after(old: Layer | None, foretold: Forecast | None, new: Layer) -> Layer:
    """A new layer with the colours and the velocity that it has had."""
    if old is None:
        return new
    new = new._replace(histogram=_KEPT * old.histogram + (1 - _KEPT) * new.histogram)
    if not (foretold and foretold.found):
        return new._replace(velocity=old.velocity, lost=old.lost + 1)
    share = (0.6 if old.velocity.any() else 1) / (old.lost + 1)
    return new._replace(velocity=old.velocity + share * (foretold.shift - old.velocity))
