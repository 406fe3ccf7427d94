"""The stored views that a `Source` describes. Inference tries its guesses on them, and reading takes them."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lfseg.capture.handheld.rectify import warped
from lfseg.capture.lenslets.resampling import resample, shows_colour_filter, without_colour_filter
from lfseg.core.channels import chosen, ends_in_weight, picked
from lfseg.core.lazy import Array, PerView, Streamed, gathered, view_of
from lfseg.core.limits import check_size
from lfseg.core.notes import Note
from lfseg.core.progress import Progress, report
from lfseg.lightfield import LightField
from lfseg.reading import files, folders
from lfseg.reading.formats.base import Listing, StoredArray, check_fits, decoding
from lfseg.reading.inference.axes import GRID_AXES, in_order
from lfseg.reading.inference.layout import LAYOUTS
from lfseg.reading.inference.trials import Layout
from lfseg.reading.options import ReadOptions
from lfseg.source import Grid, Source, ViewOrder

T = TypeVar("T")
_USUAL_NAMES = r"lf|views|light_?field|hr_sai_y"
_KEPT = 128 << 20  # bytes of decoded views, which count on top of the light field


class Draft(NamedTuple):
    """A source whose grid and order are not settled yet, and what the files say about those."""

    source: Source
    #: If not, the views lie in one row for now.
    grid_known: bool = True
    #: The order that lfseg noted when it wrote these views.
    order: ViewOrder | None = None
    #: For a running index: its first number, and a grid that is stated but larger than it spans.
    first: int = 0
    stated: Grid | None = None


#: The ways to read some files, the plainest first. Each is worked out only if those before it fail.
Drafts = list[Callable[[], Draft]]


class Opened:
    """The files in a folder while they are read. What one guess has decoded, the next one finds ready."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listings: dict[str, Listing] = {}
        self._made: dict[tuple[Any, ...], Any] = {}

    def forget(self, keep: tuple[str, ...] = ()) -> None:
        """Free all that was decoded, and close the files but for some."""
        self._made.clear()
        self._listings = {name: each for name, each in self._listings.items() if name in keep}

    def listing(self, name: str) -> Listing:
        """The arrays in a file."""
        if name not in self._listings:
            self._listings[name] = files.open_file(self.folder / name)
        return self._listings[name]

    def array(self, name: str, key: str | None = None) -> StoredArray:
        """The array in a file that holds views."""
        return files.choose(self.folder / name, self.listing(name), _USUAL_NAMES, key)

    def entry(self, source: Source) -> StoredArray:
        """The header of one frame's pictures, with the name of each axis."""
        names, number = source.frame_files, source.numbers[source.frame] if source.numbers else 0
        if source.layout != "views":
            return self.array(names[0], source.key)._replace(axes=source.axes).at(number)

        def header(name: str) -> StoredArray:
            return self.array(name).at(number) if source.axes else folders.view_header(self.folder / name)

        def stacked() -> StoredArray:
            headers = {self.folder / name: header(name) for name in names if name}
            return folders.stack_views([self.folder / name if name else None for name in names], headers)

        return self._once(("entry", names), stacked)

    def image(self, source: Source) -> np.ndarray:
        """The ``(H, W, C)`` image that holds all views."""
        return view_of(self._pictures(source), 0, 0)

    def stack(self, source: Source, progress: Progress = None) -> Array:
        """``(rows, cols, H, W, C)``: the stored views, rectified. `Source.slots` counts them in row order."""
        views = self._pictures(source)
        cut = (source.starts, source.lattice, source.white_frame, source.dark_frame, source.chosen)
        key = (source.frame_files, source.layout, source.axes, *cut)
        if source.layout in LAYOUTS:
            views = self._once(key, lambda: self._cut(source))
        elif source.layout == "film":
            views = self._once(key, partial(_in_turn, views, source.chosen, progress))
        elif source.chosen:
            views = gathered(views, np.array([source.chosen]))
        if not source.warps and not source.bayer:
            return views
        dtype = views.dtype.newbyteorder("=")

        def view(row: int, col: int) -> np.ndarray:
            picture = view_of(views, row, col)
            if source.bayer:
                grey = without_colour_filter(picture.astype(np.float32))
                picture = np.asarray(grey if dtype.kind == "f" else grey.round(), dtype)
            return warped(picture, source.warps[row * views.shape[1] + col]) if source.warps else picture

        return self._once((*key, source.warps), lambda: PerView(views.shape, dtype, view, _KEPT))

    def field(self, source: Source) -> LightField:
        """The whole views on their stored grid, for inference."""
        views = picked(gathered(self.stack(source), np.array(source.slots)), list(source.channels))
        plain = replace(Source.of_array(views.shape), white=source.white)
        return LightField(views, linear=source.linear, source=plain)

    def stays_on_disk(self, source: Source) -> bool:
        """Whether the views are those of a Zarr store, which are read when they are used."""
        return source.layout == "array" and (self.folder / source.frame_files[0]).is_dir()

    def check_fits(self, source: Source) -> None:
        """Refuse views that are too large for the memory, before any is decoded for inference."""
        if not self.stays_on_disk(source):
            check_fits("the views", self.stack(source))

    def draft(self, source: Source, entry: StoredArray, tag: dict[str, Any], options: ReadOptions) -> Draft:
        """A source with its size and its values, as the `entry` and lfseg's own `tag` state them."""
        views = self.stack(source)
        rows, cols, height, width, count = views.shape
        check_size(views.shape)
        # Views that lfseg wrote have no weights, whatever their format.
        weighted = tag.get("content") != "views" and bool(entry.alpha or ends_in_weight(views))
        colours = range(count - weighted) if options.channels is None else chosen(options.channels, count)
        linear = tag.get("linear", entry.linear) if options.linear is None else options.linear
        source = replace(
            source.placed(np.arange(rows * cols).reshape(rows, cols)),
            size=(height, width),
            tags=() if source.layout in LAYOUTS else entry.tags * (rows * cols // max(len(entry.tags), 1)),
            channels=tuple(colours),
            weighted=weighted and count - 1 not in colours,
            linear=bool(linear),
            white=tag.get("white", entry.white),
            micrometres=entry.micrometres,
        )
        if (
            count == 1
            and not tag
            and source.lattice is None
            and shows_colour_filter(view_of(views, rows // 2, cols // 2))
        ):
            note = Note(
                "guessed", "The views lie under a Bayer filter, which was averaged to grey.", "channels", "0"
            )
            source = replace(source, bayer=True).noting(note) if options.channels is None else source
        noted = tag.get("ordered") or "order" in tag
        return Draft(source, order=ViewOrder.parse(tag.get("order", ViewOrder())) if noted else None)

    def _once(self, key: tuple[Any, ...], make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def _pictures(self, source: Source) -> Array:
        """The entry as ``(rows, cols, H, W, C)``. It stays on the disk where each view lies in one piece."""
        entry, path = self.entry(source), self.folder / source.frame_files[0]
        order, shape = in_order(entry.shape, entry.axes)
        if source.layout != "film":
            check_size(shape)
        if order != sorted(order) or entry.axes.count("") > 1 or math.prod(shape[:2]) == 1:
            whole = self._once((path, entry.shape), lambda: files.load(path, entry))
            return self._once((path, entry.axes), lambda: whole.transpose(order).reshape(shape))

        def opened() -> Array:
            with decoding(path):
                array = entry.open()
            if isinstance(array, np.ndarray):
                return array.reshape(shape)
            steps = [name for name in entry.axes if name in GRID_AXES]

            def view(row: int, col: int) -> np.ndarray:
                with decoding(path):
                    found = view_of(array, row, col) if len(steps) > 1 else array[col]
                    return np.asarray(found, entry.dtype.newbyteorder("=")).reshape(shape[2:])

            kept = Streamed if self.stays_on_disk(source) or source.layout == "film" else PerView
            return kept(shape, entry.dtype.newbyteorder("="), view, _KEPT)

        return self._once((source.frame_files, entry.axes), opened)

    def _cut(self, source: Source) -> np.ndarray:
        image = self.image(source)
        if source.lattice is None or not (source.white_frame or source.dark_frame):
            return Layout.of(source).split(image)
        white, dark = (
            files.load_picture(self.folder / name) if name else None
            for name in (source.white_frame, source.dark_frame)
        )
        return resample(image, source.lattice, white, dark)


def _in_turn(film: Array, numbers: tuple[int, ...], progress: Progress) -> np.ndarray:
    """Some frames of a film, which is decoded once from its start to its end."""
    views = np.broadcast_to(np.uint8(0), (1, len(numbers), *film.shape[2:]))
    check_fits("the film", views, "Ask for fewer frames.")
    views = np.empty_like(views, order="C")
    for done, at in enumerate(np.argsort(numbers).tolist()):
        report(progress, "Reading", done / len(numbers))
        views[0, at] = view_of(film, 0, numbers[at])
    return views
