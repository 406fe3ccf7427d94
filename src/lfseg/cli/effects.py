"""What the commands for effects share: the sources of labels, masks and depth."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.maps import centred_labels, take_disparity
from lfseg.cli.options import add_film, add_level, add_view, chosen_target
from lfseg.cli.terminal import add_output, check_output
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, span
from lfseg.writing.exports import Request, Target

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.project import Project

_WEIGHTS = {
    "spatial": "between neighbours in a view",
    "angular": "between the rays at one pixel of neighbouring views",
    "segmentation": "between any two rays of a region",
}
_RECORDED = {
    *_WEIGHTS,
    "style",
    "lines",
    "regions",
    "objects",
    "focus",
    "blur",
    "aperture",
    "see_past",
    "exposure",
}


def add_flattening(parser: argparse.ArgumentParser) -> None:
    """Add the input, the output and the options of `lfseg.flatten`."""
    add_source(parser)
    add_output(
        parser,
        "a picture (.png, .jpg), a loop (.mp4, .webp, .gif) or all views (.npy, .tif, .h5, a folder)",
    )
    add_view(parser, "write a picture of this view")
    add_film(parser)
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
    if (args.seconds, args.fps) != (None, None) and not chosen_target(args, None).is_film:
        raise InputError("--seconds and --fps are for a film: name a .mp4, .webp or .gif.")


def target(args: argparse.Namespace, project: "Project", progress: Progress) -> Target:
    """Where an effect goes, with a record of its settings."""
    facts = project.provenance
    options = {name: value for name, value in vars(args).items() if name in _RECORDED and value is not None}
    facts["settings"][args.command] = options
    return replace(chosen_target(args, progress), facts=facts)


def load(args: argparse.Namespace, progress: Progress) -> "Project":
    """The project, or a new one on the light field, with the disparity that was given."""
    project = open_project(args.path, progress=span(progress, 0, 0.7), **read_options(args))
    if args.disparity is not None:
        take_disparity(project, args.disparity, span(progress, 0.7, 1))
    return project


def find_mask(args: argparse.Namespace, project: "Project") -> "Array | None":
    """The mask that the options name; None if there is none."""
    if args.mask is not None:
        return centred_labels(project, args.mask)
    numbers = Request(project, objects=args.objects).numbers
    if args.no_mask or project.objects.is_empty:
        return None
    if not args.objects and project.objects[project.field.centre].all():
        raise InputError(
            f"Objects {numbers} of {args.path} fill the picture. Choose some with --objects, or --no-mask."
        )
    return project.objects.mask(numbers)


def find_labels(args: argparse.Namespace, project: "Project", progress: Progress) -> "Array":
    """The labels to flatten."""
    chosen_target(args, None).view_in(project.field)
    if args.labels is not None:
        return centred_labels(project, args.labels)
    if args.by_objects:
        if project.objects.is_empty:
            raise InputError(f"{args.path} has no objects to flatten. Leave out --by-objects to use regions.")
        return project.objects.snapshot()
    return Request(project, args.regions).labels(progress)


def weights(args: argparse.Namespace) -> dict[str, float]:
    """The weights of `lfseg.flatten`."""
    return {name: getattr(args, name) for name in _WEIGHTS}
