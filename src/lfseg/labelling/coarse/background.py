"""Strokes for the background, where the user has scribbled one label alone."""

import numpy as np

from lfseg.labelling.coarse.level import MEMBERS, Regions
from lfseg.labelling.cuts.mixture import Features, Model, thinned

_FRAME = 5  # percent of the regions, along each side
_FOREIGN = 5.0  # nats more than the strokes' own colours cost
_CLEAR_RISE = 1.5  # from one wall's height to the next
_LEAST_GROWTH = 1.5  # of the scribbled regions, before a wall can be the object's


def infer_background(
    features: Features, regions: Regions, bundles: np.ndarray, strokes: np.ndarray
) -> np.ndarray:
    """The regions behind a wall from the scribbled `bundles`, and those of foreign colours at the frame.

    `strokes` is the number of those bundles in each region.
    """
    taught = features.of(thinned(bundles))
    model = Model.learn(taught)
    costs = model.colour_costs(features.of(regions.members.ravel())).reshape(-1, MEMBERS).mean(axis=1)
    foreign = costs > np.median(model.colour_costs(taught)) + _FOREIGN
    place = regions.middles[:, :2]
    low, high = np.percentile(place, [_FRAME, 100 - _FRAME], axis=0)
    at_frame = ((place < low) | (place > high)).any(axis=1)
    walls = regions.linkage.walls(strokes, 1)
    beyond = walls > _height_of_object(walls, regions.sizes, regions.sizes[strokes > 0].sum())
    return (beyond | (foreign & at_frame)) & (strokes == 0)


def _height_of_object(walls: np.ndarray, sizes: np.ndarray, scribbled: int) -> float:
    """The last height before the first clear rise, or else Otsu's threshold."""
    order = np.argsort(walls, kind="stable")
    heights, inside = walls[order], sizes[order].cumsum()[:-1]
    clear = (heights[1:] > _CLEAR_RISE * heights[:-1]) & (inside > _LEAST_GROWTH * scribbled)
    if clear.any():
        return heights[clear.argmax()]
    values, shares, near = np.log1p(heights), sizes[order] / sizes.sum(), inside / sizes.sum()
    parted = (shares * (values - shares @ values)).cumsum()[:-1] ** 2 / (near * (1 - near))
    return heights[parted.argmax() if len(parted) else 0]
