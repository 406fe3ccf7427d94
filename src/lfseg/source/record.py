"""The `Source`."""

import dataclasses
import json
import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, Self, TypeAlias

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.notes import Note
from lfseg.source.lattice import Lattice
from lfseg.source.order import ViewOrder

Grid: TypeAlias = tuple[int, int]
#: ``(top, left, height, width)``, in views or in pixels.
Rectangle: TypeAlias = tuple[int, int, int, int]


@dataclass(frozen=True, repr=False)
class Source:
    """How some files are a light field, with nothing left to guess. `lfseg.inspect` finds it.

    The fields come in the order of the steps that `lfseg.read` takes. A source with several frames is a
    sequence: ``len(source)`` counts them, and ``source.at(t)`` is the source of one.
    """

    #: What was opened: a file, a folder or a zip. None for an array, and after `from_json`.
    path: Path | None = None
    #: The files of each frame below that path, with "" for a view that has none. Files that hold all
    #: frames, such as films, are listed once.
    files: tuple[tuple[str, ...], ...] = ()
    #: The number of each frame of a sequence, as the files have it, and which of them is read, from 0.
    numbers: tuple[int, ...] = ()
    frame: int = 0

    #: "views" for a file each, "array", "film" for a camera that moves, "lenslet", "mosaic" or "quilt".
    layout: str = "array"
    #: Which array of a file, and its axes: "time", "row", "col", "view", "y", "x", "channel", or "" for none.
    key: str | None = None
    axes: tuple[str, ...] = ()
    #: How one image is cut: the rows and columns of its tiles, and the pixels at which those start.
    starts: tuple[tuple[int, ...], ...] = ()
    #: Or else its lenslets, and the files of the white and the dark frame that even them out.
    lattice: Lattice | None = None
    white_frame: str = ""
    dark_frame: str = ""
    #: The frames of a film, or the photos of a burst, that are the views, if not all are.
    chosen: tuple[int, ...] = ()

    #: The ``(H, W)`` of each stored view once it is upright, and the orientation tag that makes it so.
    size: Grid = (0, 0)
    tags: tuple[int, ...] = ()
    #: For each stored view, if they are rectified: the 3x3 matrix from ``(x, y, 1)`` to the file's pixel.
    warps: tuple[tuple[float, ...], ...] = ()
    #: Which stored view lies at each place of the stored grid, or -1; and the steps to lfseg's order.
    slots: tuple[tuple[int, ...], ...] = ()
    order: ViewOrder = ViewOrder()  # noqa: RUF009, a tuple
    #: The views and the pixels that are kept, if not all are, and the factor by which views then shrink.
    window: Rectangle | None = None
    crop: Rectangle | None = None
    shrink: int = 1

    #: The channels that show the scene, and whether the file's last one is a weight.
    channels: tuple[int, ...] = ()
    weighted: bool = False
    #: Whether the views lie under a Bayer filter, which is averaged to grey.
    bayer: bool = False
    linear: bool = False
    #: The value of full brightness, and the ``(y, x)`` micrometres of a pixel, where the file states them.
    white: float | None = None
    micrometres: tuple[float, float] | None = None

    #: The name, size and checksum of each file, by which a saved project knows them without a `path`.
    prints: tuple[tuple[str, int, int], ...] = dataclasses.field(default=(), compare=False)
    #: What was found, guessed or left in doubt.
    notes: tuple[Note, ...] = dataclasses.field(default=(), compare=False)

    @classmethod
    def of_array(cls, shape: tuple[int, ...]) -> Self:
        """That of ``(rows, cols, H, W, C)`` views which came from no file."""
        source = cls(size=(shape[2], shape[3]), channels=tuple(range(shape[4])))
        return source.placed(np.arange(shape[0] * shape[1]).reshape(shape[:2]))

    def placed(self, slots: np.ndarray) -> Self:
        """With these `slots`."""
        return replace(self, slots=_frozen(slots.tolist()))

    def noting(self, *notes: Note) -> Self:
        """With some more notes."""
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def __len__(self) -> int:
        return len(self.numbers) or 1

    def at(self, frame: int) -> Self:
        """The source of one frame of the sequence, counted from 0."""
        if not 0 <= frame < len(self):
            raise InputError(f"The frames of {self.name} are counted from 0 to {len(self) - 1}, not {frame}.")
        return replace(self, frame=int(frame))

    def swapped(self) -> Self:
        """The same views with both axes of the grid reversed, which swaps near and far."""
        (rows, cols), old, window = self.order.sources(self.grid).shape, self.order, self.window
        order = old._replace(flip_rows=old.flip_rows ^ (rows > 1), flip_cols=old.flip_cols ^ (cols > 1))
        if window:
            window = (rows - window[0] - window[2], cols - window[1] - window[3], window[2], window[3])
        notes = [note for note in self.notes if note.option != "order"]
        notes.append(Note("guessed", "Near and far were chosen in the viewer.", "order", str(old)))
        if any(order):
            notes.append(Note("reordered", "The views were reordered.", "order", "as-stored"))
        return replace(self, order=order, window=window, notes=tuple(notes))

    # The light field

    @property
    def name(self) -> str:
        """What to call the light field. That of a sequence ends in the frame's number."""
        if self.path is None:
            return "light field"
        stem = self.path.resolve().name if self.path.is_dir() else self.path.stem
        return f"{stem}@{self.numbers[self.frame]}" if self.numbers else stem

    @property
    def grid(self) -> Grid:
        """The stored ``(rows, cols)``."""
        return len(self.slots), len(self.slots[0])

    @property
    def places(self) -> np.ndarray:
        """``(rows, cols)``: the place of each view in the stored grid, counted in row order."""
        places = self.order.sources(self.grid)
        top, left, rows, cols = self.window or (0, 0, *places.shape)
        return places[top : top + rows, left : left + cols]

    @property
    def views(self) -> np.ndarray:
        """``(rows, cols)``: which stored view each view is, or -1."""
        return np.take(self.slots, self.places)

    @property
    def area(self) -> Rectangle:
        """The crop, or else the whole view."""
        return self.crop or (0, 0, *self.size)

    @property
    def shape(self) -> tuple[int, ...]:
        """``(rows, cols, H, W)`` of the light field."""
        return (*self.places.shape, *(side // self.shrink for side in self.area[2:]))

    @property
    def pixel_size(self) -> tuple[float, float] | None:
        """The ``(y, x)`` micrometres of the light field's pixel, which may be a whole lenslet, if known."""
        if self.micrometres is None:
            return None
        steps = self.lattice.spacing if self.lattice else (1, 1)
        return self.micrometres[0] * steps[0] * self.shrink, self.micrometres[1] * steps[1] * self.shrink

    # The files

    @property
    def folder(self) -> Path | None:
        """The folder, or the zip, from which `files` are named."""
        return self.path.parent if self.path and self.files == ((self.path.name,),) else self.path

    @property
    def frame_files(self) -> tuple[str, ...]:
        """The files of the frame that is read."""
        return self.files[self.frame if len(self.files) > 1 else 0] if self.files else ()

    @property
    def paths(self) -> list[Path]:
        """Every file that is read, for any frame. Empty without a `path`."""
        if (folder := self.folder) is None or folder.is_file():
            return [folder] if folder else []
        names = [*(name for each in self.files for name in each), self.white_frame, self.dark_frame]
        return [folder / name for name in names if name]

    def printed(self) -> Self:
        """With the `prints` of the frame that is read, if its files are at hand."""
        files = [file for file in replace(self, files=(self.frame_files,)).paths if file.is_file()]
        return replace(self, prints=tuple(map(_print, files)) or self.prints)

    def lies_at(self, path: Path) -> bool:
        """Whether all the files of its `prints` are to be read at a path."""
        found = replace(self, path=path, prints=()).printed().prints
        return bool(found) and found == self.prints

    def found_at(self, place: Path) -> list[Path]:
        """Those of its files that the `prints` show a file to be, or a folder to hold."""
        files = [place / name for name, _, _ in self.prints] if place.is_dir() else [place]
        return [file for file in files if file.is_file() and _print(file) in self.prints]

    def has_read(self, file: Path) -> bool:
        """Whether the `prints` show a file to be one of its own or a copy of one, under whatever name."""
        size = file.stat().st_size if file.is_file() else None
        checksums = [checksum for _, length, checksum in self.prints if length == size]
        return bool(checksums) and _print(file)[2] in checksums

    @property
    def file_order(self) -> ViewOrder:
        """The order of the views that are kept. The middle of a snake may run another way than the whole."""
        places = self.places
        ranks, grid = places.argsort(axis=None).argsort(), places.shape[:: -1 if self.order.transpose else 1]
        others = (self.order._replace(flip_rows=a, flip_cols=b) for a in (False, True) for b in (False, True))
        fitting = (each for each in (self.order, *others) if (each.sources(grid).ravel() == ranks).all())
        return next(fitting, self.order)

    @property
    def file_grid(self) -> np.ndarray:
        """For each place in the grid of the files, that of its view in the light field, in row order."""
        grid = self.places.shape[:: -1 if self.order.transpose else 1]
        return self.file_order.sources(grid).argsort(axis=None).reshape(grid)

    @property
    def names(self) -> np.ndarray | None:
        """On the grid of the files: each view's file, or "". None unless each view is a file."""
        if self.layout != "views" or not (files := self.frame_files):
            return None
        shared = os.path.commonpath([PurePath(name).parent for name in files if name])
        names = [name and PurePath(name).relative_to(shared).as_posix() for name in files]
        return self._on_files([names[at] for at in self.chosen] or names, "")

    @property
    def orientations(self) -> np.ndarray:
        """On the grid of the files: each view's orientation tag, which is 1 for an upright picture."""
        return self._on_files(list(self.tags), 1) if self.tags else np.ones_like(self.file_grid)

    def _on_files(self, values: list[Any], absent: Any) -> np.ndarray:
        return np.array([*values, absent])[self.views.take(self.file_grid)]

    # As text

    @property
    def settings(self) -> dict[str, Any]:
        """The options of `lfseg.read` that a result depends on, as exports record them."""
        frames = {"frames": np.take(self.chosen, self.views).tolist()} if self.chosen else {}
        return frames | {
            "order": str(self.order),
            "channels": list(self.channels),
            "central": self.window and max(self.window[2:]),
            "crop": self.crop and list(self.crop),
            "shrink": self.shrink,
        }

    @property
    def summary(self) -> dict[str, Any]:
        """The main facts as plain values, which ``field.metadata`` and ``lfseg info --json`` show."""
        doubts = [note for note in self.notes if note.kind == "doubt" and note.option]
        facts = {"layout": self.layout, "stored_grid": list(self.grid)} | self.settings
        return facts | {"notes": list(map(str, self.notes)), "doubt": str(doubts[0]) if doubts else ""}

    def to_json(self) -> dict[str, Any]:
        """Plain values, which show no folder of the user's. ``replace(source, path=...)`` restores that."""
        frames = {name: PurePath(getattr(self, name)).name for name in ("white_frame", "dark_frame")}
        values = {name: value for name, value in vars(self).items() if name != "path"}
        private = {name: short for name, short in frames.items() if PurePath(values[name]).is_absolute()}
        return json.loads(json.dumps(values | private | {"order": str(self.order)}))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """The inverse of `to_json`."""
        given = {name: _frozen(value) for name, value in values.items()}
        given["order"] = ViewOrder.parse(given["order"])
        given["lattice"] = given.get("lattice") and Lattice(*given["lattice"])
        given["notes"] = tuple(Note(*note) for note in given.get("notes", ()))
        return cls(**given)

    def __repr__(self) -> str:
        frames = f", {len(self)} frames" * (len(self) > 1)
        return f"<Source {self.name!r}: {self.layout}, {'x'.join(map(str, self.shape))}{frames}>"


def checksum(file: Path) -> int:
    """Of a file's start, which is enough to tell that it has been saved over."""
    with file.open("rb") as stream:
        return zlib.crc32(stream.read(1 << 18))


def _print(file: Path) -> tuple[str, int, int]:
    return file.name, file.stat().st_size, checksum(file)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
