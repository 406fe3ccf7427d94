"""Fit the affinity of regions.

The cases are the boundaries that the hierarchy itself meets, so each round runs it with the last's network.
"""

import functools

import numpy as np

from lfseg.regions.graph import bundle_graph
from lfseg.regions.graph.affinity import NETWORK, merge_distances
from lfseg.regions.graph.cues import CONTEXT, map_cues
from lfseg.regions.graph.network import compressed
from lfseg.regions.graph.regions import region_graph
from lfseg.regions.hierarchy import Hierarchy, Options
from lfseg.regions.hierarchy.greedy import stake
from lfseg.regions.hierarchy.segmentation import merge_points
from lfseg.regions.hierarchy.tree import build_tree
from training.examples import varied
from training.monotone import save, train

HIDDEN, STEPS = (24, 12), 5000
LEVELS = np.geomspace(3000, 10, 14).astype(int)
_CASES = 400  # from each level of each scene, at most
_SIGNS = (np.arange(CONTEXT.stop) < CONTEXT.start).astype(int)  # which way each input may move the odds


def fit(examples, seed, tiny=None):
    rng, path = np.random.default_rng(seed), tiny / NETWORK.name if tiny else NETWORK
    rounds = (
        (_plain_distances, examples[::4]),
        (
            functools.partial(merge_distances, network=path),
            examples + [varied(each, rng) for each in examples],
        ),
    )
    for distance, shown in rounds:
        found = [case for example in shown for case in _cases(example, distance, rng)]
        inputs, parts, weights = map(np.concatenate, zip(*found, strict=True))
        save(path, train(inputs, parts, weights, HIDDEN, _SIGNS, 20 if tiny else STEPS, seed))
        print(f"Fitted regions on {len(inputs):,} boundaries of {len(shown)} scenes.")


def _plain_distances(graph):
    """For the first round, which has no network."""
    edges = graph.edges
    return 0.003 + ((edges["outline"] + edges["wide_step"]) / edges["length"]) ** 2


def _cases(example, distance, rng):
    """For each level: the inputs of some boundaries, whether each parts two things, and their weights."""
    scene, labels = example
    points, terms = bundle_graph(scene), Options().checked_terms(scene.field)
    merges = merge_points(points, distance, terms, np.zeros(len(scene), np.int32))
    tree = Hierarchy(scene.index, *build_tree(merges, points.points["mass"]))
    finest = tree.table(LEVELS[0]) - 1
    base, shares = region_graph(points, finest), np.zeros((LEVELS[0], labels.max() + 1))
    np.add.at(shares, (finest.take(scene.shown()), labels), 1)
    member = np.unique(finest, return_index=True)[1]
    for level in LEVELS:
        groups, sums = np.int32(tree.table(level)[member]) - 1, np.zeros((level, shares.shape[1]))
        graph = base.contracted(groups)
        np.add.at(sums, groups, shares)
        ends = sums.argmax(axis=1)[graph.pairs.T]  # 0 for a region that the centre view does not show
        parts, worth = (
            ends[0] != ends[1],
            ends.all(axis=0) * np.sqrt(stake(*graph.nodes["mass"][graph.pairs.T])),
        )
        # Boundaries between things are rare, so more of them are drawn, each counting for less.
        drawn = np.minimum(_CASES * (likely := worth * (1 + 3 * parts)) / likely.sum(), 1)
        kept = rng.random(len(drawn)) < drawn
        inputs = np.hstack(map_cues(compressed, graph)).T
        yield inputs[kept], parts[kept], min(level / 100, 1) * worth[kept] / drawn[kept] / worth.sum()
