"""napari's reader for light fields and projects, and the sample."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from lfseg.core.errors import LightFieldError, NotALightField
from lfseg.io import can_read
from lfseg.plugin import check_napari
from lfseg.project import Project, is_project, is_sequence
from lfseg.reading.files import FILM_SUFFIXES


def get_reader(path: str | list[str]) -> Callable[..., list] | None:
    """The reader for a path that may be a light field or a project.

    Any folder, zip or film matches our patterns, so those are opened here, and declined if they are none.
    """
    paths = [Path(each) for each in (path if isinstance(path, list) else [path])]
    if not paths or not all(is_project(each) or is_sequence(each) or can_read(each) for each in paths):
        return None
    from lfseg.sequence.opening import load

    loaded: dict[Path, Project | LightFieldError] = {}
    for each in paths:
        if not is_project(each) and (each.is_dir() or each.suffix.lower() in (".zip", *FILM_SUFFIXES)):
            try:
                loaded[each] = load(each)
            except NotALightField:
                return None
            except LightFieldError as error:
                loaded[each] = error
    return partial(read, loaded=loaded)


def read(path: str | Path | list[str], loaded: dict[Path, Project | LightFieldError] | None = None) -> list:
    """The layers of each light field or project. Some may be `loaded` already, or have failed to."""
    check_napari()
    from lfseg.plugin.messages import worded
    from lfseg.sequence.opening import load

    def project(each: Path) -> Project:
        if isinstance(found := (loaded or {}).pop(each, None) or load(each), LightFieldError):
            raise found
        return found

    try:
        projects = [project(Path(each)) for each in (path if isinstance(path, list) else [path])]
    except LightFieldError as error:
        error.args = (worded(error),)
        raise
    return [layer for each in projects for layer in _layers(each)]


def sample() -> list:
    """The layer of the built-in sample."""
    from lfseg import samples

    check_napari()
    return _layers(Project(samples.sample().field))


def moving_sample() -> list:
    """The layer of the sample video."""
    from lfseg import Sequence, samples

    check_napari()
    return _layers(Sequence.open(samples.moving_sample())[0])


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
