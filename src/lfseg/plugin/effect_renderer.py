"""Renders one project's effects on the worker, and keeps what the next step of a slider can use again."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.levels import Levels
from lfseg.core.progress import Progress, span
from lfseg.edits.store import Labels
from lfseg.effects import Flattener, Refocuser, draw, expose, for_display, matte
from lfseg.effects.refocusing import Gap
from lfseg.lightfield import LightField, View
from lfseg.plugin.changes import same
from lfseg.project import Project
from lfseg.scene import Scene
from lfseg.writing.cutouts import cut_out

Effect: TypeAlias = Literal["untouched", "cut-out", "refocus", "see past", "flatten", "pencil", "abstraction"]
Kept = TypeVar("Kept")

_CHECKS, _GREYS = 48, (150, 200)  # the squares along a checkerboard, and their values


class Subject(NamedTuple):
    """What an effect works on, as it stood on the main thread."""

    objects: Labels
    #: The numbers of the objects that are the mask.
    chosen: tuple[int, ...]
    #: The level that is flattened; None for the objects.
    regions: int | None
    centre: View

    @property
    def mask(self) -> Array | None:
        """None if the chosen objects do not show in the centre view."""
        mask = self.objects.mask(self.chosen)
        return mask if mask.view(*self.centre).any() else None


class Settings(NamedTuple):
    """What the controls say."""

    effect: Effect
    #: None for the natural focus.
    focus: float | None
    blur: float
    aperture: float
    #: Spatial, angular and segmentation.
    weights: tuple[float, ...]
    lines: float
    exposure: float
    choke: float
    feather: float


class Rendered(NamedTuple):
    """An effect on all views; or on the centre alone, with the focus and the `Refocuser` that gave it."""

    result: LightField
    #: The same with the exposure.
    preview: LightField
    scene: Scene
    focus: float | None = None
    refocuser: Refocuser | None = None
    #: What stays hidden behind objects that are seen past.
    gap: Gap | None = None


class EffectRenderer:
    """Only the worker thread may call this."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._kept: dict[str, tuple[tuple[Any, ...], Any]] = {}

    def render(self, subject: Subject, settings: Settings, view: View, progress: Progress) -> Rendered:
        """Compute what the project lacks, and then the effect. A light field comes with `view` made."""
        project, refocusing = self.project, settings.effect in ("refocus", "see past")
        flattening = not refocusing and settings.effect not in ("untouched", "cut-out")
        if flattening and subject.regions is not None and project.hierarchy is None:
            project.segment(progress=span(progress, 0, 0.6))
        elif project.scene is None:
            project.estimate_depth(progress=span(progress, 0, 0.6))
        assert project.scene is not None
        if refocusing:
            return self._refocus(subject, settings, project.scene, span(progress, 0.6, 1))
        if settings.effect == "cut-out":
            return self._cut_out(subject, settings, project.scene, view)
        field = project.field
        if flattening:
            field = self._flatten(subject, settings, project.scene, span(progress, 0.6, 1))
        if settings.effect in ("pencil", "abstraction"):
            field = draw(field, project.scene, subject.mask, style=settings.effect, lines=settings.lines)
        view_of(field.views, *view)
        return Rendered(field, expose(field, settings.exposure), project.scene)

    def _refocus(self, subject: Subject, settings: Settings, scene: Scene, progress: Progress) -> Rendered:
        def prepare() -> Refocuser:
            if settings.effect == "refocus":
                return Refocuser(self.project.field, subject.mask, disparity=scene)
            if (mask := subject.mask) is None:
                raise InputError("Select the objects to see past in the list of objects.")
            return Refocuser(self.project.field, without=mask, disparity=scene)

        refocuser = self._keep(
            "refocuser", (scene, subject.objects, subject.chosen, settings.effect), prepare
        )
        focus = refocuser.natural_focus() if settings.focus is None else settings.focus
        picture = refocuser.render(focus, settings.blur, settings.aperture, progress)
        result = self.project.field.derived(np.atleast_3d(picture)[None, None])
        preview, gap = expose(result, settings.exposure), refocuser.gap(focus, settings.aperture)
        if gap.is_most:
            shown = _on_checks(for_display(result, picture, settings.exposure, deep=False), ~gap.pixels)
            preview = _plain(shown[None, None])
        return Rendered(result, preview, scene, focus, refocuser, gap)

    def _cut_out(self, subject: Subject, settings: Settings, scene: Scene, view: View) -> Rendered:
        field, inputs = self.project.field, (scene, subject.objects, subject.chosen)
        if subject.objects.counts().keys().isdisjoint(subject.chosen):
            raise InputError("Select the objects to cut out in the list of objects.")
        split = self._keep(
            "matte",
            inputs,
            lambda: lru_cache(4)(matte(field, subject.objects.mask(subject.chosen), scene).split),
        )

        def make(row: int, col: int) -> np.ndarray:
            rgba = cut_out(field, *split((row, col)), settings.exposure, settings.choke, settings.feather)
            peak = np.iinfo(rgba.dtype).max
            return _on_checks(rgba[..., :3] // (peak // 255), rgba[..., 3] / np.float32(peak))

        preview = _plain(PerView((*field.shape, 3), np.uint8, make))
        view_of(preview.views, *view)
        return Rendered(preview, preview, scene)

    def _flatten(self, subject: Subject, settings: Settings, scene: Scene, progress: Progress) -> LightField:
        hierarchy = self.project.hierarchy

        def prepare() -> Flattener:
            labels: Array = subject.objects
            if subject.regions is not None and hierarchy is not None:
                labels = hierarchy.labels(min(subject.regions, hierarchy.n_leaves))
            return Flattener(self.project.field, labels, disparity=scene)

        source = subject.objects if subject.regions is None else hierarchy
        flattener = self._keep("flattener", (scene, source, subject.regions), prepare)
        spatial, angular, segmentation = settings.weights
        return self._keep(
            "flat",
            (flattener, settings.weights),
            lambda: flattener.solve(spatial, angular, segmentation, progress),
        )

    def _keep(self, name: str, inputs: tuple[Any, ...], make: Callable[[], Kept]) -> Kept:
        if name not in self._kept or not same(self._kept[name][0], inputs):
            self._kept[name] = inputs, make()
        return self._kept[name][1]


def _on_checks(picture: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """An 8-bit picture over the checkerboard that stands for nothing."""
    y, x = (np.arange(side) // max(max(alpha.shape) // _CHECKS, 1) for side in alpha.shape)
    board, share = np.where((y[:, None] + x) % 2, *_GREYS)[..., None].astype(np.float32), alpha[..., None]
    return np.rint(board + share * (np.atleast_3d(picture) - board)).astype(np.uint8)


def _plain(views: Array) -> LightField:
    """8-bit views that are shown as they are."""
    field = LightField(views, channels=range(views.shape[4]))
    field.white, field.levels = 255.0, Levels((0.0,) * 3, (255.0,) * 3)
    return field
