"""What the commands share at the terminal: the progress bar, and the output option with its guard."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lfseg import io
from lfseg.core import staging
from lfseg.core.errors import OutputError
from lfseg.core.notes import Note
from lfseg.core.progress import Progress

COMPILE_NOTICE = "Compiling this feature for this machine. That happens once, at its first use."
_NOTICEABLE = 2.0  # seconds of compiling


def add_output(
    parser: argparse.ArgumentParser, what: str = "where to write the result", required: bool = True
) -> None:
    """Add ``-o`` and ``--overwrite``."""
    parser.add_argument("-o", "--output", type=Path, required=required, metavar="OUT", help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def check_output(args: argparse.Namespace, *inputs: str | Path | None) -> Path:
    """The output path, once it is plain that it may be written. Call this before any long work.

    Not even ``--overwrite`` lets the output replace one of `inputs`, one of their views, or a folder of them.
    """
    output: Path = args.output
    check_outside_projects(output)
    for source in inputs:
        io.check_inputs_stay(output, source, getattr(args, "key", None))
    staging.check_output(output, args.overwrite)
    return output


def check_outside_projects(output: Path) -> None:
    """Refuse an output in a project's folder, where it would go when the project does."""
    for folder in output.resolve().parents:
        if folder.suffix.lower() == ".lfseg":
            raise OutputError(f"{output} lies inside the project {folder}. Choose another output.")


def warn_of(source: str | Path, notes: Iterable[Note]) -> None:
    """Print one line if the reader reordered views, is in doubt, or left some out."""
    from tqdm import tqdm

    after = {"reordered": " Results and --view keep the input's order."}
    if warnings := [f"{note}{after.get(note.kind, '')}" for note in notes if note.is_warning]:
        tqdm.write(f"lfseg: {source}: {' '.join(warnings)}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws a bar on a terminal.

    A first run says that it compiles, and has the other cores compile the later stages.
    """
    from tqdm import tqdm

    from lfseg import rehearsal
    from lfseg.core.compiling import while_compiling
    from lfseg.core.threads import thread_count

    unsaid, spare_cores = [COMPILE_NOTICE], thread_count() - 1

    def compiling(seconds: float) -> None:
        rehearsal.start(spare_cores, "segment")
        if unsaid and seconds >= _NOTICEABLE:
            bar.write(unsaid.pop(), file=sys.stderr)

    layout = "{desc:<24.24}{percentage:4.0f}% |{bar}| {elapsed}"
    with (
        tqdm(total=1.0, bar_format=layout, leave=False, disable=None, miniters=0) as bar,
        while_compiling(compiling),
    ):

        def show(stage: str, fraction: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
