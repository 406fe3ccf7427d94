"""Fit the affinity of regions: ``python -m benchmarks.fitting.affinity``. It needs ``LFSEG_DATA``.

The cases are the boundaries that the hierarchy itself meets, so each round runs it with the last's network.
"""

import numpy as np

from benchmarks.fitting.scenes import examples, varied
from benchmarks.fitting.training import save, train
from lfseg.regions.graph import bundle_graph, region_graph
from lfseg.regions.graph.affinity import NETWORK, merge_distances
from lfseg.regions.graph.cues import batches_of_cues
from lfseg.regions.hierarchy import Hierarchy, Options
from lfseg.regions.hierarchy.greedy import stake
from lfseg.regions.hierarchy.segmentation import merge_points
from lfseg.regions.hierarchy.tree import build_tree

HIDDEN = (40, 20)
STEPS = 10_000
LEVELS = np.geomspace(6000, 10, 18).astype(int)
_CASES = 1000  # from each level of each scene, at most


def plain_distances(graph):
    """For the first round, which has no network."""
    edges = graph.edges
    return 0.01 + ((edges["wide_contrast"] + 2 * edges["wide_step"]) / edges["length"]) ** 2


def cases(example, distance, rng):
    """For each level: the inputs of some boundaries, whether each parts two objects, and their weights."""
    scene, labels, weight = example
    points, terms = bundle_graph(scene), Options().checked_terms(scene.field)
    merges, moves = merge_points(points, distance, terms, np.zeros(len(scene), np.int32), smooth=True)
    tree = Hierarchy(scene.index, *build_tree(merges, points.points["mass"], moves))
    finest = tree.table(LEVELS[0]) - 1
    base, shares = region_graph(points, finest), np.zeros((LEVELS[0], labels.max() + 2))
    np.add.at(shares, (finest, labels + 1), points.points["mass"])
    member = np.unique(finest, return_index=True)[1]
    for level in LEVELS:
        groups, sums = np.int32(tree.table(level)[member]) - 1, np.zeros((level, shares.shape[1]))
        graph = base.contracted(groups)
        np.add.at(sums, groups, shares)
        ends = (sums.argmax(axis=1) - 1)[graph.pairs.T]
        parts, known = ends[0] != ends[1], (ends.min(axis=0) >= 0) & (ends.max(axis=0) > 0)
        worth = known * np.sqrt(stake(*graph.nodes["mass"][graph.pairs.T]))
        if known.any():
            # Boundaries between objects are rare, so more of them are drawn, each counting for less.
            drawn = np.minimum(_CASES * (likely := worth * (1 + 3 * parts)) / likely.sum(), 1)
            kept = rng.random(len(drawn)) < drawn
            inputs = np.hstack([cues.inputs() for cues in batches_of_cues(graph)]).T
            yield (
                inputs[kept],
                parts[kept],
                weight * min(level / 100, 1) * worth[kept] / drawn[kept] / worth.sum(),
            )


def signs(example):
    """Which way each input may move the odds."""
    points = bundle_graph(example.scene)
    cues = next(batches_of_cues(region_graph(points, np.arange(len(points.points)) % 2)))
    return np.repeat([1, 1, -1, 0], [len(kind) for kind in cues])


def fit(seed=0):
    rng, scenes = np.random.default_rng(seed), list(examples())
    for distance, variants in ((plain_distances, 0), (merge_distances, 2)):
        shown = scenes + [varied(each, rng) for each in scenes * variants]
        found = [case for example in shown for case in cases(example, distance, rng)]
        inputs, parts, weights = map(np.concatenate, zip(*found, strict=True))
        save(NETWORK, train(inputs, parts, weights, HIDDEN, signs(scenes[0]), STEPS, seed))
        print(f"Fitted on {len(inputs):,} boundaries of {len(shown)} scenes.")


if __name__ == "__main__":
    fit()
