"""Objects from scribbles and from one view's labels: accuracy, the size of the graph, and speed."""

import numpy as np
from scipy import ndimage

import lfseg
from benchmarks.common import SEEDS, data, seconds, table
from lfseg.core.masks import near_boundaries
from lfseg.edits.marks import sparse_scribbles
from lfseg.labelling.scribbles import Scribbler
from lfseg.labelling.strokes import stroke_carrier
from lfseg.samples import render_scene


def strokes(truth, seed=0, share=0.02, width=5):
    """A straight stroke at a random angle inside each object. Together they cover up to `share`."""
    rng, scribbles, (y, x) = np.random.default_rng(seed), np.zeros_like(truth), np.indices(truth.shape)
    labels, areas = np.unique(truth, return_counts=True)
    for turn, label in enumerate(labels[np.argsort(areas)]):
        inset = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        at_y, at_x = rng.choice(np.argwhere(inset >= 0.7 * inset.max()))
        turned = ((y - at_y) + 1j * (x - at_x)) * np.exp(1j * rng.uniform(0, np.pi))
        line = np.flatnonzero((np.abs(turned.imag) < width / 2) & (inset >= min(3, 0.6 * inset.max())))
        # What a small object cannot hold goes to the larger ones.
        count = int((share * truth.size - np.count_nonzero(scribbles)) / (len(labels) - turn))
        scribbles.put(line[np.argsort(np.abs(turned.real).take(line))[:count]], label)
    return scribbles


def percent(labels, truth):
    return f"{100 * np.mean(labels == truth):.2f}"


def accuracy(name, scene):
    field, truth = lfseg.LightField(scene.views), scene.labels
    disparity, scribbles = lfseg.estimate_disparity(field), strokes(truth[field.centre])
    scribbler, sparse = Scribbler(lfseg.build_scene(field, disparity)), sparse_scribbles(field, scribbles)
    objects = np.asarray(scribbler.solve(*sparse))
    free = sum(len(near_boundaries(objects[view], 1)) for view in np.ndindex(field.grid))
    return [
        name,
        f"{100 * np.mean(scribbles > 0):.1f}",
        percent(objects, truth),
        percent(scribbler.solve(*sparse, use_depth=False), truth),
        percent(lfseg.propagate_labels(field, truth[field.centre], disparity), truth),
        percent(lfseg.propagate_labels(field, truth[0, 0], disparity, view=(0, 0)), truth),
        *(f"{count:,}" for count in (len(lfseg.build_scene(field, disparity)), free, truth.size)),
    ]


def real(name, path):
    field = lfseg.read(path)
    truth = np.asarray(field.true_labels).astype(np.int64) + 1
    sparse = sparse_scribbles(field, strokes(truth))
    scribbler = Scribbler(lfseg.build_scene(field))
    results = [scribbler.solve(*sparse, use_depth=use)[field.centre] for use in (True, False)]
    return [name, len(np.unique(truth)), *(percent(result, truth) for result in results)]


def speed(scene):
    field, centre = scene.field, scene.labels[scene.field.centre]
    disparity = lfseg.estimate_disparity(field)
    bundles, hierarchy = lfseg.build_scene(field, disparity), lfseg.segment(field, disparity)
    scribbles = strokes(centre)
    first = sparse_scribbles(field, scribbles)
    further = sparse_scribbles(field, np.maximum(scribbles, strokes(centre, 1) * (centre == centre.max())))
    scribbler, views = Scribbler(bundles, hierarchy), range(np.prod(field.grid))
    jobs = [
        (
            "First result, once the hierarchy exists",
            1,
            lambda: Scribbler(bundles, hierarchy).solve(*first)[0, 1],
        ),
        ("A further stroke, to one updated view", 0.2, lambda: scribbler.solve(*further)[0, 1]),
        ("The same, to all views", "", lambda: np.asarray(scribbler.solve(*further))),
        (
            "Propagation to all views",
            "",
            lambda: np.asarray(lfseg.propagate_labels(field, centre, disparity)),
        ),
        ("Strokes carried to all views", 0.05, lambda: list(map(stroke_carrier(bundles, first[0]), views))),
    ]
    table("Speed, in seconds", ["What", "Time", "Target"], [[n, seconds(job), aim] for n, aim, job in jobs])


def run(quick: bool = False) -> None:
    size = (192, 192) if quick else (512, 512)
    chosen = [(kind, seed) for kind in ("flat", "mixed", "cluttered") for seed in SEEDS[: 1 if quick else 3]]
    table(
        "Rays right in all views, in percent (target 99.5), with seven objects and estimated depth",
        [
            "Scene",
            "Scribbled",
            "Scribbles",
            "Without depth",
            "Propagated",
            "From a corner",
            "Bundles",
            "Free rays",
            "Rays",
        ],
        [
            accuracy(f"{kind} {seed}", render_scene(seed, size=size, objects=7, kind=kind))
            for kind, seed in chosen
        ],
    )
    paths = {name: data(name) for name in ("hci2016/cotton", "blender_addon/shot_01")}
    if rows := [real(name, path) for name, path in paths.items() if path and not quick]:
        table(
            "Pixels right in the centre view, in percent",
            ["Scene", "Labels", "Scribbles", "Without depth"],
            rows,
        )
    speed(render_scene(SEEDS[0], size=size, objects=7))
