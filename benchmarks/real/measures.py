"""What is measured on one scene. Each measure yields its name and its figure."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

import lfseg
from benchmarks.peers import watershed_hierarchy

_LEAST_AREA = 300  # pixels; a rendered object that shows less is nearly hidden


def depth(case, truth):
    """The share of bad pixels in the views whose depth is known."""
    field = truth.field
    found = lfseg.estimate_disparity(field)
    errors = np.concatenate(
        [np.abs(found[view] - known)[~np.isnan(known)] for view, known in truth.disparity.items()]
    )
    for tolerance in case.tolerances:
        yield f"Depth off by {tolerance}, %", 100 * np.mean(errors > tolerance)
    yield "Gross errors, %", 100 * np.mean(errors > 4 * case.tolerances[0])
    sure = np.concatenate(
        [found.confidence[view][~np.isnan(known)] for view, known in truth.disparity.items()]
    )
    yield (
        "Sure pixels off by twice the tolerance, %",
        100 * np.mean(errors[sure > 0.9] > 2 * case.tolerances[0]),
    )
    if case.rendered:
        corner = np.abs(found[0, 0] - field.true_disparity[0, 0])
        yield (
            f"Depth off by {case.tolerances[0]} in the first view, %",
            100 * np.mean(corner > case.tolerances[0]),
        )
    if len(truth.disparity) == 2:
        yield "Labels carried wrongly, %", _carried_wrongly(truth, found)


def _carried_wrongly(truth, found):
    """Cut one measured view into five layers of depth, and score them where the other sees them too."""
    (source, first), (target, second) = truth.disparity.items()
    filled = first[tuple(ndimage.distance_transform_edt(np.isnan(first), return_indices=True)[1])]
    layers = np.uint8(1 + np.digitize(filled, np.quantile(filled, [0.2, 0.4, 0.6, 0.8])))
    carried = lfseg.propagate_labels(truth.field, layers, found, view=source)[target]
    y, x = np.nonzero(~np.isnan(second))
    there = np.rint(x + second[y, x] * (target[1] - source[1])).astype(int)
    y, x, there = (each[there < first.shape[1]] for each in (y, x, there))
    return 100 * np.mean((carried[y, x] != layers[y, there])[np.abs(first[y, there] - second[y, x]) < 0.25])


def centre_labels(truth):
    return truth.labels[truth.field.centre] if truth.labels.ndim == 4 else truth.labels


def objects_of(labels):
    return [label for label, area in enumerate(np.bincount(labels.ravel())) if label and area >= _LEAST_AREA]


def iou(found, true):
    return np.count_nonzero(found & true) / np.count_nonzero(found | true)


def _inset(mask):
    return ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]


def middle_line(mask):
    """A stroke 3 px wide along the middle of a mask's thicker parts."""
    inset = _inset(mask)
    return (
        ndimage.binary_dilation(skeletonize(np.pad(mask, 1))[1:-1, 1:-1] & (inset >= 0.4 * inset.max()))
        & mask
    )


def middle_dot(mask):
    y, x = np.unravel_index(_inset(mask).argmax(), mask.shape)
    return (np.hypot(*np.ogrid[-y : mask.shape[0] - y, -x : mask.shape[1] - x]) <= 2.5) & mask


def region_error(regions, labels):
    """The share of pixels outside the true label that most of their region has."""
    count = int(labels.max()) + 1
    overlap = np.bincount(
        regions.ravel().astype(int) * count + labels.ravel(), minlength=(int(regions.max()) + 1) * count
    )
    return 1 - overlap.reshape(-1, count).max(1).sum() / labels.size


def regions(case, truth):
    """Regions in the centre view, beside Higra's watershed hierarchy of that view."""
    field, labels = truth.field, centre_labels(truth)
    ours, higra = lfseg.segment(field), watershed_hierarchy(np.asarray(field.views[field.centre]))
    for count in (40, 200):
        error = region_error(ours.labels(count)[field.centre], labels)
        yield f"Region error over Higra's at {count}", error / region_error(higra(count), labels)


def scribbles(case, truth):
    """The mean IoU of objects in the centre view, from strokes there."""
    field, labels = truth.field, centre_labels(truth)
    project, objects, rest = lfseg.Project(field), objects_of(labels), int(labels.max()) + 1
    lines = {label: middle_line(labels == label) for label in objects}
    lines[rest] = middle_line(labels == 0)

    def score(strokes, label=None):
        project.scribbles[field.centre] = 0
        found = project.scribble(sum(np.uint8(each) * stroke for each, stroke in strokes.items()))[
            field.centre
        ]
        return np.mean([iou(found == each, labels == each) for each in ([label] if label else objects)])

    yield "IoU from a line on each", score(lines)
    yield "IoU from a lone line", np.mean([score({label: lines[label]}, label) for label in objects])
    others = {label: line for label, line in lines.items() if label != rest}
    dots = [score(others | {label: middle_dot(labels == label)}, label) for label in objects]
    yield "IoU from a dot among lines", np.mean(dots)
    if truth.labels.ndim == 4:
        carried = lfseg.propagate_labels(field, labels, project.disparity)[0, 0]
        yield "Labels carried wrongly, %", 100 * np.mean(carried != truth.labels[0, 0])
