"""Series of pictures: a loop that shows parallax, a focus pull, and a focal stack."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import InputError, OutputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress, report, span
from lfseg.core.staging import atomic, check_output
from lfseg.effects import Refocuser, for_display
from lfseg.effects.inputs import checked_number
from lfseg.effects.viewpoints import MovingCamera, orbit
from lfseg.lightfield import LightField, View, as_field
from lfseg.scene import Scene, build_scene, scene_behind
from lfseg.writing import encoders
from lfseg.writing.films import frame_count, write_film
from lfseg.writing.forms import Facts, stamped

SECONDS, FPS = 2.0, 25.0
_PLANES, _MOST_PLANES = (8, 64), 1000


def write_animation(
    path: str | Path,
    field: LightField | Array,
    *,
    disparity: Scene | Array | None = None,
    seconds: float = SECONDS,
    fps: float = FPS,
    exposure: float = 0.0,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write a ``.mp4``, ``.webp`` or ``.gif`` that circles the grid, or goes to and fro along a single line.

    With a `disparity` the camera glides between the views, and with none it steps from view to view. For an
    effect, give the estimate or the scene of the original. `exposure` is in stops.
    """
    field, count = as_field(field), frame_count(path, seconds, fps, overwrite)
    scene = scene_behind(disparity)  # as it is, since an effect's views are not those that it was made from
    if disparity is not None and (scene is None or scene.field.shape != field.shape):
        scene = build_scene(field, disparity, span(progress, 0, 0.2))

    def picture(view: View) -> np.ndarray:
        return _frame(field, view_of(field.views, *view), exposure)

    camera, positions = MovingCamera(field, picture, scene), orbit(field, count)
    write_film(path, lambda number: camera(positions[number]), count, fps, overwrite, span(progress, 0.2, 1))


def write_focus_pull(
    path: str | Path,
    field: Refocuser | LightField | Array,
    start: float | Array,
    end: float | Array,
    *,
    blur: float = 1.0,
    aperture: float = 1.0,
    seconds: float = SECONDS,
    fps: float = FPS,
    exposure: float = 0.0,
    overwrite: bool = False,
    progress: Progress = None,
) -> None:
    """Write a film in which the focus eases from `start` to `end`, each a disparity or an object's mask.

    A `Refocuser` in place of the light field brings its depth and its masks. The other options are those of
    `lfseg.refocus` and `write_animation`.
    """
    refocuser, count = _refocuser(field), frame_count(path, seconds, fps, overwrite)
    first, last = (_focus(refocuser, each, span(progress, 0, 0.1)) for each in (start, end))
    refocuser.render(first, blur, aperture, span(progress, 0.1, 0.2))  # prepares what the threads then share

    def frame(number: int) -> np.ndarray:
        focus = first + (last - first) * (1 - math.cos(math.pi * number / (count - 1))) / 2
        return _frame(refocuser.field, refocuser.render(focus, blur, aperture), exposure)

    write_film(path, frame, count, fps, overwrite, span(progress, 0.2, 1))


def write_focal_stack(
    path: str | Path,
    field: Refocuser | LightField | Array,
    start: float | Array | None = None,
    end: float | Array | None = None,
    *,
    planes: int | None = None,
    blur: float = 1.0,
    aperture: float = 1.0,
    exposure: float = 0.0,
    facts: Facts = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> np.ndarray:
    """Write one TIFF with a page for each focus, and return their disparities, which the file lists too.

    The `planes` are evenly spaced, by default from the far end of the scene to the near end, and so many that
    a step moves the outer views by half a pixel, from 8 to 64. The rest is as for `write_focus_pull`.
    """
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise OutputError(f"Cannot write {path}: a focal stack is a .tif.")
    check_output(path, overwrite)
    if planes is not None and checked_number(planes, "number of planes", 2, _MOST_PLANES) % 1:
        raise InputError(f"The number of planes is a whole number, not {planes}.")
    refocuser, finding = _refocuser(field), span(progress, 0, 0.2)
    first, last = (
        np.percentile(refocuser.centre_disparity(finding), usual)
        if given is None
        else _focus(refocuser, given, finding)
        for given, usual in ((start, 1), (end, 99))
    )
    steps = 2 * abs(last - first) * refocuser.field.cameras.reach
    focuses = np.linspace(first, last, int(planes or np.clip(steps + 2, *_PLANES)))

    def page(number: int) -> np.ndarray:
        report(progress, "Refocusing", 0.2 + 0.8 * (number + 1) / len(focuses))
        return for_display(refocuser.field, refocuser.render(focuses[number], blur, aperture), exposure)

    with atomic(path, overwrite) as staged:
        tag = {"content": "refocused pictures", "focus": focuses.tolist()}
        encoders.write_tiff_stack(staged, page, len(focuses), stamped(tag, facts))
    return focuses


def _refocuser(field: Refocuser | LightField | Array) -> Refocuser:
    return field if isinstance(field, Refocuser) else Refocuser(field)


def _focus(refocuser: Refocuser, on: Any, progress: Progress) -> float:
    if np.ndim(on):
        return refocuser.focus_on(on, progress)
    return checked_number(on, "focus", -math.inf)


def _frame(field: LightField, pixels: np.ndarray, exposure: float) -> np.ndarray:
    """Films hold 8 bits of RGB."""
    photo = np.atleast_3d(for_display(field, pixels, exposure, deep=False))
    return np.repeat(photo, 3 // photo.shape[2], axis=2)
