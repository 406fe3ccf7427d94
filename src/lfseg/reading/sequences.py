"""The frames of a sequence, read one at a time."""

import operator
import threading
import weakref
from contextlib import ExitStack

from lfseg.lightfield import LightField
from lfseg.reading.assembling import load_views
from lfseg.reading.formats.base import naming
from lfseg.reading.reader import opening, place_of
from lfseg.source import Source


class Frames:
    """``frames[t]`` reads one frame of a `Source` as a light field. None is kept, and films stay open.

    All frames share the cameras, the levels and the centre view of `like`, which is by default the frame
    that the source is at. Truth that came with the files is left out.
    """

    def __init__(self, source: Source, like: LightField | None = None) -> None:
        self.source, self._like, self._lock = source, like, threading.RLock()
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
                self._like = self._read(self.source.frame)
            like = self._like
            field = like if like.source == self.source.at(frame) else self._read(frame)
        field.white, field.levels, field.centre = like.white, like.levels, like.centre
        field.depth_scale, field.focal_length = like.depth_scale, like.focal_length
        # A camera that dropped this frame is left out of it.
        field.cameras = like.cameras._replace(usable=like.cameras.usable & ~field.missing)
        return field

    def _read(self, frame: int) -> LightField:
        source = self.source.at(frame)
        try:
            with naming(self._path):
                views, weights = load_views(self._opened, source, None)
        finally:
            self._opened.forget(keep=source.frame_files)
        return LightField(views, weights=weights, linear=source.linear, name=source.name, source=source)
