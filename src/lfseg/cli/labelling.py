"""What ``scribble`` and ``propagate`` share: their options, finding each scene's labels, and writing."""

import argparse
import glob
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from lfseg.cli.batch import add_batch, is_batch, run_batch
from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.errors import FormatError, InputError
from lfseg.core.progress import Progress, span

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.project import Project

#: Called with the project, the labels that were read if any, their view, the progress and its own options.
Method: TypeAlias = Callable[..., "Array"]

_NAME = "{name}"
_EPILOG = (
    "A label image is indexed, grey, or painted in colours on black, on white, on a clear layer or on a "
    "copy of the view. FILE may also be a name inside each light field's folder or beside its file, with * "
    "for any text and {name} for the light field's name."
)


def add_labelling(parser: argparse.ArgumentParser, option: str, what: str) -> None:
    """Add the inputs, the output, and `option` for the file of labels."""
    parser.epilog = _EPILOG
    add_input(parser, many=True)
    add = parser.add_argument
    add(option, dest="marks", metavar="FILE", help=what)
    add_output(parser, "OUT.npy, .tif, .h5, .png or a folder of PNGs; for many inputs, a folder of results")
    add(
        "--view",
        type=int,
        nargs=2,
        metavar=("ROW", "COL"),
        help="the view that was drawn on (default: centre)",
    )
    add("--disparity", metavar="FILE", help="use this map, of the centre or all views, and estimate none")
    add("--input-order", action="store_true", help="put the views back in the order of the input's files")
    add("--format", choices=["npy", "tif", "h5", "png"], default="npy", help="for many inputs (default: npy)")
    add_batch(parser)


def run_labelling(args: argparse.Namespace, job: Callable[..., None], **options: Any) -> int:
    """Run a job, which passes its arguments on to `write_labelling`, on one light field or many."""
    batch = is_batch(args)
    patterns = [pattern and _anchored(pattern, batch) for pattern in (args.marks, args.disparity)]
    settings = {"patterns": patterns, "reading": read_options(args), "view": args.view, **options}
    settings["input_order"] = args.input_order
    if batch:
        return run_batch(args, job, f".{args.format}", settings, partial(_files_for, patterns))
    source = args.paths[0]
    output = check_output(args, source, *(_files_for(patterns, source) if source.exists() else ()))
    with progress_bar() as progress:
        job(source, output, progress, overwrite=args.overwrite, **settings)
    print(f"Saved {output}: labels for all views.")
    return 0


def write_labelling(
    method: Method,
    source: Path,
    output: Path,
    progress: Progress,
    *,
    patterns: list[str | None],
    reading: dict[str, Any],
    view: list[int] | None,
    input_order: bool,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Read one light field and its labels, and write what `method` makes of them."""
    from lfseg import io

    project: Project = open_project(source, progress=span(progress, 0, 0.3), **reading)
    field = project.field
    drawn_on = field.check_view(view)
    marks, disparity = (pattern and _find(pattern, source) for pattern in patterns)
    if view is not None and not marks:
        raise InputError("--view says which view a file of labels was drawn on, so name the file too.")
    labels = io.read_labels(marks, field.picture(*drawn_on), field) if marks else None
    if disparity:
        project.use_disparity(io.read_disparity(disparity, field=field), span(progress, 0.3, 0.4))
    result = method(project, labels, drawn_on, span(progress, 0.4, 0.8), **options)
    result = io.in_input_order(result, field) if input_order else result
    io.write_labels(output, result, overwrite=overwrite, progress=span(progress, 0.8, 1))


def _anchored(pattern: str, batch: bool) -> str:
    """A path from the working folder, made absolute; or a name to look for at each light field, as it is.

    With many light fields, a file here is not taken for the labels of them all.
    """
    path = Path(pattern)
    if _NAME in pattern:
        fixed = Path(pattern.partition(_NAME)[0] + "_").parent
        from_here = fixed != Path() and fixed.is_dir()
    else:
        from_here = not batch and path.exists()
    return str(path.absolute()) if from_here else pattern


def _files_for(patterns: list[str | None], source: Path) -> list[Path]:
    return [_find(pattern, source) for pattern in patterns if pattern]


def _find(pattern: str, source: Path) -> Path:
    """The one file that a pattern names for a light field, in any letter case."""
    source = source.absolute()
    is_folder = source.is_dir() and source.suffix.lower() != ".lfseg"
    name = source.name if is_folder else source.stem
    # Folders side by side share their parent, so a file there has to bear the light field's name.
    folders = [source] * is_folder + [source.parent] * (not is_folder or _NAME in pattern)
    wanted = pattern.replace(_NAME, name)
    pieces = (glob.escape(piece) for piece in wanted.split("*"))
    either_case = "".join(
        f"[{c.lower()}{c.upper()}]" if c.isascii() and c.isalpha() else c for c in "*".join(pieces)
    )
    for folder in folders:
        if (folder / wanted).exists():
            return folder / wanted
        found = sorted(folder / each for each in glob.glob(either_case, root_dir=folder))  # noqa: PTH207
        found = [each for each in found if each != source]
        if len(found) > 1:
            raise FormatError(f"{pattern} fits both {found[0]} and {found[1]}. Give a name that fits one.")
        if found:
            return found[0]
    places = "" if Path(wanted).is_absolute() else f" in {' or '.join(map(str, folders))}"
    raise FormatError(f"There is no {wanted}{places}.")
