"""Refocus: plain, guided by a mask, and past an object."""

import math

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.masks import grown
from lfseg.core.progress import Progress, span
from lfseg.effects.aperture import blur_radius, shift_and_sum
from lfseg.effects.defocus import Stage, defocus, set_stage
from lfseg.effects.inputs import centre_mask, checked_number, ray_mask
from lfseg.effects.pictures import filled, stored
from lfseg.lightfield import LightField, View, as_field
from lfseg.scene import Disparity, build_scene, estimate_view_disparity, scene_behind
from lfseg.scene.given import check_map, given_view

_MARGIN = 2  # pixels round a removed object whose samples may hold some of its colour
_SURROUNDINGS = 8  # pixels


def refocus(
    field: LightField | Array,
    focus: float,
    mask: Array | None = None,
    blur: float = 1.0,
    *,
    aperture: float = 1.0,
    without: Array | None = None,
    disparity: Array | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """One picture from the centre view's place, focused at a disparity.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    focus
        The disparity that is sharp.
    mask
        ``(H, W)`` or 4D: where it is not 0, objects stay sharp at any depth.
    blur
        Multiplies the defocus off the mask. Above 1, that is more than the cameras' aperture gives.
    aperture
        From 0, the centre view alone, to 1, all views.
    without
        ``(H, W)`` or 4D: where it is not 0, rays are left out, so the picture sees past those objects.
    disparity
        ``(H, W)`` or 4D. It is estimated if it is needed: for a mask, a blur above 1, or a 2D `without`.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    numpy.ndarray
        ``(H, W, 3)``, or ``(H, W)`` if grey, with the dtype and scale of the views.
    """
    return Refocuser(field, mask, without=without, disparity=disparity).render(
        focus, blur, aperture, progress
    )


def focus_at(disparity: np.ndarray, y: int, x: int) -> float:
    """The focus for a click on one view: the median disparity of the 3x3 pixels there."""
    if not (0 <= y < disparity.shape[0] and 0 <= x < disparity.shape[1]):
        raise InputError(f"Pixel ({y}, {x}) is outside the view, which is {disparity.shape} as (y, x).")
    return float(np.quantile(disparity[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2], 0.5, method="higher"))


class Refocuser:
    """`refocus` for many settings: it keeps the depth and the masks from one picture to the next."""

    def __init__(
        self,
        field: LightField | Array,
        mask: Array | None = None,
        *,
        without: Array | None = None,
        disparity: Array | None = None,
    ) -> None:
        self.field = field = as_field(field)
        self._sharp = np.zeros(field.size, bool) if mask is None else centre_mask(field, mask)
        self._without = None if without is None else field.check_rays(without, "mask")
        disparity = build_scene(field, disparity).disparity if scene_behind(disparity) else disparity
        self._disparity = None if disparity is None else field.check_rays(disparity, "disparity")
        self._centre: np.ndarray | None = None
        self._kept: PerView | None = None
        self._stages: list[Stage] = []

    def render(
        self, focus: float, blur: float = 1.0, aperture: float = 1.0, progress: Progress = None
    ) -> np.ndarray:
        """The picture that `refocus` gives."""
        field = self.field
        focus = checked_number(focus, "focus", -math.inf)
        blur, aperture = checked_number(blur, "blur"), checked_number(aperture, "aperture", 0, 1)
        if self._without is not None and self._kept is None:
            self._kept = self._rays_to_keep(self._without, span(progress, 0, 0.5))
            progress = span(progress, 0.5, 1)
        if blur <= 1 and not self._sharp.any():
            picture = self._sum(focus, aperture * blur, progress)
        else:
            stages = self._stages or self._set_stages(focus, aperture, span(progress, 0, 0.7))
            radius, progress = blur_radius(field, aperture), span(progress, 0.7, 1)
            blurred = [defocus(stage, focus, radius, blur, progress) for stage in stages]
            picture = np.dstack(blurred)[..., : field.views.shape[4]]
        return stored(picture if field.views.shape[4] > 1 else picture[..., 0], field.views.dtype)

    def natural_focus(self, progress: Progress = None) -> float:
        """The median disparity of the mask, or else of what lies round `without`, or else of the middle."""
        disparity = self.centre_disparity(progress)
        height, width = disparity.shape
        chosen = disparity[self._sharp]
        if not chosen.size and self._without is not None:
            hidden = centre_mask(self.field, self._without)
            chosen = disparity[grown(hidden, _SURROUNDINGS) & ~grown(hidden, _MARGIN)]
        if not chosen.size:
            chosen = disparity[height // 3 : height - height // 3, width // 3 : width - width // 3]
        return float(np.quantile(chosen, 0.5, method="lower"))

    def centre_disparity(self, progress: Progress = None) -> np.ndarray:
        """The disparity of the centre view: the one that was given, or else an estimate."""
        if self._centre is not None:
            return self._centre
        if self._disparity is None:
            centre = estimate_view_disparity(self.field, progress=progress)
        elif isinstance(self._disparity, Disparity):  # our own estimate needs no check against the views
            centre = self._disparity[self.field.centre]
        else:
            check_map(self.field, centre := given_view(self._disparity, self.field.centre))
        self._centre = centre
        return centre

    def _sum(self, focus: float, aperture: float, progress: Progress) -> np.ndarray:
        field, weighted = self.field, self._kept is not None or self.field.weights is not None
        picture, weight = shift_and_sum(field, focus, aperture, self._weights if weighted else None, progress)
        if self._kept is not None and not weight.any():
            raise InputError("The objects to see past cover every ray, so nothing is left to show.")
        return filled(picture, weight > 0)

    def _weights(self, view: View) -> np.ndarray:
        arrays = [view_of(array, *view) for array in (self._kept, self.field.weights) if array is not None]
        return arrays[0] if len(arrays) == 1 else arrays[0] * arrays[1]

    def _rays_to_keep(self, without: Array, progress: Progress) -> PerView:
        if len(without.shape) == 2 and not isinstance(self._disparity, Disparity):
            known = self._centre if self._disparity is None else self._disparity
            self._disparity = build_scene(self.field, known, progress).disparity
        hidden = ray_mask(self.field, without, self._disparity)
        return PerView(self.field.shape, bool, lambda row, col: ~grown(view_of(hidden, row, col), _MARGIN))

    def _set_stages(self, focus: float, aperture: float, progress: Progress) -> list[Stage]:
        """The centre view with its depth, three channels a stage. Kept, unless there is a `without`."""
        field = self.field
        picture, disparity = view_of(field.views, *field.centre), self.centre_disparity(progress)
        unseen = np.zeros(field.size, bool)
        if self._kept is not None:
            unseen = ~view_of(self._kept, *field.centre)
            picture = np.where(unseen[..., None], self._sum(focus, aperture, None), picture)
        threes = np.arange(-(-picture.shape[2] // 3) * 3).reshape(-1, 3) % picture.shape[2]
        stages = [
            set_stage(picture[..., three], disparity, self._sharp & ~unseen, unseen) for three in threes
        ]
        if self._kept is None:
            self._stages = stages
        return stages
