"""Disparity for every view, from the views or from a user's map."""

from typing import Any

import numpy as np

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.depth.single_view import DEFAULT_CUE, Cue, match_view
from lfseg.lightfield import LightField, View, as_field
from lfseg.scene.filling import NOTHING
from lfseg.scene.gathering import gather
from lfseg.scene.given import check_map, given_confidence, given_view
from lfseg.scene.lifting import Maps, lift
from lfseg.scene.points import Sight
from lfseg.scene.projection import splat
from lfseg.scene.scene import Disparity, Scene, as_bytes, scene_behind

_WIDE = 0.02  # the share of the outermost view that lies past the centre's frame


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
    share = 0.85 if min(field.grid) > 1 else 0.35
    centre = match_view(field, field.centre, progress=span(progress, 0, share), **options)
    maps, opinions, outer = {}, [centre.disparity], _views_to_match(field, centre.disparity)
    for turn, view in enumerate(outer):
        part = span(progress, share + turn / 4, share + (turn + 1) / 4)
        disparity, confidence, _ = match_view(field, view, progress=part, **options)
        maps[view] = np.where(confidence > 0.5, disparity, NOTHING), confidence
        points = lift(
            Sight.of(field, view), (disparity, confidence), 0 * disparity, np.arange(disparity.size)
        )
        index, seen = splat(points, Sight.of(field, field.centre))
        opinions.append(np.where(index < 0, centre.disparity, seen))
    # Two outer views that agree outvote the centre.
    maps[field.centre] = (
        np.median(opinions, axis=0) if len(outer) == 2 else centre.disparity,
        centre.confidence,
    )
    scene = gather(field, maps.get, span(progress, 0.85, 1), outer)
    scene.outlined[field.centre] = as_bytes(centre.outlines)
    return scene


def _views_to_match(field: LightField, centre: np.ndarray) -> list[View]:
    """On a wide row or column, much lies past the centre's frame: too much to continue from the rim.

    The last view but one on each side sees most of that, and has a neighbour on both sides to match it with.
    """
    past_frame = np.abs(centre[::4, ::4]).mean() * field.cameras.reach / field.size[field.grid[0] == 1]
    if min(field.grid) > 1 or past_frame < _WIDE:
        return []
    usable = [(row, col) for row, col in np.argwhere(field.cameras.usable).tolist()]
    arms = (
        [view for view in usable if view < field.centre],
        [view for view in usable[::-1] if view > field.centre],
    )
    return [arm[1 if len(arm) > 2 else 0] for arm in arms if arm]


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
    confidence = (
        np.ones(field.size, np.float32) if confidence is None else field.check_rays(confidence, "confidence")
    )
    check_map(field, given_view(disparity, field.centre))

    def maps(view: View) -> Maps | None:
        if view != field.centre and disparity.ndim == 2:
            return None
        is_rated = view == field.centre or confidence.ndim == 4
        return given_view(disparity, view), given_confidence(
            confidence if is_rated else np.ones(field.size), view
        )

    return gather(field, maps, progress, given=disparity if disparity.ndim == 4 else None)
