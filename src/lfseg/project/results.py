"""What is computed for a light field, and the settings that it was computed with."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.hierarchy import Hierarchy, check_options, segment
from lfseg.lightfield import LightField
from lfseg.scene import Scene, build_scene, estimate_scene, estimate_view_disparity, scene_behind

Settings = Mapping[str, Any]
_DEFAULTS: Settings = MappingProxyType({})


class Depth(NamedTuple):
    """The bundles, and what they were found from."""

    bundles: Scene
    #: The options of the estimate.
    settings: Settings = _DEFAULTS
    #: A user's own map, ``(H, W)`` or 4D, where there was no estimate.
    given: Array | None = None

    @classmethod
    def estimated(cls, field: LightField, progress: Progress, settings: Settings = _DEFAULTS) -> "Depth":
        _check_names(settings, estimate_view_disparity, "depth")
        return cls(estimate_scene(field, progress, **settings), settings)

    @classmethod
    def from_map(cls, field: LightField, disparity: Array, progress: Progress) -> "Depth":
        if scene_behind(disparity) is not None:
            return cls(build_scene(field, disparity))
        disparity = field.check_rays(disparity, "disparity")
        if type(disparity) is np.ndarray:  # its owner may go on to change it, and views are made on demand
            disparity = disparity.copy()
        return cls(build_scene(field, disparity, progress), given=disparity)

    @property
    def disparity(self) -> Array:
        """Of every ray: the user's map if it covers all views, and otherwise that of the bundles."""
        return self.given if self.given is not None and self.given.ndim == 4 else self.bundles.disparity


class Results(NamedTuple):
    """Replaced whole, so that the hierarchy always belongs to the depth beside it."""

    depth: Depth | None = None
    hierarchy: Hierarchy | None = None
    #: The options of `lfseg.segment`. They outlast a change of depth.
    settings: Settings = _DEFAULTS

    def segmented(self, field: LightField, changes: Settings, progress: Progress) -> "Results":
        """With a hierarchy for these settings, computing only what is missing."""
        _check_names(changes, segment, "regions")
        settings = {**self.settings, **changes}
        check_options(field, **_with_defaults(settings))
        if self.hierarchy is not None and _with_defaults(settings) == _with_defaults(self.settings):
            return self
        depth = self.depth or Depth.estimated(field, span(progress, 0, 0.5))
        rest = progress if self.depth else span(progress, 0.5, 1)
        return Results(depth, segment(field, depth.bundles, progress=rest, **settings), settings)


def _defaults(function: Callable[..., object]) -> Settings:
    return {name: value for name, value in (function.__kwdefaults__ or {}).items() if name != "progress"}


def _check_names(settings: Settings, function: Callable[..., object], what: str) -> None:
    known = sorted(_defaults(function))
    if unknown := sorted(settings.keys() - known):
        raise InputError(f"There is no option {unknown[0]!r} for {what}. The options are {', '.join(known)}.")


def _with_defaults(settings: Settings) -> Settings:
    return {**_defaults(segment), **settings}
