"""What the commands share about their input: the path, the options of the reader, and opening it."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.cli.terminal import warn_of
from lfseg.core.errors import InputError
from lfseg.core.limits import give_memory_back

if TYPE_CHECKING:
    from lfseg.lightfield import LightField
    from lfseg.project import Project

_OPTIONS: tuple[str, ...] = ("layout", "grid", "order", "central", "crop", "shrink", "linear", "key")
_OPTIONS += ("channels", "frame", "stretch", "frames", "rectify", "white", "dark")


def add_input(parser: argparse.ArgumentParser, many: bool = False, optional: bool = False) -> None:
    """Add ``args.path``, or for `many` ``args.paths``, and the options of `lfseg.read`."""
    parser.add_argument(
        "paths" if many else "path",
        nargs=("*" if optional else "+") if many else "?" if optional else None,
        type=Path,
        metavar="PATH",
        help="a folder of views, an image or an array that holds them all, a film, or a .lfseg project",
    )
    add = parser.add_argument_group(
        "reading", "What is not given is inferred; lfseg info shows it."
    ).add_argument
    add(
        "--layout",
        type=str.lower,
        choices=("lenslet", "mosaic", "quilt"),
        help="how one image holds the views",
    )
    add("--grid", type=pair, metavar="ROWSxCOLS", help="of the views, a lenslet's pixels or a quilt's tiles")
    add(
        "--order",
        metavar="STEPS",
        help="as-stored, or any of snake-rows, snake-cols, transpose, flip-rows, flip-cols, with commas",
    )
    add("--central", type=int, metavar="N", help="keep only the central N x N views")
    add("--crop", type=_crop, metavar="TOP,LEFT,HEIGHT,WIDTH", help="keep only these pixels of each view")
    add("--shrink", type=int, metavar="N", help="divide the height and the width by N")
    add("--linear", action=argparse.BooleanOptionalAction, help="whether the values are linear light")
    add("--channels", metavar="N,N,...", help="the channels to use, counted from 0")
    add("--frame", type=int, metavar="N", help="which frame of a video, by its number in the files")
    add("--stretch", type=pair, metavar="FIRST,LAST", help="the part of a film or burst to use, from frame 0")
    add("--frames", type=_frames, metavar="N[,N...]", help="how many of its frames to take, or which")
    add("--rectify", action=argparse.BooleanOptionalAction, help="whether to turn views to face one way")
    add("--key", metavar="NAME", help="which array of a file, or which files of a folder")
    for frame in ("white", "dark"):
        add(f"--{frame}", metavar="FILE", help=f"the {frame} frame of a raw lenslet image, or none")


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as arguments of `lfseg.read`."""
    return {name: getattr(args, name) for name in _OPTIONS if getattr(args, name) is not None}


def open_field(path: str | Path, **options: Any) -> "LightField":
    """The light field at a path, or that of the project there."""
    from lfseg.io import read

    if _names_project(path):
        return open_project(path, **options).field
    field = read(path, **options)
    give_memory_back(field.shape)
    warn_of(path, field.notes)
    return field


def open_project(path: str | Path, **options: Any) -> "Project":
    """The project at a path, or a new one for the light field there."""
    from lfseg.project import Project, is_sequence
    from lfseg.project.captures import take_classes

    if is_sequence(path):
        from lfseg.sequence.opening import saved_frame

        return saved_frame(path, **options)
    if not _names_project(path):
        return Project(open_field(path, **options))
    given = [f"--{name}" for name in _OPTIONS if name in options]
    if given:
        raise InputError(
            f"{path} is a project, whose views are already read; {given[0]} does not apply to it."
        )
    project = Project.open(path)
    take_classes(project, Path(path).expanduser().absolute().parent)
    warn_of(path, project.field.notes)
    return project


def _names_project(path: str | Path) -> bool:
    """A damaged project is still told by its suffix, so that its own error is shown."""
    from lfseg.project import is_project, is_sequence

    return Path(path).suffix.lower() == ".lfseg" or is_project(path) or is_sequence(path)


def pair(text: str) -> tuple[int, int]:
    """Two whole numbers from ``9x7``, or from ``9`` for both."""
    found = re.fullmatch(r"\s*(\d+)(?:\s*[xX,\u00d7 ]\s*(\d+))?\s*", text)
    if not found:
        raise argparse.ArgumentTypeError(f"give two whole numbers, such as 9x9, not {text!r}")
    return int(found[1]), int(found[2] or found[1])


def _frames(text: str) -> int | tuple[int, ...]:
    if not re.fullmatch(r"\s*\d+\s*(,\s*\d+\s*)*", text):
        raise argparse.ArgumentTypeError(f"give a count, or the frames' numbers with commas, not {text!r}")
    return tuple(map(int, text.split(","))) if "," in text else int(text)


def _crop(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*\d+\s*(,\s*\d+\s*){3}", text):
        raise argparse.ArgumentTypeError(
            f"a crop is TOP,LEFT,HEIGHT,WIDTH, such as 0,0,256,256, not {text!r}"
        )
    return tuple(map(int, text.split(",")))
