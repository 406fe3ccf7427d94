"""From prompts in any views to the outline of their object in one."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.masks import Crop, bounds
from lfseg.core.progress import Progress, report
from lfseg.edits.clicked import ADDED, LEFT, REMOVED, Clicked
from lfseg.edits.prompts import Mark, MarkKind, Prompts, Ray
from lfseg.edits.runs import Runs
from lfseg.edits.store import Labels
from lfseg.geometry.cameras import project
from lfseg.labelling.clicks.choice import middle
from lfseg.labelling.clicks.encodings import Encodings
from lfseg.labelling.clicks.evidence import Evidence
from lfseg.labelling.clicks.mending import changed_at
from lfseg.labelling.clicks.outliner import ModelOutliner, Outliner, Start
from lfseg.labelling.clicks.unaided import UnaidedOutliner
from lfseg.labelling.outlines.sharpen import sharpen
from lfseg.labelling.scribbles import Scribbler
from lfseg.lightfield import View
from lfseg.regions.hierarchy import Hierarchy
from lfseg.scene import Scene

_ZOOM = 4  # a crop has this fraction of the side of the last, and overlaps its neighbours by the rest
_LEAST_CROP = 256  # pixels, which is the side of the model's masks
_ROOM = 3  # the least side of a crop, in sides of its object


class Clicker:
    """Outlines objects with a model or with none, keeping what does not depend on the prompts."""

    def __init__(self, scene: Scene, hierarchy: Hierarchy, encodings: Encodings, model: str | None) -> None:
        self.scene, self.hierarchy, self.model = scene, hierarchy, model
        self._encodings = encodings
        self._outliners: dict[tuple[int, ...], Outliner] = {}
        self._scribbler = Scribbler(scene, hierarchy)

    def outliner(self, view: View, crop: Crop | None = None, progress: Progress = None) -> Outliner:
        """For a view, or a crop of it. The last few are kept."""
        height, width = self.scene.field.size
        rows, cols = crop = crop or np.s_[0:height, 0:width]
        key = *view, rows.start, rows.stop, cols.start, cols.stop
        if (found := self._outliners.pop(key, None)) is None:
            evidence = Evidence.of(self.scene, self.hierarchy, view, crop)
            if self.model is None:
                found = UnaidedOutliner(evidence, self._scribbler, self.hierarchy, view)
            else:
                studied = self._encodings.of(self.model, view, crop, progress)
                found = ModelOutliner(evidence, *studied, partial(_placed, self.scene, view, crop))
        self._outliners = dict([*self._outliners.items(), (key, found)][-_ZOOM:])
        return found

    def click(
        self, prompts: Prompts, label: int, held: np.ndarray, last: Clicked | None, progress: Progress
    ) -> Clicked:
        """For an object that has the pixels `held` of the prompts' view. `last` is what came before."""
        view, marks = prompts.view, marks_of(self.scene, prompts)
        preferred = last.preferred if last and last.label == label else None
        if preferred and not prompts.extends(preferred.prompts):
            preferred = None
        if prompts.inside or prompts.box:
            start = preferred and Start(
                marks_of(self.scene, preferred.prompts), np.isin(preferred.changes, (ADDED, LEFT))
            )
            readings = self._readings(view, marks, start, progress)
        elif held.any():
            readings = [held]
        else:
            raise InputError(
                f"Object {label} is not in view {view}. Give a point inside it, or a box round it."
            )
        if held.any():
            readings = [self._trimmed(view, marks, each | held, progress) for each in readings]
        areas = [np.count_nonzero(each) for each in readings]
        distinct, first = np.unique(areas, return_index=True)
        changes = [
            np.where(held, REMOVED - readings[i] * np.uint8(REMOVED - LEFT), readings[i]) for i in first
        ]
        report(progress, "Outlining", 1)
        stored = Labels.from_runs((1, len(changes), *held.shape), dict(enumerate(map(Runs.of_view, changes))))
        return Clicked(label, prompts, stored, int(distinct.searchsorted(areas[0])), preferred)

    def _readings(
        self, view: View, marks: Sequence[Mark], start: Start | None, progress: Progress
    ) -> list[np.ndarray]:
        """The likeliest first. One that is small in a large view is outlined again in a crop."""
        readings = self.outliner(view, None, progress).readings(marks, start)
        if self.model is None or (crop := _crop_about(readings[0], marks)) is None:
            return readings
        near = start and Start(_within(start.marks, crop), start.mask[crop])
        closer = []
        for part in self.outliner(view, crop, progress).readings(_within(marks, crop), near):
            mask = np.zeros_like(readings[0])
            mask[crop] = part
            if not _cut_off(mask, crop):
                closer.append(mask)
            elif not closer:
                return readings
        return closer + [mask for mask in readings[1:] if _cut_off(mask, crop)]

    def _trimmed(self, view: View, marks: Sequence[Mark], mask: np.ndarray, progress: Progress) -> np.ndarray:
        """A mask without the parts that are clicked on as outside. All else of it stays as it is."""
        clicks = tuple(mark for mark in marks if mark.kind <= MarkKind.INSIDE)
        if not (wrong := [mark for mark in clicks if mark.kind == MarkKind.OUTSIDE and mask[mark.y, mark.x]]):
            return mask
        given = tuple(mark for mark in clicks if mark not in wrong)
        if not any(mark.kind == MarkKind.INSIDE for mark in given):
            given = (Mark(*_far_from(wrong, mask), MarkKind.INSIDE), *given)
        less = self._readings(view, [*given, *wrong], Start(given, mask), progress)[0]
        return changed_at(wrong, mask, less)


