"""A label for each region: a cut that follows the claims, and leaves no object in pieces without a cause."""

from collections.abc import Iterator

import numpy as np
import scipy

from lfseg.core.progress import Progress, report, span
from lfseg.labelling.coarse.claims import claims
from lfseg.labelling.coarse.expansion import STAGE, minimise
from lfseg.labelling.coarse.level import Level

_SURE = 8.0  # nats, past which a claim is no stronger
_BENEFIT = 0.7  # nats: the benefit of the doubt that a label has against none
_SMOOTHNESS = 0.002  # nats over the whole scene, for an outline of even odds, one side of the view long
_STROKE = 30.0  # nats for overruling a scribbled point, which a slip over an edge is
_BACKDROP = 0.25  # the share of the frame from which a label is on the background
_IN_FRONT = 0.3  # depth edges, where the depth is sure


def cut_regions(level: Level, strokes: np.ndarray, progress: Progress = None) -> np.ndarray:
    """From the ``(labels, regions)`` area that strokes cover. The label after the last stands for none.

    What no label claims goes to the one on the background, if there is one among several.
    """
    odds, count = claims(level, strokes, span(progress, 0, 0.7)).clip(-_SURE, _SURE), len(strokes)
    frames = scipy.special.expit(odds) @ level.frame
    rest = int(frames.argmax()) if count > 1 and frames.max() > _BACKDROP else count
    if rest < count:
        costs = -odds  # the background's own claim shows where each object ends
        # What is unlike the background is unscribbled, or a part of some label, most likely of a large one.
        areas = (scipy.special.expit(odds) * level.area).sum(axis=1)
        costs -= np.minimum(areas / areas[rest], 1)[:, None] * np.maximum(-odds[rest], 0)
        costs[rest] = np.minimum(-odds[rest], 0)
    else:
        costs = np.vstack([-odds - _BENEFIT, np.zeros(len(level.area))])
    costs *= level.area
    costs[:count] -= _STROKE * strokes
    weights = _SMOOTHNESS * level.length * (1 / level.wall - 1)
    while True:
        labels = minimise(level.pairs, weights, costs, lambda *_: report(progress, STAGE, 0.8))
        strays = [piece for piece in _strays(level, labels, strokes) if labels[piece[0]] != rest]
        if not strays:
            return labels
        for piece in strays:
            costs[labels[piece], piece] = np.inf


def _strays(level: Level, labels: np.ndarray, strokes: np.ndarray) -> Iterator[np.ndarray]:
    """The regions of each piece that holds none of its label's strokes, nor continues one that does."""
    joined = level.matrix(np.equal(*labels.take(level.pairs.T)))
    joined.eliminate_zeros()
    piece = scipy.sparse.csgraph.connected_components(joined, directed=False)[1]
    spacing = np.sqrt(np.ptp(level.place[:2], axis=1).prod() / len(level.area))
    for label, covered in enumerate(strokes):
        own = labels == label
        known = own & np.isin(piece, piece[own & (covered > 0)])
        asked = [np.flatnonzero(piece == each) for each in np.unique(piece[own & ~known])]
        while asked and known.any():
            near = np.flatnonzero(known)
            tree, left = scipy.spatial.KDTree(level.place[:2, near].T), []
            for regions in asked:
                gaps, nearest = tree.query(level.place[:2, regions].T)
                ends = regions[gaps.argmin()], near[nearest[gaps.argmin()]]
                # No more of an object is taken to be hidden, along the way between the two, than shows.
                way = np.subtract(*level.place[:2, ends].T) / (gaps.min() or 1)
                reach = np.ptp(way @ level.place[:2, near]) + 2 * spacing
                if gaps.min() <= reach and _hidden_between(level, own, *ends):
                    known[regions] = True
                else:
                    left.append(regions)
            if len(left) == len(asked):
                break
            asked = left
        yield from asked


def _hidden_between(level: Level, own: np.ndarray, first: int, second: int) -> bool:
    """Whether most of what parts two of the regions `own` lies in front of the line between them."""
    y, x, d = np.linspace(level.place[:, first], level.place[:, second], 200).T
    between = level.at(y, x)
    in_front = level.place[2, between] - d >= _IN_FRONT * level.confidence[between]
    return bool(2 * np.count_nonzero(in_front & ~own[between]) >= np.count_nonzero(~own[between]))
