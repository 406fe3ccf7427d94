"""``lfseg scribble``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.cli.labelling import add_labelling, run_labelling, write_labelling
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, span

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    add_labelling(
        parser, "--scribbles", "strokes on one view or on all (default: those saved in the project)"
    )
    parser.add_argument("--no-depth", action="store_true", help="tell objects apart by colour alone")


def run(args: argparse.Namespace) -> int:
    return run_labelling(args, write_objects, use_depth=not args.no_depth)


def write_objects(source: Path, output: Path, progress: Progress, **settings: Any) -> object:
    """Read one light field and its scribbles, and write its objects."""
    return write_labelling(_solve, source, output, progress, **settings)


def _solve(
    project: "Project", scribbles: "Array | None", view: tuple[int, int], progress: Progress, use_depth: bool
) -> "Array":
    from lfseg.edits.marks import sparse_scribbles
    from lfseg.labelling.scribbles import Scribbler, label_values

    if scribbles is None and project.scribbles.is_empty:
        raise InputError("There are no scribbles. Name a picture of them with --scribbles.")
    rays, labels = sparse_scribbles(
        project.field, project.scribbles if scribbles is None else scribbles, view
    )
    label_values(labels)
    scribbler = Scribbler(project.analysis.depth(span(progress, 0, 0.45)).scene, project.hierarchy)
    return scribbler.solve(rays, labels, use_depth, span(progress, 0.45, 1))
