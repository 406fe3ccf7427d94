"""Fit the weights of `choice`: ``python -m benchmarks.clicks.fitting``. It clicks with the present ones."""

import numpy as np
from scipy import optimize

import lfseg
from benchmarks.clicks.scenes import boxed_cases, cluttered_cases, next_click
from benchmarks.real.measures import centre_labels, objects_of
from benchmarks.real.scenes import object_cases
from lfseg.core.masks import bounds
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks import choice, model
from lfseg.labelling.clicks.clicker import Clicker
from lfseg.labelling.clicks.encodings import Encodings
from lfseg.labelling.clicks.evidence import iou

_SHRINKAGE = 0.1
_MARGIN = 5  # in merit, for each unit of IoU
_TIE = 0.01  # in IoU


def cases():
    return [case for case in object_cases() if case.fit] + boxed_cases() + cluttered_cases(range(1, 7))


def outliner_of(case):
    truth = case.load()
    project = lfseg.Project(truth.field)
    hierarchy = project.segment()
    clicker = Clicker(project.scene, hierarchy, Encodings(truth.field), model.DEFAULT)
    return clicker.outliner(truth.field.centre), centre_labels(truth)


def turns(outliner, true, rng):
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


def examples(case, outliner, labels):
    """For each turn: whether it has a lone click, its weight, and its candidates' traits and IoU."""
    rng = np.random.default_rng(0)
    for label in objects_of(labels):
        for marks, found in turns(outliner, true := labels == label, rng):
            if found:
                overlaps = [iou(each.mask, true) for each in found]
                yield len(marks) == 1, 1 if case.rendered else 2, [each.traits for each in found], overlaps


def fitted(examples):
    """The weights that put the best candidate first, by a margin that grows with what the others lack."""
    _, counts, traits, overlaps = zip(*examples, strict=True)
    turn = np.repeat(np.arange(len(counts)), list(map(len, overlaps)))
    counts, traits, overlaps = np.array(counts), np.concatenate(traits), np.concatenate(overlaps)
    firsts = np.flatnonzero(np.diff(turn, prepend=-1))
    gaps = np.maximum.reduceat(overlaps, firsts)[turn] - overlaps
    wanted = np.exp(-gaps / _TIE) / np.bincount(turn, np.exp(-gaps / _TIE))[turn]

    def loss(weights):
        merits = traits @ weights
        totals = np.logaddexp.reduceat(merits + _MARGIN * gaps, firsts)
        shares = np.exp(merits + _MARGIN * gaps - totals[turn])
        cost = counts @ totals - (counts[turn] * wanted) @ merits + _SHRINKAGE * weights @ weights / 2
        return cost, (counts[turn] * (shares - wanted)) @ traits + _SHRINKAGE * weights

    weights = optimize.minimize(loss, np.zeros(traits.shape[1]), jac=True, method="L-BFGS-B").x
    return tuple((weights.round(1) + 0).tolist())


if __name__ == "__main__":
    seen = [each for case in cases() for each in examples(case, *outliner_of(case))]
    for name, lone in ("LONE", True), ("MORE", False):
        print(f"{name} = Traits{fitted([each for each in seen if each[0] == lone])}")
