"""The light field: its views, and where its cameras stand."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lfseg.core.channels import MAX_CHANNELS, chosen, ends_in_weight, picked
from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.levels import Levels, full_scale, noise_of, sample
from lfseg.core.limits import check_size
from lfseg.core.notes import Note
from lfseg.geometry import Cameras, estimate_cameras
from lfseg.source import Source

View: TypeAlias = tuple[int, int]
Pick: TypeAlias = Callable[[np.ndarray], np.ndarray]

_SAMPLED, _SEARCHED = 3, 9  # views
_GLANCE = 16  # pixels from one sample to the next
_BLACK = 8  # of 255; a view with nothing brighter shows nothing, and nor does noise about 4 times this
_LIT = 0.25  # a view is nearly black if it has under this share of the middle views' lit pixels


class DepthScale(NamedTuple):
    """What ties disparity to distance: ``disparity = factor / metres - shift``."""

    factor: float
    shift: float

    def metres(self, disparity: np.ndarray) -> np.ndarray:
        """The distance from the cameras' plane, which is infinite at or past the horizon."""
        with np.errstate(divide="ignore"):
            return (self.factor / np.maximum(disparity + self.shift, 0)).astype(np.float32)


class LightField:
    """A grid of views of one scene.

    Parameters
    ----------
    views
        ``(rows, cols, H, W)`` grey or ``(rows, cols, H, W, C)``, as numpy, dask or Zarr, which is not copied.
        Row 0 is the top camera and col 0 the left one. Values may have any range.
    positions, offsets
        ``(rows, cols, 2)`` as ``(y, x)``: where each camera stands, in column steps, and how far its picture
        is shifted, in pixels. Unless one of them is given, they are estimated from the pixels on first use.
    cameras
        The whole geometry, where it is already known, in place of `positions` and `offsets`.
    channels
        The numbers of the channels to use. By default all are, but for a second or fourth whose values show
        it to be a weight.
    weights
        ``(rows, cols, H, W)``: how far each ray can be trusted, on any scale.
    linear
        Whether the values are linear light, to be gamma-encoded for display and for Lab.
    depth_scale
        How disparity turns into metres, where the camera is known.
    name
        What to call it in the viewer.
    focal_length
        The camera's, in the pixels of the files, where it is known.
    missing
        The ``(row, col)`` of each view that is absent. By default, those that are black.
    source
        How the views were read from files. Their channels are then chosen already.
    metadata
        Values of your own that JSON can hold, which a project keeps.
    true_disparity, true_labels
        What came with a dataset: ``(H, W)`` for the centre view, or 4D.
    """

    def __init__(
        self,
        views: Array,
        positions: Any = None,
        offsets: Any = None,
        *,
        cameras: Cameras | None = None,
        channels: Any = None,
        weights: Array | None = None,
        linear: bool = False,
        depth_scale: DepthScale | None = None,
        name: str = "light field",
        focal_length: float | None = None,
        missing: Iterable[Sequence[int]] | None = None,
        source: Source | None = None,
        metadata: dict[str, Any] | None = None,
        true_disparity: Array | None = None,
        true_labels: Array | None = None,
    ) -> None:
        views = _checked_views(views)
        count = views.shape[4]
        if channels is None and source is None and ends_in_weight(views):
            channels, weights = range(count - 1), picked(views, count - 1) if weights is None else weights
        channels = list(range(count)) if channels is None else chosen(channels, count)
        views = picked(views, channels)
        #: How the views were read, with the map between their pixels and those of the files.
        self.source = source or replace(Source.of_array(views.shape), channels=tuple(channels))
        if self.source.shape != tuple(views.shape[:4]):
            raise InputError(f"The views have shape {views.shape[:4]}, but their source {self.source.shape}.")
        if weights is not None and weights.shape != views.shape[:4]:
            raise InputError(f"The weights have shape {weights.shape}, but the rays {views.shape[:4]}.")
        self.views = views
        self.weights = weights
        self.linear = linear
        self.depth_scale = depth_scale
        self.focal_length = focal_length
        self.name = name
        self.own_metadata = metadata or {}
        self.true_disparity = true_disparity
        self.true_labels = true_labels
        self._given = (positions, offsets)
        Cameras.given(self.grid, *self._given)  # so that bad ones fail now, and not on first use
        if cameras is not None:
            self.cameras = cameras
        if missing is not None:
            self.missing = np.zeros(self.grid, bool)
            self.missing[*np.array([*missing], int).reshape(-1, 2).T] = True

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """``(rows, cols, H, W)``, the shape of disparity and labels."""
        rows, cols, height, width = self.views.shape[:4]
        return rows, cols, height, width

    @property
    def grid(self) -> tuple[int, int]:
        """``(rows, cols)``."""
        return self.shape[:2]

    @property
    def size(self) -> tuple[int, int]:
        """``(H, W)``."""
        return self.shape[2:]

    @cached_property
    def centre(self) -> View:
        """The centre view, on even grids too. If that is missing, the nearest that is not."""
        places = self._middle_views()
        return next((view for view in places if not self.is_missing(*view)), places[0])

    @property
    def notes(self) -> list[Note]:
        """What the reader found, guessed or doubts."""
        return list(self.source.notes)

    @property
    def metadata(self) -> dict[str, Any]:
        """The main facts of `source` as plain values, and any that were given. lfseg reads none of them."""
        return self.source.summary | self.own_metadata

    @cached_property
    def missing(self) -> np.ndarray:
        """``(rows, cols)`` bool: the places of the grid that have no view, or a nearly black one."""
        missing = ~self.cameras.usable if "cameras" in vars(self) else np.ones(self.grid, bool)
        missing[missing.copy()] = [self.is_missing(*view) for view in np.argwhere(missing).tolist()]
        return missing & ~missing.all()

    def is_missing(self, row: int, col: int) -> bool:
        """Whether one view is absent, nearly black, or only noise. Most are told at a glance."""
        if "missing" in vars(self):
            return bool(self.missing[row, col])
        # A few bright things on black may leave an outer view's frame, so they set no standard.
        if self._lit > _LIT and _lit_share(self.picture(row, col, sample)) < _LIT * self._lit:
            return True
        glance = self.picture(row, col, lambda view: view[::_GLANCE, ::_GLANCE])
        if (glance > 4 * _BLACK).mean() > 0.1:
            return False
        picture = self.picture(row, col)
        # A glance of one pixel tells no level of noise: it would take the view's own content for it.
        noise = np.median(glance) + 9 * noise_of(sample(picture)) if max(self.size) > _GLANCE else 0
        return bool((picture > max(_BLACK, noise)).mean() < 1e-4)

    @cached_property
    def cameras(self) -> Cameras:
        """Each view's position, offset and brightness: as given, or else estimated from the pixels."""
        return estimate_cameras(self.picture, self.grid, self.centre, *self._given)

    @property
    def positions(self) -> np.ndarray:
        """``(rows, cols, 2)``: each camera's ``(y, x)`` in column steps from the centre's."""
        return self.cameras.positions

    @property
    def offsets(self) -> np.ndarray:
        """``(rows, cols, 2)``: each picture's ``(y, x)`` shift in pixels from the centre's."""
        return self.cameras.offsets

    @cached_property
    def white(self) -> float:
        """The value of full brightness: as the file states it, or else as the range of the values shows."""
        return self.source.white or full_scale(self._sample)

    @cached_property
    def levels(self) -> Levels:
        """The values that pictures show as black and as white, whatever the gain, offset and outliers."""
        corners = {(row, col) for row in (0, self.grid[0] - 1) for col in (0, self.grid[1] - 1)}
        outer = np.concatenate([self._patches(*view) for view in corners], axis=1)
        return Levels.of(self._sample, outer, self.white)

    def picture(self, row: int, col: int, pick: Pick | None = None) -> np.ndarray:
        """One view, or what `pick` cuts from it, as kernels take it: contiguous ``(H, W, 3)`` uint8 sRGB.

        It may share memory with the views, so do not write to it.
        """
        view = self._finite_view(row, col, pick)
        if min(self.levels.black) < 0 and not view_of(self.views, row, col).any():  # missing, and not grey
            return np.zeros((*view.shape[:2], 3), np.uint8)
        return self.to_picture(view)

    def to_picture(self, view: np.ndarray) -> np.ndarray:
        """Any ``(h, w, C)`` slice of the views, such as an EPI, as ``(h, w, 3)`` uint8 sRGB."""
        view = self.levels.to_bytes(view, self.linear)
        return np.require(
            np.repeat(view, 3, axis=-1) if view.shape[-1] == 1 else view, requirements=["C", "W"]
        )

    def to_photo(self, view: np.ndarray) -> np.ndarray:
        """A ``(h, w, C)`` slice as a picture file holds it: unchanged if it is sRGB of 8 or 16 full bits."""
        full = view.dtype in (np.uint8, np.uint16) and self.white == np.iinfo(view.dtype).max
        if full and not self.linear and view.shape[2] in (1, 3):
            return view
        return self.levels.to_bytes(view, self.linear)

    def derived(self, views: Array, **options: Any) -> "LightField":
        """Other views whose values and channels mean the same as these."""
        field = LightField(views, channels=range(views.shape[4]), linear=self.linear, **options)
        field.white, field.levels = self.white, self.levels
        return field

    def check_view(self, view: Any = None) -> View:
        """A user's ``(row, col)`` as plain integers; the centre for None."""
        if view is None:
            return self.centre
        try:
            row, col = map(operator.index, view)
        except (TypeError, ValueError):
            raise InputError(f"A view is a pair of whole numbers (row, col), not {view!r}.") from None
        if not (0 <= row < self.grid[0] and 0 <= col < self.grid[1]):
            raise InputError(f"View ({row}, {col}) is outside the {self.grid[0]}x{self.grid[1]} grid.")
        return row, col

    def check_rays(self, array: Any, what: str) -> Array:
        """A user's map, mask or labels, which must be ``(H, W)`` for one view, or 4D."""
        array = array if hasattr(array, "dtype") else np.asarray(array)
        if tuple(array.shape) not in (self.size, self.shape):
            raise InputError(
                f"The {what} must have shape {self.size} for one view or {self.shape} for all, "
                f"not {tuple(array.shape)}."
            )
        return array

    def _finite_view(self, row: int, col: int, pick: Pick | None = None) -> np.ndarray:
        view = view_of(self.views, row, col)
        view = pick(view) if pick else view
        if view.dtype.kind == "f":
            _check_finite(view, (row, col))
        return view

    def _middle_views(self) -> list[View]:
        """The middle view, and then those nearest to it."""
        row, col = self.grid[0] // 2, self.grid[1] // 2
        places = sorted(np.ndindex(self.grid), key=lambda at: (at[0] - row) ** 2 + (at[1] - col) ** 2)
        return [(row, col) for row, col in places[:_SEARCHED]]

    def _patches(self, row: int, col: int) -> np.ndarray:
        return self._finite_view(row, col, sample)

    @cached_property
    def _sample(self) -> np.ndarray:
        """Patches of the middle views, since outer ones may be blown out. Blank ones do not count."""
        places = self._middle_views()
        patches = (self._patches(*view) for view in places)
        varied = list(islice((each for each in patches if (each != each[0, 0]).any()), _SAMPLED))
        return np.concatenate(varied or [self._patches(*places[0])], axis=1)

    @cached_property
    def _lit(self) -> float:
        return _lit_share(self.to_picture(self._sample))

    def __repr__(self) -> str:
        return f"<LightField {self.name!r} {'x'.join(map(str, self.views.shape))} {self.views.dtype}>"


