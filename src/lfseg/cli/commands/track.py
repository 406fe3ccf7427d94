"""``lfseg track``."""

import argparse
import sys
from pathlib import Path

from lfseg.cli.inputs import add_input, read_options
from lfseg.cli.terminal import add_output, check_output, progress_bar, warn_of
from lfseg.core.errors import InputError
from lfseg.core.progress import span

_DOUBTS = 3  # that are printed


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add = parser.add_argument
    add(
        "--labels", type=Path, metavar="FILE", help="the labels of one frame, unless PATH is a saved sequence"
    )
    add(
        "--start",
        type=int,
        default=0,
        metavar="N",
        help="the frame that they were drawn on, from 0 (default)",
    )
    add("--view", type=int, nargs=2, metavar=("ROW", "COL"), help="the view of them (default: centre)")
    add(
        "--model", metavar="NAME", help="a SAM 2.1 model to help (default: the tiny one, if it is downloaded)"
    )
    add("--no-model", dest="model", action="store_false", default=None, help="use none, which is quicker")
    add_output(
        parser,
        "OUT.npy, .h5 or a folder for the labels; .lfseg for a sequence to correct in the viewer; "
        ".csv for each object's path; .mp4, .webp or .gif for a film",
    )
    parser.epilog = "If it is stopped, the same command goes on where it was."


def run(args: argparse.Namespace) -> None:
    from lfseg import Sequence, io
    from lfseg.project import is_sequence
    from lfseg.reading.objects import classes_in
    from lfseg.writing.sequences import check_sequence_output

    saves = args.output.suffix.lower() == ".lfseg"
    if not (saves and is_sequence(args.path) and args.output.resolve() == args.path.resolve()):
        check_output(args, args.path, args.labels)
    if not saves:
        check_sequence_output(args.output, None, args.overwrite)
    if args.labels is None and not is_sequence(args.path):
        raise InputError("Name a picture with the labels of one frame, with --labels.")
    with progress_bar() as progress:
        sequence = Sequence.open(args.path, progress=span(progress, 0, 0.02), **read_options(args))
        warn_of(args.path, [note for note in sequence[0].field.notes if note.option != "frame"])
        if len(sequence) == 1:
            raise InputError(
                f"{args.path} is one light field, with no frames to follow. Use lfseg propagate."
            )
        if not 0 <= args.start < len(sequence):
            raise InputError(
                f"The frames are counted from 0 to {len(sequence) - 1}, so there is no {args.start}."
            )
        if saves:
            sequence.store.check(args.output.resolve(), args.overwrite)
        if args.labels:
            frame = sequence[args.start]
            view = io.view_from_input(frame.field, args.view or io.view_named(frame.field, args.labels))
            labels = io.read_labels(args.labels, view, frame.field, input_order=True)
            frame.import_labels(labels, view, progress=span(progress, 0.02, 0.04))
            for number, name in classes_in(args.labels, frame.field, view).items():
                if number in frame.catalogue:
                    frame.classify(number, name)
        sequence.track(
            args.start if args.labels else None, model=args.model, progress=span(progress, 0.04, 0.95)
        )
        sequence.keep(finished=True)  # until it is written, which may fail
        if saves:
            sequence.save(args.output, args.overwrite, span(progress, 0.95, 1))
        else:
            io.write_sequence(
                args.output, sequence, overwrite=args.overwrite, progress=span(progress, 0.95, 1)
            )
        sequence.keep()
    print(f"Saved {args.output}: the objects in all {len(sequence)} frames.")
    for doubt in sequence.review()[:_DOUBTS]:
        print(f"lfseg: Look at object {doubt.label} in frame {doubt.frame}: {doubt.reason}.", file=sys.stderr)
