"""The options that several commands share: how depth is found, and which view, level or objects to take."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.cli.batch import is_batch
from lfseg.core.errors import InputError

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.hierarchy import Hierarchy
    from lfseg.lightfield import DepthScale, LightField
    from lfseg.project import Project

_REGIONS = 200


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


def add_view(parser: "argparse._ActionsContainer", what: str) -> None:
    """Add ``--view``."""
    parser.add_argument("--view", type=int, nargs=2, metavar=("ROW", "COL"), help=what)


def scale_in_metres(field: "LightField", source: Path) -> "DepthScale":
    """What ``--metres`` needs."""
    if field.depth_scale is None:
        raise InputError(f"The camera of {source} is not known, so its disparity has no scale in metres.")
    return field.depth_scale


def add_level(parser: "argparse._ActionsContainer") -> None:
    """Add ``--regions``."""
    parser.add_argument(
        "--regions", type=int, metavar="N", help=f"the number of regions (default: {_REGIONS})"
    )


def chosen_level(args: argparse.Namespace, hierarchy: "Hierarchy") -> "Array":
    """The labels of ``--regions``. Only the default gives way to a light field that has fewer."""
    return hierarchy.labels(min(_REGIONS, hierarchy.n_leaves) if args.regions is None else args.regions)


def chosen_objects(args: argparse.Namespace, project: "Project") -> list[int]:
    """The numbers of ``--objects``, or of all."""
    if missing := sorted(set(args.objects or ()) - project.catalogue.keys()):
        known = ", ".join(map(str, project.catalogue)) or "none"
        raise InputError(f"{args.path} has no object {missing[0]}. Its objects are: {known}.")
    return list(args.objects or project.catalogue)
