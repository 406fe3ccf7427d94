"""Films, as arrays ``(frames, H, W, 3)`` whose frames are decoded when they are asked for."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError, LimitError
from lfseg.core.lazy import Box, LazyArray
from lfseg.core.limits import check_size
from lfseg.core.threads import thread_count
from lfseg.reading.formats.base import Listing, StoredArray, damaged

SUFFIXES = (".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi", ".mts", ".m2ts")
MAX_FRAMES = 20_000
# A playlist under one of those names would make the decoder open other files, or addresses.
_CONTAINERS = "mov,matroska,avi,mpegts"
_LATE = 3  # frames by which a whole film may end before its stated length


def contents(path: Path) -> Listing:
    """The frames."""
    return Listing({"": StoredArray.of(Film(path))._replace(axes=("time", "y", "x", "channel"))})


class Film(LazyArray):
    """A video whose packets have been counted, which needs no decoding."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path.resolve(), threading.Lock()
        count, end = 0, 0.0
        with self._open() as (container, stream):
            self._stored = stream.codec_context.height, stream.codec_context.width
            check_size((1, 1, *self._stored))
            for packet in container.demux():
                if packet.is_corrupt:
                    raise FormatError(f"{path} is cut off or damaged after {count} frames.")
                count += packet.stream is stream and packet.size > 0 and not packet.is_discard
                if count > MAX_FRAMES:
                    raise LimitError(f"{path} has over {MAX_FRAMES:,} frames, which is the limit. Trim it.")
                time = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                end = max(end, float(time * (packet.time_base or 0)))
            length = (container.duration or 0) / 1e6
            if end + _LATE * length / max(stream.frames, count, 1) < length:
                raise FormatError(f"{path} is cut off: it ends after {end:.1f} of its {length:.1f} seconds.")
        self._frames, self._next = self._decoded(), 0
        super().__init__((count, *self._pixels(next(self._decoded())).shape), np.uint8)

    def read(self, box: Box) -> np.ndarray:
        return np.stack([self._pixels(self._frame(at))[box[1:]] for at in range(len(self))[box[0]]])

    def thumbnails(self, numbers: range, shrink: int) -> Iterator[np.ndarray]:
        """Some frames as small, grey pictures."""
        return (self._pixels(self._frame(at), shrink, "gray") for at in numbers)

    def _frame(self, number: int) -> Any:
        with self._lock:
            if number < self._next:
                self._frames, self._next = self._decoded(), 0
            frame, self._next = next(islice(self._frames, number - self._next, None), None), number + 1
        if frame is None:
            raise FormatError(f"{self.path} is cut off or damaged: frame {number} does not decode.")
        return frame

    def _decoded(self) -> Iterator[Any]:
        with self._open() as (container, stream):
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", thread_count()
            yield from container.decode(stream)

    def _pixels(self, frame: Any, shrink: int = 1, kind: str = "rgb24") -> np.ndarray:
        from av.video.reformatter import Interpolation

        exact = Interpolation.BITEXACT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
        height, width = (side // shrink for side in self._stored)
        pixels = frame.reformat(width, height, kind, interpolation=Interpolation.AREA | exact).to_ndarray()
        return np.array(np.rot90(pixels, round(frame.rotation / 90)), order="C")

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        try:
            import av
        except ImportError:
            raise FormatError(
                f"{self.path} is a film, which needs the extra 'video': pip install 'napari-lfseg[video]'."
            ) from None
        try:
            with av.open(str(self.path), options={"format_whitelist": _CONTAINERS}) as container:
                if (stream := container.streams.best("video")) is None:
                    raise FormatError(f"{self.path} holds no video.")
                yield container, stream
        except av.FFmpegError as error:
            raise damaged(self.path, error) from error
