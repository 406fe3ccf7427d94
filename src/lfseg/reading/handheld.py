"""The steps of inference for films, bursts and hand-built rigs: choosing frames, and turning them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import cast

import numpy as np
from PIL import Image

from lfseg.capture.handheld.rectify import find_motion, matrices
from lfseg.capture.handheld.stretch import choose_frames, no_light_field
from lfseg.core.errors import InputError, NotALightField, Option, whole_numbers
from lfseg.core.notes import Note, NoteKind
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_map
from lfseg.reading.formats.film import Film
from lfseg.reading.opened import Draft, Opened
from lfseg.reading.options import ReadOptions
from lfseg.source import Source

_VIEWS = 17
_THUMBNAIL = 640  # pixels on the longer side, at most
_MOST_JUDGED = 1500  # frames, spread over the film


def film_draft(opened: Opened, source: Source, options: ReadOptions, progress: Progress) -> Draft:
    """The best frames of a film from a camera that moves, as one row."""
    entry = opened.array(source.frame_files[0])
    film = cast(Film, entry.open())
    source = replace(source, layout="film", axes=("view", *entry.axes[1:]))
    try:
        source = _chosen(source, "guessed", film.shape, film.thumbnails, options, span(progress, 0, 0.7))
    except NotALightField as error:
        advice = (" If each frame holds all views, give ", Option("layout"), " and ", Option("grid"), ".")
        raise NotALightField(*error.args, *advice) from None
    opened.stack(source, span(progress, 0.7, 1))
    return opened.draft(source, entry, {}, options)


def choose_photos(opened: Opened, source: Source, options: ReadOptions, progress: Progress) -> Draft:
    """Some views of a row, chosen as a film's frames are."""
    field = opened.field(source)
    if field.grid[0] > 1:
        raise InputError(
            "Only a film, or one row of photos, has frames to choose. Use ", Option("central"), "."
        )

    def thumbnails(numbers: range, shrink: int) -> list[np.ndarray]:
        def thumbnail(col: int) -> np.ndarray:
            return np.asarray(Image.fromarray(field.picture(0, col)).convert("L").reduce(shrink))

        return thread_map(thumbnail, numbers, progress, "Reading")

    source = _chosen(source, "left_out", field.shape[1:], thumbnails, options, None)
    tags = source.tags and tuple(source.tags[at] for at in source.chosen)
    return Draft(replace(source.placed(np.arange(len(source.chosen))[None]), tags=tags))


def rectified(opened: Opened, draft: Draft, may_be_burst: bool) -> Draft:
    """The views turned to face one way, or as they are if they do already."""
    source = draft.source
    if source.layout not in ("views", "array", "film") or draft.order is not None:
        return draft
    field = opened.field(source)
    if (motion := find_motion(field)) is None:
        return draft
    burst = may_be_burst and field.grid[0] == 1
    if burst and (fault := motion.fault()):
        raise NotALightField(
            *no_light_field(fault).args, " To open it as it is, give ", Option("rectify", "no"), "."
        )
    if burst and not source.chosen and motion.is_line() and not motion.known[[0, -1]].all():
        return rectified(opened, choose_photos(opened, source, ReadOptions(), None), may_be_burst)
    text = "The views were turned and shifted to face one way. Results are turned back to lie on the files."
    source = replace(source, warps=matrices(field, motion)).noting(Note("rectified", text, "rectify", "no"))
    return draft._replace(source=source)


def _chosen(
    source: Source,
    kind: NoteKind,
    shape: tuple[int, ...],
    thumbnails: Callable[[range, int], Iterable[np.ndarray]],
    options: ReadOptions,
    progress: Progress,
) -> Source:
    """With the best of ``(frames, H, W)``. ``thumbnails(numbers, shrink)`` gives them small and grey."""
    total, wanted = shape[0], _VIEWS if options.frames is None else options.frames
    if np.ndim(wanted):
        rule = f"frames is a count, or else several numbers from 0 to {total - 1} and no stretch"
        numbers = list(dict.fromkeys(whole_numbers(wanted, max(np.size(wanted), 2), rule, least=0)))
        if max(numbers) >= total or options.stretch is not None:
            raise InputError(f"The option {rule}, not {wanted!r}.")
    else:
        (count,) = whole_numbers(wanted, 1, "frames is a count of at least 2, or several numbers", least=2)
        if total < 2:
            raise NotALightField("A light field needs at least two frames.")
        among, small = options.among(total), []
        judged = among[:: (len(among) - 1) // _MOST_JUDGED + 1]
        for thumbnail in thumbnails(judged, -(-max(shape[1:3]) // _THUMBNAIL)):
            small.append(thumbnail)
            report(progress, "Reading", 0.7 * len(small) / len(judged))
        best = choose_frames(small, count, options.stretch is not None, span(progress, 0.7, 1))
        numbers = [judged[at] for at in best]
    text = (
        f"The views are {len(numbers)} of the {total} frames, from {min(numbers)} to {max(numbers)}, "
        f"with {numbers[len(numbers) // 2]} in the middle."
    )
    return replace(source, chosen=tuple(numbers)).noting(Note(kind, text, "stretch", "FIRST,LAST"))
