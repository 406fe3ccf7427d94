"""Refocus: plain, guided by a mask, and past an object."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.masks import grown
from lfseg.core.progress import Progress, span
from lfseg.effects.aperture import blur_radius, shift_and_sum, view_gains
from lfseg.effects.defocus import Stage, defocus, set_stages
from lfseg.effects.inputs import centre_mask, checked_number, ray_mask
from lfseg.effects.matting.one_view import ViewMatte, solve
from lfseg.effects.pictures import derived, filled, stored
from lfseg.lightfield import LightField, View, as_field
from lfseg.scene import Scene, build_scene, estimate_view_disparity, scene_behind
from lfseg.scene.given import check_map, given_view
from lfseg.scene.scene import edge_step

_MARGIN = 2  # pixels round a removed object whose samples may hold some of its colour
_SURROUNDINGS = 8  # pixels
_MOST_UNSEEN = 0.5  # of a removed object's pixels: past it, the picture is more smudge than scene


class _Lens(NamedTuple):
    focus: float
    blur: float
    aperture: float


class Gap(NamedTuple):
    """What no view sees behind the objects that are left out. As text, it tells the user so."""

    #: ``(H, W)`` bool, in the centre view.
    pixels: np.ndarray
    #: Of the objects' pixels there.
    share: float

    @property
    def is_most(self) -> bool:
        """Whether seeing past them has failed."""
        return self.share > _MOST_UNSEEN

    def check(self) -> None:
        """Refuse to give a smudge as a result."""
        if self.is_most:
            raise InputError(str(self))

    def __str__(self) -> str:
        if self.share < 0.01:
            return ""
        found = f"The views never see behind {self.share:.0%} of the object at this focus"
        if self.is_most:
            return f"{found}, so it cannot be seen past. That needs a thin one, well in front of the focus."
        return f"{found}. That part is filled in from around it."


def refocus(
    field: LightField | Array,
    focus: float,
    mask: Array | None = None,
    blur: float = 1.0,
    *,
    aperture: float = 1.0,
    without: Array | None = None,
    disparity: Scene | Array | None = None,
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
        What no view sees is filled smoothly, with a warning if that is most of what they hide.
    disparity
        ``(H, W)`` or 4D. It is estimated if it is needed: for a mask, a blur above 1, or a 2D `without`.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    numpy.ndarray
        ``(H, W, 3)``, or ``(H, W)`` if grey, with the dtype and scale of the views.
    """
    refocuser = Refocuser(field, mask, without=without, disparity=disparity)
    picture = refocuser.render(focus, blur, aperture, progress)
    if (gap := refocuser.gap(focus, aperture * min(blur, 1))).is_most:
        warnings.warn(str(gap), stacklevel=2)
    return picture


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
        disparity: Scene | Array | None = None,
    ) -> None:
        self.field = field = as_field(field)
        self._mask = np.zeros(field.size, bool) if mask is None else field.check_rays(mask, "mask")
        self._sharp = centre_mask(field, self._mask)
        self._without = None if without is None else field.check_rays(without, "mask")
        self._scene = build_scene(field, disparity) if scene_behind(disparity) else None
        self._given = None if disparity is None or self._scene else field.check_rays(disparity, "disparity")
        self._centre = self._scene.depth() if self._scene else None
        self._kept: PerView | None = None
        self._last: tuple[tuple[View, float, float], tuple[np.ndarray, np.ndarray]] | None = None
        self._matte: ViewMatte | None = None
        self._stages: list[tuple[Stage, Stage]] = []

    def render(
        self, focus: float, blur: float = 1.0, aperture: float = 1.0, progress: Progress = None
    ) -> np.ndarray:
        """The picture that `refocus` gives."""
        field, lens = self.field, self._lens(focus, blur, aperture, span(progress, 0, 0.5))
        if lens.blur <= 1 and not self._sharp.any():
            picture = self._sum(field.centre, lens.focus, lens.aperture * lens.blur, span(progress, 0.5, 1))
        else:
            disparity = self.centre_disparity(span(progress, 0.5, 0.7))
            if self._matte is None:
                sharp = self._sharp & ~self._unseen(field.centre)
                self._matte = solve(field, field.centre, sharp, disparity, edge_step(field, disparity))
            if not self._stages or self._kept is not None:  # what is seen past depends on the focus
                self._stages = self._set_stages(field.centre, disparity, self._matte, lens)
            picture = self._defocus(self._stages, self._matte, lens, span(progress, 0.7, 1))
        return stored(picture if field.views.shape[4] > 1 else picture[..., 0], field.views.dtype)

    def all_views(
        self, focus: float, blur: float = 1.0, aperture: float = 1.0, progress: Progress = None
    ) -> LightField:
        """The same from every camera's place, made as it is indexed.

        Each view is blurred by its depth, since a sum over all views has no parallax left.
        """
        field, scene = self.field, self.scene(progress)
        lens, mask = self._lens(focus, blur, aperture, None), ray_mask(field, self._mask, scene)

        def make(row: int, col: int) -> np.ndarray:
            disparity = scene.depth(at := (row, col))
            matte = solve(field, at, view_of(mask, *at) & ~self._unseen(at), disparity, scene.step)
            picture = self._defocus(self._set_stages(at, disparity, matte, lens), matte, lens, None)
            return stored(picture * view_gains(field)[at], field.views.dtype)

        return derived(field, make, "refocused")

    def gap(self, focus: float, aperture: float = 1.0, progress: Progress = None) -> Gap:
        """What stays hidden behind `without`, at a focus and an aperture."""
        lens = self._lens(focus, 1, aperture, progress)
        if self._without is None:
            return Gap(np.zeros(self.field.size, bool), 0)
        hidden = centre_mask(self.field, self._without)
        pixels = self._summed(self.field.centre, lens.focus, lens.aperture, progress)[1] == 0
        return Gap(pixels, float((pixels & hidden).sum() / max(hidden.sum(), 1)))

    def natural_focus(self, progress: Progress = None) -> float:
        """The median disparity of the mask, or else of what `without` hides, or else of the middle."""
        if self._without is not None and not self._sharp.any():
            return _hidden_focus(self.scene(progress), centre_mask(self.field, self._without))
        return self.focus_on(self._sharp if self._sharp.any() else _middle(self.field.size), progress)

    def focus_on(self, mask: Array, progress: Progress = None) -> float:
        """The median disparity of what a mask covers in the centre view."""
        if not (chosen := centre_mask(self.field, mask)).any():
            raise InputError("The object to focus on does not show in the centre view.")
        return _median(self.centre_disparity(progress)[chosen])

    def centre_disparity(self, progress: Progress = None) -> np.ndarray:
        """The disparity of the centre view: the one that was given, or else an estimate."""
        if self._centre is None and self._given is not None:
            check_map(self.field, centre := given_view(self._given, self.field.centre))
            self._centre = centre
        if self._centre is None:
            self._centre = estimate_view_disparity(self.field, progress=progress)
        return self._centre

    def scene(self, progress: Progress = None) -> Scene:
        """The scene of that disparity."""
        if self._scene is None:
            self._scene = build_scene(
                self.field, self._centre if self._given is None else self._given, progress
            )
            self._centre = self._scene.depth() if self._centre is None else self._centre
        return self._scene

    def _lens(self, focus: float, blur: float, aperture: float, progress: Progress) -> _Lens:
        """Check the settings, and find the rays to keep if that has not been done."""
        lens = _Lens(
            checked_number(focus, "focus", -math.inf),
            checked_number(blur, "blur"),
            checked_number(aperture, "aperture", 0, 1),
        )
        if self._without is not None and self._kept is None:
            scene = self.scene(progress) if len(self._without.shape) == 2 else None
            hidden = ray_mask(self.field, self._without, scene)
            self._kept = PerView(self.field.shape, bool, lambda r, c: ~grown(view_of(hidden, r, c), _MARGIN))
        return lens

    def _unseen(self, view: View) -> np.ndarray:
        return np.zeros(self.field.size, bool) if self._kept is None else ~view_of(self._kept, *view)

    def _summed(
        self, view: View, focus: float, aperture: float, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last sum is kept, since a picture and its `gap` come from the same."""
        if (last := self._last) is None or last[0] != (view, focus, aperture):
            factors = [each for each in (self._kept, self.field.weights) if each is not None]
            found = shift_and_sum(self.field, focus, aperture, factors, progress, view)
            last = self._last = (view, focus, aperture), found
        return last[1]

    def _sum(self, view: View, focus: float, aperture: float, progress: Progress) -> np.ndarray:
        picture, weight = self._summed(view, focus, aperture, progress)
        if self._kept is not None and not weight.any():
            raise InputError("The objects to see past cover every ray, so nothing is left to show.")
        return filled(picture, weight > 0)

    def _set_stages(
        self, view: View, disparity: np.ndarray, matte: ViewMatte, lens: _Lens
    ) -> list[tuple[Stage, Stage]]:
        """A view with its depth, three channels at a time."""
        picture, unseen = view_of(self.field.views, *view), self._unseen(view)
        if unseen.any():
            behind = self._sum(view, lens.focus, lens.aperture, None) / view_gains(self.field)[view]
            picture = np.where(unseen[..., None], behind, picture)
        threes = np.arange(-(-picture.shape[2] // 3) * 3).reshape(-1, 3) % picture.shape[2]
        return [set_stages(picture, disparity, matte, unseen, three) for three in threes]

    def _defocus(
        self, stages: list[tuple[Stage, Stage]], matte: ViewMatte, lens: _Lens, progress: Progress
    ) -> np.ndarray:
        radius = blur_radius(self.field, lens.aperture)
        blurred = [defocus(each, matte.alpha, lens.focus, radius, lens.blur, progress) for each in stages]
        return np.dstack(blurred)[..., : self.field.views.shape[4]]


def _hidden_focus(scene: Scene, occluder: np.ndarray) -> float:
    """The median of the points that other views see behind a mask. If none do, the far side of its rim."""
    depth, points = scene.depth(), scene.points
    y, x = np.rint([points.y, points.x]).astype(np.intp)
    on_mask = np.pad(occluder, 1)[(y + 1).clip(0, len(depth) + 1), (x + 1).clip(0, depth.shape[1] + 1)]
    hidden = on_mask & (scene.sightings(scene.field.centre) < 0)
    if hidden.any():  # where the depth of nearer things spills over the occluder, it seems hidden itself
        hidden &= points.disparity < _median(depth[occluder]) - scene.step
    if hidden.any():
        return _median(points.disparity[hidden])
    around = depth[grown(occluder, _SURROUNDINGS)] if occluder.any() else depth
    return _median(around[around <= np.quantile(around, 0.25)])


def _middle(size: tuple[int, int]) -> np.ndarray:
    middle = np.zeros(size, bool)
    middle[size[0] // 3 : size[0] - size[0] // 3, size[1] // 3 : size[1] - size[1] // 3] = True
    return middle


def _median(disparities: np.ndarray) -> float:
    """One of the values, and never a depth between two surfaces."""
    return float(np.quantile(disparities, 0.5, method="lower"))
