"""``lfseg calibrate``, whose options ``lfseg export`` has too."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import lfseg
from lfseg.cli.terminal import progress_bar
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress

if TYPE_CHECKING:
    from lfseg.project import Project

_NUMBERS = {
    "baseline": ("METRES", "between neighbouring cameras of a row"),
    "focal_length": ("F", "in the input's pixels, or with --sensor-width in millimetres"),
    "sensor_width": ("MM", "the width of the sensor"),
    "focus": ("METRES", "the distance at which the views agree (default: infinite)"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PROJECT", help="the .lfseg project that keeps the camera")
    add_camera(parser)


def add_camera(parser: argparse.ArgumentParser) -> None:
    """Add the options that `calibrate` takes."""
    add = parser.add_argument_group("camera", "Give the first two, or two points.").add_argument
    for name, (unit, what) in _NUMBERS.items():
        add(f"--{name.replace('_', '-')}", type=float, metavar=unit, help=what)
    what = "a pixel of the centre view, and its distance"
    add("--point", type=float, nargs=3, action="append", default=[], metavar=("Y", "X", "METRES"), help=what)


def calibrate(project: "Project", args: argparse.Namespace, progress: Progress) -> bool:
    """Give a project the camera that the options describe. False if there are none."""
    numbers = {name: getattr(args, name) for name in _NUMBERS if getattr(args, name) is not None}
    view = lfseg.io.view_from_input(project.field)
    points = [
        ((*view, *(int(at) if at.is_integer() else at for at in yx)), metres) for *yx, metres in args.point
    ]
    if numbers or points:
        project.calibrate(points, progress=progress, **numbers)
    return bool(numbers or points)


def run(args: argparse.Namespace) -> None:
    project = lfseg.Project.open(args.path)
    with progress_bar() as progress:
        if not calibrate(project, args, progress):
            raise InputError("Give --baseline and --focal-length, or --point twice.")
    project.save()
    print(f"Saved {args.path} with its camera. Export a cloud, or disparity with --metres.")
