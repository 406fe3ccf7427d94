"""``lfseg find``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.cli.batch import tell_outcomes
from lfseg.cli.inputs import read_options
from lfseg.cli.labelling import add_labelling, run_labelling, write_labelling
from lfseg.cli.terminal import progress_bar
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, span

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    add_labelling(parser)
    parser.add_argument(
        "--model",
        metavar="NAME",
        help="a SAM 2.1 model on the Hugging Face hub, or a folder (default: the tiny one)",
    )
    parser.epilog = (
        "With no -o, PATH may be a folder of light fields. Each gets a project beside it, to be reviewed in "
        "the viewer, unless it has one with objects already."
    )


def run(args: argparse.Namespace) -> int:
    from lfseg.labelling.clicks.model import model_name, obtain
    from lfseg.project.dataset.finding import find_in_captures

    if args.output is None and (args.scheduler or args.disparity):
        raise InputError("With --scheduler or --disparity, name the output with -o.")
    model = model_name(args.model)
    if Path(model).is_dir():  # workers start in other folders
        model = str(Path(model).resolve())
    if args.scheduler is None:  # so that a missing model is one message, and not one for each input
        with progress_bar() as progress:
            obtain(model, progress)
    if args.output is None:
        with progress_bar() as progress:
            outcomes = find_in_captures(args.paths, model, progress, **read_options(args))
            return tell_outcomes(outcomes, {"kept": " (it has objects already)"}, warn=True)
    return run_labelling(args, write_found, model=model)


def write_found(source: Path, output: Path, progress: Progress, **settings: Any) -> object:
    """Read one light field, and write the labels of its objects in all views."""
    return write_labelling(_find, source, output, progress, **settings)


def _find(project: "Project", labels: None, view: tuple[int, int], progress: Progress, model: str) -> "Array":
    from lfseg.labelling.clicks.finding import find_objects

    scene = project.analysis.depth(span(progress, 0, 0.3)).scene
    return find_objects(project.field, scene, model=model, progress=span(progress, 0.3, 1))
