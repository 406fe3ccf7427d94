"""Disparity for every view, from the views or from a user's map."""

from typing import Any

import numpy as np

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.depth.single_view import DEFAULT_CUE, Cue, ViewDepth, match_view
from lfseg.lightfield import LightField, View, as_field
from lfseg.scene.filling import NOTHING
from lfseg.scene.gathering import gather
from lfseg.scene.given import check_map, given_confidence, given_view
from lfseg.scene.lifting import Maps
from lfseg.scene.projection import places_of, z_buffer
from lfseg.scene.references import is_covered, is_wide, matchable_views
from lfseg.scene.scene import Disparity, Scene, as_bytes, scene_behind

_BEYOND = 0.3  # of the centre's range of disparities, on each side: where the outer views are searched too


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
    centre = match_view(field, field.centre, progress=span(progress, 0, 0.6), **options)
    found = {field.centre: centre} | _outer_matches(field, centre, span(progress, 0.6, 0.9), options)
    maps = {view: (each.disparity, each.confidence) for view, each in found.items()}
    if len(found) > 2:
        maps[field.centre] = _outvoted(field, found), centre.confidence
    scene = gather(field, maps.get, span(progress, 0.9, 1), list(found)[1:])
    scene.outlined.update({view: as_bytes(each.outlines) for view, each in found.items()})
    return scene


def _outer_matches(
    field: LightField, centre: ViewDepth, progress: Progress, options: dict[str, Any]
) -> dict[View, ViewDepth]:
    """Those of the outer views that show what none before them does. A narrow rig has none."""
    poses, views, found = field.cameras.poses(), matchable_views(field), {}
    places = places_of(centre.disparity, poses[field.centre])

    def gaps_in(view: View) -> np.ndarray:
        return z_buffer(places, poses[view], field.size)[0] < 0

    if not any(thread_map(lambda view: is_wide(gaps_in(view)), views)):
        return {}
    # With views on one side only, a search for the range can be far out.
    low, high = np.percentile(centre.disparity[::2, ::2], (0.1, 99.9)).tolist()
    beyond, most = _BEYOND * (high - low) + 1 / field.cameras.reach, max(field.size)
    if options.get("disparity_range") is None:
        options = options | {"disparity_range": (max(low - beyond, -most), min(high + beyond, most))}
    for turn, view in enumerate(views):
        if not is_covered(gaps := gaps_in(view)):
            part = span(progress, turn / len(views), (turn + 1) / len(views))
            found[view] = match_view(field, view, progress=part, **options)
            new = places_of(found[view].disparity, poses[view])
            places = tuple(np.append(old, each[gaps.ravel()]) for old, each in zip(places, new, strict=True))
    return found


def _outvoted(field: LightField, found: dict[View, ViewDepth]) -> np.ndarray:
    """The centre's disparity, as the median of what the matched views say of it."""
    poses, centre = field.cameras.poses(), found[field.centre].disparity
    drawn = (
        z_buffer(places_of(each.disparity, poses[view]), poses[field.centre], field.size)[1]
        for view, each in found.items()
    )
    opinions = [np.where(each == NOTHING, centre, each) for each in drawn]
    return np.median(opinions + [centre] * (1 - len(found) % 2), axis=0)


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
