"""What a project can be exported as. The command and the panel both offer the entries of `KINDS`.

The command's help lists them, so this module imports the library only when it is used.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from lfseg import io
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, span

if TYPE_CHECKING:
    import numpy as np

    from lfseg.core.lazy import Array
    from lfseg.edits.store import Labels
    from lfseg.lightfield import DepthScale, LightField, View
    from lfseg.project import Project

_ARRAYS = (".npy", ".tif", ".h5")
_RAW = (".npy", ".h5", ".hdf5")


@dataclass(frozen=True)
class Target:
    """Where a result goes, and which of its views."""

    path: Path
    #: Only this view.
    view: Sequence[int] | None = None
    #: Whether views are numbered and arranged as the input's files are, and not as lfseg reordered them.
    input_order: bool = True
    overwrite: bool = False
    progress: Progress = None

    @property
    def options(self) -> dict[str, Any]:
        """Those that the writers of `lfseg.io` take."""
        return {"overwrite": self.overwrite, "progress": self.progress}

    def map_options(self, source: "LightField") -> dict[str, Any]:
        """Those of the writers of labels and disparity, which list the views that are missing."""
        whole = self.view is None and self.path.suffix.lower() != ".pfm"
        missing = io.missing_views(source, source if self.input_order else None) if whole else None
        return self.options | {"missing": missing}

    def view_in(self, source: "LightField") -> "View":
        """The chosen view, or else the centre, as the light field numbers it."""
        return io.view_from_input(source, self.view) if self.input_order else source.check_view(self.view)

    def arranged(self, array: "Array", source: "LightField") -> "Array":
        """The chosen view of an array over the rays of `source`, or all in the chosen order."""
        if self.view is not None or self.path.suffix.lower() == ".pfm":
            return array[self.view_in(source)]
        return io.in_input_order(array, source) if self.input_order else array

    def write_picture(self, source: "LightField", pixels: "np.ndarray") -> None:
        """Write pixels on a light field's scale: as they are to an array, and ready to show to a picture."""
        from lfseg.effects import for_display

        raw = self.path.suffix.lower() in _RAW
        io.write_image(self.path, pixels if raw else for_display(source, pixels), overwrite=self.overwrite)

    def write_views(self, views: "LightField", source: "LightField") -> None:
        """Write the chosen view, or all, of `source` or of a light field that was made from it."""
        if self.view is not None:
            self.write_picture(views, views.views[self.view_in(source)])
        else:
            io.write_views(self.path, views, order_of=source if self.input_order else None, **self.options)

    def write_effect(self, result: "LightField", source: "LightField") -> None:
        """Write a picture, an animation or all views, as the path's suffix says."""
        suffix = self.path.suffix.lower()
        if suffix in (".png", ".jpg", ".jpeg"):
            self.write_picture(result, result.views[self.view_in(source)])
        elif suffix in (".gif", ".webp") and self.view is None:
            io.write_animation(self.path, result, **self.options)
        else:
            self.write_views(result, source)


@dataclass(frozen=True)
class Request:
    """What is taken from a project. Its objects are taken at once, so later edits do not reach the export."""

    project: "Project"
    #: The level; by default the usual one, or the finest if that is coarser.
    regions: int | None = None
    #: The objects; by default all.
    objects: Sequence[int] | None = None
    metres: bool = False
    #: The rays of all objects.
    rays: "Labels" = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rays", self.project.objects.snapshot())

    @property
    def numbers(self) -> list[int]:
        """Those of the chosen objects."""
        known = self.project.catalogue
        if missing := sorted(set(self.objects or ()) - known.keys()):
            listed = ", ".join(map(str, known)) or "none"
            raise InputError(
                f"{self.project.field.name} has no object {missing[0]}. Its objects are: {listed}."
            )
        return list(known if self.objects is None else self.objects)

    @property
    def scale(self) -> "DepthScale | None":
        """What turns disparity into metres, if those are asked for."""
        source = self.project.field
        if self.metres and source.depth_scale is None:
            raise InputError(f"The camera of {source.name} is not known, so there is no scale in metres.")
        return source.depth_scale if self.metres else None

    def labels(self, progress: Progress = None) -> "Array":
        """The regions of the level, which are computed if the project has none."""
        from lfseg.project.project import DEFAULT_REGIONS

        hierarchy = self.project.hierarchy or self.project.segment(progress=progress)
        return hierarchy.labels(
            min(DEFAULT_REGIONS, hierarchy.n_leaves) if self.regions is None else self.regions
        )

    def mask(self) -> "Array":
        """Where the chosen objects are, which must be somewhere."""
        if self.rays.counts().keys().isdisjoint(numbers := self.numbers):
            lack = "The chosen objects are empty" if numbers else "There are no objects yet"
            raise InputError(f"{lack}. Pick, paint or scribble one first.")
        return self.rays.mask(numbers)


