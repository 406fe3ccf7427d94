"""Fit the networks that weigh a label's claim on a region: ``python -m benchmarks.fitting.claims``."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from skimage import measure

import lfseg
from benchmarks.fitting import scenes
from benchmarks.fitting.close_ups import close_up
from benchmarks.fitting.hands import Hand
from benchmarks.fitting.training import save, train
from lfseg.labelling.coarse import claims, cues
from lfseg.labelling.coarse.level import Level
from lfseg.regions.graph import bundle_graph
from lfseg.samples import render_scene

HIDDEN, STEPS = (24, 24), 4000
CLOSE_UPS, RENDERS, DRAWINGS = 36, 12, 4
_SMALL = 0.4


class Drawing(NamedTuple):
    level: Level
    strokes: np.ndarray
    #: ``(labels, regions)``: whether the label is right there, and how much that matters.
    right: np.ndarray
    weights: np.ndarray


def drawings(graph, hierarchy, truth, weight, rng):
    """On a scene as it is, and with other colours and depth."""
    hand, shown = Hand(truth, rng), graph.views[0].ravel()
    pieces = measure.label(truth, background=-1).ravel()
    for variant in graph, _varied(graph, rng), _varied(graph, rng):
        level = Level(variant, hierarchy)
        regions, count = level.of_point.take(shown), len(level.area)
        things = sparse.csr_array((np.ones(len(regions)), (regions, truth.ravel())), (count, len(hand.areas)))
        thing = things.argmax(axis=1)
        # Small things count for more than their area, as they do for a user.
        weights = np.bincount(regions, (100 + np.bincount(pieces).take(pieces)) ** -_SMALL, count)
        for _ in range(weight * DRAWINGS):
            objects, strokes, outside = hand.drawing()
            ids = np.repeat(np.arange(len(strokes)), list(map(len, strokes)))
            covered = level.covered(shown.take(np.concatenate(strokes)), ids)
            if outside is not None:
                covered = level.boxed(covered, np.bincount(shown, ~outside.ravel(), len(graph.points)) == 0)
            # A label has the things that its stroke is on.
            owner, labels = np.full(len(hand.areas), -1 if outside is None else 1), np.c_[: len(covered)]
            for label, stroke in reversed(list(enumerate(strokes))):
                under = np.bincount(truth.take(stroke), minlength=len(owner))
                owner[under.argmax() if label < objects else under > 0.1 * len(stroke)] = label
            yield Drawing(
                level, covered, owner[thing] == labels, np.tile(weights / weights.sum(), (len(covered), 1))
            )


def _varied(graph, rng):
    points = graph.points.copy()
    chroma = (points["green_red"] + 1j * points["blue_yellow"]) * np.exp(7j * rng.random())
    chroma *= rng.choice([0, 0.3, 0.6, 1, 1])
    points["green_red"], points["blue_yellow"] = chroma.real, chroma.imag
    points["lightness"] *= rng.uniform(0.5, 1)
    points["d"] *= (scale := rng.choice([0, 0.3, 0.5, 0.7, 1, 1, 1, 1.5, 2]))
    points["confidence"] *= scale > 0
    return graph._replace(points=points)


def fit(drawn, rng):
    """Each network in turn, on what the one before it gives."""
    connections = [cues.connection(each.level, each.strokes) for each in drawn]
    right = np.concatenate([each.right.ravel() for each in drawn])
    weights = np.concatenate([each.weights.ravel() for each in drawn], dtype=float)
    held, ends = [each.strokes for each in drawn], np.cumsum([0, *(each.right.size for each in drawn)])
    for network in claims.NETWORKS:
        found = None
        for each, connection, holds, start in zip(drawn, connections, held, ends, strict=False):
            inputs, signs = cues.inputs(connection, cues.likeness(each.level, holds))
            found = np.empty((ends[-1], len(inputs)), np.float16) if found is None else found
            found[start : start + each.right.size] = inputs.reshape(len(inputs), -1).T
        # Most cases are plain. A first, short fit finds those that are not, which the second dwells on.
        doubt = 1
        for steps in STEPS // 8, STEPS:
            cases = rng.choice(len(right), 100 * steps, p=weights * doubt / np.sum(weights * doubt))
            save(network, train(found[cases], right[cases], np.ones(len(cases)), HIDDEN, signs, steps))
            chances = [
                expit(claims.weigh(network, part.T.astype(np.float32, "C").reshape(-1, *each.right.shape)))
                for each, part in zip(drawn, np.split(found, ends[1:-1]), strict=True)
            ]
            doubt = np.concatenate([0.03 + np.sqrt(each * (1 - each)).ravel() for each in chances])
        held = [each.strokes + chance * each.level.area for each, chance in zip(drawn, chances, strict=True)]


def labelled_scenes():
    """Each scene, the labels of its centre view, and its weight."""
    for scene, labels, weight in scenes.examples():
        yield scene, labels.take(scene.shown()), weight
    for seed in range(CLOSE_UPS):
        field, labels = close_up(seed)
        yield lfseg.build_scene(field), labels, 1
    for seed in range(10, 10 + RENDERS):
        made = render_scene(seed, (3, 3), (320, 320), 8, ("flat", "mixed", "cluttered")[seed % 3])
        yield lfseg.build_scene(made.field), made.labels[1, 1], 1
    for seed in range(30, 30 + RENDERS):  # in larger views, thin things are a smaller share
        made = render_scene(seed, (5, 5), (512, 512), 7, ("mixed", "cluttered")[seed % 2])
        yield lfseg.build_scene(made.field), made.labels[2, 2], 1
    for seed in range(50, 50 + 2 * RENDERS, 2):
        field, labels = close_up(seed, plain=True)
        yield lfseg.build_scene(field), labels, 2


def main():
    rng, drawn = np.random.default_rng(0), []
    for scene, truth, weight in labelled_scenes():
        drawn += drawings(bundle_graph(scene), lfseg.segment(scene.field, scene), truth, weight, rng)
    fit(drawn, rng)


if __name__ == "__main__":
    main()
