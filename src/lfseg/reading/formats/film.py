"""Films, as arrays ``(frames, H, W, 3)`` whose frames are decoded when they are asked for."""

import functools
import threading
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.errors import FormatError, LimitError, NotALightField
from lfseg.core.lazy import Box, LazyArray
from lfseg.core.limits import check_size
from lfseg.core.threads import thread_count
from lfseg.reading.formats.base import Listing, StoredArray, damaged

MAX_FRAMES = 20_000
# A playlist under one of those names would make the decoder open other files, or addresses.
_CONTAINERS = "mov,matroska,avi,mpegts"
_LATE = 3  # frames by which a whole film may end before its stated length
_TRIED = 8  # frames that are decoded to see which packets start one
_BEHIND = 1 << 24  # pixels of the frames that are kept while a film is read backwards
_HDR = (16, 18)  # the transfer curves PQ and HLG
_SRGB = {"dst_color_trc": 13, "dst_color_primaries": 1}
_CONVERTING = threading.Lock()


def contents(path: Path) -> Listing:
    """The frames: upright, with square pixels, and in sRGB."""
    return Listing({"": StoredArray.of(Film(path))._replace(axes=("time", "y", "x", "channel"))})


class Film(LazyArray):
    """A video. It goes on from the frame last read, or else from the key frame before the one wanted."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path.resolve(), threading.Lock()
        count, times, keys, (height, width) = _index(self.path)
        if not (first := list(islice(_decoded(self.path), _TRIED))):
            raise FormatError(f"{path} is cut off or damaged: no frame decodes.")
        # A trimmed film starts with packets that give no frame, and an interlaced one may have two for each.
        places = [bisect_left(times, frame.pts or 0) for frame in first]
        times = times[places[0] :: max(places[1] - places[0], 1) if len(first) > 1 else 1]
        is_timed = times[: len(first)] == [frame.pts for frame in first]
        #: The time of each frame, and the numbers of the key frames, where the times can be trusted.
        self._times = times if is_timed else []
        self._keys = [0, *(at for at, time in enumerate(self._times) if time in keys and at)]
        self._frames, self._next = _decoded(self.path), 0
        self._behind: deque[Any] = deque(maxlen=max(_BEHIND // (height * width), 1))
        matrix = first[0].side_data.get("DISPLAYMATRIX")
        a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist() if matrix else (1, 0, 0, 0, 1)
        self._size, self._is_turned = (height, width), abs(b) > abs(a)
        self._steps = [-1 if each < 0 else 1 for each in ((b, c) if self._is_turned else (d, a))]
        count = len(self._times) or count
        if count > MAX_FRAMES:
            raise LimitError(f"{path} has over {MAX_FRAMES:,} frames, which is the limit. Trim it.")
        super().__init__((count, *self._size[:: -1 if self._is_turned else 1], 3), np.uint8)

    def read(self, box: Box) -> np.ndarray:
        frames = [self._frame(at) for at in range(len(self))[box[0]]]
        if None in frames:
            raise FormatError(f"{self.path} is cut off or damaged: it ends before frame {box[0].stop - 1}.")
        return np.stack([self._pixels(frame, 1, "rgb24")[box[1:]] for frame in frames])

    def thumbnails(self, numbers: range, shrink: int) -> Iterator[np.ndarray]:
        """Some frames as small, grey pictures, for as long as the film goes on."""
        for at in numbers:
            if (frame := self._frame(at)) is None:
                return
            yield np.ascontiguousarray(self._pixels(frame, shrink, "gray"))

    def _frame(self, number: int) -> Any:
        with self._lock:
            if 0 < self._next - number <= len(self._behind):
                return self._behind[number - self._next]
            keys = self._keys[: bisect_right(self._keys, number)]
            is_back, frame = number < self._next, None
            self._behind.clear()
            if is_back or keys[-1] > self._next:
                self._frames, self._next = self._from_key(keys, number)
            for frame in islice(self._frames, number + 1 - self._next):
                self._next += 1
                if is_back or self._next > number:
                    self._behind.append(frame)
            return frame if self._next > number else None

    def _from_key(self, keys: list[int], number: int) -> tuple[Iterator[Any], int]:
        """The frames from the last key frame that seeking reaches before one, and the first one's number."""
        for key in keys[:0:-1]:
            frames = _decoded(self.path, self._times[key])
            frame = next((each for each in frames if each.key_frame), None)
            if frame is not None and (at := bisect_left(self._times, frame.pts or 0)) <= number:
                return chain([frame], frames), at
        return _decoded(self.path), 0

    def _pixels(self, frame: Any, shrink: int, kind: str) -> np.ndarray:
        from av.video.reformatter import Interpolation as How

        height, width = (side // shrink for side in self._size)
        how = How.AREA | How.BITEXACT | How.ACCURATE_RND | How.FULL_CHR_H_INT
        colours = _SRGB if kind == "rgb24" and frame.color_trc in _HDR else {}
        with _CONVERTING:
            pixels = _converter(bool(colours))(
                frame, width, height, kind, interpolation=how, **colours
            ).to_ndarray()
        return (pixels.swapaxes(0, 1) if self._is_turned else pixels)[:: self._steps[0], :: self._steps[1]]


@functools.cache
def _converter(is_hdr: bool) -> Any:
    """Films share them, since the table of colours for a high dynamic range takes seconds to make."""
    from av.video.reformatter import VideoReformatter

    return VideoReformatter().reformat


def _index(path: Path) -> tuple[int, list[int], set[int | None], tuple[int, int]]:
    """Without decoding: the number of packets, their times, those of key frames, and the shown ``(H, W)``."""
    count, end, times, keys = 0, 0.0, set(), set()
    with _opened(path) as (container, stream):
        height, width, wide = (
            stream.codec_context.height,
            stream.codec_context.width,
            stream.sample_aspect_ratio or 1,
        )
        size = round(height / min(wide, 1)), round(width * max(wide, 1))
        check_size((1, 1, *size))
        for packet in container.demux():
            if packet.is_corrupt:
                raise FormatError(f"{path} is cut off or damaged after {count} frames.")
            if packet.stream is stream and packet.size > 0 and not packet.is_discard:
                count += 1
                times.add(packet.pts)
                keys.add(packet.pts if packet.is_keyframe else None)
            if count > 2 * MAX_FRAMES:
                raise LimitError(f"{path} has over {MAX_FRAMES:,} frames, which is the limit. Trim it.")
            time = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
            end = max(end, float(time * (packet.time_base or 0)))
        length = (container.duration or 0) / 1e6
        if end + _LATE * length / max(stream.frames, count, 1) < length:
            raise FormatError(f"{path} is cut off: it ends after {end:.1f} of its {length:.1f} seconds.")
    return count, sorted(times - {None}), keys, size


def _decoded(path: Path, start: int | None = None) -> Iterator[Any]:
    with _opened(path) as (container, stream):
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", thread_count()
        if start is not None:
            container.seek(start, stream=stream)
        yield from container.decode(stream)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The file and its video. Only what FFmpeg itself reports is taken for damage."""
    try:
        import av
    except ImportError:
        raise FormatError(
            f"{path} is a film, which needs the extra 'video': pip install \"napari-lfseg[video]\""
        ) from None
    # A title need not be UTF-8. PyAV 19, which needs Python 3.12, allows for that itself.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    try:
        with av.open(str(path), options={"format_whitelist": _CONTAINERS}, **lenient) as file:
            if (stream := file.streams.best("video")) is None:
                raise NotALightField(f"{path} holds no video.")
            yield file, stream
    except av.FFmpegError as error:
        raise damaged(path, error) from error
