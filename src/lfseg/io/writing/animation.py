"""A short loop in which the camera circles the centre view, to show parallax without a viewer."""

from pathlib import Path

import numpy as np
from PIL import Image

from lfseg.core.errors import OutputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.io.writing.staging import atomic, check_output
from lfseg.lightfield import LightField, View, as_field

_STOPS = 32
_LOOP_MS = 1600
_LONGEST_FRAME_MS = 200


def write_animation(
    path: str | Path, field: LightField | Array, *, overwrite: bool = False, progress: Progress = None
) -> None:
    """Write a ``.gif`` or ``.webp`` that circles the grid, or goes to and fro along a single line."""
    field = as_field(field)
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".webp"):
        raise OutputError(f"Cannot write {path}: an animation is a .gif or a .webp.")
    check_output(path, overwrite)
    # One palette for all frames, or flat areas would flicker.
    palette = Image.fromarray(field.picture(*field.centre)).quantize() if suffix == ".gif" else None

    def frame(view: View) -> Image.Image:
        image = Image.fromarray(field.picture(*view))
        return image if palette is None else image.quantize(palette=palette, dither=Image.Dither.NONE)

    first, *rest = thread_map(frame, orbit(field), span(progress, 0, 0.9), "Writing")
    duration = min(_LOOP_MS // (len(rest) + 1), _LONGEST_FRAME_MS)
    with atomic(path, overwrite) as staged:
        first.save(staged, save_all=True, append_images=rest, duration=duration, loop=0, quality=90)


def orbit(field: LightField) -> list[View]:
    """The usable views nearest to an ellipse that fills the grid, in turn and without repeats."""
    places = np.argwhere(field.cameras.usable)
    positions = field.positions[field.cameras.usable]
    low, high = positions.min(axis=0), positions.max(axis=0)
    angles = np.linspace(0, 2 * np.pi, _STOPS, endpoint=False)
    stops = (high + low) / 2 + (high - low) / 2 * np.stack([np.sin(angles), np.cos(angles)], axis=1)
    nearest = np.linalg.norm(stops[:, None] - positions, axis=2).argmin(axis=1)
    moves = nearest[nearest != np.roll(nearest, -1)]
    return [(int(row), int(col)) for row, col in places[moves if len(moves) else nearest[:1]]]
