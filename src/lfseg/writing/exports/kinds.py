"""The kinds of export, and how each is written."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from lfseg import io
from lfseg.core.errors import OutputError
from lfseg.core.progress import span
from lfseg.writing.exports.request import Request
from lfseg.writing.exports.target import FILMS, Target

_IGNORED = 255  # the class that code for semantic segmentation commonly leaves out
_ARRAYS = (".npy", ".tif", ".h5", ".mat")
_FOLDER_FIRST = ("", *_ARRAYS)
_ONE_FORM = _JSON, _CSV, _PLY = (".json",), (".csv",), (".ply",)


class Kind(NamedTuple):
    """One thing that can be exported."""

    write: Callable[[Request, Target], None]
    #: What it is, in the command's help.
    summary: str
    #: The fields of `Request` and `Target` that apply to it.
    options: tuple[str, ...] = ()
    #: What a project must have for it. The command computes depth and regions, and the panel asks for them.
    needs: Literal["depth", "regions", "objects"] | None = None
    #: The suffixes that the panel offers, the usual one first; "" is a folder.
    forms: tuple[str, ...] = (*_ARRAYS, "")


def export(kind: Kind, request: Request, target: Target) -> Path:
    """Write one export, after computing what the project lacks for it. Gives the path that was written."""
    project, computing = request.project, span(target.progress, 0, 0.4)
    path = target.final_path(project.field)
    io.check_inputs_stay(path, project.field)
    if kind.forms in _ONE_FORM and path.suffix.lower() not in kind.forms:
        raise OutputError(f"Cannot write {path}: name a {kind.forms[0]} file.")
    _ = request.numbers, request.scale, target.view_in(project.field)  # which refuse a bad choice before work
    if kind.needs == "regions":
        request.labels(computing)
    elif kind.needs == "depth":
        project.analysis.depth(computing)
    kind.write(request, replace(target, progress=span(target.progress, 0.4, 1), facts=request.facts))
    return path


def _regions(request: Request, target: Target) -> None:
    target.write_labels(request.labels(), request.project.field, {})


def _objects(request: Request, target: Target) -> None:
    """In the smallest dtype that holds their numbers."""
    import numpy as np

    from lfseg.reading.formats.base import mapped

    objects = mapped(request.rays, np.min_scalar_type(max(request.numbers, default=0)))
    target.write_labels(objects, request.project.field, request.legend)


def _classes(request: Request, target: Target) -> None:
    import numpy as np

    from lfseg.reading.formats.base import mapped

    classes, class_of = request.classes(_IGNORED)
    numbers, values = np.array(sorted({0: 0, **class_of}.items())).T
    labels = mapped(
        request.rays,
        np.min_scalar_type(max(classes, default=0)),
        lambda view: values[numbers.searchsorted(view)],
    )
    target.write_labels(labels, request.project.field, classes)


def _mask(request: Request, target: Target) -> None:
    """White, so that a picture of it shows something."""
    from lfseg.reading.formats.base import mapped

    target.write_labels(mapped(request.mask(), "uint8", lambda view: view * 255), request.project.field, None)


def _coco(request: Request, target: Target) -> None:
    """On the user's pictures if each view is one, or else on those that an export of the views writes."""
    import numpy as np

    from lfseg.writing.export import missing_views
    from lfseg.writing.forms import view_names

    source, facts = request.project.field, dict(target.facts or {})
    if (names := source.source.names) is not None:
        objects = io.to_files(request.rays, source)
    else:
        objects, facts["pictures"] = io.in_input_order(request.rays, source), "views"
        names = np.reshape(view_names(io.in_input_order(source.views, source), "views"), objects.shape[:2])
    (classes, class_of), missing = request.classes(), missing_views(source, source)
    io.write_coco(
        target.path,
        objects,
        request.legend,
        classes,
        class_of,
        names=names,
        missing=missing,
        facts=facts,
        **target.options,
    )


def _table(request: Request, target: Target) -> None:
    from lfseg.reading.mapping import place_in_input

    source = request.project.field
    rows = request.table(target.view_in(source), others=target.view is None)
    for row in rows:
        row["row"], row["col"] = place_in_input(source, (row["row"], row["col"]))
    io.write_table(target.path, rows, facts=target.facts, overwrite=target.overwrite)