def _placed(scene: Scene, view: View, crop: Crop, mask: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    labels = np.zeros(scene.field.size, np.int32)
    labels[crop] = mask
    return np.where(fixed, mask, sharpen(scene, labels, np.empty(0, int), view=view)[crop] > 0)


def marks_of(scene: Scene, prompts: Prompts) -> tuple[Mark, ...]:
    """The prompts as their view sees them. One of another view may be hidden, or fall on one of its own."""
    view, corners = prompts.view, []
    if prompts.box:
        top, left, bottom, right = prompts.box[2:]
        corners = [Mark(top, left, MarkKind.TOP_LEFT), Mark(bottom - 1, right - 1, MarkKind.BOTTOM_RIGHT)]
    own = {ray[2:] for ray in prompts.inside + prompts.outside if ray[:2] == view}
    clicks: dict[tuple[int, int], MarkKind] = {}
    for rays, kind in (prompts.inside, MarkKind.INSIDE), (prompts.outside, MarkKind.OUTSIDE):
        for ray in rays:
            if ray[:2] == view:
                clicks[ray[2:]] = kind
            elif (place := _seen_at(scene, ray, view)) and place not in own:
                clicks.setdefault(place, kind)
    return (*corners, *(Mark(*place, kind) for place, kind in clicks.items()))


def _seen_at(scene: Scene, ray: Ray, view: View) -> tuple[int, int] | None:
    disparity = scene.points.disparity[scene.shown(ray[:2])[ray[2:]]]
    y, x = (round(float(at)) for at in project(scene.field.cameras.poses(ray[:2])[view], *ray[2:], disparity))
    if not (0 <= y < scene.field.size[0] and 0 <= x < scene.field.size[1]):
        return None
    return (y, x) if abs(scene.points.disparity[scene.shown(view)[y, x]] - disparity) < scene.step else None


def _far_from(marks: Sequence[Mark], mask: np.ndarray) -> tuple[int, int]:
    """The middle of the half of a mask that is farther from some marks."""
    y, x = np.nonzero(mask)
    distance = np.min([np.hypot(y - mark.y, x - mark.x) for mark in marks], axis=0)
    far = np.zeros_like(mask)
    far[y, x] = distance >= np.median(distance)
    return middle(far)


def _crop_about(mask: np.ndarray, marks: Sequence[Mark]) -> Crop | None:
    """The least crop with room for a mask and its box. Crops lie on a lattice, so that clicks share them."""
    side = max(mask.shape)
    if side < _ZOOM * _LEAST_CROP:
        return None
    marked = mask.copy()
    for y, x, kind in marks:
        marked[y, x] |= kind != MarkKind.OUTSIDE
    spans = bounds(marked)
    while side // _ZOOM >= max(_LEAST_CROP, *(_ROOM * (span.stop - span.start) for span in spans)):
        side //= _ZOOM
    if side == max(mask.shape):
        return None
    stride = side // _ZOOM
    starts = [round((span.start + span.stop - side) / 2 / stride) * stride for span in spans]
    top, left = (max(min(start, length - side), 0) for start, length in zip(starts, mask.shape, strict=True))
    return np.s_[top : min(top + side, mask.shape[0]), left : min(left + side, mask.shape[1])]


def _within(marks: Sequence[Mark], crop: Crop) -> tuple[Mark, ...]:
    rows, cols = crop
    inside = [mark for mark in marks if rows.start <= mark.y < rows.stop and cols.start <= mark.x < cols.stop]
    return tuple(Mark(y - rows.start, x - cols.start, kind) for y, x, kind in inside)


def _cut_off(mask: np.ndarray, crop: Crop) -> bool:
    """Whether a mask reaches a side of a crop that is not the view's."""
    return bool(mask.any()) and any(
        (part.start > 0 and span.start <= part.start) or (part.stop < length and span.stop >= part.stop)
        for span, part, length in zip(bounds(mask), crop, mask.shape, strict=True)
    )
