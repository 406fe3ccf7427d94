"""Read the labels and disparity that an option names. They line up with the input's files, as results do."""

from pathlib import Path
from typing import TYPE_CHECKING

from lfseg import io
from lfseg.core.progress import Progress

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.project import Project


def take_disparity(project: "Project", path: Path, progress: Progress) -> None:
    """Make a file's map the project's depth."""
    project.use_disparity(io.read_disparity(path, project.field, input_order=True), progress)


def centred_labels(project: "Project", path: Path) -> "Array":
    """Labels of all views or of the centre. On an even grid, reordering can move the input's centre aside."""
    from lfseg.labelling import propagate_labels

    field = project.field
    view = io.view_from_input(field)
    labels = io.read_labels(path, view, field, input_order=True)
    if labels.ndim == 2 and (view != field.centre or labels.shape != field.size):
        return propagate_labels(field, labels, project.analysis.depth().scene, view=view)
    return labels
