"""What the commands share at the terminal: the progress bar, and the output option with its guard."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lfseg.core.errors import OutputError
from lfseg.core.progress import Progress
from lfseg.io.writing import staging

COMPILE_NOTICE = "Compiling this feature for this machine. That happens once, at its first use."
_NOTICEABLE = 2.0  # seconds of compiling


def add_output(parser: argparse.ArgumentParser, what: str = "where to write the result") -> None:
    """Add ``-o`` and ``--overwrite``."""
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def check_output(args: argparse.Namespace, *inputs: str | Path | None) -> Path:
    """The output path, once it is plain that it may be written. Call this before any long work.

    Not even ``--overwrite`` lets the output replace one of `inputs`, or a folder that holds one.
    """
    output: Path = args.output
    place = output.resolve()
    for source in filter(None, inputs):
        if Path(source).resolve().is_relative_to(place):
            raise OutputError(f"Writing {output} would replace the input {source}. Choose another output.")
    check_outside_projects(output)
    staging.check_output(output, args.overwrite)
    return output


def check_outside_projects(output: Path) -> None:
    """Refuse an output in a project's folder, where it would go when the project does."""
    for folder in output.resolve().parents:
        if folder.suffix.lower() == ".lfseg":
            raise OutputError(f"{output} lies inside the project {folder}. Choose another output.")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws a bar on a terminal. A first run says that it compiles."""
    from tqdm import tqdm

    from lfseg.core.compiling import while_compiling

    unsaid = [COMPILE_NOTICE]

    def compiling(seconds: float) -> None:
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
