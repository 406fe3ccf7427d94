"""All the objects of a scene, from a click on each of its regions."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.masks import Crop, bounds, near_boundaries
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.depth.glow import glows
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.search_range import look_over
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.carry import carry_labels
from lfseg.labelling.clicks.bright import bright_things
from lfseg.labelling.clicks.choice import LEAST_MERIT, LONE, Candidate, answers_in, candidates, inset, ranked
from lfseg.labelling.clicks.encodings import Encodings
from lfseg.labelling.clicks.evidence import Evidence
from lfseg.labelling.clicks.mending import cleaned
from lfseg.labelling.clicks.model import model_name
from lfseg.labelling.outlines.sharpen import sharpen
from lfseg.lightfield import LightField, as_field
from lfseg.regions.hierarchy import Hierarchy, segment
from lfseg.scene import Scene, build_scene

MAX_OBJECTS = 80
_STAGE = "Finding objects"
_REGIONS = 80
_LEAST_AREA = 3e-4  # of the view
_MOST_TAKEN = 0.2  # the share of an object that those before it may have


class Proposal(NamedTuple):
    """A mask that may be an object."""

    merit: float
    crop: Crop
    part: np.ndarray


def find_objects(
    field: LightField | Array,
    disparity: Scene | Array | None = None,
    *,
    model: str | Path | None = None,
    progress: Progress = None,
) -> PerView:
    """Find the objects that the centre view shows, with no prompt. This needs the extra ``model``.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    disparity
        ``(H, W)`` for the centre view, or 4D. It is estimated if not given.
    model
        A SAM 2.1 model: its name on the Hugging Face hub, from where it is downloaded once, or a folder.
        By default that of ``LFSEG_MODEL``, or else ``"facebook/sam2.1-hiera-tiny"``.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    array
        Lazy ``(rows, cols, H, W)`` uint8, model-labelled: up to 80 objects from 1, and 0 for what is left.
        In fluorescence they are the bright things.
    """
    field, name = as_field(field), model_name(model)
    encodings = Encodings(field)
    encodings.begin(name, field.centre, span(progress, 0, 0.1))
    scene = build_scene(field, disparity, span(progress, 0.1, 0.2))
    hierarchy = segment(field, scene, progress=span(progress, 0.2, 0.3))
    labels = found_in_centre(scene, hierarchy, encodings, name, span(progress, 0.3, 1))
    return carry_labels(scene, labels, field.centre)


def found_in_centre(
    scene: Scene, hierarchy: Hierarchy, encodings: Encodings, model: str, progress: Progress
) -> np.ndarray:
    """The ``(H, W)`` objects, the largest first."""
    view, (height, width) = scene.field.centre, scene.field.size
    pyramid = Pyramid(scene.field, view)
    if pyramid.spacing and glows(pyramid, look_over(pyramid, None)):
        return _largest_first(bright_things(scene.field.picture(*view), MAX_OBJECTS))
    crop = np.s_[0:height, 0:width]
    network, encoding = encodings.of(model, view, crop, span(progress, 0, 0.3))
    evidence = Evidence.of(scene, hierarchy, view, crop)

    def propose(click: Mark) -> list[Proposal]:
        answers = answers_in(network.decode(encoding, [click]), (height, width))
        return proposals(candidates(evidence, answers, [click], None), evidence)

    found = thread_map(propose, middles(hierarchy, view), span(progress, 0.3, 1), _STAGE)
    labels = arranged([each for some in found for each in some], (height, width))
    return sharpen(scene, labels.astype(np.int32), np.empty(0, int)).astype(np.uint8)


def middles(hierarchy: Hierarchy, view: tuple[int, int]) -> list[Mark]:
    """A click on the middle of each region."""
    regions = hierarchy.table(min(_REGIONS, hierarchy.n_leaves)).take(view_of(hierarchy.index, *view))
    within = np.ones(regions.shape, bool)
    within.put(near_boundaries(regions, 1), False)
    places = scipy.ndimage.maximum_position(inset(within), regions, np.unique(regions))
    return [Mark(int(y), int(x), MarkKind.INSIDE) for y, x in places]


def proposals(offered: list[Candidate], evidence: Evidence) -> list[Proposal]:
    """The best form of each answer to one click, and its surface, if they are likely enough to be objects."""
    found, best = [], {each.source: each for each in reversed(ranked(offered, lone=True))}
    for each in best.values():
        merit = each.merit(LONE._replace(central=0))  # since nobody aimed this click at an object's middle
        if merit > LEAST_MERIT and (mask := cleaned(each.mask, evidence)).mean() > _LEAST_AREA:
            # Of things that stand out in depth, a whole goes before its parts.
            merit += each.traits.front * np.log(mask.mean() / _LEAST_AREA)
            found.append(Proposal(merit, crop := bounds(mask), mask[crop].copy()))
    return found


def arranged(found: list[Proposal], size: tuple[int, int]) -> np.ndarray:
    """The labels of the best proposals that hardly overlap."""
    labels, count = np.zeros(size, np.uint8), 0
    for _, crop, part in sorted(found, key=lambda each: -each.merit):
        free = part & (labels[crop] == 0)
        if count < MAX_OBJECTS and free.sum() > (1 - _MOST_TAKEN) * part.sum():
            labels[crop][free] = count = count + 1
    return _largest_first(labels)


def _largest_first(labels: np.ndarray) -> np.ndarray:
    order = np.argsort(-np.bincount(labels.ravel())[1:], kind="stable")
    return np.append(0, order.argsort() + 1).astype(np.uint8).take(labels)
