"""The side of a project that selects rays in all views: picks, strokes, scribbles and a user's labels."""

from collections.abc import Callable, Iterable
from typing import Any

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.edits.catalogue import check_label, including
from lfseg.edits.history import Edits
from lfseg.edits.picking import Mode, Pick
from lfseg.hierarchy import Hierarchy
from lfseg.labelling.propagate import propagate_labels
from lfseg.project import strokes
from lfseg.project.analysis import Analysis

DEFAULT_REGIONS = 200


class Selection(Analysis):
    """Adds the edits that use depth or regions. Each computes what is missing, and is one undo step."""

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
        hierarchy = self.hierarchy or self.segment()

        def change(edits: Edits) -> Edits:
            pick = Pick.start(edits.objects, hierarchy, regions, label, mode).extended(hierarchy, ray)
            return _picked(edits, pick, hierarchy)

        self.history.apply(change)

    def extend_pick(self, rays: Any) -> bool:
        """Add the regions of more rays to the last pick, in its own undo step. False if that adds none."""
        return self._pick_again(lambda pick, hierarchy: pick.extended(hierarchy, rays), amend=True)

    def grow(self) -> bool:
        """Widen the last pick to its parent regions. False at the root, or after another edit of rays."""
        return self._pick_again(lambda pick, hierarchy: pick.stepped(hierarchy, grow=True))

    def shrink(self) -> bool:
        """The reverse of `grow`. Past the pick as it was made, it goes on toward the picked rays."""
        return self._pick_again(lambda pick, hierarchy: pick.stepped(hierarchy, grow=False))

    def paint(self, mask: Array, label: int = 1, view: Any = None, carry: bool = True) -> None:
        """Give a label to the rays of a mask: ``(H, W)`` in `view` (the centre by default), or 4D. 0 erases.

        With `carry`, the same scene points get it in all views in which they can be seen.
        """
        self.paint_rays(strokes.as_layer(self.field, mask, view, "mask").rays()[0], label, carry)

    def paint_rays(self, rays: Any, label: int, carry: bool = True) -> None:
        """`paint`, for a stroke given as flat indices into ``field.shape``."""
        rays, label = strokes.checked_rays(self.field, rays), check_label(label)
        if not len(rays):
            return
        bundles = self._present_bundles() if carry else None
        self.history.apply(
            lambda edits: edits._replace(
                objects=strokes.stroked(edits.objects, rays, label, self.field, bundles),
                catalogue=including(edits.catalogue, [label]),
            )
        )

    def end_stroke(self, carry: bool = True) -> None:
        """End the undo step of assignments to `objects` or `scribbles`, carrying the former to all views."""
        start = self.history.stroke_start
        if carry and start is not None and start.objects is not self.objects.snapshot():
            bundles = self._present_bundles()
            self.history.dab(
                lambda edits: edits._replace(
                    objects=strokes.spread(edits.objects, start.objects, self.field, bundles)
                )
            )
        self.history.stroke_start = None

    def import_labels(
        self, labels: Array, view: Any = None, carry: bool = True, progress: Progress = None
    ) -> None:
        """Take in labels as objects. Where they are 0, the objects stay as they are.

        They are 4D, or ``(H, W)`` in `view` (the centre by default), from where `carry` propagates them.
        """
        labels = self.field.check_rays(labels, "labels")
        if labels.ndim == 2 and carry:
            with self._with_depth(span(progress, 0, 0.5)) as depth:
                disparity, carrying = depth.bundles.disparity, span(progress, 0.5, 0.7)
                labels = propagate_labels(self.field, labels, disparity, view=view, progress=carrying)
                layer = strokes.as_layer(self.field, labels, view, "labels", span(progress, 0.7, 1))
        else:
            layer = strokes.as_layer(self.field, labels, view, "labels", progress)
        numbers = layer.counts()
        self.history.apply(
            lambda edits: edits._replace(
                objects=edits.objects.under(layer), catalogue=including(edits.catalogue, numbers)
            )
        )

    def scribble(
        self, scribbles: Array, view: Any = None, use_depth: bool = True, progress: Progress = None
    ) -> Array:
        """Add scribbles, ``(H, W)`` in `view` (the centre by default) or 4D, and give the new `preview`.

        Where they are 0, earlier scribbles stay. Objects change only on `commit`.
        """
        layer = strokes.as_layer(self.field, scribbles, view, "scribbles")
        before = self.scribbles.snapshot()
        preview = self._solve(before.under(layer), use_depth, progress)
        self.history.apply(
            lambda edits: edits._replace(
                scribbles=preview.scribbles if edits.scribbles is before else edits.scribbles.under(layer)
            )
        )
        return preview.labels

    def commit(self, labels: Iterable[int] | None = None, progress: Progress = None) -> None:
        """Make the preview objects, or only some of its `labels`, and clear the scribbles.

        Rays that belong to an object stay in it.
        """
        scribbles, last = self.scribbles.snapshot(), self._preview
        scribbled = scribbles.counts()
        if not scribbled:
            raise InputError("There are no scribbles to commit. Draw on an object and on the background.")
        numbers = list(scribbled if labels is None else labels)
        if missing := [number for number in numbers if number not in scribbled]:
            raise InputError(f"There is no scribble with label {missing[0]}.")
        if last is None or self.preview is None:
            last = self._solve(scribbles, last.use_depth if last else True, progress)
        preview = last.labels
        self.history.apply(
            lambda edits: Edits(
                strokes.filled(edits.objects, preview, numbers),
                edits.scribbles.less(scribbles),
                including(edits.catalogue, numbers),
            )
        )

    def _pick_again(self, vary: Callable[[Pick, Hierarchy], Pick], amend: bool = False) -> bool:
        with self.history.lock:
            last, hierarchy = self.history.edits.pick, self.hierarchy
            if last is None or hierarchy is None or last.parents is not hierarchy.parents:
                return False
            pick = vary(last, hierarchy)
            if pick is not last:
                self.history.apply(lambda edits: _picked(edits, pick, hierarchy), amend)
            return pick is not last


def _picked(edits: Edits, pick: Pick, hierarchy: Hierarchy) -> Edits:
    catalogue = including(edits.catalogue, [] if pick.mode == "remove" else [pick.label])
    return Edits(pick.objects(hierarchy), edits.scribbles, catalogue, pick)
