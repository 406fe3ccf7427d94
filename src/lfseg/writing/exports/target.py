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
    from lfseg.lightfield import DepthScale, LightField, View
    from lfseg.reading.mapping import MapKind
    from lfseg.scene import Scene

FILMS = (".mp4", ".webp", ".gif")
_RAW = (".npy", ".h5", ".hdf5", ".mat")


@dataclass(frozen=True)
class Target:
    """Where a result goes, and which of its views."""

    path: Path
    #: Only this view, counted in the order of the files.
    view: Sequence[int] | None = None
    overwrite: bool = False
    progress: Progress = None
    #: How one image is to hold all views.
    layout: str | None = None
    #: What is recorded with the result, such as a project's `provenance`.
    facts: Mapping[str, Any] | None = None
    #: The stops by which pictures are brightened.
    exposure: float | None = None
    #: The pixels by which the edge of a cut-out is moved in, and softened.
    choke: float | None = None
    feather: float | None = None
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

    def view_in(self, source: "LightField") -> "View":
        """The chosen view, or else the centre, as the light field numbers it."""
        return io.view_from_input(source, self.view)

    def write_labels(self, labels: "Array", source: "LightField", legend: "Catalogue | None") -> None:
        """Write the chosen view of labels, or all, on the files. `legend` is as for `io.write_labels`."""
        labels, options = self._on_files(labels, source, "labels")
        io.write_labels(self.path, labels, legend=legend, **options)

    def write_disparity(self, disparity: "Array", source: "LightField", scale: "DepthScale | None") -> None:
        """The same for disparity. A `scale` makes metres of it, and counts in the light field's pixels."""
        values, options = self._on_files(disparity, source, "depth" if scale else "disparity")
        io.write_disparity(self.path, values, depth_scale=scale, **options)

    def write_confidence(self, confidence: "Array", source: "LightField") -> None:
        """The same for the confidence of a disparity."""
        values, options = self._on_files(confidence, source, "labels")
        io.write_confidence(self.path, values, **options)

    def _on_files(
        self, array: "Array", source: "LightField", kind: "MapKind"
    ) -> tuple["Array", dict[str, Any]]:
        from lfseg.writing.export import like_files

        view = self.view_in(source) if self.view is not None or self.path.suffix.lower() == ".pfm" else None
        values = io.to_files(array[view] if view else array, source, kind, view)
        facts = {**(self.facts or {}), "on_files": True}
        return values, self.options | like_files(source, view) | {"facts": facts}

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
            io.write_views(
                self.path, views, layout=self.layout, order_of=source, facts=self.facts, **self.options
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
