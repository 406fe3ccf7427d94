"""Fit the networks that weigh a label's claim on a region."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from skimage import measure

import lfseg
from lfseg.labelling.coarse import claims, cues
from lfseg.labelling.coarse.level import Level
from lfseg.regions.graph import bundle_graph
from training.examples import varied
from training.hands import Hand
from training.monotone import save, train

HIDDEN, STEPS = (24, 24), 3000
_DRAWINGS = 5  # on each scene as it is, and as many on a variant
_SMALL = 0.4


class Drawing(NamedTuple):
    level: Level
    strokes: np.ndarray
    #: ``(labels, regions)``: whether the label is right there, and how much that matters.
    right: np.ndarray
    weights: np.ndarray


def fit(examples, seed, tiny=None):
    """Each network in turn, on what the one before it gives."""
    rng = np.random.default_rng(seed)
    drawn = [each for example in examples for each in _drawings(example, rng)]
    connections = [cues.connection(each.level, each.strokes) for each in drawn]
    right = np.concatenate([each.right.ravel() for each in drawn])
    weights = np.concatenate([each.weights.ravel() for each in drawn], dtype=float)
    held, ends = [each.strokes for each in drawn], np.cumsum([0, *(each.right.size for each in drawn)])
    for network in claims.NETWORKS:
        path, found = tiny / network.name if tiny else network, None
        for each, connection, holds, start in zip(drawn, connections, held, ends, strict=False):
            inputs, signs = cues.inputs(connection, cues.likeness(each.level, holds))
            found = np.empty((ends[-1], len(inputs)), np.float16) if found is None else found
            found[start : start + each.right.size] = inputs.reshape(len(inputs), -1).T
        # Most cases are plain. A first, short fit finds those that are not, which the second dwells on.
        doubt = 1
        for steps in (20,) if tiny else (STEPS // 8, STEPS):
            cases = rng.choice(len(right), 100 * steps, p=weights * doubt / np.sum(weights * doubt))
            save(path, train(found[cases], right[cases], np.ones(len(cases)), HIDDEN, signs, steps, seed))
            chances = [
                expit(claims.weigh(path, part.T.astype(np.float32, "C").reshape(-1, *each.right.shape)))
                for each, part in zip(drawn, np.split(found, ends[1:-1]), strict=True)
            ]
            doubt = np.concatenate([0.03 + np.sqrt(each * (1 - each)).ravel() for each in chances])
        held = [each.strokes + chance * each.level.area for each, chance in zip(drawn, chances, strict=True)]
    print(f"Fitted scribbles on {len(drawn):,} drawings of {len(examples)} scenes.")


def _drawings(example, rng):
    """On a scene as it is, and on a variant of it."""
    truth, shown = example.labels, example.scene.shown().ravel()
    hand, pieces = Hand(truth, rng), measure.label(truth).ravel()
    for scene, _ in example, varied(example, rng):
        level = Level(bundle_graph(scene), lfseg.segment(scene.field, scene))
        regions, count = level.of_point.take(shown), len(level.area)
        things = sparse.csr_array((np.ones(len(regions)), (regions, truth.ravel())), (count, len(hand.areas)))
        thing = things.argmax(axis=1)
        # Small things count for more than their area, as they do for a user.
        weights = np.bincount(regions, (100 + np.bincount(pieces).take(pieces)) ** -_SMALL, count)
        for _ in range(_DRAWINGS):
            objects, strokes, outside = hand.drawing()
            ids = np.repeat(np.arange(len(strokes)), list(map(len, strokes)))
            covered = level.covered(shown.take(np.concatenate(strokes)), ids)
            if outside is not None:
                covered = level.boxed(covered, np.bincount(shown, ~outside.ravel(), len(scene)) == 0)
            # A label has the things that its stroke is on.
            owner, labels = np.full(len(hand.areas), -1 if outside is None else 1), np.c_[: len(covered)]
            for label, stroke in reversed(list(enumerate(strokes))):
                under = np.bincount(truth.take(stroke), minlength=len(owner))
                owner[under.argmax() if label < objects else under > 0.1 * len(stroke)] = label
            shares = np.tile(weights / weights.sum(), (len(covered), 1))
            yield Drawing(level, covered, owner[thing] == labels, shares)
