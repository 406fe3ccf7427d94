"""Read the labels and disparity that an option names. They line up with the input's files, as results do."""

from pathlib import Path
from typing import TYPE_CHECKING

from lfseg import io
from lfseg.core.progress import Progress

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.lightfield import LightField, View
    from lfseg.project import Project


def take_disparity(project: "Project", path: Path, progress: Progress, input_order: bool = True) -> None:
    """Make a file's map the project's depth."""
    project.use_disparity(io.read_disparity(path, project.field, input_order=input_order), progress)


def labels_on(field: "LightField", path: Path, view: "View", input_order: bool = True) -> "Array":
    """The labels of all views, or those that were drawn on one."""
    return io.read_labels(path, view, field, input_order=input_order)


def centred_labels(project: "Project", path: Path, input_order: bool = True) -> "Array":
    """Labels of all views or of the centre. On an even grid, reordering can move the input's centre aside."""
    from lfseg.labelling import propagate_labels

    field = project.field
    view = io.view_from_input(field) if input_order else field.centre
    labels = labels_on(field, path, view, input_order)
    if labels.ndim == 2 and (view != field.centre or labels.shape != field.size):
        return propagate_labels(field, labels, project.analysis.depth().scene, view=view)
    return labels
