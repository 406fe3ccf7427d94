"""napari's reader for light fields and projects, and the sample."""

from collections.abc import Callable
from pathlib import Path

from lfseg.core.errors import LightFieldError
from lfseg.io import can_read
from lfseg.plugin import check_napari
from lfseg.project import Project, is_project


def get_reader(path: str | list[str]) -> Callable[..., list] | None:
    """The reader for a path, if it may be a light field or a project."""
    paths = path if isinstance(path, list) else [path]
    return read if paths and all(is_project(each) or can_read(each) for each in paths) else None


def read(path: str | Path | list[str]) -> list:
    """The layers of each light field or project."""
    check_napari()
    from lfseg.plugin.messages import worded
    from lfseg.project.captures import load

    try:
        projects = [load(each) for each in (path if isinstance(path, list) else [path])]
    except LightFieldError as error:
        error.args = (worded(error),)
        raise
    return [layer for project in projects for layer in _layers(project)]


def sample() -> list:
    """The layer of the built-in sample."""
    from lfseg import samples

    check_napari()
    return _layers(Project(samples.sample().field))


def _layers(project: Project) -> list:
    """A project's layers. If there is a window, its panel opens to receive them."""
    import napari

    from lfseg.plugin.canvas.layers import layer_data, saved_roles
    from lfseg.plugin.document import Document

    if (viewer := napari.current_viewer()) is not None:
        from lfseg.plugin.widgets.launch import ensure_panel

        ensure_panel(viewer)
    document = Document(project)
    return [layer_data(document, role) for role in saved_roles(document)]
