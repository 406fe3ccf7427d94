"""``lfseg evaluate``."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.options import add_level, chosen_level
from lfseg.cli.terminal import progress_bar
from lfseg.core.errors import InputError

_FILES = {
    "labels": "any tool's labels",
    "disparity": "any tool's disparity",
    "true_labels": "the true labels",
    "true_disparity": "the true disparity",
}
#: Each score's name in the table, the factor that it is shown with, and its unit.
_ROWS = {
    "achievable_accuracy": ("Achievable segmentation accuracy", 100, "%"),
    "boundary_recall": ("Boundary recall", 100, "%"),
    "undersegmentation_error": ("Undersegmentation error", 1, ""),
    "depth_edge_recall": ("Depth edge recall", 100, "%"),
    "self_similarity_error": ("Self-similarity error", 1, "px"),
    "view_similarity": ("View similarity", 1, ""),
    "compactness": ("Compactness", 1, ""),
    "bad_pixels": ("Bad pixels", 100, "%"),
    "mean_squared_error": ("Mean squared error x 100", 100, ""),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser, optional=True)
    for name, what in _FILES.items():
        option = f"--{name.replace('_', '-')}"
        parser.add_argument(option, type=Path, metavar="FILE", help=f"{what}, of the centre view or all")
    level = parser.add_mutually_exclusive_group()
    add_level(level)
    level.add_argument("--objects", action="store_true", help="score a project's objects, not its regions")
    parser.add_argument(
        "--threshold", type=float, default=0.07, metavar="D", help="the error of a bad pixel (default: 0.07)"
    )
    parser.add_argument(
        "--border",
        type=int,
        default=0,
        metavar="N",
        help="pixels of disparity to leave out all round (HCI: 15)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with shares from 0 to 1")
    parser.epilog = (
        "A dataset as PATH gives its own truth and cameras. A project also gives the results to score, "
        "unless --labels or --disparity does."
    )


def run(args: argparse.Namespace) -> None:
    from lfseg.metrics import evaluate

    maps = _find_maps(args)
    with progress_bar() as progress:
        scores = evaluate(**maps, threshold=args.threshold, border=args.border, progress=progress)
    if args.json:
        print(
            json.dumps(
                {name: score if math.isfinite(score) else None for name, score in scores.items()}, indent=2
            )
        )
        return
    for name, score in scores.items():
        title, factor, unit = _ROWS[name]
        print(f"{title:<34}{factor * score:9.3f} {unit}".rstrip())


def _find_maps(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `lfseg.metrics.evaluate`. A file takes the place of what the path gives."""
    from lfseg.io import read_disparity, read_labels

    maps: dict[str, Any] = {}
    field = None
    own = args.path is not None and args.labels is None and args.disparity is None
    if not own and (args.objects or args.regions is not None):
        raise InputError(
            "--regions and --objects choose from a project, and do not apply to a file to score."
        )
    if args.path is not None:
        project = open_project(args.path, **read_options(args))
        field, hierarchy = project.field, project.hierarchy
        maps = {"true_labels": field.true_labels, "true_disparity": field.true_disparity}
        if own:
            if args.objects and project.objects.is_empty:
                raise InputError(f"{args.path} has no objects to score.")
            regions = hierarchy and chosen_level(args, hierarchy)
            maps |= {"labels": project.objects if args.objects else regions, "disparity": project.disparity}
    for name in _FILES:
        if (path := getattr(args, name)) is not None:
            maps[name] = (read_labels if name.endswith("labels") else read_disparity)(path, field=field)
    if maps.get("labels") is None and maps.get("disparity") is None:
        raise InputError("There is nothing to score. Give --labels, --disparity or a segmented project.")
    if args.disparity is not None and maps.get("true_disparity") is None:
        raise InputError("There is no true disparity. Give --true-disparity, or a dataset that has its own.")
    return maps | {"cameras": field and field.cameras}
