"""Where a result goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg import io
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress

if TYPE_CHECKING:
    import numpy as np

    from lfseg.core.lazy import Array
    from lfseg.edits.catalogue import Catalogue
    from lfseg.lightfield import LightField, View

_RAW = (".npy", ".h5", ".hdf5", ".mat")


@dataclass(frozen=True)
class Target:
    """Where a result goes, and which of its views."""

    path: Path
    #: Only this view.
    view: Sequence[int] | None = None
    #: Whether views are numbered and arranged as the input's files are, and not as lfseg reordered them.
    input_order: bool = True
    overwrite: bool = False
    progress: Progress = None
    #: How one image is to hold all views.
    layout: str | None = None
    #: What is recorded with the result, such as a project's `provenance`.
    facts: Mapping[str, Any] | None = None

    def final_path(self, source: "LightField") -> Path:
        """The path, with what a quilt adds to its name."""
        return io.quilt_path(self.path, source) if self.layout == "quilt" else self.path

    @property
    def options(self) -> dict[str, Any]:
        """Those that the writers of `lfseg.io` take."""
        return {"overwrite": self.overwrite, "progress": self.progress}

    def map_options(self, source: "LightField") -> dict[str, Any]:
        """Those of the writers of labels and disparity, which list the views that are missing."""
        whole = self.view is None and self.path.suffix.lower() != ".pfm"
        missing = self.in_order(source.missing, source) if whole else None
        return self.options | {"missing": missing, "facts": self.facts}

    def view_in(self, source: "LightField") -> "View":
        """The chosen view, or else the centre, as the light field numbers it."""
        return io.view_from_input(source, self.view) if self.input_order else source.check_view(self.view)

    def arranged(self, array: "Array", source: "LightField") -> "Array":
        """The chosen view of an array over the rays of `source`, or all in the chosen order."""
        if self.view is not None or self.path.suffix.lower() == ".pfm":
            return array[self.view_in(source)]
        return io.in_input_order(array, source) if self.input_order else array

    def in_order(self, values: Any, source: "LightField") -> "np.ndarray":
        """``(rows, cols)`` values, one for each view of `source`, in the chosen order."""
        import numpy as np

        places = np.arange(source.missing.size).reshape(*source.grid, 1, 1)
        return np.take(
            values, np.asarray(io.in_input_order(places, source) if self.input_order else places)[..., 0, 0]
        )

    def names(self, source: "LightField") -> "np.ndarray | None":
        """The files that the views came from, if results are to line up with them."""
        files = source.metadata.get("files")
        return self.in_order(files, source) if files and self.input_order else None

    def write_labels(self, labels: "Array", source: "LightField", legend: "Catalogue | None") -> None:
        """Write the chosen view of labels, or all. `legend` is as for `lfseg.io.write_labels`."""
        options = self.map_options(source) | {"legend": legend, "names": self.names(source)}
        io.write_labels(self.path, self.arranged(labels, source), **options)

    def write_picture(self, source: "LightField", pixels: "np.ndarray") -> None:
        """Write pixels on a light field's scale: as they are to an array, and ready to show to a picture."""
        from lfseg.effects import for_display

        raw = self.path.suffix.lower() in _RAW
        pixels = pixels if raw else for_display(source, pixels)
        io.write_image(self.path, pixels, facts=self.facts, overwrite=self.overwrite)

    def write_views(self, views: "LightField", source: "LightField") -> None:
        """Write the chosen view, or all, of `source` or of a light field that was made from it."""
        if self.view is None:
            options = self.options | {"order_of": source if self.input_order else None, "facts": self.facts}
            io.write_views(self.path, views, layout=self.layout, **options)
        elif self.layout is None:
            self.write_picture(views, views.views[self.view_in(source)])
        else:
            raise InputError(f"A {self.layout} image holds many views, so do not choose one.")

    def write_effect(self, result: "LightField", source: "LightField") -> None:
        """Write a picture, an animation or all views, as the path's suffix says."""
        suffix = self.path.suffix.lower()
        if suffix in (".png", ".jpg", ".jpeg"):
            self.write_picture(result, result.views[self.view_in(source)])
        elif suffix in (".gif", ".webp") and self.view is None:
            io.write_animation(self.path, result, **self.options)
        else:
            self.write_views(result, source)
