"""Fit the merits by which a click chooses among masks. It clicks with the present ones."""

import json

import numpy as np
from scipy import optimize

import lfseg
from benchmarks.clicks.scenes import next_click
from lfseg.core.masks import bounds
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks import choice, model
from lfseg.labelling.clicks.clicker import Clicker
from lfseg.labelling.clicks.encodings import Encodings
from lfseg.labelling.clicks.evidence import iou
from training.hands import whole_things

_EVERY, _THINGS = 4, 8  # the model is slow, so it sees only some scenes, and some things in each
_SHRINKAGE = 0.1
_MARGIN = 5  # in merit, for each unit of IoU
_TIE = 0.01  # in IoU
_RIGHT, _OVERLOOKED = (
    0.8,
    0.05,
)  # the IoU of a right mask, and the share of those that `find_objects` may drop


def fit(examples, seed, tiny=None):
    rng = np.random.default_rng(seed)
    seen = [turn for example in examples[::_EVERY] for turn in _choices(example, 1 if tiny else _THINGS, rng)]
    lone, more = ([turn[1:] for turn in seen if turn[0] == kind] for kind in (True, False))
    merits = {"lone": _fitted(lone), "more": _fitted(more)}
    unaimed = [traits[np.argmax(overlaps)]._replace(central=0) for traits, overlaps in lone]
    right = np.array([max(overlaps) for _, overlaps in lone])
    found = np.dot(unaimed, merits["lone"])[right >= min(_RIGHT, right.max())]
    written = {name: each._asdict() for name, each in merits.items()}
    written["least"] = round(np.quantile(found, _OVERLOOKED), 1)
    path = tiny / choice.MERITS.name if tiny else choice.MERITS
    path.write_text(json.dumps(written, indent=2) + "\n")
    print(f"Fitted clicks on {len(seen):,} turns.")


def _choices(example, count, rng):
    """For each turn: whether it has a lone click, and its candidates' traits and IoU."""
    scene, labels = example
    clicker = Clicker(scene, lfseg.segment(scene.field, scene), Encodings(scene.field), model.DEFAULT)
    for label in rng.permutation(whole_things(labels))[:count]:
        for marks, found in _turns(clicker.outliner(scene.field.centre), true := labels == label, rng):
            if found:
                yield (
                    len(marks) == 1,
                    [each.traits for each in found],
                    [iou(each.mask, true) for each in found],
                )


def _turns(outliner, true, rng):
    """The marks and the candidates of three clicks in a row, of two careless first clicks, and of a box."""
    marks, start = (), None
    while len(marks) < 3 and (click := next_click(start.mask if start else np.zeros_like(true), true)):
        marks += (click,)
        yield marks, (candidates := outliner.candidates(marks, start))
        start = outliner.best(marks, candidates)[0]
    inset, (rows, cols) = choice.inset(true), bounds(true)
    others = [
        [Mark(*place, MarkKind.INSIDE)] for place in rng.choice(np.argwhere(inset > 0.4 * inset.max()), 2)
    ]
    box = [
        Mark(rows.start, cols.start, MarkKind.TOP_LEFT),
        Mark(rows.stop - 1, cols.stop - 1, MarkKind.BOTTOM_RIGHT),
    ]
    for marks in [*others, box]:
        yield marks, outliner.candidates(marks)


def _fitted(turns):
    """The weights that put the best candidate first, by a margin that grows with what the others lack."""
    traits, overlaps = zip(*turns, strict=True)
    turn = np.repeat(np.arange(len(traits)), list(map(len, overlaps)))
    traits, overlaps = np.concatenate(traits), np.concatenate(overlaps)
    firsts = np.flatnonzero(np.diff(turn, prepend=-1))
    gaps = np.maximum.reduceat(overlaps, firsts)[turn] - overlaps
    wanted = np.exp(-gaps / _TIE) / np.bincount(turn, np.exp(-gaps / _TIE))[turn]

    def loss(weights):
        merits = traits @ weights
        totals = np.logaddexp.reduceat(merits + _MARGIN * gaps, firsts)
        shares = np.exp(merits + _MARGIN * gaps - totals[turn])
        cost = totals.sum() - wanted @ merits + _SHRINKAGE * weights @ weights / 2
        return cost, (shares - wanted) @ traits + _SHRINKAGE * weights

    weights = optimize.minimize(loss, np.zeros(traits.shape[1]), jac=True, method="L-BFGS-B").x
    return choice.Traits(*(weights.round(1) + 0).tolist())
