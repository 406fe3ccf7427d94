"""``lfseg evaluate``."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import lfseg
from lfseg.cli import companions, scores
from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.options import add_level
from lfseg.cli.terminal import progress_bar
from lfseg.core.errors import InputError, LightFieldError
from lfseg.core.progress import Progress, span
from lfseg.writing.exports import Request

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.project import Project

_FILES = {
    "labels": "any tool's labels",
    "disparity": "any tool's disparity",
    "true_labels": "the true labels",
    "true_disparity": "the true disparity",
}
_RESULTS = ("labels", "disparity")


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser, many=True, optional=True)
    add = parser.add_argument
    for name, what in _FILES.items():
        add(f"--{name.replace('_', '-')}", metavar="FILE", help=f"{what}, of the centre view or all")
    add("--compare", action="store_true", help="score lfseg beside the file: same views, as many regions")
    level = parser.add_mutually_exclusive_group()
    add_level(level)
    level.add_argument("--objects", action="store_true", help="score a project's objects, not its regions")
    add("--threshold", type=float, default=0.07, metavar="D", help="a bad pixel's error (default: 0.07)")
    add("--border", type=int, default=0, metavar="N", help="disparity's margin to leave out (HCI: 15)")
    add("--json", action="store_true", help="print JSON, with shares from 0 to 1")
    parser.epilog = (
        "A dataset as PATH gives its own truth and cameras. Without --labels or --disparity, lfseg's own "
        f"results are scored: a project's, or new ones. {companions.HELP}"
    )


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    _check(args)
    paths = list(dict.fromkeys(args.paths))
    if len(paths) < 2:
        with progress_bar() as progress:
            source = paths[0] if paths else None
            card = _score(args, source, _files(args, source, many=False), progress)
        print(scores.of_one(card, args.json))
        return 0

    cards: dict[str, scores.Card] = {}
    users: dict[Path, Path] = {}
    with progress_bar() as progress:
        for turn, path in enumerate(paths):
            try:
                files = _files(args, path, many=True)
                for file in files.values():
                    if users.setdefault(file, path) != path:
                        raise InputError(f"{file} belongs to {users[file]}. Name one for each light field.")
                share = span(progress, turn / len(paths), (turn + 1) / len(paths))
                cards[str(path)] = _score(args, path, files, share)
            except (LightFieldError, OSError) as error:
                tqdm.write(f"lfseg: {path}: {error}", file=sys.stderr)
    if cards:
        print(scores.of_many(cards, args.json))
    return int(len(cards) < len(paths))


def _check(args: argparse.Namespace) -> None:
    given = args.labels is not None or args.disparity is not None
    if not given and not args.paths:
        raise InputError("There is nothing to score. Give --labels, --disparity or a light field.")
    if args.compare and not (given and args.paths):
        raise InputError("--compare needs a light field, and --labels or --disparity to compare with.")
    if given and not args.compare and (args.objects or args.regions is not None):
        raise InputError("--regions and --objects do not apply to a file. Add --compare to score both.")


def _files(args: argparse.Namespace, source: Path | None, many: bool) -> dict[str, Path]:
    patterns = {name: pattern for name in _FILES if (pattern := getattr(args, name)) is not None}
    return {
        name: Path(pattern) if source is None else companions.find(companions.anchored(pattern, many), source)
        for name, pattern in patterns.items()
    }


def _score(
    args: argparse.Namespace, source: Path | None, files: dict[str, Path], progress: Progress
) -> scores.Card:
    """The scores of the files, of lfseg's own results, or of both."""
    from lfseg.io import read_disparity, read_labels
    from lfseg.reading.truth import has_wrong_sign

    project = None if source is None else open_project(source, **read_options(args))
    field = project.field if project else None
    truth: dict[str, Any] = {}
    if field is not None:
        truth = {name: getattr(field, name) for name in ("true_labels", "true_disparity", "cameras")}
    given: dict[str, Array] = {}
    for name, path in files.items():
        read = read_labels if name.endswith("labels") else read_disparity
        (given if name in _RESULTS else truth)[name] = read(path, field=field, input_order=True)
    if (
        field
        and "true_disparity" in files
        and has_wrong_sign(field, field.check_rays(truth["true_disparity"], "true disparity"))
    ):
        raise InputError(
            f"{files['true_disparity']} fits the views only with the opposite sign. Larger must mean nearer."
        )
    if "disparity" in given and truth.get("true_disparity") is None:
        raise InputError("There is no true disparity. Give --true-disparity, or a dataset that has its own.")
    entrants: dict[str, dict[str, Any]] = {"given": given} if given else {}
    if project is not None and (args.compare or not given):
        entrants["lfseg"] = _own(args, project, given, span(progress, 0, 0.3))
    card = {}
    for turn, (who, maps) in enumerate(entrants.items()):
        share = span(progress, 0.3 + 0.7 * turn / len(entrants), 0.3 + 0.7 * (turn + 1) / len(entrants))
        card[who] = lfseg.metrics.evaluate(
            **maps, **truth, threshold=args.threshold, border=args.border, progress=share
        )
    return card


def _own(
    args: argparse.Namespace, project: "Project", given: dict[str, "Array"], progress: Progress
) -> dict[str, "Array"]:
    """lfseg's results. Beside `given` maps, they are of the same kinds and views, and as fine."""
    labels: Array
    if args.objects:
        if project.objects.is_empty:
            raise InputError(f"The project on {project.field.name} has no objects to score.")
        labels = project.objects
    else:
        hierarchy = project.segment(progress=progress)
        if args.regions is None and "labels" in given:
            count = round(lfseg.metrics.regions(given["labels"]))
            labels = hierarchy.labels(min(count, hierarchy.n_leaves))
        else:
            labels = Request(project, args.regions).labels()
    own = {"labels": labels, "disparity": project.disparity}
    return {
        name: result[lfseg.io.view_from_input(project.field)]
        if name in given and given[name].ndim == 2
        else result
        for name, result in own.items()
        if result is not None and (name in given or not given)
    }
