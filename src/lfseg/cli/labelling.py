"""What ``scribble``, ``propagate`` and ``find`` share: options, reading a scene's labels, and writing."""

import argparse
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from lfseg import io
from lfseg.cli import companions
from lfseg.cli.batch import add_batch, is_batch, run_batch
from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.maps import take_disparity
from lfseg.cli.options import add_view
from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.errors import InputError, LightFieldError, OutputError
from lfseg.core.progress import Progress, span
from lfseg.writing.exports import Target

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.lightfield import LightField
    from lfseg.project import Project

#: Called with the project, the labels that were read if any, their view, the progress and its own options.
Method: TypeAlias = Callable[..., "Array"]

_EPILOG = (
    "A label image is lossless: indexed, grey, or painted opaquely on black, on white, on a clear layer "
    f"or on a copy of the view. {companions.HELP}"
)


def add_labelling(parser: argparse.ArgumentParser, option: str | None = None, what: str = "") -> None:
    """Add the inputs, the output, and `option` for a file of labels if there is one."""
    add_input(parser, many=True)
    add = parser.add_argument
    parser.set_defaults(marks=None, view=None)
    if option:
        parser.epilog = _EPILOG
        add(option, dest="marks", metavar="FILE", help=what)
        add_view(parser, "the view that was drawn on (default: the one it is named after, or the centre)")
    outputs = "OUT.npy, .tif, .h5, .png, .lfseg or a folder of PNGs; for many inputs, a folder of results"
    add_output(parser, outputs, required=bool(option))
    add("--disparity", metavar="FILE", help="use this map, of the centre or all views, and estimate none")
    add(
        "--format",
        choices=["npy", "tif", "h5", "png", "lfseg"],
        default="npy",
        help="for many inputs (default: npy)",
    )
    add_batch(parser)


def run_labelling(args: argparse.Namespace, job: Callable[..., Any], **options: Any) -> int:
    """Run a job, which passes its arguments on to `write_labelling`, on one light field or many."""
    batch = is_batch(args) or (args.format == "lfseg" and args.output.suffix.lower() != ".lfseg")
    patterns = [pattern and companions.anchored(pattern, batch) for pattern in (args.marks, args.disparity)]
    settings = {"patterns": patterns, "reading": read_options(args), "view": args.view, **options}
    if batch:
        _check_not_stamped(args, patterns[0])
        return run_batch(args, job, f".{args.format}", settings, partial(_files_for, patterns))
    source = args.paths[0]
    output = check_output(args, source, *(_files_for(patterns, source) if source.exists() else ()))
    with progress_bar() as progress:
        field = job(source, output, progress, overwrite=args.overwrite, **settings)
    print(f"Saved {output}: labels for all views.")
    if args.marks and args.frame is None and len(field.source) > 1:
        print(f"lfseg: That is one of {len(field.source)} frames. For all, use lfseg track.", file=sys.stderr)
    return 0


def write_labelling(
    method: Method,
    source: Path,
    output: Path,
    progress: Progress,
    *,
    patterns: list[str | None],
    reading: dict[str, Any],
    view: list[int] | None,
    overwrite: bool = False,
    **options: Any,
) -> "LightField":
    """Read one light field and its labels, and write what `method` makes of them."""
    from lfseg.edits.changes import public_name, with_model
    from lfseg.project.file import has_work
    from lfseg.reading.objects import classes_in

    if has_work(output):
        raise OutputError(f"{output} is a project with work in it, so it is kept. Choose another output.")
    project: Project = open_project(source, progress=span(progress, 0, 0.3), **reading)
    field = project.field
    target = Target(output, view, overwrite, span(progress, 0.8, 1))
    marks, disparity = (pattern and companions.find(pattern, source) for pattern in patterns)
    drawn_on = io.view_from_input(field, view or (marks and io.view_named(field, marks)) or None)
    if view is not None and not marks:
        raise InputError("--view says which view a file of labels was drawn on, so name the file too.")
    labels = io.read_labels(marks, drawn_on, field, input_order=True) if marks else None
    if disparity:
        take_disparity(project, disparity, span(progress, 0.3, 0.4))
    result = method(project, labels, drawn_on, span(progress, 0.4, 0.8), **options)
    if output.suffix.lower() == ".lfseg":
        project.import_labels(result)
        for number, name in classes_in(marks, field, drawn_on).items() if marks else ():
            project.classify(number, name)
        project.history.apply(lambda edits: with_model(edits, options.get("model")))
        project.save(output, progress=span(progress, 0.8, 1))
        return field
    facts = project.provenance
    facts["models"] = [public_name(options.pop("model"))] if "model" in options else []
    facts["settings"]["labelling"] = options | {"view": view}
    replace(target, view=None, facts=facts).write_labels(result, field, {})
    return field


def _check_not_stamped(args: argparse.Namespace, pattern: str | None) -> None:
    """Refuse to put one frame's labels on other frames, where the objects have moved on."""
    for path in args.paths if pattern else ():
        files = []
        with suppress(LightFieldError):  # which the run itself reports
            files = [
                _files_for([pattern], frame) for frame in list(io.rig_frames(path, **read_options(args)))[:2]
            ]
        if len(files) == 2 and files[0] == files[1]:
            raise InputError(
                f"{path} is a video, and {args.marks} shows one frame of it. To follow the objects through "
                f"time, use lfseg track {path} --labels FILE. To label one frame, give --frame."
            )


def _files_for(patterns: list[str | None], source: Path) -> list[Path]:
    return [companions.find(pattern, source) for pattern in patterns if pattern]
