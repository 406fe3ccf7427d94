"""The side of a project that computes: depth, regions, and the preview of the scribbles."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.edits.history import Edits
from lfseg.edits.store import Labels
from lfseg.hierarchy import Hierarchy
from lfseg.labelling.scribbles import Scribbler
from lfseg.lightfield import LightField
from lfseg.project.editor import Editor
from lfseg.project.results import Depth, Results
from lfseg.scene import Scene


class Preview(NamedTuple):
    """The labels that some scribbles give, and all that they were found from."""

    labels: Array
    scribbles: Labels
    results: Results
    scribbler: Scribbler
    use_depth: bool


class Analysis(Editor):
    """Adds what is computed. Reading a property never computes anything."""

    def __init__(self, field: LightField) -> None:
        super().__init__(Edits.blank(field.shape))
        self.field = field
        self.results = Results()
        self._preview: Preview | None = None
        #: Held from reading `results` to replacing them, so that two threads do not compute the same.
        self._computing = threading.RLock()

    @property
    def bundles(self) -> Scene | None:
        """The scene points and the one that each ray shows, once there is depth."""
        depth = self.results.depth
        return depth.bundles if depth else None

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

    @property
    def preview(self) -> Array | None:
        """The 4D labels that the present scribbles give, or None if those have not been worked out."""
        last = self._preview
        current = last and last.scribbles is self.scribbles.snapshot() and last.results is self.results
        return last.labels if last and current else None

    def estimate_depth(self, *, progress: Progress = None, **options: Any) -> Array:
        """Estimate depth anew, with the options of `lfseg.estimate_disparity`. The hierarchy is dropped."""
        with self._computing:
            return self._take_depth(Depth.estimated(self.field, progress, options))

    def use_disparity(self, disparity: Array, progress: Progress = None) -> Array:
        """Take your own disparity, ``(H, W)`` for the centre view or 4D. The hierarchy is dropped."""
        with self._computing:
            return self._take_depth(Depth.from_map(self.field, disparity, progress))

    def segment(self, *, progress: Progress = None, **options: Any) -> Hierarchy:
        """Compute what is missing of depth and hierarchy, and keep it.

        The options are those of `lfseg.segment`, and are remembered. A change computes the regions again.
        """
        with self._computing:
            self._keep(self.results.segmented(self.field, options, progress))
            assert self.results.hierarchy is not None
            return self.results.hierarchy

    def update_preview(self, use_depth: bool = True, progress: Progress = None) -> Array | None:
        """Work out the `preview` of the present scribbles, and give it. With no scribbles there is none."""
        scribbles = self.scribbles.snapshot()
        return None if scribbles.is_empty else self._solve(scribbles, use_depth, progress).labels

    def _solve(self, scribbles: Labels, use_depth: bool, progress: Progress) -> Preview:
        with self._computing:
            last, share = self._preview, 0.7 if self.hierarchy is None else 0
            results = self.results.segmented(self.field, {}, span(progress, 0, share))
            assert results.depth is not None
            if last is None or last.results is not results:
                scribbler = Scribbler(results.depth.bundles, results.hierarchy)
            elif last.scribbles is scribbles and last.use_depth == use_depth:
                return last
            else:
                scribbler = last.scribbler
            labels = scribbler.solve(*scribbles.rays(), use_depth, span(progress, share, 1))
            self._keep(results)
            self._preview = Preview(labels, scribbles, results, scribbler, use_depth)
            return self._preview

    @contextmanager
    def _with_depth(self, progress: Progress) -> Iterator[Depth]:
        """The depth. If it had to be estimated, it is kept only when the block ends well."""
        with self._computing:
            depth = self.results.depth or Depth.estimated(self.field, progress)
            yield depth
            if depth is not self.results.depth:
                self._take_depth(depth)

    def _present_bundles(self) -> Scene:
        """Where there is depth already, this does not wait for a computation on another thread."""
        if (bundles := self.bundles) is not None:
            return bundles
        with self._with_depth(None) as depth:
            return depth.bundles

    def _take_depth(self, depth: Depth) -> Array:
        self._keep(Results(depth, None, self.results.settings))
        return depth.disparity

    def _keep(self, results: Results) -> None:
        if results is not self.results:
            self.objects.snapshot().all_runs()  # so that picks do not hold the old results in memory
            self.results, self._preview = results, None
