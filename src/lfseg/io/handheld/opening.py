"""The reader's steps for films, bursts and rigs."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import FormatError, InputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.notes import Note
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_map
from lfseg.io.formats.base import Entry, Streamed, check_fits
from lfseg.io.handheld.film import Film
from lfseg.io.handheld.rectify import find_motion, warped
from lfseg.io.handheld.stretch import choose_frames, no_light_field
from lfseg.io.part import whole_numbers
from lfseg.io.stored import Stored
from lfseg.lightfield import LightField

_VIEWS = 17
_THUMBNAIL = 640  # pixels on the longer side, at most
_MOST_JUDGED = 1500  # frames, spread over the film


class Choice(NamedTuple):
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


def open_film(path: Path, choice: Choice, progress: Progress) -> Stored:
    """The chosen frames of a film as one row."""
    film = Film(path)
    numbers = choice.numbers(
        film.count, film.size, lambda at, shrink: film.frames(at, shrink, grey=True), span(progress, 0, 0.7)
    )
    shape = (1, len(numbers), *film.size, 3)
    check_fits(path, Entry(shape, np.dtype(np.uint8), list), "Ask for fewer --frames.")
    frames: dict[int, np.ndarray] = {}
    for number, frame in zip(sorted(numbers), film.frames(sorted(numbers)), strict=True):
        frames[number] = frame
        report(progress, "Reading", 0.7 + 0.3 * len(frames) / len(numbers))
    views = Streamed((*shape[:2], *frame.shape), np.uint8, lambda _, col: frames[numbers[col]])
    note = Note("guessed", f"The views are {_described(numbers, film.count)}.", "stretch", "FIRST,LAST")
    return Stored(path, views, "film", notes=[note], frames=numbers)


def choose_photos(stored: Stored, field: LightField, choice: Choice, progress: Progress) -> None:
    """Keep the chosen views of a row, whose pictures `field` gives, as if they were a film's frames."""
    views, total = stored.views, field.grid[1]
    if field.grid[0] > 1:
        raise InputError("Only a film, or one row of photos, has --stretch and --frames. Use --central.")

    def thumbnails(numbers: range, shrink: int) -> list[np.ndarray]:
        from PIL import Image

        def thumbnail(col: int) -> np.ndarray:
            return np.asarray(Image.fromarray(field.picture(0, col)).convert("L").reduce(shrink))

        return thread_map(thumbnail, numbers, span(progress, 0, 0.7), "Reading")

    numbers = choice.numbers(total, field.size, thumbnails, progress)
    stored.views = Streamed(
        (1, len(numbers), *views.shape[2:]), views.dtype, lambda _, col: view_of(views, 0, numbers[col])
    )
    stored.frames, stored.grid_known = numbers, True
    stored.absent = [col for col, number in enumerate(numbers) if number in stored.absent]
    _drop_truth(stored, "only some of the views are used")
    stored.notes.append(
        Note("left_out", f"The views are only {_described(numbers, total)}.", "stretch", "FIRST,LAST")
    )


def rectify_views(stored: Stored, views: Array, look: Callable[[Array], LightField]) -> bool:
    """Turn the stored views to face one way, or give False if they already do.

    `views` are the same, perhaps decoded already, and `look` makes a light field of either.
    """
    field = look(views)
    if (motion := find_motion(field)) is None:
        return False
    if field.grid[0] == 1 and (fault := motion.fault()):
        raise FormatError(f"{no_light_field(fault)} To open it as it is, give --no-rectify.")
    lost = len(motion.known) - motion.known.sum() - len(stored.absent)
    if field.grid[0] == 1 and stored.frames is None and lost > 0:  # a burst that runs past its middle photo
        choose_photos(stored, field, Choice(), None)
        rectify_views(stored, stored.views, look)
        return True
    stored.views = warped(stored.views, field.centre, motion)
    _drop_truth(stored, "the views were turned")
    text = "The views were turned and shifted to face one way, so results line up with them, not the files."
    stored.notes.append(Note("rectified", text, "rectify", "no"))
    return True


def _drop_truth(stored: Stored, reason: str) -> None:
    if stored.known.maps:
        stored.known.maps.clear()
        stored.known.notes.append(Note("unused", f"The truth is left out, since {reason}."))


def _described(numbers: Sequence[int], total: int) -> str:
    first, middle, last = min(numbers), numbers[len(numbers) // 2], max(numbers)
    return f"{len(numbers)} of the {total} frames, from {first} to {last}, with {middle} in the middle"
