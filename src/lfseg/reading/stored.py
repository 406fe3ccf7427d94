"""Views as a folder or a file holds them, before their order is settled."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfseg.capture.lenslets.lattice import Lattice
from lfseg.core.channels import chosen, ends_in_weight, picked
from lfseg.core.lazy import Array, PerView
from lfseg.core.limits import check_size
from lfseg.core.notes import Note
from lfseg.lightfield import LightField
from lfseg.reading import truth
from lfseg.reading.formats.base import StoredArray, Streamed, gathered
from lfseg.reading.inference import rigs
from lfseg.reading.inference.names import listed
from lfseg.reading.single_image import Calibration

Grid = tuple[int, int]
_KEPT = 128 << 20  # bytes of decoded views, which count on top of the light field


class Wanted(NamedTuple):
    """The options of `read` that say where the views are."""

    layout: str | None = None
    grid: Grid | None = None
    key: str | None = None
    frame: int | None = None
    calibration: Calibration = Calibration(None, None)


@dataclass
class Stored:
    """One way to read what lies at a path."""

    #: The file, or the folder in which the views lie.
    path: Path
    #: ``(rows, cols, H, W, C)``, or one row if `grid_known` is false. It may still lie on the disk.
    views: Array
    #: "views" for a folder of them, "array", or the layout of one image.
    layout: str
    grid_known: bool = True
    #: What the file or its format says of the values, as in `StoredArray`.
    linear: bool | None = None
    alpha: bool | None = None
    white: float | None = None
    #: Whether the views stay on the disk, as those of a Zarr store do.
    lazy: bool = False
    #: What lfseg noted, if it wrote these views.
    tag: dict[str, Any] = dataclasses.field(default_factory=dict)
    known: truth.Truth = dataclasses.field(default_factory=truth.Truth)
    notes: list[Note] = dataclasses.field(default_factory=list)
    #: The places of `views`, counted in row order, for which there is no file.
    absent: list[int] = dataclasses.field(default_factory=list)
    #: The name of each view's file, in row order and "" for none, while the views have the files' pixels.
    files: list[str] = dataclasses.field(default_factory=list)
    #: For a running index: its first number, and a grid that is stated but larger than it spans.
    first: int = 0
    stated: Grid | None = None
    #: The number of these views' frame, and the files of each frame, if they are from a rig that took many.
    frame: int | None = None
    takes: rigs.Frames = dataclasses.field(default_factory=dict)
    #: Other ways to read the same, which are tried if the parallax does not bear this one out.
    others: list[Callable[[], "Stored"]] = dataclasses.field(default_factory=list)
    #: The numbers of these views among the frames of a film or a burst, if they were chosen.
    chosen: list[int] = dataclasses.field(default_factory=list)
    #: Where the lenslets lie, if the views are from an image of them.
    lattice: Lattice | None = None

    def __post_init__(self) -> None:
        check_size(self.views.shape)
        if isinstance(self.views, Streamed):  # what inference decodes is then not decoded again
            self.views = PerView(
                self.views.shape, self.views.dtype, self.views.view, None if self.lazy else _KEPT
            )

    def described(self, entry: StoredArray, tag: dict[str, Any]) -> "Stored":
        """With what is known of the values. Views that lfseg wrote have no weights, whatever their format."""
        alpha = False if tag.get("content") == "views" else entry.alpha or None
        linear, white = tag.get("linear", entry.linear), tag.get("white", entry.white)
        return replace(self, tag=tag, linear=linear, alpha=alpha, white=white)

    def channels(self, wanted: Any) -> tuple[list[int], bool]:
        """The channels that show the scene, and whether the last is a weight."""
        last = self.views.shape[4] - 1
        weighted = ends_in_weight(self.views) if self.alpha is None else self.alpha
        colours = list(range(last + 1 - weighted)) if wanted is None else chosen(wanted, last + 1)
        return colours, weighted and last not in colours

    def field(self, channels: Any, linear: bool | None) -> LightField:
        """The views as they are stored, for inference."""
        colours, _ = self.channels(channels)
        linear = bool(self.linear if linear is None else linear)
        return LightField(
            picked(self.views, colours), linear=linear, metadata={"channels": colours, "white": self.white}
        )

    def placed(self, slots: np.ndarray) -> "Stored":
        """These views on a grid whose `slots` count them in row order, and are -1 where there is none."""
        maps = {what: gathered(each, slots) for what, each in self.known.maps.items() if each.ndim == 4}
        notes, taken = [*self.notes], slots[slots >= 0]
        if np.ptp(np.flatnonzero(slots >= 0) - taken) > 1 and not self.absent:
            where = listed([str(tuple(np.argwhere(slots == view)[0].tolist())) for view in np.sort(taken)])
            text = f"The views were put on a grid by their parallax, in turn at {where}."
            notes.append(Note("reordered", text, "grid", f"1x{len(taken)}"))
        absent = np.flatnonzero((slots < 0) | np.isin(slots, self.absent)).tolist()
        files = self.files and [self.files[slot] if slot >= 0 else "" for slot in slots.flat]
        known, views = replace(self.known, maps=self.known.maps | maps), gathered(self.views, slots)
        return replace(
            self, views=views, grid_known=True, known=known, notes=notes, absent=absent, files=files
        )
