"""The first cut: on the regions of one level of the hierarchy.

A short stroke shows little of an object's colours and nothing of its slant. So each label first claims the
regions that no wall parts from its strokes, and its model is learnt from those as well.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.progress import Progress, report, span
from lfseg.labelling.coarse.background import infer_background
from lfseg.labelling.coarse.level import MEMBERS, Regions
from lfseg.labelling.coarse.strays import rehome_strays
from lfseg.labelling.cuts.expansion import STAGE, Offer, minimise
from lfseg.labelling.cuts.mixture import Features, Model, thinned

_SWEEPS = 2
_STRAY = 1.5  # depth steps from its region's middle, past which a scribbled bundle does not speak for it

# Strokes claim in full from these shares of their own label's and the median label's, within limits.
_OWN_SHARE, _MEDIAN_SHARE = 0.5, 0.1
_LEAST_ENOUGH = 10  # bundles
_MOST_ENOUGH = 0.001  # of all bundles

_CLEARLY = 1.45  # the ratio from which one wall is higher than another
_WALL_COST = 6.0  # nats for each bundle, where another label's strokes are behind a far lower wall


class Seeds(NamedTuple):
    """The scribbled bundles, and their labels from 0."""

    bundles: np.ndarray
    labels: np.ndarray


def cut_regions(
    features: Features, regions: Regions, seeds: Seeds, progress: Progress
) -> tuple[np.ndarray, list[Model]]:
    """A label for each region, and each label's model. A single label gets a second: the background."""
    strokes = _strokes(features, regions, seeds)
    scribbled, owner = strokes.any(axis=0), strokes.argmax(axis=0)
    if len(strokes) == 1 and (far := infer_background(features, regions, seeds.bundles, strokes[0])).any():
        strokes = np.stack([strokes[0], far * regions.sizes])
    totals = np.bincount(seeds.labels, minlength=len(strokes))
    enough = np.maximum(_OWN_SHARE * totals, _MEDIAN_SHARE * np.median(totals))
    enough = enough.clip(_LEAST_ENOUGH, max(_MOST_ENOUGH * len(regions.of_bundle), _LEAST_ENOUGH))
    walls = np.empty(strokes.shape)
    for label, sizes in enumerate(strokes):
        walls[label] = regions.linkage.walls(sizes, enough[label])
        report(progress, STAGE, 0.3 * (label + 1) / len(strokes))
    lowest = walls.min(axis=0)
    first = np.where(scribbled, owner, walls.argmin(axis=0))
    claimed = (walls <= _CLEARLY * lowest).sum(axis=0) == 1

    def learn(label: int, held: np.ndarray) -> Model:
        scribbles = seeds.bundles[seeds.labels == label]
        if not (len(scribbles) or held.any()):  # an inferred background may have no claim that is clear
            held = strokes[label] > 0
        return Model.learn(
            features.of(np.concatenate([thinned(scribbles), thinned(regions.members[held].ravel())]))
        )

    models, offers = [], []
    free = np.flatnonzero(~scribbled)
    members = features.of(regions.members[free].ravel())
    for label, wall in enumerate(walls):
        models.append(learn(label, claimed & (first == label)))
        remote = _WALL_COST * np.maximum(1 - _CLEARLY * lowest / wall, 0)
        costs = models[-1].costs(members).reshape(-1, MEMBERS).mean(axis=1) + remote[free]
        offers.append(Offer(label, free, costs * regions.sizes[free]))
        report(progress, STAGE, 0.3 + 0.4 * (label + 1) / len(strokes))
    cut = minimise(regions.graph, first, offers, _SWEEPS, span(progress, 0.7, 1))
    labels = rehome_strays(features, regions, cut, strokes.sum(axis=0) > 0)
    for label in np.union1d(cut[cut != labels], labels[cut != labels]):
        models[label] = learn(label, labels == label)
    return labels, models


def _strokes(features: Features, regions: Regions, seeds: Seeds) -> np.ndarray:
    """``(labels, regions)``: the scribbled bundles in each, but for those at another depth."""
    under = regions.of_bundle[seeds.bundles]
    stray = (
        np.abs(features.place[seeds.bundles, 2] - regions.middles[under, 2]) * features.trust[seeds.bundles]
    )
    strokes = np.zeros((int(seeds.labels.max()) + 1, len(regions.sizes)), np.int32)
    np.add.at(strokes, (seeds.labels, under), stray < _STRAY)
    return strokes
