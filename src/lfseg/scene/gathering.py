"""Gathering a scene: the centre view's pixels, and what a few outer views add to them, are its points."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lfseg.core.lazy import Array, PerView
from lfseg.core.masks import grown
from lfseg.core.progress import Progress, report
from lfseg.core.threads import thread_map
from lfseg.lightfield import LightField, View
from lfseg.scene.given import given_view
from lfseg.scene.hidden import hidden_points
from lfseg.scene.lifting import Maps, lift
from lfseg.scene.points import Points, Sight
from lfseg.scene.projection import render
from lfseg.scene.references import CORNERS, SIDES, outermost
from lfseg.scene.scene import Scene, edge_step

_WORTH_A_REFERENCE = 0.003  # the share of its pixels that must be gaps in a view between the corners
_ASTRAY = 4.0  # pixels by which the two sides of an outline part in the outermost view


def gather(
    field: LightField,
    maps: Callable[[View], Maps | None],
    progress: Progress = None,
    first: Sequence[View] = (),
    given: Array | None = None,
) -> Scene:
    """The scene of some views' `maps`. Only the centre must have them, and outer views may have holes.

    Points are taken from the `first` views before the outermost. A 4D disparity, `given`, decides free rays.
    """
    known = maps(field.centre)
    assert known is not None
    centre, step = known[0], edge_step(field, known[0])
    points = lift(Sight.of(field, field.centre), known, centre / step, np.arange(centre.size))
    own: dict[View, np.ndarray] = {}

    def add(points: Points, least: float, view: View) -> tuple[np.ndarray, Points] | None:
        return hidden_points(field, view, points, centre, step, maps(view), least)

    rounds = [set(first[start : start + 2]) for start in range(0, len(first), 2)]
    rounds += [{outermost(field, way) for way in pair} for pair in CORNERS + SIDES]
    seen = {field.centre}
    for number, pair in enumerate(rounds):
        views, least = (
            sorted(pair - seen),
            _WORTH_A_REFERENCE * centre.size * (number >= len(rounds) - len(SIDES)),
        )
        seen.update(views)
        for view, new in zip(views, thread_map(partial(add, points, least), views), strict=True):
            if new is not None:
                own[view], points = new[0], points.joined(new[1])
        report(progress, "Depth for all views", (number + 1) / len(rounds))
    return assembled(field, points, own, given)


def assembled(
    field: LightField, points: Points, own: dict[View, np.ndarray], given: Array | None = None
) -> Scene:
    """The scene of the centre's points, and after them those of some views' `own` flat pixels, in turn."""
    centre = points.disparity[: math.prod(field.size)].reshape(field.size)
    step, starts = edge_step(field, centre), np.cumsum([centre.size, *map(len, own.values())])
    drawn = _without_strays(points, centre, max(float(step), _ASTRAY / field.cameras.reach))

    def make(row: int, col: int) -> np.ndarray:
        if (row, col) == field.centre:
            return np.arange(centre.size, dtype=np.int32).reshape(field.size)
        theirs = None if given is None or field.missing[row, col] else given_view(given, (row, col))
        index = render(drawn, Sight.of(field, (row, col)), step, theirs)
        if (row, col) in own:
            start, pixels = starts[list(own).index((row, col))], own[row, col]
            index.put(pixels, np.arange(start, start + len(pixels)))
        return index

    return Scene(field, points, PerView(field.shape, np.int32, make), np.array([field.centre, *own]), own=own)


def _without_strays(points: Points, centre: np.ndarray, jump: float) -> Points:
    """The points, with no place for the centre's pixels that lie just behind a `jump` in depth.

    Such a pixel mixes both sides and often joins the region in front, of which it would be a stray speck.
    """
    y = points.y.copy()
    y[np.flatnonzero(grown(centre, 1) > centre + jump)] = np.nan
    return points._replace(y=y)
