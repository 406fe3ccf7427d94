"""Run a command on many light fields, and say what became of each."""

import argparse
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.cli.inputs import read_options
from lfseg.cli.terminal import check_outside_projects, progress_bar, warn_of
from lfseg.core.errors import InputError, OutputError

if TYPE_CHECKING:
    from lfseg.project.dataset import Outcome

_NOTES = {"skipped": " (up to date)", "kept": " (up to date, and changed since it was made)"}
_KEEPS_DEPTH = " (it keeps its depth, since you may have corrected it)"


def add_batch(parser: argparse.ArgumentParser) -> None:
    """Add ``--scheduler``."""
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the dask cluster with this scheduler")


def is_batch(args: argparse.Namespace) -> bool:
    """Whether the output is a folder with one result for each input, or for each frame of a rig."""
    from lfseg.io import rig_frames

    if len(args.paths) > 1 or args.scheduler is not None:
        return True
    output = getattr(args, "output", None)
    folder = output is not None and (not output.suffix or output.is_dir()) and output.suffix != ".lfseg"
    return folder and any(rig_frames(path, **read_options(args)) for path in args.paths)


def run_batch(
    args: argparse.Namespace,
    job: Callable[..., object],
    suffix: str,
    settings: Mapping[str, Any],
    beside: Callable[[Path], Iterable[Path]] | None = None,
) -> int:
    """Run ``job(source, output, progress, **settings)`` on ``args.paths``, and give the exit status."""
    from lfseg.project.dataset import run_dataset

    folder: Path = args.output
    if suffix and folder.suffix.lower() == suffix:
        raise InputError(f"With many inputs or a scheduler, -o names a folder for the results, not {folder}.")
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder} is a file, but the results need a folder.")
    check_outside_projects(folder / f"NAME{suffix}")
    if args.scheduler is not None:  # dask would log, with a traceback, what comes here as an error
        logging.getLogger("distributed.client").disabled = True
    options = {"beside": beside, "overwrite": args.overwrite, "scheduler": args.scheduler}
    options["reading"] = read_options(args)
    with progress_bar() as progress:
        outcomes = run_dataset(job, args.paths, folder, suffix, settings, progress=progress, **options)
        named = (each._replace(output=folder / each.output.name) for each in outcomes)
        return tell_outcomes(named, _NOTES, warn=args.scheduler is not None)  # a job here warns by itself


def tell_outcomes(outcomes: Iterable["Outcome"], notes: Mapping[str, str], warn: bool) -> int:
    """Print a line for each as it ends, with the note for its status, and give the exit status."""
    from tqdm import tqdm

    counts: Counter[str] = Counter()
    for outcome in outcomes:
        counts[outcome.status] += 1
        if warn:
            warn_of(outcome.source, outcome.notes)
        if outcome.status == "failed":
            named = "" if str(outcome.source) in outcome.cause else f"{outcome.source}: "
            tqdm.write(f"lfseg: {named}{outcome.cause}", file=sys.stderr)
        else:
            note = _KEEPS_DEPTH if outcome.keeps_depth else notes.get(outcome.status, "")
            tqdm.write(f"{outcome.status} {outcome.source} -> {outcome.output}{note}")
            sys.stdout.flush()
    tqdm.write(", ".join(f"{count} {status}" for status, count in sorted(counts.items())))
    return 1 if counts["failed"] else 0
