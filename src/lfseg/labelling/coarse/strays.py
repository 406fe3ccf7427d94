"""Give what no stroke speaks for to the label around it.

The energy gives a thing without a stroke to whichever label is least unlike it, however far off. A user
expects it to stay with its surroundings.
"""

from typing import NamedTuple

import numpy as np

from lfseg.labelling.coarse.level import MEMBERS, Regions, components
from lfseg.labelling.cuts.mixture import ODD_COLOUR, ODD_DEPTH, Features, Model, thinned

_NECK = 0.7  # of a piece's thickness: the least width by which it hangs on its label
_ODD = 4.0  # nats more than a label's own bundles cost, from which a colour or a depth is another surface's
# Depth alone shows that a piece is the same surface, if it is this near and small, as shares of the view.
_NEAR, _SMALL = 0.1, 0.01
_LANDMARKS = 200  # of a label's regions, from which that gap is measured


class _Contacts(NamedTuple):
    """The boundaries between pieces, each once from either side."""

    piece: np.ndarray
    other: np.ndarray
    length: np.ndarray
    #: 1 where depth runs on, falling to 0 at a depth edge.
    smooth: np.ndarray
    #: Whether there is a depth edge with the other piece in front.
    hidden: np.ndarray

    @classmethod
    def of(cls, regions: Regions, piece: np.ndarray) -> "_Contacts":
        edges = regions.boundaries
        pairs = np.concatenate([edges.pairs, edges.pairs[:, ::-1]])
        (a, b), jump, depth = piece[pairs].T, np.tile(edges.jump, 2), regions.middles[pairs, 2]
        smooth, hidden = (1 - jump).clip(0) ** 3, (jump >= 1) & (depth[:, 0] < depth[:, 1])
        parts = a, b, np.tile(edges.length, 2), smooth, hidden
        return cls(*(part[a != b] for part in parts))

    def total(self, weights: np.ndarray | float, count: int) -> np.ndarray:
        """For each of `count` pieces, the weighted length of its contacts."""
        return np.bincount(self.piece, self.length * weights, count)


def rehome_strays(
    features: Features, regions: Regions, labels: np.ndarray, scribbled: np.ndarray
) -> np.ndarray:
    """New labels for the regions, of which those in the mask `scribbled` hold strokes.

    A piece keeps its label if it hangs on that label's strokes with no depth edge between, or is plainly the
    same surface, as a part that an occluder cuts off is.
    """
    branch = regions.linkage.branches(scribbled)
    piece = _pieces(regions, labels, branch)
    contacts, sizes = _Contacts.of(regions, piece), np.bincount(piece, regions.sizes)
    own, settled = np.empty(len(sizes), labels.dtype), np.zeros(len(sizes), bool)
    own[piece], settled[piece] = labels, scribbled
    small, whole = sizes < _SMALL * sizes.sum(), np.empty(len(sizes))
    whole[piece] = np.bincount(branch, regions.sizes)[branch]
    thickness = 2 * sizes / np.maximum(contacts.total(1, len(sizes)), 1)
    # The ground is no thinner for its holes, nor for being shared among the labels that stand on it.
    necks = _NECK * np.maximum(thickness, ~small * whole / np.sqrt(sizes.sum()))
    _settle_attached(contacts, own, necks, settled)
    for label in np.intersect1d(own[settled], own[~settled]):
        known, asked = (
            np.flatnonzero((labels == label) & side) for side in (settled[piece], ~settled[piece])
        )
        alike, on_plane, near = _compare(features, regions, known, asked)
        same_colour, same_depth = (
            np.bincount(piece[asked], regions.sizes[asked] * each, len(sizes)) > sizes / 2
            for each in (alike, on_plane)
        )
        settled |= same_depth & (same_colour | (small & (np.bincount(piece[asked], near, len(sizes)) > 0)))
    _settle_attached(contacts, own, necks, settled)
    _join_surroundings(contacts, own, settled)
    return own[piece]


def _pieces(regions: Regions, labels: np.ndarray, branch: np.ndarray) -> np.ndarray:
    """Number the connected regions of one label and one branch."""
    pairs = regions.boundaries.pairs
    a, b = pairs.T
    return components(len(labels), pairs[(branch[a] == branch[b]) & (labels[a] == labels[b])])


def _settle_attached(contacts: _Contacts, labels: np.ndarray, necks: np.ndarray, settled: np.ndarray) -> None:
    """Settle each piece that settled ones of its label continue into, over at least its neck's width."""
    continued = contacts.smooth * (labels[contacts.piece] == labels[contacts.other])
    while (
        new := ~settled & (contacts.total(continued * settled[contacts.other], len(labels)) > necks)
    ).any():
        settled |= new


def _compare(
    features: Features, regions: Regions, known: np.ndarray, asked: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of the regions `asked` have the colours of those `known`, have their depth, and are near them."""
    taught = features.of(thinned(regions.members[known].ravel()))
    model, shown = Model.learn(taught), features.of(regions.members[asked].ravel())
    alike, on_plane = (
        np.median(costs(shown).reshape(-1, MEMBERS), axis=1) < min(np.median(costs(taught)) + _ODD, most)
        for costs, most in ((model.colour_costs, ODD_COLOUR), (model.depth_costs, ODD_DEPTH))
    )
    gaps = regions.middles[asked, None, :2] - regions.middles[known[:: len(known) // _LANDMARKS + 1], :2]
    return alike, on_plane, (np.hypot(*gaps.T) < _NEAR).any(axis=0)


def _join_surroundings(contacts: _Contacts, labels: np.ndarray, settled: np.ndarray) -> None:
    """Give each other piece the label along most of its outline, the most enclosed first.

    An object that hides a piece does not count, so the wall seen through a ring is not given to the ring.
    """
    counts = ~(contacts.hidden & settled[contacts.other])
    outline = np.maximum(contacts.total(counts, len(labels)), 1e-9)
    while (open_ := counts & ~settled[contacts.piece] & settled[contacts.other]).any():
        around = np.zeros((len(labels), labels.max() + 1))
        np.add.at(around, (contacts.piece[open_], labels[contacts.other[open_]]), contacts.length[open_])
        share = around.max(axis=1) / outline
        joining = share >= share.max() / 2
        labels[joining], settled[joining] = around[joining].argmax(axis=1), True
