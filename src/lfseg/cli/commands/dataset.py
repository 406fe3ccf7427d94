"""``lfseg dataset``."""

import argparse
import sys
from pathlib import Path

from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.progress import span


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="a folder of projects")
    add_output(parser, "a folder for the pictures and their labels")
    add(
        "--format",
        type=str.lower,
        choices=("coco", "yolo"),
        default="coco",
        help="coco has exact masks (default), and yolo polygons",
    )
    add("--views", default="all", help="centre, all (default), or how many to spread over each grid")
    add(
        "--val",
        type=float,
        default=0.2,
        metavar="SHARE",
        help="of the captures, for validation (default: 0.2)",
    )


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from lfseg.io import TrainingSet

    output = check_output(args)
    with progress_bar() as progress:
        found = TrainingSet.of(args.folder, span(progress, 0, 0.1))
        for warning in found.warnings:
            tqdm.write(f"lfseg: {warning}", file=sys.stderr)
        split = found.write(
            output,
            args.format,
            args.views,
            args.val,
            overwrite=args.overwrite,
            progress=span(progress, 0.1, 1),
        )
    print(f"Saved {output}: {split}.")