class Kind(NamedTuple):
    """One thing that can be exported."""

    write: Callable[[Request, Target], None]
    #: What it is, in the command's help.
    summary: str
    #: The fields of `Request` and `Target` that apply to it.
    options: tuple[str, ...] = ()
    #: What a project must have for it. The command computes depth and regions, and the panel asks for them.
    needs: Literal["depth", "regions", "objects"] | None = None
    #: Its entries in the panel's menu. One with ``{}`` takes the selected objects, and any other all.
    titles: tuple[str, ...] = ()
    #: The suffixes that the panel offers, the usual one first; "" is a folder.
    forms: tuple[str, ...] = (*_ARRAYS, "")


def export(kind: Kind, request: Request, target: Target) -> None:
    """Write one export, after computing what the project lacks for it."""
    project, computing = request.project, span(target.progress, 0, 0.4)
    io.check_inputs_stay(target.path, project.field.metadata.get("source"))
    _ = (
        request.numbers,
        request.scale,
        target.view_in(project.field),
    )  # which refuse a bad choice before any work
    if kind.needs == "regions":
        request.labels(computing)
    elif kind.needs == "depth":
        project.analysis.depth(computing)
    kind.write(request, replace(target, progress=span(target.progress, 0.4, 1)))


def _write_labels(labels: "Array", request: Request, target: Target) -> None:
    io.write_labels(
        target.path,
        target.arranged(labels, request.project.field),
        **target.map_options(request.project.field),
    )


def _regions(request: Request, target: Target) -> None:
    _write_labels(request.labels(), request, target)


def _objects(request: Request, target: Target) -> None:
    """In the smallest dtype that holds their numbers."""
    import numpy as np

    from lfseg.io.formats.base import mapped

    numbers = request.numbers
    objects = request.rays.renumbered(request.rays.counts().keys() - numbers, 0)
    _write_labels(mapped(objects, np.min_scalar_type(max(numbers, default=0))), request, target)


def _mask(request: Request, target: Target) -> None:
    """White, so that a picture of it shows something."""
    from lfseg.io.formats.base import mapped

    _write_labels(mapped(request.mask(), "uint8", lambda view: view * 255), request, target)


def _cutouts(request: Request, target: Target) -> None:
    source = request.project.field
    order_of = source if target.input_order else None
    io.write_cutouts(target.path, source, request.mask(), order_of=order_of, **target.options)


def _disparity(request: Request, target: Target) -> None:
    values = target.arranged(request.project.analysis.depth().disparity, request.project.field)
    io.write_disparity(
        target.path, values, depth_scale=request.scale, **target.map_options(request.project.field)
    )


def _views(request: Request, target: Target) -> None:
    target.write_views(request.project.field, request.project.field)


def _overview(request: Request, target: Target) -> None:
    picture = io.overview(request.project.field, request.labels(), request.project.disparity)
    io.write_image(target.path, picture, overwrite=target.overwrite)


def _catalogue(request: Request, target: Target) -> None:
    request.project.save_catalogue(target.path, target.overwrite)


KINDS = {
    "mask": Kind(
        _mask,
        "255 on the objects",
        ("objects", "view"),
        "objects",
        ("Mask of {}", "Mask of all objects"),
        ("", *_ARRAYS),
    ),
    "cutouts": Kind(
        _cutouts, "the objects' pixels with alpha", ("objects",), "objects", ("Cut-outs of {}",), ("",)
    ),
    "objects": Kind(
        _objects, "each ray's object", ("objects", "view"), "objects", ("All objects, by number",)
    ),
    "labels": Kind(
        _regions, "the regions of one level", ("regions", "view"), "regions", ("Regions of this level",)
    ),
    "disparity": Kind(
        _disparity, "or distance", ("metres", "view"), "depth", ("Disparity",), (*_ARRAYS, ".pfm", "")
    ),
    "views": Kind(_views, "as they came", ("view",), None, ("Views",), ("", *_ARRAYS)),
    "overview": Kind(
        _overview,
        "a view and its EPIs with contours",
        ("regions",),
        "regions",
        ("Overview picture",),
        (".png",),
    ),
    "catalogue": Kind(_catalogue, "the objects' numbers, names and colours as JSON"),
}
