"""``lfseg view``: napari with the panel."""

import argparse
import os
import subprocess
import sys
from importlib.util import find_spec

from lfseg.cli.inputs import add_input, open_project, read_options
from lfseg.cli.terminal import progress_bar
from lfseg.core.errors import LightFieldError
from lfseg.plugin import check_napari

_INSTALL = 'Install it with: pip install "napari-lfseg[gui]"'
_WITHOUT = "Without one, lfseg segment and lfseg export make a project and an overview picture."


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    if find_spec("napari") is None:
        raise LightFieldError(f"The viewer needs napari. {_INSTALL}")
    check_napari()
    if not any(map(find_spec, ("PySide6", "PyQt6", "PyQt5"))):
        raise LightFieldError(f"The viewer needs Qt. {_INSTALL}")
    if sys.platform == "linux":
        _check_display()
    from lfseg.sequence.opening import in_sequence, load

    with progress_bar() as progress:
        if args.path and (options := read_options(args)):
            project = in_sequence(open_project(args.path, progress=progress, **options))
        else:
            project = args.path and load(args.path, progress)

    from lfseg.plugin.ahead import head_start

    if project:
        head_start(project)
    from lfseg.plugin.widgets.launch import show

    show(project)


def _check_display() -> None:
    """Qt aborts a process that cannot reach its display, so another process tries first."""
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise LightFieldError(f"There is no display to open the viewer on. {_WITHOUT}")
    command = [sys.executable, "-P", "-m", "lfseg.plugin.widgets.probe"]
    trial = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if trial.returncode:
        reason = trial.stderr.strip().rpartition("\n")[2]
        raise LightFieldError(f"The viewer cannot use the display: {reason.rstrip('.')}. {_WITHOUT}")
