"""Parse the command line, run one command, and turn errors into one message.

Each command is a module of `lfseg.cli.commands` with ``configure(parser)`` and ``run(args)``. Only the one
that is named is imported, and it imports the library inside ``run``, so that help comes at once.
"""

import argparse
import glob
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from lfseg.core.errors import LightFieldError

COMMANDS = {
    "view": "open a light field, a project or the sample in napari",
    "info": "show a light field's grid, size and disparity range, and all that was inferred",
    "depth": "estimate disparity, for one view or all",
    "segment": "compute depth and the whole hierarchy of regions, and save them as a project",
    "export": "write a project's labels, objects, disparity, views and more",
    "dataset": "turn a folder of projects into one training set, as COCO or for YOLO",
    "calibrate": "give a project its camera, so that depth comes in metres",
    "find": "find all the objects of a scene, in all views, with a pretrained model",
    "scribble": "turn scribbles on one view into objects in all views",
    "propagate": "carry the labels of one view to all views",
    "track": "follow the objects of one frame through all frames and views of a video",
    "flatten": "remove texture and keep object edges, in all views",
    "sketch": "draw all views in pencil, or as an abstraction",
    "refocus": "make one picture with a chosen focus and blur",
    "evaluate": "score any tool's labels or disparity against the truth",
    "sample": "write the built-in sample light field, with its truth",
}


def make_parser(named: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """The parser, with the options of the commands in `named`."""
    parser = argparse.ArgumentParser(
        prog="lfseg", description="Depth, regions and objects for every view of a 4D light field."
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in named:
            module = import_module(f"lfseg.cli.commands.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it cannot encode every name
            stream.reconfigure(errors="backslashreplace")
    parser = make_parser(words[:1])
    args = parser.parse_args(words)
    if args.version:
        from importlib.metadata import version

        print(f"lfseg {version('napari-lfseg')}")
        return 0
    if args.command is None:
        parser.error("name a command; lfseg --help lists them")
    if hasattr(args, "paths"):
        args.paths = _captures([path for pattern in args.paths for path in _expanded(pattern)])
    elif getattr(args, "path", None):
        args.path, *others = _expanded(args.path)
        if others:
            parser.error(f"{args.command} takes one light field, but both {args.path} and {others[0]} fit")
    for decoder in ("tifffile", "imagecodecs"):  # what matters in their logs is raised as an error
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    try:
        return args.run(args) or 0
    except (LightFieldError, OSError, MemoryError) as error:
        print(f"lfseg: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("lfseg: interrupted", file=sys.stderr)
        return 130


def _captures(paths: list[Path]) -> list[Path]:
    """Without what labelling has left beside them, and ``scenes/*`` takes in: projects, classes and sets."""
    stems = {
        path.parent / name for path in paths if path.suffix != ".lfseg" for name in (path.stem, path.name)
    }

    def is_ours(path: Path) -> bool:
        is_project = path.suffix == ".lfseg" and path.with_suffix("") in stems
        return is_project or path.name.lower() == "classes.json" or (path / "dataset.lfseg.json").is_file()

    return [path for path in paths if not is_ours(path)] or paths


def _expanded(pattern: Path) -> list[Path]:
    """What ``scenes/*`` stands for, which the shells of Windows pass on as it is. A bracket is a bracket."""
    fits = [] if os.path.lexists(pattern) else glob.glob(str(pattern).replace("[", "[[]"))  # noqa: PTH207
    return sorted(map(Path, fits)) or [pattern]
