"""``lfseg segment``."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.cli import companions
from lfseg.cli.batch import add_batch, is_batch, run_batch
from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.maps import centred_labels, take_disparity
from lfseg.cli.options import add_depth, matching_options
from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.progress import Progress, span

if TYPE_CHECKING:
    from lfseg.lightfield import LightField

_WEIGHTS = {
    "view_consistency": "regions that are alike in all views",
    "compactness": "round regions",
    "balance": "regions of equal size",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser, many=True)
    add_output(parser, "the project, NAME.lfseg, or a folder for one project for each input")
    add_batch(parser)
    add_depth(parser)
    regions = parser.add_argument_group("regions")
    regions.add_argument(
        "--objects",
        metavar="FILE",
        help=f"labels, or a project, whose objects no region may cross. {companions.HELP}",
    )
    regions.add_argument(
        "--graph", choices=["bundles", "rays"], help="a node for each bundle (default) or ray"
    )
    regions.add_argument(
        "--affinity", choices=["product", "sum"], help="how colour and depth combine (default: product)"
    )
    for name, favoured in _WEIGHTS.items():
        regions.add_argument(
            f"--{name.replace('_', '-')}", type=float, metavar="W", help=f"the weight for {favoured}"
        )


def run(args: argparse.Namespace) -> int:
    from lfseg.project import is_project
    from lfseg.project.container import SUFFIX
    from lfseg.project.file import check_target

    chosen = {name: getattr(args, name) for name in ("graph", "affinity", *_WEIGHTS)}
    settings: dict[str, Any] = {
        "reading": read_options(args),
        "matching": matching_options(args),
        "regions": {name: value for name, value in chosen.items() if value is not None},
    }
    if args.objects:
        settings["objects"] = companions.anchored(args.objects, is_batch(args))
    files = partial(_files_for, settings.get("objects"))
    suffix = args.output.suffix.lower()
    names_folder = suffix != SUFFIX and (args.output.is_dir() or not suffix) and not is_project(args.output)
    if is_batch(args) or (names_folder and args.disparity is None):
        return run_batch(args, make_project, SUFFIX, settings, files)

    output = check_output(args, args.paths[0], args.disparity, *files(args.paths[0]))
    check_target(output, args.overwrite)
    with progress_bar() as progress:
        field = make_project(
            args.paths[0], output, progress, disparity=args.disparity, overwrite=args.overwrite, **settings
        )
    print(f"Saved {output}: depth and regions for {'x'.join(map(str, field.shape))} rays.")
    return 0


def make_project(
    source: Path,
    output: Path,
    progress: Progress,
    *,
    reading: dict[str, Any],
    matching: dict[str, Any],
    regions: dict[str, Any],
    objects: str | None = None,
    disparity: Path | None = None,
    overwrite: bool = False,
) -> "LightField":
    """Read, segment and save one light field."""
    from lfseg.project import Project, is_project
    from lfseg.project.file import has_work

    project = open_project(source, progress=span(progress, 0, 0.2), **reading)
    if has_work(output):
        project.take_work(output)
    before = project.work.described()
    if disparity is not None:
        take_disparity(project, disparity, span(progress, 0.2, 0.5))
    elif matching:
        project.estimate_depth(progress=span(progress, 0.2, 0.5), **matching)
    labels = None
    for path in _files_for(objects, source):
        labels = Project.open(path).objects if is_project(path) else centred_labels(project, path)
    project.segment(
        objects=labels, progress=span(progress, 0.2 if project.scene is None else 0.5, 0.75), **regions
    )
    project.save(output, overwrite and not is_project(output), span(progress, 0.75, 1))
    if lost := [what for what in before if what not in project.work.described()]:
        print(f"lfseg: {output}: the new depth replaces {' and '.join(lost)}.", file=sys.stderr)
    elif project.work.depth and disparity is None:
        print(f"lfseg: {output} keeps its depth, since you may have corrected it.", file=sys.stderr)
    return project.field


def _files_for(pattern: str | None, source: Path) -> list[Path]:
    return [companions.find(pattern, source)] if pattern else []
