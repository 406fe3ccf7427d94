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
    from lfseg.scene import Scene

FILMS = (".mp4", ".webp", ".gif")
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
    #: The stops by which pictures are brightened.
    exposure: float | None = None
    #: The length and the rate of a film.
    seconds: float | None = None
    fps: float | None = None

    def final_path(self, source: "LightField") -> Path:
        """The path, with what a quilt adds to its name."""
        return io.quilt_path(self.path, source) if self.layout == "quilt" else self.path

    @property
    def options(self) -> dict[str, Any]:
        """Those that the writers of `lfseg.io` take."""
        return {"overwrite": self.overwrite, "progress": self.progress}

    @property
    def picture_options(self) -> dict[str, Any]:
        """Those of the writers of cut-outs and stacks."""
        return self.options | {"exposure": self.exposure or 0, "facts": self.facts}

    @property
    def film_options(self) -> dict[str, Any]:
        """Those of the writers of films."""
        given = {"seconds": self.seconds, "fps": self.fps, "exposure": self.exposure}
        return self.options | {name: value for name, value in given.items() if value is not None}

    @property
    def is_film(self) -> bool:
        """Whether an effect is written as a film."""
        return self.path.suffix.lower() in FILMS and self.view is None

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
        whole = source.source.size == source.size and not source.source.warps
        return source.source.names if whole and self.input_order else None

    def write_labels(self, labels: "Array", source: "LightField", legend: "Catalogue | None") -> None:
        """Write the chosen view of labels, or all. `legend` is as for `lfseg.io.write_labels`."""
        labels, names = self.arranged(labels, source), self.names(source)
        io.write_labels(self.path, labels, legend=legend, names=names, **self.map_options(source))

    def write_picture(self, source: "LightField", pixels: "np.ndarray") -> None:
        """Write pixels on a light field's scale: as they are to an array, and ready to show to a picture."""
        import numpy as np

        from lfseg.effects.pictures import exposed, for_display

        pixels = exposed(source, np.atleast_3d(pixels), self.exposure or 0).reshape(pixels.shape)
        if (suffix := self.path.suffix.lower()) not in _RAW:
            pixels = for_display(source, pixels, deep=suffix in (".png", ".tif", ".tiff"))
        io.write_image(self.path, pixels, facts=self.facts, overwrite=self.overwrite)

    def write_views(self, views: "LightField", source: "LightField") -> None:
        """Write the chosen view, or all, of `source` or of a light field that was made from it."""
        from lfseg.effects import expose
        from lfseg.writing.forms import save

        if self.view is None:
            views = expose(views, self.exposure) if self.exposure else views
            order_of = source if self.input_order else None
            io.write_views(
                self.path, views, layout=self.layout, order_of=order_of, facts=self.facts, **self.options
            )
        elif self.layout is not None:
            raise InputError(f"A {self.layout} image holds many views, so do not choose one.")
        elif self.path.suffix.lower() in (*_RAW, ".tif", ".tiff"):
            pixels = (expose(views, self.exposure) if self.exposure else views).views[self.view_in(source)]
            save(self.path, pixels, {"content": "one view", **(self.facts or {})}, self.overwrite, None)
        else:
            self.write_picture(views, views.views[self.view_in(source)])

    def write_effect(self, result: "LightField", scene: "Scene") -> None:
        """Write a picture, a parallax loop or all views, as the path's suffix says."""
        if self.path.suffix.lower() in (".png", ".jpg", ".jpeg"):
            self.write_picture(result, result.views[self.view_in(scene.field)])
        elif self.is_film:
            io.write_animation(self.path, result, disparity=scene, **self.film_options)
        else:
            self.write_views(result, scene.field)
