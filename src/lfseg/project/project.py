"""A user's work on one light field: what the viewer and the command work on."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, Self

import numpy as np

from lfseg.core.errors import FormatError, InputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.core.staging import atomic
from lfseg.edits import changes
from lfseg.edits.catalogue import Catalogue, check_label, from_json, including, to_json
from lfseg.edits.history import Edits, History
from lfseg.edits.marks import at_full_size, is_smaller_copy
from lfseg.edits.picking import Mode, Pick
from lfseg.edits.prompts import Prompts
from lfseg.edits.store import Labels
from lfseg.labelling.clicks.model import model_name
from lfseg.labelling.propagate import propagate_labels
from lfseg.labelling.tidying import Tidying, check_tidying, tidied
from lfseg.lightfield import LightField, as_field
from lfseg.project import strokes
from lfseg.project.analysis import Analysis
from lfseg.project.camera import Camera, find_camera
from lfseg.project.clicking import Clicking
from lfseg.project.container import plain
from lfseg.project.editable_labels import EditableLabels
from lfseg.project.file import Contents, ProjectFile
from lfseg.project.results import Depth, Results
from lfseg.regions.hierarchy import Hierarchy
from lfseg.scene import Scene
from lfseg.scene.corrections import Shape, fit_surface, refill

DEFAULT_REGIONS = 200


class Project:
    """A light field with its depth, regions, objects and scribbles.

    Unlike the functions of lfseg, a project keeps what it computes. Reading a property computes nothing. Each
    edit computes what it lacks, and is one undo step. Computing depth or regions again leaves objects and
    scribbles as they are. A call that takes `progress` may run on another thread while this one reads and
    edits: it takes effect when it ends, and not at all if it is cancelled or fails.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.

    Attributes
    ----------
    objects, scribbles
        ``(rows, cols, H, W)`` int32: each ray's object and scribbled label, or 0. Both are writable.
    view_state
        Whatever a front end wants saved with the project, as values that JSON can hold.

    Examples
    --------
    >>> project = Project(lfseg.samples.sample(grid=(3, 3), size=(64, 64)).field)
    >>> project.pick((1, 1, 32, 32), regions=20, label=1)
    >>> int(project.objects[1, 1, 32, 32])
    1
    """

    def __init__(self, field: LightField | Array) -> None:
        self.field = as_field(field)
        self.history = History(Edits.blank(self.field.shape))
        self.analysis = Analysis(self.field, self.history)
        self.clicking = Clicking(self.field, self.history, self.analysis)
        self.file = ProjectFile()
        self.objects = EditableLabels(self.history, "objects")
        self.scribbles = EditableLabels(self.history, "scribbles")
        self.view_state: dict[str, Any] = {}
        self._classes: tuple[str, ...] = ()
        self._camera: Camera | None = None

    def __repr__(self) -> str:
        return f"<Project of {self.field!r} with {len(self.catalogue)} objects>"

    # Opening and saving

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Open a saved project. Views are read as they are indexed, so this is quick at any size."""
        file = ProjectFile.open(Path(path).expanduser())
        assert file.saved is not None
        return cls._of(file.saved.contents, file)

    @classmethod
    def _of(cls, contents: Contents, file: ProjectFile) -> Self:
        project = cls(contents.field)
        project.file = file
        project.analysis.results, project.history.edits = contents.results, contents.edits
        project.view_state, project.classes = contents.view_state, contents.classes
        project._use_camera(contents.camera)
        return project

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what a save would, and so no undo history."""
        return self._of, (self._contents(), self.file)

    def save(
        self, path: str | Path | None = None, overwrite: bool = False, progress: Progress = None
    ) -> None:
        """Save everything, writing only what has changed. An interruption leaves what was there before.

        Parameters
        ----------
        path
            By default, where it was last saved or opened from.
        overwrite
            Whether to replace a file, or objects that this project has not seen: those of another project,
            or those saved to its own file from elsewhere.
        progress
            Called as ``progress(stage, fraction)``. What it raises ends the call.
        """
        self.file.save(path, self._contents, overwrite, progress)

    def take_objects(self, path: str | Path) -> None:
        """Take over the objects and scribbles of a project on the same views, to `save` in its place."""
        old = self.file.objects_at(Path(path).expanduser(), self.field)
        self.view_state, self.classes = old.view_state, old.classes
        self._use_camera(old.camera)
        self.history.apply(lambda _: old.edits)

    @property
    def path(self) -> Path | None:
        """Where the project was last saved, or opened from."""
        return self.file.saved.path if self.file.saved else None

    @property
    def modified(self) -> bool:
        """Whether anything has been computed or edited that is not saved."""
        return self.file.lacks(self._contents())

    def _contents(self) -> Contents:
        edits, view_state = self.history.edits, dict(self.view_state)
        return Contents(self.analysis.field, self.results, edits, view_state, self.classes, self._camera)

    @property
    def provenance(self) -> dict[str, Any]:
        """The settings and models that the results came from, as exports record them."""
        metadata, depth, scale = self.field.metadata, self.results.depth, self.field.depth_scale
        reading = {name: metadata[name] for name in ("order", "channels", "frames") if name in metadata}
        settings = self.settings | {
            "reading": reading | metadata.get("part", {}) | {"linear": self.field.linear}
        }
        settings["depth"] |= {"given": True} if depth and depth.given is not None else {}
        camera = scale and scale._asdict() | {"focal_length": metadata.get("focal_length")}
        facts = {"settings": settings, "models": self.history.edits.models, "camera": camera}
        return json.loads(json.dumps(facts, default=plain))

    # Depth and regions

    @property
    def results(self) -> Results:
        """All that is computed, as one value that is replaced whole."""
        return self.analysis.results

    @property
    def scene(self) -> Scene | None:
        """The scene points and the one that each ray shows, once there is depth."""
        depth = self.results.depth
        return depth.scene if depth else None

    @property
    def disparity(self) -> Array | None:
        """``(rows, cols, H, W)``, once there is depth."""
        depth = self.results.depth
        return depth.disparity if depth else None

    @property
    def hierarchy(self) -> Hierarchy | None:
        """The regions at every level, once `segment` has run on the present depth."""
        return self.results.hierarchy

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        """The options that were given for ``"depth"`` and for ``"regions"``."""
        depth, _, regions = self.results
        return {"depth": dict(depth.settings) if depth else {}, "regions": dict(regions)}

    def estimate_depth(self, *, progress: Progress = None, **options: Any) -> Array:
        """Estimate depth anew, and drop the hierarchy. Replacing an earlier depth is one undo step.

        Parameters
        ----------
        **options, progress
            As for `lfseg.estimate_disparity`.

        Returns
        -------
        array
            The new `disparity`.
        """
        return self.analysis.replace_depth(lambda: Depth.estimated(self.field, progress, options))

    def use_disparity(
        self, disparity: Array, progress: Progress = None, *, confidence: Array | None = None
    ) -> Array:
        """Take your own disparity, and drop the hierarchy. Replacing an earlier depth is one undo step.

        Parameters
        ----------
        disparity
            ``(H, W)`` for the centre view, or 4D.
        progress, confidence
            As for `lfseg.build_scene`.

        Returns
        -------
        array
            The new `disparity`, for all views.
        """
        return self.analysis.replace_depth(
            lambda: Depth.from_map(self.field, disparity, confidence, progress)
        )

    def fit_depth(
        self, label: int | Iterable[int], shape: Shape = "plane", progress: Progress = None
    ) -> Array:
        """Correct an object's depth in all views, and drop the hierarchy. It is one undo step.

        Parameters
        ----------
        label
            The object, or several, each of which gets a surface of its own.
        shape
            ``"plane"``, or ``"smooth"`` for one smooth surface. Either follows the object's trustworthy rays.
        progress
            Called as ``progress(stage, fraction)``. What it raises ends the call.

        Returns
        -------
        array
            The new `disparity`.
        """
        labels = [check_label(each) for each in (label if isinstance(label, Iterable) else [label])]
        objects = self.objects.snapshot()
        if not labels:
            raise InputError("Name the object whose depth is to be fitted.")
        if absent := sorted(set(labels) - objects.counts().keys()):
            raise InputError(f"No ray belongs to object {absent[0]}, so it has no depth to fit.")
        masks = [objects.mask([each]) for each in labels]
        return self.analysis.correct(lambda scene: masks, partial(fit_surface, shape=shape), progress)

    def refill_depth(self, mask: Array, view: Any = None, progress: Progress = None) -> Array:
        """Mark depth as wrong, and fill it from around. As `fit_depth`, this changes all views.

        Parameters
        ----------
        mask
            ``(H, W)`` in `view`, or 4D.
        view
            ``(row, col)``; by default the centre.
        """
        rays, blank = strokes.as_layer(self.field, mask, view, "mask").rays()[0], Labels(self.field.shape)
        if not len(rays):
            raise InputError("The mask is empty, so no depth is marked as wrong.")
        return self.analysis.correct(
            lambda scene: [strokes.stroked(blank, rays, 1, self.field, scene).mask([1])], refill, progress
        )

    def segment(
        self, *, objects: Array | None = None, progress: Progress = None, **options: Any
    ) -> Hierarchy:
        """Compute what is missing of depth and regions, and keep it.

        Parameters
        ----------
        objects
            Labels that no region may cross, such as the project's own `objects`. The regions are computed
            again, and respect them until they are next computed.
        **options, progress
            As for `lfseg.segment`. The options are remembered, and a change computes the regions again.

        Returns
        -------
        Hierarchy
            The project's `hierarchy`.
        """
        return self.analysis.segment(options, progress, objects)

    def calibrate(
        self,
        points: Iterable[tuple[Any, float]] = (),
        *,
        baseline: float | None = None,
        focal_length: float | None = None,
        sensor_width: float | None = None,
        focus: float | None = None,
        progress: Progress = None,
    ) -> None:
        """Give `field` a ``depth_scale``, from two points or from the baseline and the focal length.

        Parameters
        ----------
        points
            Pairs of a ray ``(row, col, y, x)`` and its metres from the cameras' plane.
        baseline
            The metres between neighbouring cameras of a row.
        focal_length, sensor_width
            The first in the input's pixels, or else both in millimetres.
        focus
            The metres at which the views agree. It counts as a point, and without any it is infinite.
        """
        scene, known = self.analysis.depth(progress).scene, self.field.metadata.get("focal_length")
        self._replace_camera(find_camera(scene, known, points, baseline, focal_length, sensor_width, focus))

    def _replace_camera(self, aside: Camera | None) -> None:
        """Take another camera, as one step of undo."""

        def swap() -> None:
            nonlocal aside
            camera, aside = aside, self._camera
            self._use_camera(camera)

        with self.history.lock:
            swap()
            self.history.add_swap(swap, 0)

    def _use_camera(self, camera: Camera | None) -> None:
        self._camera, self.field = (
            camera,
            camera.fitted(self.analysis.field) if camera else self.analysis.field,
        )

    # Picking and painting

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
            last, hierarchy = self.history.edits.pick, self.hierarchy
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
                )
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
        smaller = is_smaller_copy(np.shape(labels), self.field.size)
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
            )
        )

    # Clicks and scribbles

    def click(
        self,
        inside: Any = (),
        label: int = 1,
        outside: Any = (),
        box: Any = None,
        *,
        model: str | Path | Literal[False] | None = None,
        progress: Progress = None,
    ) -> Array:
        """Outline an object from all its prompts, which replace the last. Objects change only on `commit`.

        Parameters
        ----------
        inside, outside
            Rays ``(row, col, y, x)`` in any views, on the object and off it.
        label
            The object. If it has rays already, the prompts correct it.
        box
            ``(row, col, top, left, bottom, right)`` round it, where `bottom` and `right` are just past it.
        model
            As for `lfseg.find_objects`. With False, regions and scribbles do the work, and need no extra.
        progress
            Called as ``progress(stage, fraction)``. What it raises ends the call.

        Returns
        -------
        array
            The new `preview`: `label` on the object, and 0 elsewhere.
        """
        prompts, label = Prompts.checked(self.field.shape, inside, outside, box), check_label(label, least=1)
        return self.clicking.click(prompts, label, None if model is False else model_name(model), progress)

    def find_objects(self, *, model: str | Path | None = None, progress: Progress = None) -> list[int]:
        """Add what `lfseg.find_objects` finds as new objects, and give their numbers. Others stay."""
        return self.clicking.find(model_name(model), progress)

    @property
    def preview(self) -> Array | None:
        """The 4D labels that the present clicks or else scribbles give, once they have been worked out."""
        if self.history.edits.clicked:
            return self.clicking.preview
        preview = self.analysis.preview
        return preview.labels if preview else None

    def scribble(
        self, scribbles: Array, view: Any = None, use_depth: bool = True, progress: Progress = None
    ) -> Array:
        """Add scribbles to those that the project has. Objects change only on `commit`.

        Parameters
        ----------
        scribbles
            Labels, ``(H, W)`` in `view` or 4D. Where they are 0, earlier scribbles stay.
        view
            ``(row, col)``; by default the centre.
        use_depth, progress
            As for `lfseg.segment_scribbles`.

        Returns
        -------
        array
            The new `preview`.
        """
        layer = strokes.as_layer(self.field, at_full_size(self.field, scribbles), view, "scribbles")
        before = self.scribbles.snapshot()
        preview = self.analysis.solve(before.under(layer), use_depth, progress)
        self.history.apply(
            lambda edits: edits._replace(
                scribbles=preview.scribbles if edits.scribbles is before else edits.scribbles.under(layer)
            )
        )
        return preview.labels

    def update_preview(self, use_depth: bool = True, progress: Progress = None) -> Array | None:
        """Work out the `preview` of the present clicks or else scribbles, and give it, if there are any."""
        if self.history.edits.clicked:
            self.analysis.depth(progress)
            return self.clicking.preview
        scribbles = self.scribbles.snapshot()
        return None if scribbles.is_empty else self.analysis.solve(scribbles, use_depth, progress).labels

    def proposed(self, labels: Iterable[int] | None = None, progress: Progress = None) -> Array:
        """The objects as `commit` would leave them, without changing any."""
        return self._keeping(labels, progress)(self.history.edits).objects

    def commit(self, labels: Iterable[int] | None = None, progress: Progress = None) -> None:
        """Make the preview objects, and clear the clicks or scribbles that it came from.

        A stroke on an object corrects it. An object keeps its rays against any label not put on it.

        Parameters
        ----------
        labels
            Those to keep; by default all. The others mark the background.
        """
        self.history.apply(self._keeping(labels, progress))

    def _keeping(self, labels: Iterable[int] | None, progress: Progress) -> Callable[[Edits], Edits]:
        if clicked := self.history.edits.clicked:
            if labels is not None and list(labels) != [clicked.label]:
                raise InputError(f"The clicks are on object {clicked.label}, so only that can be kept.")
            return self.clicking.keeping(clicked, progress)
        scribbles = self.scribbles.snapshot()
        scribbled = scribbles.counts()
        if not scribbled:
            raise InputError("There are no scribbles to commit. Draw on an object and on the background.")
        numbers = list(scribbled if labels is None else labels)
        if missing := [number for number in numbers if number not in scribbled]:
            raise InputError(f"There is no scribble with label {missing[0]}.")
        preview = self.analysis.preview or self.analysis.solve(scribbles, None, progress)
        return lambda edits: edits._replace(
            objects=strokes.kept(edits.objects, scribbles, preview.labels, numbers, preview.marked),
            scribbles=edits.scribbles.less(scribbles),
            catalogue=including(edits.catalogue, numbers),
        )

    def clear_scribbles(self) -> None:
        """Remove all scribbles and clicks, and with them the preview."""
        if self.history.edits.clicked or not self.scribbles.is_empty:
            self.history.apply(lambda edits: edits._replace(scribbles=Labels(self.field.shape), clicked=None))

    # The list of objects

    @property
    def catalogue(self) -> Catalogue:
        """The name and colour of each object, by number. An object may have no rays yet."""
        return MappingProxyType(self.history.edits.catalogue)

    def new_object(self, name: str | None = None) -> int:
        """List an object with no rays, and give its number, which is above all those in use."""
        with self.history.lock:
            number = max(self.history.edits.numbers, default=0) + 1
            self.describe(number, name)
        return number

    def describe(self, number: int, name: str | None = None, colour: str | None = None) -> None:
        """Set an object's name, its colour (``"#rrggbb"``) or both. A new number is added to the list."""
        self.history.apply(lambda edits: changes.described(edits, number, name, colour))

    @property
    def class_of(self) -> Mapping[int, str]:
        """The class of each object that has one."""
        return MappingProxyType(dict(self.history.edits.class_of))

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes, whose numbers count from 1. Set it to number them alike in a dataset."""
        return tuple(dict.fromkeys([*self._classes, *self.class_of.values()]))

    @classes.setter
    def classes(self, names: Sequence[str]) -> None:
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise InputError(f"The classes are a list of names, not {names!r}.")
        self._classes = tuple(name.strip() for name in names)

    def classify(self, numbers: int | Iterable[int], name: str | None) -> None:
        """Put an object, or several, in a class; or for None in none."""
        before, chosen = self.classes, numbers if isinstance(numbers, Iterable) else [numbers]
        self.history.apply(lambda edits: changes.classified(edits, dict.fromkeys(chosen, name)))
        # Earlier classes keep their numbers for good, but for a slip of the hand that this has just mended.
        self.classes = [each for each in before if each in self.classes]

    def unlabelled(self, view: Any = None) -> float:
        """The share of a view, by default the centre, that belongs to no object."""
        return float((self.objects[self.field.check_view(view)] == 0).mean())

    def renumber(self, old: int, new: int) -> None:
        """Give an object and its scribbles an unused number. It keeps its colour, and a name you gave it."""
        self.history.apply(lambda edits: changes.renumbered(edits, old, new))

    def merge(self, numbers: Iterable[int], into: int) -> None:
        """Give the rays and scribbles of some objects to the object `into`, and drop those from the list."""
        self.history.apply(lambda edits: changes.merged(edits, list(numbers), into))

    def delete(self, *numbers: int) -> None:
        """Clear the rays and scribbles of some objects, and drop those from the list."""
        self.history.apply(lambda edits: changes.relabelled(edits, numbers, 0))

    def save_catalogue(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the list of objects as JSON, for use with other light fields."""
        with atomic(Path(path), overwrite) as staged:
            staged.write_text(json.dumps(to_json(self.catalogue, self.class_of), indent=2) + "\n")

    def load_catalogue(self, path: str | Path) -> None:
        """Take the names, colours and classes of a saved list. Other objects stay, and so do all rays."""
        try:
            entries, class_of = from_json(json.loads(Path(path).read_bytes()))
        except (OSError, ValueError, RecursionError) as error:
            raise FormatError(f"Cannot read {path} as a list of objects: {error}") from None
        self.history.apply(lambda edits: changes.listed(edits, entries, class_of))

    # Undo

    @property
    def can_undo(self) -> bool:
        """Whether there is a step to take back."""
        return self.history.can_undo

    @property
    def can_redo(self) -> bool:
        """Whether there is a step to make again."""
        return self.history.can_redo

    def undo(self) -> bool:
        """Take back the last edit, in all views. False if there is none."""
        return self.history.undo()

    def redo(self) -> bool:
        """Make again the edit that was last taken back. False if there is none."""
        return self.history.redo()
