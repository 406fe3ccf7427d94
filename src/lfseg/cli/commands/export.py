"""``lfseg export``."""

import argparse
import sys

from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.options import add_level, add_view, chosen_target
from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.errors import InputError
from lfseg.core.progress import span
from lfseg.exports import KINDS, Request, export


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add = parser.add_argument
    add(
        "what", choices=list(KINDS), help="; ".join(f"{name}: {kind.summary}" for name, kind in KINDS.items())
    )
    add_output(parser, "OUT.npy, .tif, .h5, .png or a folder; .pfm holds the disparity of one view")
    add_level(parser)
    add("--objects", type=int, nargs="+", metavar="N", help="only these objects")
    add("--metres", action="store_true", default=None, help="write distance, where the camera is known")
    add_view(parser, "only this view")


def run(args: argparse.Namespace) -> None:
    kind = KINDS[args.what]
    for option in sorted({option for each in KINDS.values() for option in each.options} - {*kind.options}):
        if getattr(args, option) is not None:
            raise InputError(f"--{option} does not apply to {args.what}.")
    check_output(args, args.path)
    with progress_bar() as progress:
        project = open_project(args.path, progress=span(progress, 0, 0.1), **read_options(args))
        request = Request(project, args.regions, args.objects, bool(args.metres))
        export(kind, request, chosen_target(args, span(progress, 0.1, 1)))
    if args.what == "objects" and project.objects.is_empty:
        print(f"lfseg: {args.path} has no objects yet, so every label is 0.", file=sys.stderr)
