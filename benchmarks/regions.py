"""The hierarchy's accuracy beside Higra's watershed hierarchy, and the cost of each graph."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

import lfseg
from benchmarks.common import SEEDS, cluttered, data, seconds, table, yardstick
from benchmarks.peers import watershed_hierarchy
from lfseg import metrics

LEVELS = (100, 200, 1000)
HCI = ("antinous", "cotton", "pens")


def errors(hierarchy, truth):
    """100 - ASA over all views, at each level."""
    return np.array([100 - 100 * metrics.achievable_accuracy(hierarchy.labels(n), truth) for n in LEVELS])


def higra_errors(scene):
    """The same for Higra, which labels each view alone: the mean over three views on the diagonal."""
    found = []
    for i in (0, len(scene.views) // 2, -1):
        cut = watershed_hierarchy(scene.views[i, i])
        found.append([100 - 100 * metrics.achievable_accuracy(cut(n), scene.labels[i, i]) for n in LEVELS])
    return np.mean(found, axis=0)


def on_rays(seed, options):
    """Seconds, peak gigabytes and errors of the graph of rays. Run it in a process of its own."""
    lfseg.segment(cluttered(seed, grid=(3, 3), size=(64, 64)).views, graph="rays")
    scene, process, used = cluttered(seed, **options), psutil.Process(), []
    start = time.perf_counter()
    hierarchy = lfseg.segment(
        scene.views, graph="rays", progress=lambda *_: used.append(process.memory_info().rss)
    )
    return time.perf_counter() - start, max(used) / 1e9, errors(hierarchy, scene.labels)


def depth_edges():
    rows = []
    for name in HCI:
        if path := data(f"hci2016/{name}"):
            field = lfseg.read(path)
            ours, theirs = (
                100 - 100 * metrics.depth_edge_recall(labels, field.true_disparity)
                for labels in (
                    lfseg.segment(field).labels(200),
                    watershed_hierarchy(field.picture(*field.centre))(200),
                )
            )
            rows.append([name, ours, theirs, ours / theirs])
    table(
        "Depth edges missed at 200 regions, in % (target ratio: 0.5)",
        ["Scene", "lfseg", "Higra", "Ratio"],
        rows,
    )


def run(quick: bool = False) -> None:
    options = {"grid": (5, 5), "size": (192, 192)} if quick else {}
    seeds = SEEDS[:1] if quick else SEEDS
    ours, theirs = [], []
    for seed in seeds:
        scene = cluttered(seed, **options)
        ours.append(errors(lfseg.segment(scene.views), scene.labels))
        theirs.append(higra_errors(scene))
    mean, peer = np.mean(ours, axis=0), np.mean(theirs, axis=0)
    table(
        "Error (100 - ASA) on cluttered scenes, with estimated depth (target ratio: 0.33)",
        ["Regions", "lfseg", "Higra", "Ratio", "Worst scene's ratio"],
        zip(LEVELS, mean, peer, mean / peer, np.divide(ours, theirs).max(axis=0), strict=True),
    )
    if not quick:
        depth_edges()

    field, slic = scene.field, yardstick(scene.views)
    disparity = lfseg.estimate_disparity(field)
    bundles = seconds(lambda: lfseg.segment(field, disparity))
    hierarchy = lfseg.segment(field, disparity)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        rays, gigabytes, ray_errors = pool.submit(on_rays, seeds[-1], options).result()
    table(
        f"Cost at {'x'.join(map(str, field.shape))}",
        ["What", "Figure", "Target"],
        [
            ["Graph of bundles and hierarchy, given depth, in seconds", bundles, ""],
            ["One level's table, in milliseconds", 1000 * seconds(lambda: hierarchy.table(200), 9), ""],
            ["Graph of rays, with depth, in seconds", rays, ""],
            ["The same over the yardstick", rays / slic, "10"],
            ["Its peak memory, in GB", gigabytes, "8"],
            ["Its error over Higra's, at the worst level", (ray_errors / theirs[-1]).max(), "under 1"],
        ],
    )
