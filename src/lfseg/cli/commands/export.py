"""``lfseg export``."""

import argparse
import sys
from dataclasses import replace

from lfseg.cli.commands.calibrate import add_camera, calibrate
from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.options import add_film, add_level, add_view, chosen_target
from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.errors import InputError
from lfseg.core.progress import span
from lfseg.writing.exports import KINDS, Request, export


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add = parser.add_argument
    add(
        "what", choices=list(KINDS), help="; ".join(f"{name}: {kind.summary}" for name, kind in KINDS.items())
    )
    add_output(
        parser, "OUT.npy, .tif, .h5, .mat, .png or a folder; .pfm for one disparity map; .json, .csv or .ply"
    )
    add_level(parser)
    add("--objects", type=int, nargs="+", metavar="N", help="only these objects")
    add("--metres", action="store_true", default=None, help="write distance, where the camera is known")
    add("--as", dest="as_", choices=("lenslet", "mosaic", "quilt"), help="put the views in one image")
    add("--choke", type=float, metavar="PIXELS", help="move the edge of cut-outs in")
    add("--feather", type=float, metavar="PIXELS", help="soften it")
    add_view(parser, "only this view")
    add_film(parser)
    add_camera(parser)


def run(args: argparse.Namespace) -> None:
    from lfseg.project import is_project, is_sequence
    from lfseg.project.captures import capture_of, located

    kind = KINDS[args.what]
    for option in sorted({option for each in KINDS.values() for option in each.options} - {*kind.options}):
        name = {"layout": "as_"}.get(option, option)  # --layout is the input's
        if getattr(args, name) is not None and not (name == "fps" and is_sequence(args.path)):
            raise InputError(f"--{name.rstrip('_')} does not apply to {args.what}.")
    check_output(args, args.path)
    if is_sequence(args.path) and args.frame is None:
        return _export_sequence(args)
    with progress_bar() as progress:
        project = open_project(args.path, progress=span(progress, 0, 0.1), **read_options(args))
        calibrate(project, args, span(progress, 0.1, 0.4))
        request = Request(project, args.regions, args.objects, bool(args.metres))
        target = chosen_target(args, span(progress, 0.4, 1))
        path = export(kind, request, replace(target, layout=args.as_, choke=args.choke, feather=args.feather))
    if args.what in ("objects", "classes", "coco", "table") and project.objects.is_empty:
        beside = None if project.path else located(args.path)[1]
        advice = f" To export your work, name {beside.name}." if beside and is_project(beside) else ""
        print(f"lfseg: {args.path} has no objects yet, so nothing is labelled.{advice}", file=sys.stderr)
    if args.what == "cutouts" and project.field.source.shrink > 1 and capture_of(project) is None:
        print(
            f"lfseg: The photos are not beside {args.path}, so its smaller views were enlarged.",
            file=sys.stderr,
        )
    if args.what == "cloud":
        print(f"Saved {path}. Its unit: {request.cloud().unit}.")
    elif args.as_ == "quilt":
        print(f"Saved {path}: the {project.field.grid[1]} views of the middle row.")
    else:
        print(f"Saved {path}.")


def _export_sequence(args: argparse.Namespace) -> None:
    from lfseg import Sequence, io

    if given := [name for name in ("objects", "metres", "baseline", "focus") if getattr(args, name)]:
        raise InputError(f"--{given[0]} does not apply to a sequence.")
    with progress_bar() as progress:
        sequence, rate = Sequence.open(args.path, **read_options(args)), {"fps": args.fps} if args.fps else {}
        options = {"view": args.view, "overwrite": args.overwrite, "progress": progress}
        io.write_sequence(args.output, sequence, args.what, **options, **rate)
    print(f"Saved {args.output}: all {len(sequence)} frames.")
    if sequence.is_due and args.what != "disparity":
        print(f"lfseg: {args.path} has objects that were not tracked yet. Use lfseg track.", file=sys.stderr)
