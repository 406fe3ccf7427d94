"""What a user may say about some files, in the place of what would be inferred."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lfseg.core.errors import InputError, Option, whole_numbers
from lfseg.core.notes import Note
from lfseg.source import Grid, Source, ViewOrder


@dataclass(frozen=True)
class ReadOptions:
    """The options of `lfseg.inspect` and `lfseg.read`.

    Parameters
    ----------
    layout
        How one image holds the views: ``"lenslet"``, ``"mosaic"`` or ``"quilt"``.
    grid
        ``(rows, cols)`` as stored: of the views, of the pixels under a lenslet, or of a quilt's tiles.
    order
        ``"as-stored"``, or any of ``snake-rows``, ``snake-cols``, ``transpose``, ``flip-rows`` and
        ``flip-cols`` with commas between them.
    central
        Keep only this many rows and columns of views about the centre.
    crop
        ``(top, left, height, width)`` in the input's pixels.
    shrink
        Divide the height and the width by this whole number.
    linear
        Whether the values are linear light.
    channels
        The numbers of the channels to use, from 0.
    key
        Which array of a file, or which files of a folder by a part of their names.
    frame
        Which frame of a sequence, by its number in the files. The path ``PATH@NUMBER`` says the same.
    stretch
        The first and the last frame to use of a film, a burst or a sequence, counted from 0.
    frames
        How many frames of a hand-held film or burst to take as views, or else the number of each.
    rectify
        Whether to turn views that do not face one way, as from a hand-held camera or a hand-built rig.
    white, dark
        The frames that calibrate a raw lenslet image, or ``"none"``. By default, those that lie beside it.
    """

    layout: str | None = None
    grid: Grid | None = None
    order: str | ViewOrder | None = None
    central: int | None = None
    crop: tuple[int, int, int, int] | None = None
    shrink: int = 1
    linear: bool | None = None
    channels: Any = None
    key: str | None = None
    frame: int | None = None
    stretch: tuple[int, int] | None = None
    frames: int | Sequence[int] | None = None
    rectify: bool = True
    white: str | Path | None = None
    dark: str | Path | None = None

    def __post_init__(self) -> None:
        for name, count, least, rule in (
            ("grid", 2, 1, "(rows, cols), both at least 1"),
            ("central", 1, 1, "a whole number of at least 1"),
            ("crop", 4, 0, "(top, left, height, width) in pixels"),
            ("shrink", 1, 1, "a whole number of at least 1"),
            ("frame", 1, 0, "the number of a frame"),
            ("stretch", 2, 0, "the first and the last frame"),
        ):
            if (value := getattr(self, name)) is not None or name == "shrink":
                numbers = whole_numbers(value, count, f"{name} is {rule}", least)
                object.__setattr__(self, name, numbers if count > 1 else numbers[0])
        if self.order is not None:
            ViewOrder.parse(self.order)

    def among(self, total: int) -> range:
        """The `stretch` of so many frames."""
        first, last = self.stretch or (0, total - 1)
        if self.stretch and not first < last < total:
            rule = f"the first and a later, last frame, from 0 to {total - 1}"
            raise InputError(f"The option stretch is {rule}, not {self.stretch!r}.")
        return range(first, last + 1)

    def sequence(self, source: Source, numbers: list[int]) -> Source:
        """A source as a sequence of frames with these numbers, at the frame on which to infer the rest.

        That is the one that is wanted, or else the middle one, since a video may fade in.
        """
        if self.frames is not None:
            raise InputError("Each frame holds all views, so leave out ", Option("frames"), ".")
        among = self.among(len(numbers))
        kept = slice(among.start, among.stop)
        numbers, files = numbers[kept], source.files[kept] if len(source.files) > 1 else source.files
        frame = numbers[len(numbers) // 2] if self.frame is None else self.frame
        held = f"{len(numbers)} frames, {numbers[0]} to {numbers[-1]}"
        if frame not in numbers:
            raise InputError(f"There is no frame {frame} among the {held}.")
        note = Note("left_out" if self.frame is None else "found", f"This is one of {held}.", "frame")
        return replace(source, files=files, numbers=tuple(numbers), frame=numbers.index(frame)).noting(note)

    def cut(self, source: Source) -> Source:
        """The part of a source that is wanted. The centre view stays the centre."""
        (rows, cols, height, width), window = source.shape, None
        if self.central and self.central > max(rows, cols):
            raise InputError(f"A grid of {rows}x{cols} has no central {self.central}x{self.central} views.")
        if self.central and self.central < max(rows, cols):
            tall, wide = min(self.central, rows), min(self.central, cols)
            window = (rows // 2 - tall // 2, cols // 2 - wide // 2, tall, wide)
        top, left, tall, wide = self.crop or (0, 0, height, width)
        if not (tall and wide and top + tall <= height and left + wide <= width):
            raise InputError(
                f"The crop of {tall}x{wide} pixels from ({top}, {left}) is empty or leaves "
                f"the views, which are {height}x{width}."
            )
        if self.shrink > min(tall, wide):
            raise InputError(f"Views of {tall}x{wide} pixels cannot shrink by {self.shrink}.")
        return replace(source, window=window, crop=self.crop, shrink=self.shrink)