def _cloud(request: Request, target: Target) -> None:
    io.write_cloud(target.path, request.cloud(), facts=target.facts, overwrite=target.overwrite)


def _rgbd(request: Request, target: Target) -> None:
    source = request.project.field
    view = target.view_in(source)
    picture = io.colour_and_depth(source.picture(*view), request.project.analysis.depth().disparity[view])
    io.write_image(target.path, picture, facts=target.facts, overwrite=target.overwrite)


def _cutouts(request: Request, target: Target) -> None:
    from lfseg.project.captures import capture_of

    source = request.project.field
    io.write_cutouts(
        target.path,
        source,
        request.mask(),
        disparity=request.project.analysis.depth(span(target.progress, 0, 0.3)).scene,
        view=None if target.view is None else target.view_in(source),
        choke=target.choke or 0,
        feather=target.feather or 0,
        order_of=source,
        originals=capture_of(request.project),
        **replace(target, progress=span(target.progress, 0.3, 1)).picture_options,
    )


def _parallax(request: Request, target: Target) -> None:
    scene = request.project.analysis.depth().scene
    io.write_animation(target.path, scene.field, disparity=scene, **target.film_options)


def _disparity(request: Request, target: Target) -> None:
    disparity = request.project.analysis.depth().disparity
    target.write_disparity(disparity, request.project.field, request.scale)


def _views(request: Request, target: Target) -> None:
    target.write_views(request.project.field, request.project.field)


def _overview(request: Request, target: Target) -> None:
    picture = io.overview(request.project.field, request.labels(), request.project.disparity)
    io.write_image(target.path, picture, facts=target.facts, overwrite=target.overwrite)


def _review(request: Request, target: Target) -> None:
    from lfseg.reading.mapping import place_in_input
    from lfseg.review.sheet import contact_sheet

    request.mask()  # which refuses if there are no objects
    scene, objects = request.project.analysis.depth(span(target.progress, 0, 0.5)).scene, request.rays
    names = {number: entry.name for number, entry in request.legend.items()}
    sheet = contact_sheet(
        scene, objects, names, partial(place_in_input, scene.field), span(target.progress, 0.5, 1)
    )
    io.write_image(target.path, sheet, facts=target.facts, overwrite=target.overwrite)


def _catalogue(request: Request, target: Target) -> None:
    request.project.save_catalogue(target.path, target.overwrite)


KINDS = {
    "mask": Kind(_mask, "255 on the objects", ("objects", "view"), "objects", _FOLDER_FIRST),
    "cutouts": Kind(
        _cutouts,
        "the objects with soft alpha",
        ("objects", "view", "exposure", "choke", "feather"),
        "objects",
        ("",),
    ),
    "objects": Kind(_objects, "each ray's object", ("objects", "view"), "objects"),
    "classes": Kind(_classes, "each ray's class", ("objects", "view"), "objects", _FOLDER_FIRST),
    "coco": Kind(_coco, "the objects of each view, for training", ("objects",), "objects", _JSON),
    "table": Kind(_table, "the objects' measurements", ("objects", "view"), "depth", _CSV),
    "cloud": Kind(_cloud, "the scene's points", ("objects",), "depth", _PLY),
    "labels": Kind(_regions, "the regions of one level", ("regions", "view"), "regions"),
    "disparity": Kind(_disparity, "or distance", ("metres", "view"), "depth", (*_ARRAYS, ".pfm", "")),
    "views": Kind(_views, "as they came", ("view", "layout", "exposure"), None, _FOLDER_FIRST),
    "parallax": Kind(
        _parallax, "a film in which the camera circles", ("seconds", "fps", "exposure"), "depth", FILMS
    ),
    "rgbd": Kind(_rgbd, "a view with its depth beside it", ("view",), "depth", (".png", ".jpg")),
    "overview": Kind(_overview, "a view and its EPIs with contours", ("regions",), "regions", (".png",)),
    "review": Kind(
        _review,
        "a sheet of the objects in the outer and doubtful views",
        ("objects",),
        "objects",
        (".png", ".jpg"),
    ),
    "catalogue": Kind(_catalogue, "the objects' numbers, names and colours as JSON"),
}
