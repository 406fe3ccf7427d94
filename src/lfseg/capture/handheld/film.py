"""The frames of a video file, decoded one at a time and turned upright."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError, LimitError
from lfseg.core.limits import check_size
from lfseg.core.threads import thread_count
from lfseg.reading.formats.base import decoding

SUFFIXES = (".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi", ".mts", ".m2ts")
MAX_FRAMES = 20_000
# A playlist under one of those names would make the decoder open other files, or addresses.
_CONTAINERS = "mov,matroska,avi,mpegts"
_LATE = 3  # frames by which a whole film may end before its stated length


class Film:
    """A video whose packets have been counted, which needs no decoding."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.count, end = 0, 0.0
        with self._open() as (container, stream):
            #: ``(H, W)`` as stored, before the rotation tag is applied.
            self.size = stream.codec_context.height, stream.codec_context.width
            check_size((1, 1, *self.size))
            for packet in container.demux():
                if packet.is_corrupt:
                    raise FormatError(f"{path} is cut off or damaged after {self.count} frames.")
                self.count += packet.stream is stream and packet.size > 0 and not packet.is_discard
                if self.count > MAX_FRAMES:
                    raise LimitError(f"{path} has over {MAX_FRAMES:,} frames, which is the limit. Trim it.")
                time = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                end = max(end, float(time * (packet.time_base or 0)))
            length = (container.duration or 0) / 1e6
            if end + _LATE * length / max(stream.frames, self.count, 1) < length:
                raise FormatError(f"{path} is cut off: it ends after {end:.1f} of its {length:.1f} seconds.")

    def frames(self, numbers: Sequence[int], shrink: int = 1, grey: bool = False) -> Iterator[np.ndarray]:
        """The frames with these rising numbers, as ``(h, w, 3)`` or, if `grey`, ``(h, w)`` uint8."""
        wanted, last = set(numbers), -1
        with self._open() as (container, stream):
            from av.video.reformatter import Interpolation, VideoReformatter

            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", thread_count()
            exact = Interpolation.BITEXACT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
            convert, (height, width) = VideoReformatter().reformat, (side // shrink for side in self.size)
            for last, frame in enumerate(itertools.islice(container.decode(stream), numbers[-1] + 1)):
                if last in wanted:
                    kind = "gray" if grey else "rgb24"
                    pixels = convert(frame, width, height, kind, interpolation=Interpolation.AREA | exact)
                    yield np.array(np.rot90(pixels.to_ndarray(), round(frame.rotation / 90)), order="C")
        if last < numbers[-1]:
            raise FormatError(f"{self.path} is cut off or damaged: {last + 1} of {self.count} frames decode.")

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        try:
            import av
        except ImportError:
            raise FormatError(
                f"{self.path} is a film, which needs the extra 'video': pip install 'napari-lfseg[video]'."
            ) from None
        with (
            decoding(self.path),
            av.open(str(self.path.resolve()), options={"format_whitelist": _CONTAINERS}) as container,
        ):
            if (stream := container.streams.best("video")) is None:
                raise FormatError(f"{self.path} holds no video.")
            yield container, stream
