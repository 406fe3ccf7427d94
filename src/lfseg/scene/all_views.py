"""Disparity for every view, as bundles of rays.

The centre view is matched. Its pixels, and what a few outer views add to them, are the scene points. Every
view is a projection of the same points, so the views agree with each other by construction.
"""

from functools import partial
from typing import Any

import numpy as np

from lfseg.core.lazy import Array, PerView
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_map
from lfseg.depth.single_view import DEFAULT_CUE, Cue, match_view
from lfseg.lightfield import LightField, View, as_field
from lfseg.scene.given import checked_confidence, checked_map, given_view
from lfseg.scene.hidden import hidden_points
from lfseg.scene.lifting import lift
from lfseg.scene.points import Points, Sight
from lfseg.scene.projection import render
from lfseg.scene.scene import Disparity, Scene, edge_step, scene_behind

#: Opposite views see opposite sides of each object, so the two of a pair can be worked on at once.
_PAIRS = [((-1, -1), (1, 1)), ((-1, 1), (1, -1)), ((0, -1), (0, 1)), ((-1, 0), (1, 0))]
_CORNER_PAIRS = 2
_WORTH_A_REFERENCE = 0.003  # the share of its pixels that must be gaps in a view between the corners


def estimate_disparity(field: LightField | Array, *, progress: Progress = None, **options: Any) -> Disparity:
    """Estimate the disparity of every ray.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.
    **options
        ``disparity_range`` and ``cue``, as for `estimate_view_disparity`.

    Returns
    -------
    Disparity
        ``(rows, cols, H, W)`` float32 in pixels for each step between views, larger meaning nearer. Views
        are made as they are indexed. Its ``confidence`` has the same shape, and runs from 0 to 1.
    """
    return estimate_scene(as_field(field), progress, **options).disparity


def estimate_scene(field: LightField, progress: Progress = None, **options: Any) -> Scene:
    """The scene that the views show, with the options of `estimate_disparity`."""
    centre = match_view(field, field.centre, progress=span(progress, 0, 0.85), **options)
    return _gather(field, centre.disparity, centre.confidence, None, span(progress, 0.85, 1))


def estimate_view_disparity(
    field: LightField | Array,
    view: View | None = None,
    *,
    disparity_range: tuple[float, float] | None = None,
    cue: Cue = DEFAULT_CUE,
    progress: Progress = None,
) -> np.ndarray:
    """Estimate the disparity of one view.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    view
        ``(row, col)``; by default the centre. A black outer view gets what `estimate_disparity` gives it.
    disparity_range
        ``(low, high)``, within which the result then lies. By default it is found from the views.
    cue
        ``"correspondence"`` compares the view with each sheared view, ``"defocus"`` with their mean, which is
        the refocused picture, and ``"both"`` mixes the two.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    numpy.ndarray
        ``(H, W)`` float32 in pixels for each step between views, larger meaning nearer.

    Examples
    --------
    >>> from lfseg.samples import render_scene
    >>> estimate_view_disparity(render_scene(grid=(3, 3), size=(48, 64)).views).shape
    (48, 64)
    """
    field = as_field(field)
    view = field.check_view(view)
    if view != field.centre and not field.cameras.usable[view]:
        return np.array(
            estimate_disparity(field, disparity_range=disparity_range, cue=cue, progress=progress)[view]
        )
    return match_view(field, view, disparity_range, cue, progress).disparity


def build_scene(
    field: LightField | Array,
    disparity: Scene | Array | None = None,
    progress: Progress = None,
    *,
    confidence: Array | None = None,
) -> Scene:
    """Build the scene once, to pass as ``disparity`` to any function that takes one.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    disparity
        ``(H, W)`` for the centre view, or 4D. It is estimated if not given.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.
    confidence
        How far `disparity` can be trusted, from 0 to 1, in either of its shapes. By default, fully.
    """
    field = as_field(field)
    scene = estimate_scene(field, progress) if disparity is None else scene_behind(disparity)
    if scene is not None:
        if confidence is None and scene.is_of(field):
            return scene
        disparity, confidence = scene.disparity, scene.confidence if confidence is None else confidence
    disparity = field.check_rays(disparity, "disparity")
    centre, given = checked_map(field, disparity), disparity if disparity.ndim == 4 else None
    return _gather(field, centre, checked_confidence(field, confidence), given, progress)


def _gather(
    field: LightField, centre: np.ndarray, confidence: np.ndarray, given: Array | None, progress: Progress
) -> Scene:
    step = edge_step(field, centre)
    points = lift(Sight.of(field, field.centre), centre, confidence, centre / step, np.arange(centre.size))
    own: dict[View, tuple[int, np.ndarray]] = {}  # each outer reference's first point, and its points' pixels

    def add(known: Points, least: float, view: View) -> tuple[np.ndarray, Points] | None:
        return hidden_points(field, view, known, centre, step, given_view(given, view), least)

    seen = {field.centre}
    for number, pair in enumerate(_PAIRS):
        views = sorted({_outermost(field, way) for way in pair} - seen)
        seen.update(views)
        least = 0 if number < _CORNER_PAIRS else _WORTH_A_REFERENCE * centre.size
        for view, new in zip(views, thread_map(partial(add, points, least), views), strict=True):
            if new is not None:
                own[view] = len(points.y), new[0]
                points = points.joined(new[1])
        report(progress, "Depth for all views", (number + 1) / len(_PAIRS))

    def make(row: int, col: int) -> np.ndarray:
        if (row, col) == field.centre:
            return np.arange(centre.size, dtype=np.int32).reshape(field.size)
        index = render(points, Sight.of(field, (row, col)), step, given_view(given, (row, col)))
        if (row, col) in own:
            first, pixels = own[row, col]
            index.ravel()[pixels] = np.arange(first, first + len(pixels))
        return index

    return Scene(field, points, PerView(field.shape, np.int32, make), np.array([field.centre, *own]))


def _outermost(field: LightField, way: tuple[int, int]) -> View:
    """The usable view that lies farthest from the centre along a direction, and nearest to that line."""
    steps = np.moveaxis(np.indices(field.grid), 0, -1) - field.centre
    score = steps @ way - 0.01 * np.abs(steps @ (way[1], -way[0]))
    score[~field.cameras.usable] = -np.inf
    score[field.centre] = 0
    row, col = np.unravel_index(score.argmax(), field.grid)
    return int(row), int(col)
