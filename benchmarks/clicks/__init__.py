"""Objects from clicks and from none, beside the model alone and its video tracker. All need the extra."""

import time

import numpy as np

import lfseg
from benchmarks.clicks.scenes import cluttered_cases, next_click
from benchmarks.clicks.tracker import tracked
from benchmarks.common import SEEDS, seconds, table, yardstick
from benchmarks.real.measures import centre_labels, objects_of
from benchmarks.real.scenes import object_cases
from lfseg.edits.prompts import MarkKind
from lfseg.labelling.clicks import model
from lfseg.labelling.clicks.choice import enlarged
from lfseg.labelling.clicks.evidence import iou


def ours(project):
    """A function from marks in the centre view to the mask there, and in all views."""
    centre = project.field.centre

    def outline(marks):
        inside, outside = (
            [(*centre, y, x) for y, x, kind in marks if kind == side]
            for side in (MarkKind.INSIDE, MarkKind.OUTSIDE)
        )
        return project.click(inside, outside=outside)

    return outline


def alone(project):
    """The same by the model as it is usually run: its own score chooses, and our depth only carries."""
    field, network = project.field, model.load(model.DEFAULT)
    encoding, last = network.encode(field.picture(*field.centre), full=True), None

    def outline(marks):
        nonlocal last
        logits, scores = network.decode(encoding, marks, last if len(marks) > 1 else None)
        last = logits[0 if len(marks) > 1 else 1 + scores[1:].argmax()]
        return lfseg.propagate_labels(field, enlarged(last, field.size) > 0, project.scene)

    return outline


def clicked(outline, truth):
    """The mean IoU after 1 click and after 3, over all the views that have labels."""
    labels, centre, overlaps = centre_labels(truth), truth.field.centre, []
    for label in objects_of(labels):
        marks, mask, previews = [], np.zeros(labels.shape, bool), []
        while len(marks) < 3 and (click := next_click(mask, labels == label)):
            marks.append(click)
            previews.append(outline(marks))
            mask = previews[-1][centre] > 0
        views = centre if truth.labels.ndim == 2 else ...
        overlaps.append([iou(each[views] > 0, truth.labels == label) for each in (previews[0], previews[-1])])
    return np.mean(overlaps, axis=0)


def found(project, truth):
    """How many of the objects are found with an IoU over 0.8, and among how many ids."""
    numbers, labels = project.find_objects(), centre_labels(truth)
    objects = project.objects[truth.field.centre]
    best = [
        max((iou(objects == n, labels == label) for n in numbers), default=0) for label in objects_of(labels)
    ]
    return f"{np.sum(np.greater(best, 0.8))} of {len(best)}", len(numbers)


def accuracy(cases, beside=True):
    rows = []
    for case in cases:
        project = lfseg.Project((truth := case.load()).field)
        scores = [*clicked(ours(project), truth), *(clicked(alone(project), truth) if beside else "--")]
        rows.append([case.name, *scores, *found(project, truth)])
    header = [
        "Scene",
        "1 click",
        "3 clicks",
        "Model alone, 1",
        "Model alone, 3",
        "Found",
        "Among",
    ]
    table("IoU from clicks, and objects found with none", header, rows)


def speed(truth):
    field, labels = truth.field, centre_labels(truth)
    network, project = model.load(model.DEFAULT), lfseg.Project(field)
    rays = iter(
        [(*field.centre, *next_click(labels < 0, labels == label)[:2]) for label in objects_of(labels)] * 2
    )
    finding = seconds(lambda: np.asarray(lfseg.find_objects(field)), 1)
    project.segment()
    first = seconds(lambda: project.click([next(rays)])[field.centre], 1, warm=False)
    click = seconds(lambda: project.click([next(rays)])[field.centre], 4)
    slic = yardstick(np.asarray(field.views)) / np.prod(field.grid)
    rows = [
        ["Encoding a view", seconds(lambda: network.encode(field.picture(*field.centre)), 1, warm=False)],
        ["The first click, with the model loaded and the regions there", first],
        ["A click, to the view that is shown", click],
        ["The same in SLIC views", click / slic],
        ["`find_objects`, with depth, to all views", finding],
    ]
    table(f"Seconds on {'x'.join(map(str, field.shape))}", ["What", "Time"], rows)


def beside_the_tracker(truth, clock=time.perf_counter):
    """One click on each of three objects, scored along the middle row from the centre outward."""
    field, labels = truth.field, centre_labels(truth)
    views = [(field.centre[0], col) for col in range(field.centre[1], field.grid[1])]
    objects = sorted(objects_of(labels), key=lambda label: -np.sum(labels == label))[:3]
    clicks = [next_click(labels < 0, labels == label) for label in objects]

    def by_clicks():
        project = lfseg.Project(field)
        return [[each[view] > 0 for view in views] for each in (ours(project)([click]) for click in clicks)]

    rows = []
    model.load(model.DEFAULT)
    for name, work in {
        "lfseg, with depth": by_clicks,
        "SAM 2.1's video tracker": tracked(field, views, clicks),
    }.items():
        start, masks = clock(), np.array(work())
        true = [np.array([truth.labels[view] == label for view in views]) for label in objects]
        rows.append([name, clock() - start, np.mean(list(map(iou, masks, true)))])
    table(f"Three objects in {len(views)} views", ["Method", "Seconds", "IoU"], rows)


def run(quick=False):
    renders, cases = cluttered_cases(SEEDS[:1] if quick else SEEDS), object_cases()
    real = [case for case in cases if not case.rendered]
    accuracy(real + renders + ([] if quick else [case for case in cases if case.rendered]))
    speed((real or renders)[0].load())
    beside_the_tracker(renders[0].load())
