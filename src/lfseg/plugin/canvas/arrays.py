"""The arrays behind the layers."""

import uuid
from collections.abc import Callable
from typing import Any, cast

import dask.array as da
import numpy as np
from dask.task_spec import Task

from lfseg.core.lazy import Array, Box, LazyArray
from lfseg.lightfield import LightField
from lfseg.project.editable_labels import EditableLabels


class SharedArray(da.Array):
    """A dask array with a chunk for each view, on top of another array that it does not copy.

    A slice is read from that array in one piece. Through the graph, an EPI would cost a task and a whole
    view for each of its lines.
    """

    _source: "_Part"

    @classmethod
    def of(cls, source: Array) -> "SharedArray":
        part, leading = _Part(source, ()), 3 if isinstance(source, Timed) else 2
        chunks = (*[1] * leading, *source.shape[leading:])
        whole = da.from_array(part, chunks, name=False, meta=np.empty((0,) * source.ndim, source.dtype))
        return cls._on(part, whole.dask, whole.name, whole.chunks)

    @classmethod
    def _on(cls, part: "_Part", graph: Any, name: str, chunks: Any) -> "SharedArray":
        array = cls(graph, name, chunks, meta=np.empty((0,) * part.ndim, part.dtype))
        array._source = part
        return array

    def __getitem__(self, key: Any) -> da.Array:
        key = key if isinstance(key, tuple) else (key,)
        if self._source.key or not all(isinstance(part, int | slice) for part in key):
            return super().__getitem__(key)
        part = _Part(self._source.array, key)
        name = f"slice-{uuid.uuid4().hex}"
        chunk = (name, *[0] * part.ndim)
        return self._on(part, {chunk: Task(chunk, part.read)}, name, [(size,) for size in part.shape])

    def __array__(self, dtype: Any = None, copy: bool | None = None, **options: Any) -> np.ndarray:
        # A slice is copied, or the one last drawn would keep all views in memory after the layer has gone.
        return np.array(self._source.read(), dtype, copy=bool(copy or self._source.key) or None)


class _Part:
    """``array[key]``, unread. dask would copy and hash a numpy array, but takes this as it is."""

    def __init__(self, array: Array, key: tuple[int | slice, ...]) -> None:
        self.array = array
        self.key = key
        self.shape = np.broadcast_to(False, array.shape)[key].shape
        self.ndim = len(self.shape)
        self.dtype = array.dtype

    def read(self) -> np.ndarray:
        return np.asarray(self.array[self.key])

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.asarray(self.array[key])


class Channel(LazyArray):
    """Grey views without their axis of one channel."""

    def __init__(self, views: Array) -> None:
        super().__init__(views.shape[:4], views.dtype)
        self._views = views

    def read(self, box: Box) -> np.ndarray:
        return np.array(self._views[box])[..., 0]


class Composite(LazyArray):
    """Views of any number of channels, as the colours that are matched and segmented."""

    def __init__(self, field: LightField) -> None:
        super().__init__((*field.shape, 3), np.uint8)
        self._field = field

    def read(self, box: Box) -> np.ndarray:
        return self._field.to_picture(np.asarray(self._field.views[box[:4]]))[..., box[4]]


class Timed(LazyArray):
    """The arrays ``frame(0)`` and on, with time as their first axis."""

    def __init__(self, frame: Callable[[int], Array], count: int, like: Array) -> None:
        super().__init__((count, *like.shape), like.dtype)
        self._frame = frame

    def read(self, box: Box) -> np.ndarray:
        return np.stack([self._frame(index)[box[1:]] for index in range(len(self))[box[0]]])


class Live(LazyArray):
    """Whatever array ``source()`` gives at the time, so that a layer need not be given new data."""

    def __init__(self, source: Callable[[], Array], shape: tuple[int, ...], dtype: Any) -> None:
        super().__init__(shape, dtype)
        self.source = source

    def read(self, box: Box) -> np.ndarray:
        return np.require(self.source()[box], self.dtype, "W")

    def __getitem__(self, key: Any) -> Any:
        # napari takes ``data[0]`` for each dab of the brush, just to learn the dtype.
        return _Row(self, range(len(self))[key]) if type(key) is int else super().__getitem__(key)

    def __deepcopy__(self, memo: object) -> np.ndarray:
        """napari's Duplicate Layer gives an ordinary layer."""
        return np.asarray(self)


class _Row(LazyArray):
    """``array[row]``, unread."""

    def __init__(self, array: LazyArray, row: int) -> None:
        super().__init__(array.shape[1:], array.dtype)
        self._array = array
        self._row = row

    def read(self, box: Box) -> np.ndarray:
        return self._array.read((slice(self._row, self._row + 1, 1), *box))[0]


class Contours(LazyArray):
    """1 where a label differs from the next in the slice that is read, 2 on that next, and 0 elsewhere.

    napari's own contours take three times as long, and smear in an EPI, whose lines are far apart.
    """

    def __init__(self, labels: LazyArray) -> None:
        super().__init__(labels.shape, np.uint8)
        self._labels = labels

    def read(self, box: Box) -> np.ndarray:
        labels = self._labels.read(box)
        before, after = np.zeros((2, *labels.shape), bool)
        for axis in (0, 1) if labels.shape[2:] == (1, 1) else (2, 3):
            lines = labels.swapaxes(0, axis)
            differs = lines[:-1] != lines[1:]
            before.swapaxes(0, axis)[:-1] |= differs
            after.swapaxes(0, axis)[1:] |= differs
        return before.view(np.uint8) + 2 * (after > before).view(np.uint8)


class Change(LazyArray):
    """Where proposed objects differ from the present ones: the new label, or `cleared` for none."""

    def __init__(self, proposed: Array, objects: Array, cleared: int) -> None:
        super().__init__(proposed.shape, proposed.dtype)
        self._proposed = proposed
        self._objects = objects
        self._cleared = cleared

    def read(self, box: Box) -> np.ndarray:
        labels = self._proposed[box]
        return np.where(labels, labels, self._cleared) * (labels != self._objects[box])


class Paintable(Live):
    """A project's objects or scribbles, for napari's tools to write to."""

    def __init__(self, labels: EditableLabels, dtype: Any) -> None:
        super().__init__(lambda: labels, labels.shape, dtype)
        #: Whether napari has written since this was last set false.
        self.wet = False
        #: Called once, after the next write.
        self.after_write: Callable[[], object] | None = None

    def __setitem__(self, key: Any, value: Any) -> None:
        cast(EditableLabels, self.source())[key] = value  # which in a video is the present frame's
        self.wet = True
        after_write, self.after_write = self.after_write, None
        if after_write is not None:
            after_write()
