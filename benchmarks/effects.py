"""Refocus, flattening and sketches, and the time that each metric takes."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lfseg
from benchmarks.common import SEEDS, cluttered, seconds, table, yardstick
from lfseg import io, metrics
from lfseg.effects import Refocuser
from lfseg.samples import render_scene


def run(quick: bool = False) -> None:
    size = (128, 128) if quick else (512, 512)
    scenes = {
        "mixed": render_scene(SEEDS[0], size=size, kind="mixed"),
        "cluttered": cluttered(SEEDS[1], size=size),
    }
    rows = []
    for name, scene in scenes.items():
        disparity = lfseg.estimate_disparity(scene.field)
        regions = lfseg.segment(scene.field, disparity).labels(200)
        for what, labels in (("200 regions", regions), ("true objects", scene.labels)):
            flat = lfseg.flatten(scene.field, labels, disparity=disparity)
            rows.append([name, what, *_gradients(flat.views, scene) / _gradients(scene.views, scene)])
    header = ["Scene", "Labels", "Inside objects (under 0.5)", "On their edges (0.6 or more)"]
    table("Mean gradient after flattening, as a share of that before", header, rows)
    _time_refocus(scene, disparity)
    _time_flattening(scene, disparity, regions)
    _time_exports(scene, disparity)
    _time_metrics(scene, disparity, regions)


def _gradients(views, scene):
    """The mean difference between neighbouring pixels of one true object, and of two, over all views."""
    sums, counts = np.zeros(2), np.zeros(2)
    for at in np.ndindex(scene.field.grid):
        view = views[at].astype(np.int16)
        for axis in (0, 1):
            edge = np.diff(scene.labels[at], axis=axis).ravel() != 0
            sums += np.bincount(edge, np.abs(np.diff(view, axis=axis)).reshape(-1, 3) @ np.ones(3), 2)
            counts += np.bincount(edge, minlength=2)
    return sums / counts


def _time_refocus(scene, disparity):
    field, centre = scene.field, scene.labels[scene.field.centre]
    mask = scene.labels == np.bincount(centre.ravel())[2:].argmax() + 2
    guided, past = Refocuser(field, mask, disparity=disparity), Refocuser(field, without=mask)
    focus = guided.natural_focus()
    calls = [
        ("`refocus`", 50, partial(lfseg.refocus, field, focus)),
        ("Guided, blur 4: a step of a `Refocuser`", 150, partial(guided.render, focus, 4)),
        (
            "Guided: `refocus` with a disparity",
            150,
            partial(lfseg.refocus, field, focus, mask, 4, disparity=disparity),
        ),
        ("Guided: `refocus`, which estimates depth", "", partial(lfseg.refocus, field, focus, mask, 4)),
        ("Seeing past: a step of a `Refocuser`", 150, partial(past.render, focus - 1)),
    ]
    table(
        "Refocus",
        ["What", "ms", "Target"],
        [[what, 1e3 * seconds(call, 7), most] for what, most, call in calls],
    )


def _time_flattening(scene, disparity, regions):
    field, third = scene.field, yardstick(scene.views) / 3
    calls = [
        ("`flatten`, one view", 0.5, lambda: lfseg.flatten(field, regions, disparity=disparity).views[0, 1]),
        (
            "`flatten`, all views",
            third,
            lambda: lfseg.flatten(field, regions, disparity=disparity).views[...],
        ),
        ("`flatten`, all views, estimating depth", third, lambda: lfseg.flatten(field, regions).views[...]),
        ("`sketch`, all views", "", lambda: lfseg.sketch(field, regions, disparity=disparity).views[...]),
    ]
    table(
        "Flattening 200 regions",
        ["What", "Seconds", "Target"],
        [[what, seconds(call), most] for what, most, call in calls],
    )


def _time_exports(scene, disparity):
    field, centre = scene.field, scene.labels[scene.field.centre]
    mask = scene.labels == np.bincount(centre.ravel())[2:].argmax() + 2
    refocuser, loop = (
        Refocuser(field, disparity=disparity),
        partial(io.write_animation, field=field, disparity=disparity),
    )
    writers = {
        "cut-outs": partial(io.write_cutouts, field=field, mask=mask, disparity=disparity),
        "loop.mp4": loop,
        "loop.webp": loop,
        "loop.gif": loop,
        "pull.mp4": partial(io.write_focus_pull, field=refocuser, start=-1, end=1),
        "stack.tif": partial(io.write_focal_stack, field=refocuser),
    }
    with TemporaryDirectory() as folder:
        rows = [
            [name, seconds(partial(write, Path(folder, name), overwrite=True), 1), 3]
            for name, write in writers.items()
        ]
    table("Exports, with a disparity", ["Output", "Seconds", "Target"], rows)


def _time_metrics(scene, disparity, regions):
    regions, disparity = np.asarray(regions), np.asarray(disparity)
    calls = {
        metrics.achievable_accuracy: (regions, scene.labels),
        metrics.boundary_recall: (regions, scene.labels),
        metrics.undersegmentation_error: (regions, scene.labels),
        metrics.depth_edge_recall: (regions, scene.disparity),
        metrics.compactness: (regions,),
        metrics.self_similarity_error: (regions, scene.disparity),
        metrics.view_similarity: (regions,),
        metrics.bad_pixels: (disparity, scene.disparity),
        metrics.mean_squared_error: (disparity, scene.disparity),
    }
    metrics.view_similarity(regions[:2, :2])  # compiles
    rows = [
        [f"`{metric.__name__}`", seconds(partial(metric, *maps), 1, warm=False)]
        for metric, maps in calls.items()
    ]
    table("Metrics over all views, at 200 regions", ["Metric", "Seconds"], rows)
