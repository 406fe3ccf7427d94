"""The options that several commands share: how depth is found, and which view or level to take."""

import argparse
from pathlib import Path
from typing import Any

from lfseg.cli.batch import is_batch
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.writing.exports import Target


def add_depth(parser: argparse.ArgumentParser) -> None:
    """Add ``--range`` and ``--cue``, and ``--disparity`` for a map in their place."""
    add = parser.add_argument_group("depth").add_argument
    add(
        "--range",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="search these disparities (default: found)",
    )
    add(
        "--cue",
        choices=["correspondence", "defocus", "both"],
        help="what is matched (default: correspondence)",
    )
    add("--disparity", type=Path, metavar="FILE", help="use this map, of the centre or all views")


def matching_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options of `add_depth` that were given, as arguments of `lfseg.estimate_disparity`."""
    matching = {name: value for name, value in [("disparity_range", args.range), ("cue", args.cue)] if value}
    if args.disparity and matching:
        raise InputError("With --disparity nothing is matched, so --range and --cue do not apply.")
    if args.disparity and is_batch(args):
        raise InputError("--disparity is the map of one light field, so it does not go with a run over many.")
    return matching


def add_view(parser: argparse.ArgumentParser, what: str) -> None:
    """Add ``--view``, which counts in the order of the files."""
    parser.add_argument("--view", type=int, nargs=2, metavar=("ROW", "COL"), help=what)


def chosen_target(args: argparse.Namespace, progress: Progress) -> Target:
    """Where the output goes, with the options of `add_view` and `add_film`."""
    film = {name: getattr(args, name, None) for name in ("exposure", "seconds", "fps")}
    return Target(args.output, args.view, args.overwrite, progress, **film)


def add_film(parser: argparse.ArgumentParser) -> None:
    """Add ``--exposure``, ``--seconds`` and ``--fps``."""
    add = parser.add_argument
    add("--exposure", type=float, metavar="STOPS", help="brighten: each stop doubles the light (default: 0)")
    add("--seconds", type=float, metavar="S", help="the length of a film (default: 2)")
    add("--fps", type=float, metavar="N", help="its frames a second (default: 25)")


def add_level(parser: "argparse._ActionsContainer") -> None:
    """Add ``--regions``."""
    parser.add_argument("--regions", type=int, metavar="N", help="the number of regions (default: 200)")
