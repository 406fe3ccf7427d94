"""A project's calls that change objects at once: picking, painting, tidying and taking in labels."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.edits import changes
from lfseg.edits.catalogue import check_label, including
from lfseg.edits.edits import Edits
from lfseg.edits.marks import is_smaller_copy
from lfseg.edits.picking import Mode, Pick
from lfseg.labelling.propagate import propagate_labels
from lfseg.labelling.tidying import Tidying, check_tidying, tidied
from lfseg.project import strokes
from lfseg.project.calls.base import Base
from lfseg.regions.hierarchy import Hierarchy

DEFAULT_REGIONS = 200


class PaintingCalls(Base):
    def pick(self, ray: Any, regions: int = DEFAULT_REGIONS, label: int = 1, mode: Mode = "add") -> None:
        """Make the region of a ray, in all views, part of an object.

        Parameters
        ----------
        ray
            ``(row, col, y, x)`` in any view, or an ``(n, 4)`` array of them.
        regions
            The level, as its number of regions.
        label
            The object. 0 clears the region of all objects.
        mode
            ``"remove"`` takes the region out of the object, and ``"replace"`` makes it the whole object.
        """
        hierarchy = self.results.hierarchy or self.analysis.segment({}, None)

        def change(edits: Edits) -> Edits:
            pick = Pick.start(edits.objects, hierarchy, regions, label, mode).extended(hierarchy, ray)
            return changes.picked(edits, pick, hierarchy)

        self.history.apply(change)

    def extend_pick(self, rays: Any) -> bool:
        """Add the regions of ``(n, 4)`` more rays to the last pick's undo step. False if that adds none."""
        return self._pick_again(lambda pick, hierarchy: pick.extended(hierarchy, rays), amend=True)

    def grow(self) -> bool:
        """Widen the last pick to its parent regions, or the clicked object from part to whole.

        False where there is nothing larger, or after another edit of a pick's rays.
        """
        if self.history.edits.pick is None:
            return self.clicking.step(1)
        return self._pick_again(lambda pick, hierarchy: pick.stepped(hierarchy, grow=True))

    def shrink(self) -> bool:
        """The reverse of `grow`. Past the pick as it was made, it goes on toward the picked rays."""
        if self.history.edits.pick is None:
            return self.clicking.step(-1)
        return self._pick_again(lambda pick, hierarchy: pick.stepped(hierarchy, grow=False))

    def _pick_again(self, vary: Callable[[Pick, Hierarchy], Pick], amend: bool = False) -> bool:
        with self.history.lock:
            last, hierarchy = self.history.edits.pick, self.results.hierarchy
            if last is None or hierarchy is None or last.parents is not hierarchy.parents:
                return False
            pick = vary(last, hierarchy)
            if pick is not last:
                self.history.apply(lambda edits: changes.picked(edits, pick, hierarchy), amend)
            return pick is not last

    def paint(self, mask: Array, label: int = 1, view: Any = None, carry: bool = True) -> None:
        """Give a label to the rays of a mask.

        Parameters
        ----------
        mask
            ``(H, W)`` in `view`, or 4D.
        label
            The object. 0 erases.
        view
            ``(row, col)``; by default the centre.
        carry
            Whether the same scene points get the label in all views that show them.
        """
        self.paint_rays(strokes.as_layer(self.field, mask, view, "mask").rays()[0], label, carry)

    def paint_rays(self, rays: Any, label: int, carry: bool = True) -> None:
        """`paint`, for a stroke given as flat indices into ``field.shape``."""
        rays, label = strokes.checked_rays(self.field, rays), check_label(label)
        if not len(rays):
            return
        scene = self.analysis.depth().scene if carry else None
        self.history.apply(
            lambda edits: edits._replace(
                objects=strokes.stroked(edits.objects, rays, label, self.field, scene),
                catalogue=including(edits.catalogue, [label]),
            )
        )

    def end_stroke(self, carry: bool = True) -> None:
        """End the undo step of assignments to `objects` or `scribbles`, carrying the former to all views."""
        start = self.history.stroke_start
        if carry and start is not None and start.objects is not self.objects.snapshot():
            scene = self.analysis.depth().scene
            self.history.dab(
                lambda edits: edits._replace(
                    objects=strokes.spread(edits.objects, start.objects, self.field, scene)
                )
            )
        self.history.stroke_start = None

    def tidy(
        self, label: int | Iterable[int], how: Tidying, size: float | None = None, progress: Progress = None
    ) -> bool:
        """Tidy objects in all views, as one undo step.

        Parameters
        ----------
        label
            The object, or several.
        how
            ``"remove_islands"`` gives its small pieces to what lies round them, and ``"fill_holes"`` gives it
            the unlabelled rays of its small holes. ``"smooth"`` evens its outline, and ``"snap"`` moves that
            to edges nearby. ``"take_rest"`` gives it every unlabelled ray.
        size
            In pixels: the largest island or hole, by default a tenth of the object; the standard deviation of
            the smoothing, by default 2; or how far the outline may snap, by default 6.
        progress
            Called as ``progress(stage, fraction)``. What it raises ends the call.

        Returns
        -------
        bool
            Whether any ray changed.
        """
        labels = [check_label(each, least=1) for each in (label if isinstance(label, Iterable) else [label])]
        check_tidying(how, size)
        field = self.analysis.field
        before = after = self.objects.snapshot()
        if how != "take_rest" and (absent := sorted(set(labels) - before.counts().keys())):
            raise InputError(f"No ray belongs to object {absent[0]}, so there is nothing to tidy.")
        scribbler = self.analysis.scribbler(span(progress, 0, 0.5)) if how == "snap" else None
        for turn, each in enumerate(labels):
            share = span(
                span(progress, 0.5 * (how == "snap"), 1), turn / len(labels), (turn + 1) / len(labels)
            )
            after = tidied(self.field, after, each, how, size, scribbler, share)
        if after is not before:  # what was edited meanwhile stays
            self.history.apply(
                lambda edits: edits._replace(
                    objects=after.painted(*edits.objects.changes_from(before)),
                    catalogue=including(edits.catalogue, labels),
                ),
                made_on=field,
            )
        return after is not before

    def import_labels(
        self, labels: Array, view: Any = None, carry: bool = True, progress: Progress = None
    ) -> None:
        """Take in labels as objects.

        Parameters
        ----------
        labels
            ``(H, W)`` in `view` or in a smaller copy of it, or 4D. Where they are 0, the objects stay.
        view
            ``(row, col)``; by default the centre.
        carry
            Whether the labels of one view are propagated to all.
        """
        field, labels = self.analysis.field, labels[0] if hasattr(labels, "shapes") else labels  # multiscale
        smaller = is_smaller_copy(np.shape(labels), field.size)
        if smaller or (self.field.check_rays(labels, "labels").ndim == 2 and carry):
            with self.analysis.with_depth(span(progress, 0, 0.5)) as depth:
                carrying = span(progress, 0.5, 0.7)
                labels = propagate_labels(self.field, labels, depth.scene, view=view, progress=carrying)
                labels = labels if carry else labels[self.field.check_view(view)]
                layer = strokes.as_layer(self.field, labels, view, "labels", span(progress, 0.7, 1))
        else:
            layer = strokes.as_layer(self.field, labels, view, "labels", progress)
        numbers = layer.counts()
        self.history.apply(
            lambda edits: edits._replace(
                objects=edits.objects.under(layer), catalogue=including(edits.catalogue, numbers)
            ),
            made_on=field,
        )
