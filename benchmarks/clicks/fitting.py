"""Fit the weights of `choice`: ``python -m benchmarks.clicks.fitting``. It clicks with the present ones."""

import numpy as np
from scipy import optimize, special

import lfseg
from benchmarks.clicks.scenes import boxed_cases, cluttered_cases, next_click
from benchmarks.real.measures import centre_labels, objects_of
from benchmarks.real.scenes import object_cases
from lfseg.edits.prompts import Kind, Mark
from lfseg.labelling.clicks import choice, finding, model
from lfseg.labelling.clicks.clicker import Clicker
from lfseg.labelling.clicks.encodings import Encodings
from lfseg.labelling.clicks.evidence import bounds, iou

_SHRINKAGE = 0.1
_MARGIN = 5  # in merit, for each unit of IoU
_TIE = 0.03  # in IoU


def cases():
    return [case for case in object_cases() if case.fit] + boxed_cases() + cluttered_cases(range(1, 7))


def outliner_of(case):
    truth = case.load()
    project = lfseg.Project(truth.field)
    hierarchy = project.segment()
    clicker = Clicker(project.scene, hierarchy, Encodings(truth.field), model.DEFAULT)
    view = truth.field.centre
    return clicker.outliner(view), finding.middles(hierarchy, view), centre_labels(truth)


def turns(outliner, true, rng):
    """The marks and the candidates of three clicks in a row, of two careless first clicks, and of a box."""
    marks, start = (), None
    while len(marks) < 3 and (click := next_click(start.mask if start else np.zeros_like(true), true)):
        marks += (click,)
        yield marks, (candidates := outliner.candidates(marks, start))
        start = outliner.best(marks, candidates)[0]
    inset, (rows, cols) = choice.inset(true), bounds(true)
    others = [[Mark(*place, Kind.INSIDE)] for place in rng.choice(np.argwhere(inset > 0.4 * inset.max()), 2)]
    box = [Mark(rows.start, cols.start, Kind.TOP_LEFT), Mark(rows.stop - 1, cols.stop - 1, Kind.BOTTOM_RIGHT)]
    for marks in [*others, box]:
        yield marks, outliner.candidates(marks)


def examples(case, outliner, clicks, labels):
    """For each turn its purpose, its weight, and the traits and the IoU of each of its candidates."""
    rng, weight = np.random.default_rng(0), 1 if case.rendered else 2
    for label in objects_of(labels):
        for marks, found in turns(outliner, true := labels == label, rng):
            yield (
                "lone" if len(marks) == 1 else "more",
                weight,
                [(each.traits, iou(each.mask, true)) for each in found],
            )
    for click in clicks:
        if case.rendered or labels[click[:2]]:  # in a capture, not every object is labelled
            true = (labels == labels[click[:2]]) & (labels > 0)
            yield (
                "object",
                weight,
                [(each.traits, iou(each.mask, true)) for each in outliner.candidates([click])],
            )


def fitted(turns, names, ranking):
    """The weights that put the best candidate first by a margin, or else that tell which are objects."""
    rows = [row for _, found in turns for row in found]
    traits, overlaps = (
        np.array([[row[name] for name in names] for row, _ in rows]),
        np.array([iou for _, iou in rows]),
    )
    turn = np.repeat(np.arange(len(turns)), [len(found) for _, found in turns])
    firsts, counts = np.flatnonzero(np.diff(turn, prepend=-1)), np.array([count for count, _ in turns])
    gaps = np.maximum.reduceat(overlaps, firsts)[turn] - overlaps
    wanted = (
        np.exp(-gaps / _TIE) / np.bincount(turn, np.exp(-gaps / _TIE))[turn]
        if ranking
        else special.expit((overlaps - 0.8) / _TIE)
    )

    def loss(weights):
        merits = traits @ weights
        if ranking:
            totals = np.logaddexp.reduceat(merits + _MARGIN * gaps, firsts)
            cost, shares = counts @ totals, np.exp(merits + _MARGIN * gaps - totals[turn])
        else:
            cost, shares = counts[turn] @ np.logaddexp(0, merits), special.expit(merits)
        cost += _SHRINKAGE * weights @ weights / 2 - (counts[turn] * wanted) @ merits
        return cost, (counts[turn] * (shares - wanted)) @ traits + _SHRINKAGE * weights

    weights = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, weights.round(1).tolist(), strict=True))


if __name__ == "__main__":
    seen = [each for case in cases() for each in examples(case, *outliner_of(case))]
    for purpose, weights in choice.WEIGHTS.items():
        own = [(weight, found) for kind, weight, found in seen if kind == purpose and found]
        print(f"{purpose!r}: {fitted(own, list(weights), purpose != 'object')},")
