"""Scenes with objects to click on, and a user who clicks."""

import functools

import numpy as np

import lfseg
from benchmarks.common import data
from benchmarks.real.scenes import Case, Truth
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks import model
from lfseg.labelling.clicks.choice import enlarged, inset, middle
from lfseg.samples import render_scene

#: More captures, with objects model-labelled from boxes: top, left, bottom, right, in thousandths.
BOXES = {
    "lytro_epinet/2067": [(79, 63, 997, 974)],
    "middlebury/Reindeer_third": [
        (730, 3, 997, 485),
        (25, 3, 546, 266),
        (216, 378, 584, 665),
        (222, 61, 756, 473),
        (0, 641, 540, 831),
    ],
    "stanford_gantry/LegoKnights_17x17_jpg": [
        (454, 69, 879, 366),
        (381, 366, 784, 586),
        (438, 727, 864, 934),
        (0, 332, 184, 449),
        (0, 661, 184, 778),
    ],
    "plenopticam/desk_crop": [
        (54, 584, 696, 871),
        (60, 4, 562, 233),
        (604, 0, 998, 267),
        (359, 857, 569, 998),
        (168, 238, 588, 596),
    ],
    "single_image/IMG_0001_uvst": [(118, 229, 372, 636), (286, 375, 674, 870), (797, 611, 998, 977)],
    "linear_1xN/Banana": [
        (296, 505, 556, 817),
        (432, 130, 655, 861),
        (467, 101, 667, 257),
        (0, 335, 439, 374),
        (0, 422, 442, 459),
    ],
    "middlebury/Books": [
        (1, 360, 401, 637),
        (1, 679, 439, 964),
        (404, 48, 916, 516),
        (430, 674, 506, 949),
        (461, 499, 944, 674),
        (757, 674, 824, 964),
    ],
    "linear_1xN/mansion/images": [(207, 392, 986, 977)],
}


def boxed(name):
    field, network = lfseg.read(data(name)), model.load(model.DEFAULT)
    if max(field.size) > 1000:
        field = lfseg.LightField(np.asarray(field.views)[:, :, ::2, ::2])
    encoding = network.encode(field.picture(*field.centre), full=True)
    labels = np.zeros(field.size, np.uint8)
    for label, box in enumerate(BOXES[name], 1):
        first, last = np.reshape(box, (2, 2)) * field.size // 1000
        masks = network.decode(
            encoding, [Mark(*first, MarkKind.TOP_LEFT), Mark(*last, MarkKind.BOTTOM_RIGHT)]
        )
        labels[enlarged(masks.logits[0], field.size) > 0] = label
    return Truth(field, labels=labels)


def cluttered(seed):
    """Half of its objects are thin, and a third are camouflaged. The backdrop has the label 0."""
    scene = render_scene(seed, grid=(7, 7), size=(384, 384), objects=16, kind="cluttered")
    return Truth(lfseg.LightField(scene.views), labels=np.asarray(scene.labels) - 1)


def boxed_cases():
    return [Case(name, False, functools.partial(boxed, name)) for name in BOXES if data(name)]


def cluttered_cases(seeds):
    return [
        Case(f"cluttered {seed}", False, functools.partial(cluttered, seed), rendered=True) for seed in seeds
    ]


def next_click(found, true):
    """On the middle of the largest error."""
    errors = [(found & ~true, MarkKind.OUTSIDE), (true & ~found, MarkKind.INSIDE)]
    places = [(inset(error).max(), Mark(*middle(error), kind)) for error, kind in errors if error.any()]
    return max(places)[1] if places else None
