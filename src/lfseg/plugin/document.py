"""One light field that is open in the viewer."""

import time
from typing import Literal, NamedTuple, TypeAlias, get_args

from napari.layers import Layer

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, Lookup
from lfseg.edits.catalogue import Entry
from lfseg.lightfield import LightField
from lfseg.plugin.colours import MeanColours
from lfseg.project import Autosave, Project
from lfseg.project.calls.painting import DEFAULT_REGIONS
from lfseg.regions.hierarchy import Hierarchy
from lfseg.sequence import SequenceAutosave
from lfseg.sequence.frame import Frame

Style: TypeAlias = Literal["contours", "random colours", "mean colours"]

#: The key of a layer's `Link` in its metadata.
LINK = "lfseg"
BACKGROUND = Entry("Background", "#808080")
_BACKGROUND_NUMBER = 255  # if it is free: out of the way of the numbers of objects


class Document:
    """A project, with its layers and the choices that only a viewer needs."""

    def __init__(self, project: Project) -> None:
        self.project = project
        #: The video that the project is one frame of, if it is, and the number of that frame.
        self.sequence = project.sequence if isinstance(project, Frame) else None
        self.frame = project.index if isinstance(project, Frame) else 0
        #: When the user came to it, until it is made ready; the frame that waits; the last doubt shown.
        self.turned: float | None = None
        self.wanted: int | None = None
        self.doubt: tuple[int, int] | None = None
        self.autosave = SequenceAutosave(self.sequence) if self.sequence else Autosave(project)
        #: When the unsaved work was left that the user can have back, if there is any.
        self.offer: str | None = None
        #: Why the last autosave failed, if it did.
        self.autosave_error: str | None = None
        #: The layers that are in the viewer, by role: "views", "regions", "objects" and so on.
        self.layers: dict[str, Layer] = {}
        #: What each role's layer last showed, so that it is redrawn only when that changes.
        self.shown: dict[str, tuple[tuple[object, ...], ...]] = {}
        #: The `state` at the last redraw.
        self.drawn = self.state
        #: The objects that were listed then.
        self.known = set(project.catalogue)
        #: Whether it is a layer of the user's own, on which nothing is computed unasked.
        self.adopted = False
        #: When it was opened.
        self.opened = time.monotonic()
        #: The roles that were hidden to make way for another light field.
        self.put_away: set[str] = set()
        #: The object that picks and strokes go to. At first it is a new one.
        self.label = self.unused_number()
        #: The objects that are selected in the list.
        self.chosen = [self.label]
        #: Whether the user has chosen `label`, so that plain clicks go to it and not to new objects.
        self.armed = False
        #: Whether the mouse, where it neither paints nor scribbles, is the Click tool and not Pick.
        self.clicks = True
        self.by_class = False
        self.carry = True
        self.use_depth = True
        self.metres = False
        #: What Keep would change. The last stays on the screen while the next is made.
        self.preview: Array | None = None
        #: The project's preview and the objects that it was made from.
        self.previewed: tuple[object, ...] = (None, None)
        #: The stroke that marks depth as wrong. It is no edit in itself, so it has a project of its own.
        self.marking = Project(project.field)
        self.marks = self.marking.scribbles
        #: The views that the first layer shows. Swap, and undoing it, change their order.
        self.pixels = project.field.views
        #: What that layer was last given by us, and not by the user.
        self.filled: object = None
        self.mean_colours: MeanColours | None = None
        self._level: tuple[Hierarchy, int, Lookup] | None = None

    def turn_to(self, frame: int) -> None:
        """Work on another frame of the sequence."""
        assert self.sequence is not None
        self.project, self.frame, self.turned = self.sequence[frame], frame, time.monotonic()
        self.pixels, self.preview, self.mean_colours, self._level = self.field.views, None, None, None

    def take_looks(self, other: "Document") -> None:
        """Use the tool and the display that another light field has."""
        for name in "clicks", "by_class", "carry", "use_depth", "style":
            setattr(self, name, getattr(other, name))
        self.project.view_state.setdefault("regions", other.regions)

    @property
    def name(self) -> str:
        return self.sequence.name if self.sequence else self.field.name

    @property
    def field(self) -> LightField:
        return self.project.field

    @property
    def state(self) -> tuple[object, ...]:
        """Any edit or computation replaces one of these."""
        return self.project.work, self.project.results, self.field

    @property
    def regions(self) -> int:
        """The level: how many regions are shown."""
        count = self.project.view_state.get("regions")
        count = count if isinstance(count, int) and count > 0 else DEFAULT_REGIONS
        return min(count, self.project.hierarchy.n_leaves) if self.project.hierarchy else count

    @regions.setter
    def regions(self, count: int) -> None:
        self.project.view_state["regions"] = count

    @property
    def style(self) -> Style:
        """How the regions are drawn."""
        style = self.project.view_state.get("style")
        return next((each for each in get_args(Style) if each == style), "contours")

    @style.setter
    def style(self, style: Style) -> None:
        self.project.view_state["style"] = style

    @property
    def shows_level(self) -> bool:
        """Whether the regions can be seen, in any style."""
        return any(self.layers[role].visible for role in {"regions", "contours"} & self.layers.keys())

    def labels(self) -> Lookup:
        """The regions of the level."""
        hierarchy, count = self.project.hierarchy, self.regions
        if hierarchy is None:
            raise InputError("There are no regions yet. Choose Pick first.")
        if self._level is None or self._level[:2] != (hierarchy, count):
            self._level = (hierarchy, count, hierarchy.labels(count))
        return self._level[2]

    @property
    def background(self) -> int | None:
        """The number whose scribbles say what belongs to no object, if the list has one."""
        return next((number for number, entry in self.project.catalogue.items() if entry == BACKGROUND), None)

    @property
    def cleared(self) -> int:
        """The number that the background has or would get. The preview shows in it what Keep would clear."""
        taken = _BACKGROUND_NUMBER in self.project.catalogue
        return self.background or (self.unused_number() if taken else _BACKGROUND_NUMBER)

    @property
    def pending(self) -> bool:
        """Whether there are clicks or scribbles that Keep would make objects of."""
        return self.project.clicked is not None or not self.project.scribbles.is_empty

    @property
    def scribbled(self) -> list[int]:
        """The numbers of the objects that have clicks, or else scribbles."""
        if clicked := self.project.clicked:
            return [clicked.label]
        return [number for number in self.project.scribbles.counts() if number != self.background]

    def unused_number(self) -> int:
        """The number for a new object: above all others, the background's aside."""
        catalogue = self.project.catalogue
        listed = [number for number, entry in catalogue.items() if entry != BACKGROUND]
        number = max([0, *listed, *self.scribbled]) + 1
        return number + (number in catalogue)

    @property
    def listed(self) -> list[int]:
        """Those of the chosen objects that exist."""
        return [number for number in self.chosen if number in self.project.catalogue]

    @property
    def selected(self) -> list[int]:
        """Those of the chosen objects that exist, or that have a preview."""
        return [
            number for number in self.chosen if number in self.project.catalogue or number in self.scribbled
        ]

    @property
    def names(self) -> str:
        """The chosen objects, in words."""
        names = [self.project.catalogue[number].name for number in self.listed]
        return " and ".join(names) if 0 < len(names) < 3 else "the selected objects"


class Link(NamedTuple):
    """Ties a layer to its light field. ``layer.metadata["lfseg"].project`` is there for the console."""

    document: Document
    role: str

    @property
    def project(self) -> Project:
        return self.document.project
