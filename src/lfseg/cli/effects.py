"""What the commands for effects share: the sources of labels, masks and depth, and the forms of output."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.options import add_level, add_view, chosen_level, chosen_objects
from lfseg.cli.terminal import add_output, check_output
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, span

if TYPE_CHECKING:
    import numpy as np

    from lfseg.core.lazy import Array
    from lfseg.lightfield import LightField
    from lfseg.project import Project

_PICTURES = (".png", ".jpg", ".jpeg")
_ARRAYS = (".npy", ".h5", ".hdf5")
_ANIMATIONS = (".gif", ".webp")
_WEIGHTS = {
    "spatial": "between neighbours in a view",
    "angular": "between the rays at one pixel of neighbouring views",
    "segmentation": "between any two rays of a region",
}


def add_flattening(parser: argparse.ArgumentParser) -> None:
    """Add the input, the output and the options of `lfseg.flatten`."""
    add_source(parser)
    add_output(
        parser, "a picture (.png, .jpg), an animation (.webp, .gif) or all views (.npy, .tif, .h5, a folder)"
    )
    add_view(parser, "write a picture of this view")
    labels = parser.add_mutually_exclusive_group()
    add_level(labels)
    labels.add_argument(
        "--labels", type=Path, metavar="FILE", help="flatten these labels, of the centre or all views"
    )
    labels.add_argument("--by-objects", action="store_true", help="flatten the project's objects")
    for name, between in _WEIGHTS.items():
        parser.add_argument(
            f"--{name}",
            type=float,
            default=1.0,
            metavar="W",
            help=f"the weight of differences {between} (default: 1)",
        )


def add_source(parser: argparse.ArgumentParser) -> None:
    """Add the light field or project, and ``--disparity``."""
    add_input(parser)
    parser.add_argument("--disparity", type=Path, metavar="FILE", help="use this map, and estimate none")


def add_mask(parser: argparse.ArgumentParser) -> None:
    """Add the ways to give a mask."""
    mask = parser.add_mutually_exclusive_group()
    mask.add_argument(
        "--objects",
        type=int,
        nargs="+",
        metavar="N",
        help="the project's objects that are the mask (default: all)",
    )
    mask.add_argument(
        "--mask", type=Path, metavar="FILE", help="a mask of the centre or all views, 0 outside"
    )
    mask.add_argument("--no-mask", action="store_true", help="leave the project's objects aside")


def guard_output(args: argparse.Namespace) -> None:
    """Refuse an output that exists or that is an input, before any work."""
    check_output(args, args.path, *(getattr(args, name, None) for name in ("disparity", "labels", "mask")))


def load(args: argparse.Namespace, progress: Progress) -> "Project":
    """The project, or a new one on the light field, with the disparity that was given."""
    from lfseg.io import read_disparity

    project = open_project(args.path, progress=span(progress, 0, 0.7), **read_options(args))
    if args.disparity is not None:
        project.use_disparity(read_disparity(args.disparity, field=project.field), span(progress, 0.7, 1))
    return project


def find_mask(args: argparse.Namespace, project: "Project") -> "Array | None":
    """The mask that the options name; None if there is none."""
    from lfseg.io import read_labels

    if args.mask is not None:
        return read_labels(args.mask, field=project.field)
    numbers = chosen_objects(args, project)
    if args.no_mask or project.objects.is_empty:
        return None
    if not args.objects and project.objects[project.field.centre].all():
        raise InputError(
            f"Objects {numbers} of {args.path} fill the picture. Choose some with --objects, or --no-mask."
        )
    return project.objects.mask(numbers)


def find_labels(args: argparse.Namespace, project: "Project", progress: Progress) -> "Array":
    """The labels to flatten."""
    from lfseg.io import read_labels

    project.field.check_view(args.view)
    if args.labels is not None:
        return read_labels(args.labels, field=project.field)
    if args.by_objects:
        if project.objects.is_empty:
            raise InputError(f"{args.path} has no objects to flatten. Leave out --by-objects to use regions.")
        return project.objects.snapshot()
    return chosen_level(args, project.segment(progress=progress))


def weights(args: argparse.Namespace) -> dict[str, float]:
    """The weights of `lfseg.flatten`."""
    return {name: getattr(args, name) for name in _WEIGHTS}


def write_field(args: argparse.Namespace, field: "LightField", progress: Progress) -> None:
    """Write a result in the form that the output's name and ``--view`` ask for."""
    from lfseg import io

    suffix = args.output.suffix.lower()
    if args.view is not None or suffix in _PICTURES:
        write_picture(args, field, field.views[field.check_view(args.view)])
    else:
        write = io.write_animation if suffix in _ANIMATIONS else io.write_views
        write(args.output, field, overwrite=args.overwrite, progress=progress)


def write_picture(args: argparse.Namespace, field: "LightField", pixels: "np.ndarray") -> None:
    """Write pixels on a light field's scale: as they are to an array, and ready to show to a picture."""
    from lfseg.effects import for_display
    from lfseg.io import write_image

    raw = args.output.suffix.lower() in _ARRAYS
    write_image(args.output, pixels if raw else for_display(field, pixels), overwrite=args.overwrite)
