"""Where the frames of a sequence come from: files, the user's arrays, or a saved sequence itself."""

import copy
import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.errors import FormatError, InputError
from lfseg.core.lazy import view_of
from lfseg.core.progress import Progress, report
from lfseg.geometry import Cameras
from lfseg.lightfield import LightField, View, as_field
from lfseg.project import parts
from lfseg.project.container import SEQUENCE
from lfseg.project.inputs import video_of
from lfseg.reading.sequences import Frames, best_shown, samples_of
from lfseg.sequence.store import Store
from lfseg.source import Source

_RECODED = 3  # grey levels by which a frame may change in the mean when its file is saved again


class Fields(NamedTuple):
    """Light fields that are read on demand, and share their cameras and their levels."""

    frames: int
    read: Callable[[int], LightField]
    first: LightField
    #: The files that they are read from, if they are.
    source: Source | None = None

    @classmethod
    def of_source(cls, source: Source, cameras: Cameras | None = None) -> "Fields":
        frames = Frames(source, cameras)
        return cls(len(source), frames.__getitem__, frames[0], source)

    @classmethod
    def of_list(cls, items: Any) -> "Fields":
        """From light fields or their arrays, or an array whose first axis is time."""
        if not hasattr(items, "__getitem__") or getattr(items, "ndim", 5) not in (5, 6) or not len(items):
            raise InputError(
                "A sequence is a path, a list of light fields, or an array of shape "
                "(frames, rows, cols, H, W[, channels])."
            )
        first = copy.copy(as_field(items[0]))

        def checked(index: int) -> LightField:
            field = copy.copy(as_field(items[index])) if index else first
            if field.views.shape != first.views.shape:
                raise InputError(
                    f"Frame {index} has shape {field.views.shape}, and frame 0 {first.views.shape}."
                )
            return field

        def read(index: int) -> LightField:
            field = checked(index)
            field.cameras, field.white, field.levels = first.cameras, first.white, first.levels
            return field

        like = best_shown(map(checked, samples_of(len(items))))
        first.white, first.levels = like.white, like.levels
        return cls(len(items), read, first)

    @classmethod
    def of_saved(cls, store: Store, facts: dict[str, Any]) -> "Fields":
        def read(index: int) -> LightField:
            with store.reading(_piece(facts["key"], index)) as piece:
                return parts.read_field(piece)

        assert store.saved is not None
        first = read(0)
        if facts["source"] is None:
            return cls.of_list(_Lazy(facts["frames"], lambda index: read(index) if index else first))
        source = replace(Source.from_json(facts["source"]), prints=first.source.prints)
        source = video_of(source.at(0), store.saved, facts["path"])
        cameras = first.cameras._replace(usable=first.cameras.usable | first.missing)
        fields = source.path and cls.of_source(source, cameras)
        if fields and _looks_like(first, fields.first):
            return fields
        path = os.path.normpath(store.saved / facts["path"])
        fate = "has other pictures now" if fields else "is gone"
        raise FormatError(
            f"The frames of {store.saved} were in {path}, which {fate}. "
            f'Put them back, or give their new place as "path" in its {SEQUENCE}.'
        )

    def pictures(self, view: View) -> Callable[[int], np.ndarray]:
        """Gives one view's picture in any frame, and decodes no other view for that."""
        if self.source is None:
            return lambda index: self.read(index).picture(*view)
        top, left, *_ = self.source.window or (0, 0)
        frames = Frames(replace(self.source, window=(top + view[0], left + view[1], 1, 1)))
        return lambda index: self.first.to_picture(view_of(frames[index].views, 0, 0))

    def key(self) -> str:
        """Tells these frames by their pixels, so that unsaved work follows files that are moved."""
        digest = hashlib.sha256(repr((self.frames, *map(int, self.first.views.shape))).encode())
        for index in samples_of(self.frames):
            field = self.read(index) if index else self.first
            for view in (field.centre, (0, 0), (0, field.grid[1] - 1)):  # corners tell orders of views apart
                digest.update(np.ascontiguousarray(view_of(field.views, *view)).data)
        return digest.hexdigest()[:32]

    def facts(self, key: str, folder: Path) -> dict[str, Any]:
        """What `of_saved` needs, for a sequence that is saved in `folder`."""
        path = self.source and self.source.path and self.source.path.resolve()
        place = (
            path and (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()
        )
        return {
            "key": key,
            "frames": self.frames,
            "path": place,
            "source": self.source and self.source.to_json(),
        }

    def pieces(self, store: Store, key: str, progress: Progress) -> list[str]:
        """Write the first frame, which has the cameras, and all the others unless they lie in files."""
        names = [_piece(key, index) for index in range(1 if self.source else self.frames)]
        for index, name in enumerate(names):
            report(progress, "Saving the views", index / len(names))
            if not store.find(name):
                store.write(name, partial(parts.write_field, self.read(index), progress=None))
        return names


class _Lazy:
    def __init__(self, count: int, read: Callable[[int], LightField]) -> None:
        self._count, self._read = count, read

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> LightField:
        return self._read(index)


def _looks_like(old: LightField, new: LightField) -> bool:
    pictures = [new.to_picture(view_of(each.views, *old.centre)) for each in (old, new)]
    return bool(np.abs(pictures[0].astype(np.int16) - pictures[1]).mean() <= _RECODED)


def _piece(key: str, index: int) -> str:
    return f"views-{key}-{index}"
