"""The reader's steps for films, bursts and rigs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lfseg.capture.handheld.film import Film
from lfseg.capture.handheld.rectify import find_motion, warped
from lfseg.capture.handheld.stretch import choose_frames, no_light_field
from lfseg.core.errors import FormatError, InputError, Option
from lfseg.core.lazy import Array, view_of
from lfseg.core.notes import Note
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_map
from lfseg.reading.formats.base import Streamed, check_fits
from lfseg.reading.part import whole_numbers
from lfseg.reading.stored import Stored
from lfseg.reading.truth import Truth

_VIEWS = 17
_THUMBNAIL = 640  # pixels on the longer side, at most
_MOST_JUDGED = 1500  # frames, spread over the film


class FrameChoice(NamedTuple):
    """The options `stretch` and `frames` of `read`."""

    stretch: Any = None
    frames: Any = None

    def numbers(
        self,
        total: int,
        size: tuple[int, int],
        thumbnails: Callable[[range, int], Iterable[np.ndarray]],
        progress: Progress,
    ) -> list[int]:
        """The frames to use, of `total`. ``thumbnails(numbers, shrink)`` gives them small and grey."""
        if np.ndim(self.frames):
            rule = f"frames is a count, or else several numbers from 0 to {total - 1} and no stretch"
            numbers = whole_numbers(self.frames, max(len(self.frames), 2), rule, least=0)
            if max(numbers) >= total or self.stretch is not None:
                raise InputError(f"The option {rule}, not {self.frames!r}.")
            return list(dict.fromkeys(numbers))
        count = _VIEWS if self.frames is None else self.frames
        (count,) = whole_numbers(count, 1, "frames is a count of at least 2, or several numbers", least=2)
        if total < 2:
            raise FormatError("A light field needs at least two frames.")
        rule = f"stretch is the first and a later, last frame, from 0 to {total - 1}"
        first, last = (0, total - 1) if self.stretch is None else whole_numbers(self.stretch, 2, rule, 0)
        if not first < last < total:
            raise InputError(f"The option {rule}, not {self.stretch!r}.")
        judged, small = range(first, last + 1, (last - first) // _MOST_JUDGED + 1), []
        for thumbnail in thumbnails(judged, -(-max(size) // _THUMBNAIL)):
            small.append(thumbnail)
            report(progress, "Reading", 0.7 * len(small) / len(judged))
        chosen = choose_frames(small, count, self.stretch is not None, span(progress, 0.7, 1))
        return [judged[k] for k in chosen]


def open_film(path: Path, choice: FrameChoice, progress: Progress) -> Stored:
    """The chosen frames of a film as one row."""
    film = Film(path)
    numbers = choice.numbers(
        film.count, film.size, lambda at, shrink: film.frames(at, shrink, grey=True), span(progress, 0, 0.7)
    )
    shape = (1, len(numbers), *film.size, 3)
    check_fits(path, np.broadcast_to(np.uint8(0), shape), "Ask for fewer frames.")
    frames: dict[int, np.ndarray] = {}
    for number, frame in zip(sorted(numbers), film.frames(sorted(numbers)), strict=True):
        frames[number] = frame
        report(progress, "Reading", 0.7 + 0.3 * len(frames) / len(numbers))
    views = Streamed((*shape[:2], *frame.shape), np.uint8, lambda _, col: frames[numbers[col]])
    note = Note("guessed", f"The views are {_described(numbers, film.count)}.", "stretch", "FIRST,LAST")
    return Stored(path, views, "film", notes=[note], chosen=numbers)


def choose_photos(stored: Stored, choice: FrameChoice, values: dict[str, Any], progress: Progress) -> Stored:
    """Some views of a row, chosen as a film's frames are. `values` are the options of `Stored.field`."""
    field, views = stored.field(**values), stored.views
    if field.grid[0] > 1:
        raise InputError(
            "Only a film, or one row of photos, has frames to choose. Use ", Option("central"), "."
        )

    def thumbnails(numbers: range, shrink: int) -> list[np.ndarray]:
        def thumbnail(col: int) -> np.ndarray:
            return np.asarray(Image.fromarray(field.picture(0, col)).convert("L").reduce(shrink))

        return thread_map(thumbnail, numbers, progress, "Reading")

    numbers = choice.numbers(field.grid[1], field.size, thumbnails, None)
    shape = (1, len(numbers), *views.shape[2:])
    kept = Streamed(shape, views.dtype, lambda _, col: view_of(views, 0, numbers[col]))
    note = Note(
        "left_out", f"The views are only {_described(numbers, field.grid[1])}.", "stretch", "FIRST,LAST"
    )
    stored, files = _changed(stored, kept, note), stored.files and [stored.files[at] for at in numbers]
    return replace(stored, chosen=numbers, files=files, grid_known=True, absent=[], others=[])


def rectified(stored: Stored, values: dict[str, Any], grid_given: bool) -> Stored:
    """The views turned to face one way, or as they are if they do already; and likewise their rivals."""
    if stored.layout not in ("views", "array", "film") or stored.tag.get("ordered") or "order" in stored.tag:
        return stored
    burst = stored.views.shape[0] == 1 and not (grid_given or stored.others)

    def rival(other: Callable[[], Stored]) -> Stored:
        return rectified(other(), values, grid_given)

    stored.others = [partial(rival, other) for other in stored.others]
    field = stored.field(**values)
    if (motion := find_motion(field)) is None:
        return stored
    if burst and (fault := motion.fault()):
        raise FormatError(
            *no_light_field(fault).args, " To open it as it is, give ", Option("rectify", "no"), "."
        )
    if burst and not stored.chosen and motion.is_line() and not motion.known[[0, -1]].all():
        return rectified(choose_photos(stored, FrameChoice(), values, None), values, grid_given)
    text = "The views were turned and shifted to face one way, so results line up with them, not the files."
    return _changed(
        stored, warped(stored.views, field.centre, motion), Note("rectified", text, "rectify", "no")
    )


def _changed(stored: Stored, views: Array, note: Note) -> Stored:
    notes = [*stored.notes, note]
    if stored.known.maps:
        notes.append(Note("unused", "The truth is left out, since it no longer fits the views."))
    return replace(stored, views=views, notes=notes, known=Truth(), files=[])


def _described(numbers: Sequence[int], total: int) -> str:
    first, middle, last = min(numbers), numbers[len(numbers) // 2], max(numbers)
    return f"{len(numbers)} of the {total} frames, from {first} to {last}, with {middle} in the middle"
