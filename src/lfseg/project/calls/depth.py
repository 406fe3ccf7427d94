"""A project's calls for depth, regions and the camera."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.edits.catalogue import check_label
from lfseg.edits.store import Labels
from lfseg.project import strokes
from lfseg.project.calls.base import Base
from lfseg.project.camera import find_camera
from lfseg.project.results import Depth
from lfseg.regions.hierarchy import Hierarchy
from lfseg.scene import Scene
from lfseg.scene.corrections import Shape, fit_surface, refill


class DepthCalls(Base):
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
        return self.analysis.replace_depth(
            lambda: self.analysis.estimate(self.analysis.field, progress, options)
        )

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
            lambda: Depth.from_map(self.analysis.field, disparity, confidence, progress)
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
        field, scene = self.analysis.field, self.analysis.depth(progress).scene
        known = self.field.focal_length
        camera = find_camera(scene, known, points, baseline, focal_length, sensor_width, focus)
        with self.history.lock:
            self.history.check_order(field)
            self.history.take(self.work.changed(camera=camera))
