"""The frames of a sequence, read one at a time."""

import operator
import threading
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from copy import copy

import numpy as np

from lfseg.core.lazy import view_of
from lfseg.core.levels import sample
from lfseg.geometry import Cameras
from lfseg.lightfield import LightField
from lfseg.reading.assembling import load_views
from lfseg.reading.formats.base import naming
from lfseg.reading.reader import opening, place_of
from lfseg.source import Source


def samples_of(count: int) -> list[int]:
    """The first, the middle and the last of so many frames."""
    return sorted({0, count // 2, count - 1})


def best_shown(frames: Iterable[LightField]) -> LightField:
    """The brightest of those that lack the fewest views. A video may fade in, or a camera start late."""

    def merit(field: LightField) -> tuple[int, float]:
        return -int(field.missing.sum()), np.percentile(sample(view_of(field.views, *field.centre)) * 1.0, 99)

    return max(frames, key=merit)


class Frames:
    """``frames[t]`` reads one frame of a `Source` as a light field. Few are kept, and films stay open.

    All frames share the levels, the centre view and, unless those are given, the `cameras` of the best shown
    of the first, the middle and the last. Truth that came with the files is left out.
    """

    def __init__(self, source: Source, cameras: Cameras | None = None) -> None:
        self.source, self._cameras, self._lock = source, cameras, threading.RLock()
        self._like: LightField | None = None
        self._samples: dict[int, LightField] = {}
        self._path, stack = place_of(source), ExitStack()
        self._opened = stack.enter_context(opening(self._path))
        #: Closes the files. That also happens once nothing refers to the frames.
        self.close = weakref.finalize(self, stack.close)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, frame: int) -> LightField:
        frame = range(len(self))[operator.index(frame)]
        with self._lock:
            if self._like is None:
                self._samples = {at: self._read(at) for at in samples_of(len(self))}
                self._like = copy(best_shown(self._samples.values()))
            like, field = self._like, self._samples.pop(frame, None) or self._read(frame)
            cameras = self._cameras or like.cameras
        field.white, field.levels, field.centre = like.white, like.levels, like.centre
        # A camera that dropped this frame is left out of it.
        field.cameras = cameras._replace(usable=cameras.usable & ~field.missing)
        return field

    def _read(self, frame: int) -> LightField:
        source = self.source.at(frame)
        try:
            with naming(self._path):
                views, weights = load_views(self._opened, source, None)
        finally:
            self._opened.forget(keep=source.frame_files)
        return LightField(views, weights=weights, linear=source.linear, name=source.name, source=source)
