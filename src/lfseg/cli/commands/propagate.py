"""``lfseg propagate``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.cli.labelling import add_labelling, run_labelling, write_labelling
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, span

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    add_labelling(parser, "--labels", "the labels of one view (default: those that came with the dataset)")


def run(args: argparse.Namespace) -> int:
    return run_labelling(args, write_propagated)


def write_propagated(source: Path, output: Path, progress: Progress, **settings: Any) -> object:
    """Read one light field and the labels of one view, and write those of all."""
    return write_labelling(_propagate, source, output, progress, **settings)


def _propagate(
    project: "Project", labels: "Array | None", view: tuple[int, int], progress: Progress
) -> "Array":
    from lfseg.edits.marks import is_smaller_copy
    from lfseg.labelling import propagate_labels

    field = project.field
    labels = field.true_labels if labels is None else labels
    if labels is None:
        raise InputError(f"No labels came with {field.name}. Name a picture of them with --labels.")
    if not is_smaller_copy(labels.shape, field.size) and field.check_rays(labels, "labels").ndim == 4:
        labels = labels[view]
    scene = project.analysis.depth(span(progress, 0, 0.9)).scene
    return propagate_labels(field, labels, scene, view=view, progress=span(progress, 0.9, 1))
