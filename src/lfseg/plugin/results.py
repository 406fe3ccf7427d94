"""Jobs that compute depth and regions, and show them."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from lfseg.core.lazy import CACHE_BYTES, view_of
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.plugin.canvas.layers import saved_roles
from lfseg.plugin.colours import MeanColours
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.workbench import Workbench
from lfseg.project import Project
from lfseg.scene.refine import refine_disparity


def segment(bench: Workbench, document: Document, **weights: Any) -> None:
    """Compute the regions, and depth if it is missing, and show them to be picked."""
    document.clicks = False

    def show() -> None:
        if document.clicks:  # the user has changed tools meanwhile
            return
        bench.show_level(document)
        if document is bench.current:
            bench.viewer.layers.selection.active = document.layers["objects"]

    compute(
        bench,
        document,
        "Segmenting",
        lambda progress: document.project.segment(progress=progress, **weights),
        show,
    )


def with_depth(bench: Workbench, document: Document, then: Callable[[], object] = lambda: None) -> None:
    """Do something once there is depth."""
    compute(bench, document, "Estimating depth", document.project.analysis.depth, then, overtakes=False)


def change_depth(
    bench: Workbench,
    document: Document,
    title: str,
    change: Callable[[Progress], object],
    overtakes: bool = True,
) -> None:
    """Give the project another disparity. Regions that it had are made again, and objects stay."""

    had_own = document.project.work.depth is not None

    def show() -> None:
        if had_own and document.project.work.depth is None:
            tell("The new depth replaces the one that you loaded or corrected. Undo brings that back.")
        bench.bring_forward(document, "disparity")

    def work(progress: Progress) -> None:
        had_regions = document.project.hierarchy is not None
        change(span(progress, 0, 0.6 if had_regions else 1))
        if had_regions:
            document.project.segment(progress=span(progress, 0.6, 1))

    compute(bench, document, title, work, show, overtakes)


def compute(
    bench: Workbench,
    document: Document,
    title: str,
    work: Callable[[Progress], object],
    then: Callable[[], object],
    overtakes: bool = True,
) -> None:
    """Run a job that may give the project depth or regions, and show their layers."""

    def prepared(progress: Progress) -> None:
        work(span(progress, 0, 0.85))
        prepare(document, span(progress, 0.85, 1))

    def show(_: None) -> Iterator[None]:
        for role in saved_roles(document):
            bench.layer(document, role)
            yield
        bench.refresh(document)
        then()

    bench.jobs.run(title, prepared, show, owner=document, overtakes=overtakes)


def refine_depth(bench: Workbench, document: Document) -> None:
    """Smooth the disparity within each region of the level that is shown."""
    project, count = document.project, document.regions

    def refine(progress: Progress) -> None:
        hierarchy = project.segment(progress=span(progress, 0, 0.5))
        labels = hierarchy.labels(min(count, hierarchy.n_leaves))
        refined = refine_disparity(project.analysis.depth().disparity, labels)
        project.use_disparity(refined, progress=span(progress, 0.5, 1))

    change_depth(bench, document, "Refining depth", refine)


def prepare(document: Document, progress: Progress) -> None:
    """Do on the worker what would otherwise hold up the first slide, pick or stroke."""
    project, field = document.project, document.field
    if (scene := project.scene) is None:
        return
    views = list(np.ndindex(field.grid))
    if scene.index.size * scene.index.dtype.itemsize > CACHE_BYTES:
        views = [view for view in views if view[0] == field.centre[0] or view[1] == field.centre[1]]
    thread_map(lambda view: view_of(scene.index, *view).size, views, progress, "Preparing the views")
    if project.hierarchy is not None and document.style == "mean colours":
        document.mean_colours = MeanColours(field, project.hierarchy)
    _load_kernels()


@cache
def _load_kernels() -> None:
    """Edit a tiny project once, so that no kernel has to be compiled on the main thread."""
    toy = Project(np.zeros((2, 2, 8, 8), np.uint8))
    toy.pick((0, 0, 0, 0), regions=1, label=1)
    toy.paint_rays(np.arange(3), label=2)
    np.asarray(toy.objects)
