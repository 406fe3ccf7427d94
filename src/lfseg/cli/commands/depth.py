"""``lfseg depth``."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import lfseg
from lfseg.cli.batch import add_batch, is_batch, run_batch
from lfseg.cli.inputs import add_input, open_field, read_options
from lfseg.cli.maps import take_disparity
from lfseg.cli.options import add_depth, add_view, matching_options
from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, span
from lfseg.writing.exports import Request, Target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Disparity is in pixels for each step between adjacent views. Larger means nearer."
    add_input(parser, many=True)
    add_output(
        parser, "OUT.npy, .tif, .h5 or a folder for all views, OUT.pfm for one; a folder for many inputs"
    )
    add = parser.add_argument
    add_view(parser, "only this view (.pfm: the centre by default)")
    add("--refine", type=int, metavar="N", help="refine the disparity within each of N regions")
    add("--metres", action="store_true", help="write distance, where the camera is known")
    add("--confidence", type=Path, metavar="FILE", help="also write each ray's confidence, from 0 to 1")
    add("--format", choices=["npy", "tif", "h5", "pfm"], default="npy", help="for many inputs (default: npy)")
    add_batch(parser)
    add_depth(parser)


def run(args: argparse.Namespace) -> int:
    settings: dict[str, Any] = {"reading": read_options(args), "matching": matching_options(args)}
    settings |= {name: getattr(args, name) for name in ("view", "refine", "metres")}
    if is_batch(args):
        if args.confidence:
            raise InputError("--confidence names one light field's file, not many.")
        return run_batch(args, write_depth, f".{args.format}", settings)

    source = args.paths[0]
    output = check_output(args, source, args.disparity)
    if args.confidence:
        if args.confidence.resolve() == output.resolve():
            raise InputError("--confidence and -o name the same file. Choose two names.")
        check_output(argparse.Namespace(**vars(args) | {"output": args.confidence}), source, output)
    with progress_bar() as progress:
        files = {"given": args.disparity, "confidence": args.confidence, "overwrite": args.overwrite}
        write_depth(source, output, progress, **files, **settings)
    unit = "distance in metres" if args.metres else "disparity in pixels a view, larger meaning nearer"
    print(f"Saved {output}: {unit}.")
    return 0


def write_depth(
    source: Path,
    output: Path,
    progress: Progress,
    *,
    reading: dict[str, Any],
    matching: dict[str, Any],
    view: list[int] | None,
    refine: int | None,
    metres: bool,
    given: Path | None = None,
    confidence: Path | None = None,
    overwrite: bool = False,
) -> object:
    """Read one light field and write its disparity."""
    field = open_field(source, progress=span(progress, 0, 0.3), **reading)
    project, target = lfseg.Project(field), Target(output, view, overwrite, span(progress, 0.75, 1))
    scale = Request(project, metres=metres).scale
    target.view_in(field)
    if given is None:
        project.estimate_depth(progress=span(progress, 0.3, 0.6), **matching)
    else:
        take_disparity(project, given, span(progress, 0.3, 0.6))
    target = replace(target, facts=Request(project, refine, metres=metres).facts)
    disparity: Any = (estimate := project.analysis.depth().scene.disparity)
    if refine is not None:
        disparity = lfseg.refine_disparity(
            estimate, Request(project, refine).labels(span(progress, 0.6, 0.75))
        )
    target.write_disparity(disparity, field, scale)
    if confidence is not None:
        middle = [side // 2 for side in field.source.file_grid.shape]
        view = view or (middle if output.suffix.lower() == ".pfm" else None)
        replace(target, path=confidence, view=view).write_confidence(estimate.confidence, field)
    return field
