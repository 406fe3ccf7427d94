"""The experiments of Li and Heidrich: each metric against the number of regions, and the ablations.

A full run also writes a plot, experiments.png, into the current folder.
"""

import dataclasses
from collections import defaultdict
from functools import partial

import numpy as np

import lfseg
from benchmarks import peers
from benchmarks.common import SEEDS, cluttered, table
from lfseg import metrics

LEVELS = (50, 100, 200, 500, 1000)
TABLE_LEVEL = 200
SCORED = np.s_[::2, ::2]  # every second row and column of views
COLUMNS = (
    "Regions",
    "Error (100 - ASA), %",
    "Boundary recall, %",
    "Undersegmentation error",
    "Compactness",
    "Spread of sizes",
    "View similarity",
    "Self-similarity error, px",
)


def picture_scores(labels, truth):
    """The measures that need no agreement between views."""
    sizes = np.unique_counts(labels).counts
    return [
        len(sizes),
        100 - 100 * metrics.achievable_accuracy(labels, truth),
        100 * metrics.boundary_recall(labels, truth),
        metrics.undersegmentation_error(labels, truth),
        metrics.compactness(labels),
        sizes.std() / sizes.mean(),
    ]


def scores(labels, scene):
    """All of `COLUMNS`, for 4D labels of the scored views."""
    # These views are two steps apart, which doubles the disparity.
    drift = metrics.self_similarity_error(labels, 2 * scene.disparity[SCORED])
    return [*picture_scores(labels, scene.labels[SCORED]), metrics.view_similarity(labels), drift]


def scores_by_view(cuts, level, scene):
    """The same for a method that labels each view alone, whose ids mean nothing across views."""
    truths = scene.labels[SCORED].reshape(-1, *scene.labels.shape[2:])
    found = [picture_scores(cut(level), truth) for cut, truth in zip(cuts, truths, strict=True)]
    return [*np.mean(found, axis=0), np.nan, np.nan]


def compare(scene, disparity):
    """Each method's scores at each level."""
    views = scene.views[SCORED]
    pictures = views.reshape(-1, *views.shape[2:])
    bundles, rays = (lfseg.segment(scene.field, disparity, graph=graph) for graph in ("bundles", "rays"))
    whole = {
        "lfseg, bundles": lambda level: bundles.labels(level)[SCORED],
        "lfseg, rays": lambda level: rays.labels(level)[SCORED],
        "Super-rays-like": lambda level: peers.super_rays(lfseg.build_scene(scene.field, disparity), level)[
            SCORED
        ],
        "SLIC on the stack": partial(peers.slic_stack, views),
    }
    by_view = {
        "SLIC on single views": [partial(peers.slic_view, picture) for picture in pictures],
        "Higra on single views": [peers.watershed_hierarchy(picture) for picture in pictures],
    }
    return {name: [scores(cut(level), scene) for level in LEVELS] for name, cut in whole.items()} | {
        name: [scores_by_view(cuts, level, scene) for level in LEVELS] for name, cuts in by_view.items()
    }


def ablate(scene, disparity):
    """The scores of each variant at `TABLE_LEVEL`."""
    built = lfseg.build_scene(scene.field, disparity)
    level = built.points._replace(disparity=np.zeros_like(built.points.disparity))
    blank = {view: np.zeros_like(each) for view, each in built.outlined.items()}
    variants = {
        "Bundles": (disparity, {}),
        "no view consistency": (disparity, {"view_consistency": 0}),
        "no compactness": (disparity, {"compactness": 0}),
        "no balance": (disparity, {"balance": 0}),
        "sum of affinities": (disparity, {"affinity": "sum"}),
        "no outlines": (dataclasses.replace(built, outlined=blank), {}),
        "no depth affinity": (dataclasses.replace(built, points=level), {}),
        "disparity of 0": (np.zeros(scene.field.size), {}),
        "true depth": (scene.disparity, {}),
        "Rays": (disparity, {"graph": "rays"}),
        "rays, no view consistency": (disparity, {"graph": "rays", "view_consistency": 0}),
    }
    return {
        name: scores(lfseg.segment(scene.field, depth, **options).labels(TABLE_LEVEL)[SCORED], scene)
        for name, (depth, options) in variants.items()
    }


def plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure((12, 7), layout="constrained")
    for axes, column in zip(figure.subplots(2, 3).flat, (1, 2, 3, 4, 6, 7), strict=True):
        for (name, curve), marker in zip(curves.items(), "os^vDP", strict=True):
            axes.plot(curve[:, 0], curve[:, column], marker=marker, markersize=4, label=name)
        axes.set(
            xscale="log",
            yscale="log" if column in (1, 3) else "linear",
            xlabel="Regions",
            title=COLUMNS[column],
        )
        axes.set_xticks(LEVELS, map(str, LEVELS))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(curves))
    figure.savefig(path, dpi=90)


def score_table(title, found):
    rows = [[name, *("" if np.isnan(value) else value for value in row)] for name, row in found.items()]
    table(f"{title} at {TABLE_LEVEL} regions", ["Method", *COLUMNS], rows)


def run(quick: bool = False) -> None:
    options = {"grid": (5, 5), "size": (96, 96)} if quick else {"size": (320, 320)}
    curves, variants = defaultdict(list), defaultdict(list)
    for seed in SEEDS[:1] if quick else SEEDS:
        scene = cluttered(seed, **options)
        disparity = lfseg.estimate_disparity(scene.field)
        for results, experiment in ((curves, compare), (variants, ablate)):
            for name, found in experiment(scene, disparity).items():
                results[name].append(found)
    curves, variants = (
        {name: np.mean(each, axis=0) for name, each in part.items()} for part in (curves, variants)
    )
    score_table("Peers", {name: curve[LEVELS.index(TABLE_LEVEL)] for name, curve in curves.items()})
    score_table("Ablations", variants)
    if not quick:
        plot(curves, "experiments.png")
