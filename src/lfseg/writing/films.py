"""Write frames as MP4, WebP or GIF."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from lfseg.core.errors import InputError, OutputError
from lfseg.core.limits import check_memory
from lfseg.core.progress import Progress, span
from lfseg.core.staging import atomic, check_output
from lfseg.core.threads import bands, thread_map
from lfseg.effects.inputs import checked_number
from lfseg.writing.encoders import save_image

_BATCH = 16  # frames that are made at once
_MOST_SECONDS, _MOST_FPS = 600, 120
_MOST_GIF_FPS = 50  # browsers slow a faster one down to 10
_BT709 = 1


def frame_count(path: str | Path, seconds: float, fps: float, overwrite: bool) -> int:
    """Refuse a film that cannot be written, before any work."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".mp4", ".webp", ".gif"):
        raise OutputError(f"Cannot write {path}: a film is a .mp4, a .webp or a .gif.")
    if suffix == ".mp4":
        try:
            import av  # noqa: F401
        except ImportError:
            raise OutputError(
                f"Cannot write {path}: MP4 needs the extra 'video': pip install \"napari-lfseg[video]\". "
                "WebP and GIF need none."
            ) from None
    check_output(path, overwrite)
    seconds = checked_number(seconds, "length in seconds", 0, _MOST_SECONDS)
    fps = checked_number(fps, f"rate of a {suffix}", 1, _MOST_GIF_FPS if suffix == ".gif" else _MOST_FPS)
    if (count := round(seconds * fps)) < 2:
        raise InputError(f"A film needs 2 frames at least, and {seconds:g} s at {fps:g} a second is {count}.")
    return count


def write_film(
    path: str | Path,
    frame: Callable[[int], np.ndarray],
    count: int,
    fps: float,
    overwrite: bool,
    progress: Progress,
) -> None:
    """Write the ``(H, W, 3)`` uint8 pictures ``frame(0)`` and on. `frame_count` gives their `count`."""

    def frames() -> Iterator[np.ndarray]:
        for start, stop in bands(count, _BATCH):
            yield from thread_map(
                frame, range(start, stop), span(progress, start / count, stop / count), "Filming"
            )

    with atomic(path, overwrite) as staged:
        if staged.suffix.lower() == ".mp4":
            _write_mp4(staged, frames(), fps)
        else:
            _write_loop(staged, frames(), count, fps)


def _write_mp4(path: Path, frames: Iterator[np.ndarray], fps: float) -> None:
    """H.264 with halved colour, as players expect. That needs even sides, so an odd one gains a line."""
    import av

    with av.open(str(path.resolve()), "w", format="mp4", options={"movflags": "faststart"}) as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("h264", rate, {"crf": "16", "preset": "veryfast"})
        codec = stream.codec_context
        codec.pix_fmt, codec.colorspace, codec.color_primaries, codec.color_trc = "yuv420p", *[_BT709] * 3
        for number, pixels in enumerate(frames):
            even = np.pad(pixels, [(0, side % 2) for side in pixels.shape[:2]] + [(0, 0)], "edge")
            if number == 0:
                codec.height, codec.width = even.shape[:2]
            frame = av.VideoFrame.from_ndarray(even, "rgb24")
            container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
        container.mux(stream.encode())


def _write_loop(path: Path, frames: Iterator[np.ndarray], count: int, fps: float) -> None:
    first = Image.fromarray(next(frames))
    check_memory(5 * count * first.width * first.height, "The frames", "Write a .mp4, or a shorter film.")
    images, tick = [first, *map(Image.fromarray, frames)], 1
    if path.suffix.lower() == ".gif":
        # One palette for all frames, or flat areas would flicker.
        some = np.vstack([np.asarray(images[number]) for number in (0, count // 2, -1)])
        palette, tick = Image.fromarray(some).quantize(), 10
        images = thread_map(lambda each: each.quantize(palette=palette, dither=Image.Dither.NONE), images)
    # Times are whole ticks of milliseconds. Rounding the ends of the frames keeps the length right.
    durations = np.diff(tick * np.rint(np.arange(count + 1) * 1000 / fps / tick)).astype(int).tolist()
    save_image(
        path, images[0], save_all=True, append_images=images[1:], duration=durations, loop=0, quality=90
    )
