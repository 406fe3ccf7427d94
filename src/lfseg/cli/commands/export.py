"""``lfseg export``."""

import argparse
import sys
from typing import TYPE_CHECKING

from lfseg.cli.effects import write_picture
from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.options import add_level, add_view, chosen_level, chosen_objects, scale_in_metres
from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.errors import InputError
from lfseg.core.progress import span

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.project import Project

#: What can be exported, and the options that apply to it.
_KINDS = {
    "labels": {"regions", "view", "input_order"},
    "objects": {"objects", "view", "input_order"},
    "disparity": {"metres", "view", "input_order"},
    "views": {"view", "input_order"},
    "overview": {"regions"},
    "cutouts": {"objects"},
    "catalogue": set(),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument(
        "what",
        choices=list(_KINDS),
        help="labels are the regions of one level, cutouts the objects' pixels with alpha, "
        "and the catalogue their numbers, names and colours as JSON",
    )
    add_output(parser, "OUT.npy, .tif, .h5, .png or a folder; .pfm holds the disparity of one view")
    add_level(parser)
    parser.add_argument("--objects", type=int, nargs="+", metavar="N", help="only these objects")
    parser.add_argument(
        "--metres", action="store_true", default=None, help="write distance, where the camera is known"
    )
    views = parser.add_mutually_exclusive_group()
    add_view(views, "only this view")
    views.add_argument(
        "--input-order",
        action="store_true",
        default=None,
        help="put the views in the order of the original files",
    )


def run(args: argparse.Namespace) -> None:
    for option in sorted(set().union(*_KINDS.values()) - _KINDS[args.what]):
        if getattr(args, option) is not None:
            raise InputError(f"--{option.replace('_', '-')} does not apply to {args.what}.")
    output = check_output(args, args.path)
    from lfseg import io

    with progress_bar() as progress:
        project = open_project(args.path, progress=span(progress, 0, 0.1), **read_options(args))
        field, computing = project.field, span(progress, 0.1, 0.4)
        writing = {"overwrite": args.overwrite, "progress": span(progress, 0.4, 1)}
        numbers = chosen_objects(args, project)
        scale = scale_in_metres(field, args.path) if args.metres else None
        match args.what:
            case "labels":
                labels = chosen_level(args, project.segment(progress=computing))
                io.write_labels(output, _arranged(args, project, labels), **writing)
            case "objects":
                io.write_labels(output, _arranged(args, project, _objects(project, numbers)), **writing)
            case "disparity":
                disparity = (
                    project.estimate_depth(progress=computing) if project.scene is None else project.disparity
                )
                io.write_disparity(output, _arranged(args, project, disparity), depth_scale=scale, **writing)
            case "views" if args.view is not None:
                write_picture(args, field, field.views[field.check_view(args.view)])
            case "views":
                io.write_views(
                    output, io.in_input_order(field.views, field) if args.input_order else field, **writing
                )
            case "overview":
                labels = chosen_level(args, project.segment(progress=computing))
                picture = io.overview(field, labels, project.disparity)
                io.write_image(output, picture, overwrite=args.overwrite)
            case "cutouts":
                if project.objects.is_empty:
                    raise InputError(f"{args.path} has no objects to cut out. Make some with: lfseg view")
                io.write_cutouts(output, field, project.objects.mask(numbers), **writing)
            case "catalogue":
                project.save_catalogue(output, args.overwrite)
    if args.what == "objects" and project.objects.is_empty:
        print(f"lfseg: {args.path} has no objects yet, so every label is 0.", file=sys.stderr)


def _objects(project: "Project", numbers: list[int]) -> "Array":
    """In the smallest dtype that holds their numbers."""
    import numpy as np

    from lfseg.core.lazy import PerView

    objects = project.objects.snapshot().renumbered(project.catalogue.keys() - numbers, 0)
    dtype = np.min_scalar_type(max(numbers, default=0))
    return PerView(objects.shape, dtype, lambda row, col: objects[row, col].astype(dtype))


def _arranged(args: argparse.Namespace, project: "Project", array: "Array") -> "Array":
    """One view, or all in the order that was asked for."""
    from lfseg.io import in_input_order

    if args.view is not None or args.output.suffix.lower() == ".pfm":
        return array[project.field.check_view(args.view)]
    return in_input_order(array, project.field) if args.input_order else array
