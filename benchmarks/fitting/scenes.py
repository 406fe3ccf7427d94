"""The scenes that affinities are fitted on: renders with their labels, and captures that are model-labelled.

None of them is among those that ``python -m benchmarks real`` only reports on.
"""

import dataclasses
from functools import partial
from typing import NamedTuple

import numpy as np
import platformdirs
from PIL import Image
from skimage import data as photos

import lfseg
from benchmarks.common import cluttered, data
from benchmarks.real import scenes as real
from lfseg.samples import render_scene

CAPTURES = (
    "lytro_epinet/2067",
    "stanford_gantry/LegoKnights_17x17_jpg",
    "middlebury/Reindeer_third",
    "linear_1xN/mansion/images",
    "linear_1xN/Banana",
    "hci2016/antinous",
)
_PROMPTS = 16  # along each side


class Example(NamedTuple):
    scene: lfseg.Scene
    #: The object of each point from 1; 0 where the model found none, and -1 where nothing is known.
    labels: np.ndarray
    weight: float


def examples():
    """Each scene in turn. Those of which there are few count for more."""
    for seed, case in enumerate(real.room_cases(range(20))):
        field = case.load().field
        yield _rendered(field, field.true_labels, field.true_disparity if seed % 7 == 6 else None)
    for seed in range(8):
        make = cluttered if seed < 6 else partial(render_scene, objects=6)
        made = make(seed, grid=(5, 5), size=(256, 256))
        yield _rendered(made.field, made.labels, made.disparity if seed % 4 == 1 else None, 2)
    pens = real.pens()
    yield _captured(pens.field, pens.labels + 1)
    fields = {name: partial(lfseg.read, data(name)) for name in CAPTURES}
    fields["motorcycle"] = lambda: lfseg.LightField(np.stack(photos.stereo_motorcycle()[:2])[None])
    for name in ("astronaut", "coffee"):
        fields[name] = lambda name=name: lfseg.LightField(getattr(photos, name)()[None, None])
    for name, load in fields.items():
        field = load()
        yield _captured(field, model_labels(name, field.picture(*field.centre)))


def varied(example, rng):
    """With other colours, and with depth that is fainter or stronger, fully trusted, or missing."""
    scene, draw = example.scene, rng.random()
    points, grey = scene.points, scene.points.colour.mean(axis=1, keepdims=True)
    colour = (grey + rng.choice([0, 0.5, 1, 1, 1.3]) * (points.colour - grey))[:, rng.permutation(3)]
    colour = 255 * (colour / 255).clip(0, 1) ** rng.uniform(0.7, 1.5) * rng.uniform(0.6, 1)
    points = points._replace(
        colour=np.uint8(colour),
        disparity=points.disparity * np.float32((draw > 0.15) * 2 ** rng.uniform(-1, 0.7)),
        confidence=np.maximum(points.confidence, 0.07 < draw < 0.3),
    )
    changed = dataclasses.replace(scene, points=points)
    vars(changed)["step"] = scene.step
    return example._replace(scene=changed)


def model_labels(name, picture):
    """The masks that SAM 2.1 is sure of, from a grid of clicks. Wholes go before parts. Kept on disk."""
    path = platformdirs.user_cache_path("lfseg-benchmarks") / f"objects of {name.replace('/', ' ')}.png"
    if not path.exists():
        labels = np.zeros(picture.shape[:2], np.uint8)
        for mask in _sure_masks(picture):
            if np.mean(labels[mask] > 0) < 0.3:
                labels[mask & (labels == 0)] = labels.max() + 1
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(labels).save(path)
    return np.array(Image.open(path))


def _sure_masks(picture):
    from lfseg.edits.prompts import Mark, MarkKind
    from lfseg.labelling.clicks.model import DEFAULT, load

    model, size, found = load(DEFAULT), picture.shape[:2], []
    encoding = model.encode(picture)
    for y, x in (np.argwhere(np.ones((_PROMPTS, _PROMPTS))) + 0.5) * size / _PROMPTS:
        for logits, score in zip(*model.decode(encoding, [Mark(y, x, MarkKind.INSIDE)]), strict=True):
            steady = np.count_nonzero(logits > 1) > 0.85 * np.count_nonzero(logits > -1)
            if score > 0.7 and steady and 0.001 < np.mean(logits > 0) < 0.5:
                found.append(logits)
    return (model.enlarged(each, size) > 0 for each in sorted(found, key=lambda each: -np.mean(each > 0)))


def _rendered(field, labels, disparity, weight=1):
    scene = lfseg.build_scene(field, disparity)
    of_points = np.empty(len(scene), int)
    for view in map(tuple, scene.references[::-1].tolist()):
        of_points[scene.shown(view)] = labels[view] + 1
    return Example(scene, of_points, weight)


def _captured(field, labels):
    scene = lfseg.build_scene(field)
    of_points = np.full(len(scene), -1)
    of_points[scene.shown()] = labels
    return Example(scene, of_points, 2)
