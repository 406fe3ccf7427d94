"""The scenes that regions, scribbles and clicks are fitted on. All are the project's own renders."""

import dataclasses
from typing import NamedTuple

import numpy as np

import lfseg
from lfseg.samples import render_scene
from training.captures import captured_room

ROOMS, SAMPLES = 84, 12
_KINDS = (22, "cluttered"), (7, "mixed"), (10, "cluttered"), (7, "flat")


class Example(NamedTuple):
    scene: lfseg.Scene
    #: ``(H, W)``: the things of the centre view, from 1.
    labels: np.ndarray


def examples(tiny=False):
    """Rooms as cameras record them, and clean samples. Seeds from 100 are left for the benchmarks."""
    if tiny:
        return [_example(captured_room(0, 96, textures=2), 0)]
    found = [_example(captured_room(seed, (256, 256, 384)[seed % 3]), seed) for seed in range(ROOMS)]
    for seed in range(SAMPLES):
        made = render_scene(seed, (5, 5), (256, 256), *_KINDS[seed % len(_KINDS)])
        found.append(Example(lfseg.build_scene(made.field), np.asarray(made.labels[made.field.centre])))
    return found


def _example(field, number):
    """A few have a user's exact disparity, and a few are seen by one camera alone."""
    if number % 10 == 9:
        return Example(
            lfseg.build_scene(lfseg.LightField(field.picture(*field.centre)[None, None])), field.true_labels
        )
    return Example(
        lfseg.build_scene(field, field.true_disparity if number % 10 == 4 else None), field.true_labels
    )


def varied(example, rng):
    """With other colours, and with depth and outlines that are fainter, as where the network fails."""
    scene = example.scene
    points, grey = scene.points, scene.points.colour.mean(axis=1, keepdims=True)
    colour = (grey + rng.choice([0, 0.5, 1, 1]) * (points.colour - grey))[:, rng.permutation(3)]
    points = points._replace(
        colour=np.uint8(np.minimum(colour * rng.uniform(0.6, 1.3), 255)),
        disparity=points.disparity * np.float32(rng.choice([0, 0.3, 0.5, 0.7, 1, 1.5])),
    )
    fading = rng.choice([1, 1, 0.7, 0.4])
    outlined = {view: np.uint8(fading * each) for view, each in scene.outlined.items()}
    changed = dataclasses.replace(scene, points=points, outlined=outlined)
    vars(changed)["step"] = scene.step
    return example._replace(scene=changed)