def as_field(field: LightField | Array) -> LightField:
    """What every public function does with its first argument."""
    return field if isinstance(field, LightField) else LightField(field)


def _lit_share(picture: np.ndarray) -> float:
    return float((picture.mean(axis=-1) > _BLACK).mean())


def _checked_views(views: Array) -> Array:
    """The views as a 5D array of numbers."""
    views = views if hasattr(views, "dtype") else np.asarray(views)
    shape = tuple(views.shape)
    if len(shape) not in (4, 5) or not math.prod(shape) or (len(shape) == 5 and shape[4] > MAX_CHANNELS):
        raise InputError(
            f"A light field has shape (rows, cols, H, W[, 1 to {MAX_CHANNELS} channels]), not {shape}."
        )
    if len(shape) == 4 and shape[3] in (3, 4) and shape[2] > 4:
        raise InputError(
            f"Shape {shape} is a flat stack of colour views. Reshape it to (rows, cols, H, W, {shape[3]})."
        )
    if views.dtype.kind not in "buif":
        raise InputError(f"A light field holds real numbers, not {views.dtype}.")
    check_size(shape[:4])
    if isinstance(views, np.ndarray) and views.dtype.kind == "f":
        for view in np.ndindex(shape[:2]):
            _check_finite(views[view], view)
    if len(shape) == 5:
        return views
    if isinstance(views, np.ndarray):
        return views[..., None]
    return PerView((*shape, 1), views.dtype, lambda row, col: view_of(views, row, col)[..., None])


def _check_finite(pixels: np.ndarray, view: tuple[int, ...]) -> None:
    if not np.isfinite(pixels).all():
        raise InputError(f"View {view} holds NaN or infinite values. Replace them, for example with 0.")
