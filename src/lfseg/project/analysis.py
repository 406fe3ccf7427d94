"""The part of a project that computes and keeps: depth, regions, and the preview of the scribbles."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, report, span
from lfseg.edits.store import Labels
from lfseg.labelling.scribbles import Scribbler
from lfseg.lightfield import LightField
from lfseg.project.history import Basis, History
from lfseg.project.results import Depth, Estimator, Results, Settings
from lfseg.regions.hierarchy import Hierarchy
from lfseg.scene import Scene


class ScribbleResult(NamedTuple):
    """The labels that some scribbles give, and all that they were found from."""

    labels: Array
    scribbles: Labels
    results: Results
    scribbler: Scribbler
    use_depth: bool
    #: What `marked` gave for each set of rays.
    marks: dict[bytes, Array]

    def marked(self, rays: np.ndarray) -> Array:
        """1 on the things that some of the scribbled rays lie on, and 0 elsewhere."""
        if (key := rays.tobytes()) not in self.marks:
            self.marks[key] = self.scribbler.solve(rays, np.ones(len(rays), np.uint8), self.use_depth)
        return self.marks[key]


class Analysis:
    """What is computed for a light field. Each call takes effect when it ends well, and on any thread."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._preview: ScribbleResult | None = None
        #: A frame of a sequence has its own, which keeps depth steady through time.
        self.estimate: Estimator = Depth.estimated
        #: Held from reading `results` to replacing them, so that two threads do not compute the same.
        self._computing = threading.RLock()

    @property
    def field(self) -> LightField:
        """The views in their present order, without the user's camera."""
        return self._history.basis.field

    @property
    def results(self) -> Results:
        return self._history.basis.results

    @results.setter
    def results(self, results: Results) -> None:
        self._history.stand_on(Basis(self.field, results))
        self._preview = None

    @property
    def preview(self) -> ScribbleResult | None:
        """That of the present scribbles, if it has been worked out."""
        last = self._preview
        current = last and last.scribbles is self._history.edits.scribbles and last.results is self.results
        return last if current else None

    def depth(self, progress: Progress = None) -> Depth:
        """The depth. Where there is one already, this does not wait for a computation on another thread."""
        if (depth := self.results.depth) is not None:
            return depth
        with self.with_depth(progress) as depth:
            return depth

    @contextmanager
    def with_depth(self, progress: Progress) -> Iterator[Depth]:
        """The depth. If it had to be estimated, it is kept only when the block ends well."""
        with self._computing:
            field, start = self._history.basis
            depth = start.depth or self.estimate(field, progress, None)
            yield depth
            if start.depth is None:
                self._keep(start._replace(depth=depth), start)

    def replace_depth(self, find: Callable[[], Depth]) -> Array:
        """Keep the depth that `find` gives, without the hierarchy of the last. Gives its disparity."""
        with self._computing:
            history, field, depth = self._history, self.field, find()
            with history.lock:
                history.check_order(field)
                results = Results(depth, None, self.results.settings)
                if self.results.depth is None and depth.own is None:
                    self.results = results
                else:
                    history.take(history.work.changed(depth=depth.own), Basis(field, results))
                    self._preview = None
            return depth.disparity

    def correct(
        self,
        where: Callable[[Scene], Sequence[Array]],
        mend: Callable[[Scene, Array], Scene],
        progress: Progress,
    ) -> Array:
        """Mend the depth in some 4D masks, as one step of undo. Gives the new disparity."""

        def mended() -> Depth:
            with self.with_depth(span(progress, 0, 0.5)) as depth:
                for done, mask in enumerate(masks := where(depth.scene), 1):
                    depth = depth.corrected(mend(depth.scene, mask), mask)
                    report(progress, "Correcting depth", 0.5 + 0.5 * done / len(masks))
            return depth

        return self.replace_depth(mended)

    def segment(self, changes: Settings, progress: Progress, objects: Array | None = None) -> Hierarchy:
        """The hierarchy, with some changes to its settings."""
        with self._computing:
            start = self.results
            results = start.segmented(self.field, self.estimate, changes, progress, objects)
            self._keep(results, start)
            assert results.hierarchy is not None
            return results.hierarchy

    def solve(self, scribbles: Labels, use_depth: bool | None, progress: Progress) -> ScribbleResult:
        """The preview of some scribbles. For None, depth is used as it was the last time."""
        with self._computing:
            start, last = self.results, self._preview
            share = 0.7 if start.hierarchy is None else 0
            if use_depth is None:
                use_depth = last is None or last.use_depth
            results = start.segmented(self.field, self.estimate, {}, span(progress, 0, share))
            assert results.depth is not None
            if last is None or last.results is not results:
                scribbler = Scribbler(results.depth.scene, results.hierarchy)
            elif last.scribbles is scribbles and last.use_depth == use_depth:
                return last
            else:
                scribbler = last.scribbler
            labels = scribbler.solve(*scribbles.rays(), use_depth, span(progress, share, 1))
            self._keep(results, start)
            self._preview = ScribbleResult(labels, scribbles, results, scribbler, use_depth, {})
            return self._preview

    def scribbler(self, progress: Progress = None) -> Scribbler:
        """One for the present depth and regions, which are computed if they are missing."""
        with self._computing:
            hierarchy = self.segment({}, progress)
            return self._preview.scribbler if self._preview else Scribbler(self.depth().scene, hierarchy)

    def _keep(self, results: Results, made_from: Results) -> None:
        """Take `results`, unless another step has meanwhile replaced those that they were `made_from`."""
        with self._history.lock:
            if results is not self.results and made_from is self.results:
                self.results = results
