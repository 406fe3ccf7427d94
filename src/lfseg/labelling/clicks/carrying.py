"""Carry what clicks do to all views, and honour the clicks that the outlined view cannot see."""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy

from lfseg.core.lazy import Array, PerView
from lfseg.edits.clicked import ADDED, REMOVED, Clicked
from lfseg.labelling.carry import Carried, carry_labels
from lfseg.labelling.clicks.surfaces import find_surfaces
from lfseg.scene import Scene


def carry_clicks(
    scene: Scene, clicked: Clicked, revise: Callable[[Carried], Carried] = lambda carried: carried
) -> Array:
    """The chosen reading in all views, as a lazy array."""
    prompts, view = clicked.prompts, clicked.prompts.view
    carried = carry_labels(scene, clicked.changes, view, revise=revise)
    sides = (prompts.inside, ADDED), (prompts.outside, REMOVED)
    elsewhere = [(ray, change) for rays, change in sides for ray in rays if ray[:2] != view]
    if not elsewhere:
        return carried

    @cache
    def overruled() -> np.ndarray:
        """For each point, its change where a click says otherwise: on the hidden part of that surface."""
        changes, hidden = np.zeros(len(scene), np.uint8), scene.sightings(view) < 0
        for ray, change in elsewhere:
            if (carried[ray] in (0, REMOVED)) == (change == ADDED) and hidden[
                (shown := scene.shown(ray[:2]))[ray[2:]]
            ]:
                surfaces = find_surfaces(scene.depth(ray[:2]) / scene.step)
                pieces = scipy.ndimage.label((surfaces == surfaces[ray[2:]]) & hidden.take(shown))[0]
                changes[shown[pieces == pieces[ray[2:]]]] = change
        return changes

    def make(row: int, col: int) -> np.ndarray:
        if (row, col) == view or scene.field.missing[row, col]:
            return carried.view(row, col)
        changes = overruled().take(scene.shown((row, col)))
        changes = np.where(changes, changes, carried.view(row, col))
        for ray, change in elsewhere:
            if ray[:2] == (row, col):
                changes[ray[2:]] = change
        return changes

    return PerView(carried.shape, np.uint8, make)
