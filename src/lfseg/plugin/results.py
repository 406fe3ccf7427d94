"""Jobs that compute depth and regions, and show them."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from lfseg.core.lazy import CACHE_BYTES, view_of
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.plugin.canvas.colours import MeanColours
from lfseg.plugin.document import Document
from lfseg.plugin.workbench import Workbench
from lfseg.project import Project
from lfseg.scene.refine import refine_disparity

_NAPARI_NEEDS = ("pandas", "scipy.ndimage")  # it imports these for its first labels layer


def segment(bench: Workbench, document: Document, **weights: Any) -> None:
    """Compute the regions, and depth if it is missing."""

    def work(progress: Progress) -> None:
        document.project.segment(progress=span(progress, 0, 0.85), **weights)
        prepare(document, span(progress, 0.85, 1))

    def show(_: None) -> Iterator[None]:
        for role in ("disparity", "regions", "contours", "objects"):
            bench.layer(document, role)
            yield
        bench.refresh(document)
        bench.show_level(document)
        if document is bench.current:
            bench.viewer.layers.selection.active = document.layers["objects"]

    bench.jobs.run("Segmenting", work, show, owner=document)


def change_depth(
    bench: Workbench, document: Document, title: str, change: Callable[[Progress], object]
) -> None:
    """Give the project another disparity. Regions that it had are made again, and objects stay."""
    project = document.project

    def work(progress: Progress) -> None:
        had_regions = project.hierarchy is not None
        change(span(progress, 0, 0.5 if had_regions else 0.85))
        if had_regions:
            project.segment(progress=span(progress, 0.5, 0.85))
        prepare(document, span(progress, 0.85, 1))

    def show(_: None) -> Iterator[None]:
        bench.refresh(document)
        yield
        bench.bring_forward(document, "disparity")

    bench.jobs.run(title, work, show, owner=document)


def refine_depth(bench: Workbench, document: Document) -> None:
    """Smooth the disparity within each region of the level that is shown."""
    project, count = document.project, document.regions

    def refine(progress: Progress) -> None:
        if project.hierarchy is None:
            project.segment(progress=span(progress, 0, 0.5))
        assert project.hierarchy is not None
        labels = project.hierarchy.labels(min(count, project.hierarchy.n_leaves))
        project.use_disparity(refine_disparity(project.disparity, labels), progress=span(progress, 0.5, 1))

    change_depth(bench, document, "Refining depth", refine)


def prepare(document: Document, progress: Progress) -> None:
    """Do on the worker what would otherwise hold up the first slide, pick or stroke."""
    project, field = document.project, document.field
    for module in _NAPARI_NEEDS:
        import_module(module)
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
