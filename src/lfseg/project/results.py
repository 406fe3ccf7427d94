"""What is computed for a light field, and the settings that it was computed with."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.progress import Progress, span
from lfseg.lightfield import LightField
from lfseg.regions.hierarchy import Hierarchy, Options, segment
from lfseg.scene import Scene, build_scene, estimate_scene, scene_behind

Settings = Mapping[str, Any]
_DEFAULTS: Settings = {}
_DEPTH_OPTIONS = ("cue", "disparity_range")


class Depth(NamedTuple):
    """The scene, and what it was found from."""

    scene: Scene
    #: The options of the estimate.
    settings: Settings = _DEFAULTS
    #: A user's own map, ``(H, W)`` or 4D, where there was no estimate.
    given: Array | None = None
    is_corrected: bool = False

    @classmethod
    def estimated(cls, field: LightField, progress: Progress, settings: Settings | None = None) -> "Depth":
        settings = settings or _DEFAULTS
        _check_names(settings, _DEPTH_OPTIONS, "depth")
        return cls(estimate_scene(field, progress, **settings), settings)

    @classmethod
    def from_map(
        cls, field: LightField, disparity: Array, confidence: Array | None, progress: Progress
    ) -> "Depth":
        if scene_behind(disparity) is not None:
            return cls(build_scene(field, disparity, progress, confidence=confidence))
        disparity = field.check_rays(disparity, "disparity")
        if type(disparity) is np.ndarray:  # its owner may go on to change it, and views are made on demand
            disparity = disparity.copy()
        return cls(build_scene(field, disparity, progress, confidence=confidence), given=disparity)

    def corrected(self, scene: Scene, mask: Array) -> "Depth":
        """With a scene that differs in a 4D mask. Outside that, a user's map for all views stands."""
        given = self.given
        if given is None or given.ndim == 2:
            return Depth(scene, self.settings, is_corrected=True)

        def make(row: int, col: int) -> np.ndarray:
            return np.where(
                view_of(mask, row, col), scene.depth((row, col)), np.float32(view_of(given, row, col))
            )

        return Depth(scene, self.settings, PerView(given.shape, np.float32, make), is_corrected=True)

    @property
    def own(self) -> "Depth | None":
        """Itself if the user loaded or corrected it, since it then cannot be computed again."""
        return self if self.is_corrected or self.given is not None else None

    @property
    def disparity(self) -> Array:
        """Of every ray: the user's map if it covers all views, and otherwise that of the scene."""
        return self.given if self.given is not None and self.given.ndim == 4 else self.scene.disparity


#: Estimates depth with some settings, or for None with the usual ones.
Estimator = Callable[[LightField, Progress, Settings | None], Depth]


class Results(NamedTuple):
    """Replaced whole, so that the hierarchy always belongs to the depth beside it."""

    depth: Depth | None = None
    hierarchy: Hierarchy | None = None
    #: The options of `lfseg.segment`. They outlast a change of depth.
    settings: Settings = _DEFAULTS

    @property
    def nbytes(self) -> int:
        """About how much memory they hold."""
        arrays = [*self.depth.scene.points, self.depth.given] if self.depth else []
        arrays += [self.hierarchy.leaves, self.hierarchy.parents] if self.hierarchy else []
        return sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))

    def segmented(
        self,
        field: LightField,
        estimate: Estimator,
        changes: Settings,
        progress: Progress,
        objects: Array | None = None,
    ) -> "Results":
        """With a hierarchy for these settings, computing only what is missing unless given `objects`."""
        _check_names(changes, Options._fields, "regions")
        settings = {**self.settings, **changes}
        Options(**settings).checked_terms(field)
        if objects is None and self.hierarchy is not None and Options(**settings) == Options(**self.settings):
            return self
        depth = self.depth or estimate(field, span(progress, 0, 0.5), None)
        rest = progress if self.depth else span(progress, 0.5, 1)
        return Results(
            depth, segment(field, depth.scene, objects=objects, progress=rest, **settings), settings
        )


def _check_names(settings: Settings, known: Collection[str], what: str) -> None:
    if unknown := sorted(settings.keys() - set(known)):
        raise InputError(f"There is no option {unknown[0]!r} for {what}. The options are {', '.join(known)}.")
