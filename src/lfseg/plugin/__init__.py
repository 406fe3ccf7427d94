"""The napari plugin: a thin front on `lfseg.Project`. Only its `widgets` import Qt."""

from importlib.metadata import version

from lfseg.core.errors import LightFieldError

NAME = "napari-lfseg"
_NAPARI = (0, 10)


def check_napari() -> None:
    """Refuse a napari that is too old. Without the `gui` extra, installing does not look at its version."""
    found, needed = version("napari"), "{}.{}".format(*_NAPARI)
    if tuple(map(int, found.split(".")[:2])) < _NAPARI:
        raise LightFieldError(
            f"The workbench needs napari {needed} or newer, and this is {found}. "
            f'Update it with: pip install "napari>={needed}"'
        )
