"""The light field: its views, and where its cameras stand."""

import math
import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lfseg.core.colour import encode_gamma
from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.limits import check_size
from lfseg.core.notes import Note
from lfseg.geometry import Cameras, estimate_cameras

View: TypeAlias = tuple[int, int]
Pick: TypeAlias = Callable[[np.ndarray], np.ndarray]

_WHITES = (255, 1023, 4095, 16383, 65535)
_SIGNED = 0.1  # this share of values, this far below zero, is not noise about black
_OVERSHOOT = 8  # floats up to this are pictures in 0..1 with highlights, not counts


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
        Row 0 is the top camera and col 0 the left one. A second or fourth channel is taken as `weights`.
    positions, offsets
        ``(rows, cols, 2)`` as ``(y, x)``: where each camera stands, in column steps, and how far its picture
        is shifted, in pixels. Unless one of them is given, they are estimated from the pixels on first use.
    cameras
        The whole geometry, where it is already known, in place of `positions` and `offsets`.
    weights
        ``(rows, cols, H, W)``: how far each ray can be trusted, on any scale.
    linear
        Whether the values are linear light, to be gamma-encoded for display and for Lab.
    depth_scale
        How disparity turns into metres, where the camera is known.
    name
        What to call it in the viewer.
    metadata
        What the reader found and inferred, as values that JSON can hold.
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
        weights: Array | None = None,
        linear: bool = False,
        depth_scale: DepthScale | None = None,
        name: str = "light field",
        metadata: dict[str, Any] | None = None,
        true_disparity: Array | None = None,
        true_labels: Array | None = None,
    ) -> None:
        views = _checked_views(views)
        if views.shape[4] in (2, 4):
            views, weights = views[..., :-1], views[..., -1] if weights is None else weights
        if weights is not None and weights.shape != views.shape[:4]:
            raise InputError(f"The weights have shape {weights.shape}, but the rays {views.shape[:4]}.")
        self.views = views
        self.weights = weights
        self.linear = linear
        self.depth_scale = depth_scale
        self.name = name
        self.metadata = metadata or {}
        self.true_disparity = true_disparity
        self.true_labels = true_labels
        self._given = (positions, offsets)
        Cameras.given(self.grid, *self._given)  # so that bad ones fail now, and not on first use
        if cameras is not None:
            self.cameras = cameras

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

    @property
    def centre(self) -> View:
        """The centre view, on even grids too."""
        return self.grid[0] // 2, self.grid[1] // 2

    @property
    def notes(self) -> list[Note]:
        """What the reader found, guessed or doubts."""
        return [Note(**fields) for fields in self.metadata.get("findings", [])]

    @cached_property
    def missing(self) -> np.ndarray:
        """``(rows, cols)`` bool: the places of the grid that hold no picture. Their pixels are 0."""
        missing = np.zeros(self.grid, bool)
        for row, col in self.metadata.get("missing", []):
            missing[row, col] = True
        return missing

    @cached_property
    def cameras(self) -> Cameras:
        """Each view's position, offset and brightness: as given, or else estimated from the pixels."""
        return estimate_cameras(self.picture, self.grid, *self._given)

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
        """The value of full brightness. Integers that hold 8, 10, 12 or 14 bits are told by their peak."""
        if self.views.dtype == np.uint8:
            return 255.0
        row, col = self.centre  # outer views may lie outside the aperture, and be black or blown out
        sampled = {(row, col), (max(row - 1, 0), col), (row, max(col - 1, 0))}
        peak = max(float(self._finite_view(*view).max()) for view in sampled)
        if (
            self.views.dtype.kind != "u"
            and (self._finite_view(row, col, lambda view: view[::4, ::4]) < -_SIGNED * abs(peak)).mean()
            > _SIGNED
        ):
            raise InputError(
                "Many values of the views are negative. Shift and scale them so that black is 0."
            )
        if self.views.dtype.kind in "fb" and peak <= _OVERSHOOT:
            return 1.0
        return float(next((white for white in _WHITES if peak <= white), peak))

    def picture(self, row: int, col: int, pick: Pick | None = None) -> np.ndarray:
        """One view, or what `pick` cuts from it, as kernels take it: contiguous ``(H, W, 3)`` uint8 sRGB.

        It may share memory with the views, so do not write to it.
        """
        return self.to_picture(self._finite_view(row, col, pick))

    def to_picture(self, view: np.ndarray) -> np.ndarray:
        """Any ``(h, w, C)`` slice of the views, such as an EPI, as ``(h, w, 3)`` uint8 sRGB."""
        if view.dtype in (np.uint8, np.uint16) and (self.linear or view.dtype == np.uint16):
            view = self._byte_table.take(view)
        elif view.dtype != np.uint8:
            view = self._to_bytes(view)
        return np.require(np.repeat(view, 3, axis=2) if view.shape[2] == 1 else view, requirements=["C", "W"])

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

    def _to_bytes(self, values: np.ndarray) -> np.ndarray:
        scaled = np.clip(values.astype(np.float32, copy=False) * np.float32(1 / self.white), 0, 1)
        return ((encode_gamma(scaled) if self.linear else scaled) * 255 + 0.5).astype(np.uint8)

    @cached_property
    def _byte_table(self) -> np.ndarray:
        return self._to_bytes(np.arange(1 << 16))

    def __repr__(self) -> str:
        return f"<LightField {self.name!r} {'x'.join(map(str, self.views.shape))} {self.views.dtype}>"


def as_field(field: LightField | Array) -> LightField:
    """What every public function does with its first argument."""
    return field if isinstance(field, LightField) else LightField(field)


def _checked_views(views: Array) -> Array:
    """The views as a 5D array of numbers."""
    views = views if hasattr(views, "dtype") else np.asarray(views)
    shape = tuple(views.shape)
    if len(shape) not in (4, 5) or not math.prod(shape) or (len(shape) == 5 and shape[4] > 4):
        raise InputError(
            f"A light field has shape (rows, cols, H, W) or (rows, cols, H, W, 1 to 4 channels), not {shape}."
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
