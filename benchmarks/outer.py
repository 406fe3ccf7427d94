"""Labels in the outer views of wide rigs: how right they are, and whether the review finds what is not."""

import time

import numpy as np
from scipy import ndimage

import lfseg
from benchmarks.common import table
from benchmarks.real.rooms import room
from lfseg.samples import render_scene

#: These are for reporting. Choose designs on lower ones.
SEEDS = (100, 101, 102, 103)
GRID, SIZE, OBJECTS, NOISE = (7, 7), (384, 384), 12, 3.0
CORNERS = [(0, 0), (0, 6), (6, 0), (6, 6)]
LEAST_AREA = 50  # pixels of an object in a view, for it to be scored there


def cluttered(seed):
    """Views, and the true objects with 0 for the backdrop."""
    made = render_scene(seed, GRID, SIZE, OBJECTS, "cluttered", (-12, 12), NOISE)
    return made.views, made.labels * (made.labels > 1)


def furnished(seed):
    made = room(seed, GRID, SIZE, (-4, 12), OBJECTS)
    noise = NOISE * np.random.default_rng(seed).standard_normal(made.views.shape, np.float32)
    return np.uint8((made.views + noise + 0.5).clip(0, 255)), made.labels * (made.labels > 2)


def box(mask):
    return np.array([np.flatnonzero(mask.any(axis))[[0, -1]] + (0, 1) for axis in (1, 0)])


def scores(found, truth, numbers):
    """For each object that a view shows: its IoU, and whether a side of its box is off by over a tenth."""
    rows = []
    for number in numbers:
        ours, true = found == number, truth == number
        if true.sum() >= LEAST_AREA:
            off = not ours.any() or (np.abs(box(ours) - box(true)) > 0.1 * np.diff(box(true))).any()
            rows.append(((ours & true).sum() / (ours | true).sum(), off))
    return np.reshape(rows, (-1, 2))


def flaws(alpha, true):
    """A matte's pinholes, and the percentage that it lacks, both 3 pixels or more inside the true outline."""
    inner = ndimage.binary_erosion(true, iterations=2)
    holes, count = ndimage.label(alpha < 0.5, np.ones((3, 3)))
    is_pinhole = np.bincount(holes.ravel(), ~inner.ravel(), count + 1)[1:] == 0
    return is_pinhole.sum(), 100 * (alpha[inner] < 0.5).mean()


def timed(work):
    """The result, and the processor's seconds."""
    start = time.process_time()
    return work(), time.process_time() - start


def measured(views, truth):
    field = lfseg.LightField(views)
    project, centre = lfseg.Project(field), field.centre
    _ = field.cameras
    disparity, depth = timed(lambda: lfseg.estimate_view_disparity(field))
    scene = lfseg.build_scene(field, disparity)
    if hasattr(scene, "outlines"):
        scene.outlines()  # they come with the one view's depth, which is counted already
    one, whole = depth + timed(lambda: lfseg.segment(field, scene))[1], timed(project.segment)[1]
    project.import_labels(truth[centre])
    numbers = np.unique(truth[centre])[1:]
    found = {view: scores(project.objects[view], truth[view], numbers) for view in np.ndindex(GRID)}
    worst = sorted(found, key=lambda view: found[view][:, 0].mean())[: len(found) // 4]
    # The release has no review.
    hits = sum(each.view in worst for each in project.review()[:5]) if hasattr(project, "review") else np.nan
    iou, off = np.concatenate([found[view] for view in CORNERS]).mean(axis=0)
    alpha = lfseg.matte(field, truth[centre], project.scene)
    return (
        iou,
        100 * off,
        hits,
        whole / one,
        *np.mean([flaws(alpha[at], truth[at] > 0) for at in CORNERS], axis=0),
    )


def run(quick=False):
    small = lfseg.Project(render_scene(0, (3, 3), (96, 96), disparity=(-12, 12)).views)
    small.segment()  # compiles
    rows = [
        [name, *np.mean([measured(*make(seed)) for seed in SEEDS[: 1 if quick else None]], axis=0)]
        for name, make in (("Clutter", cluttered), ("Rooms", furnished))
    ]
    header = [
        "",
        "IoU",
        "Boxes that are off, %",
        "First five doubts in the worst quarter",
        "Time over one view's",
        "Pinholes in a matte",
        "Bites, %",
    ]
    table("The centre's true labels, carried to the corner views", header, rows)
