"""The objects, scribbles and clicks of one moment."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from lfseg.edits.catalogue import Catalogue
from lfseg.edits.clicked import Clicked
from lfseg.edits.colouring import told_apart
from lfseg.edits.picking import Pick
from lfseg.edits.store import Labels


class Edits(NamedTuple):
    """One state. States share whatever did not change between them."""

    objects: Labels
    scribbles: Labels
    catalogue: Catalogue
    #: The pick that made these objects, while it can still be extended, grown and shrunk.
    pick: Pick | None = None
    #: The object that waits to be kept. Scribbling drops it.
    clicked: Clicked | None = None
    #: The class of each object that has one.
    class_of: Mapping[int, str] = MappingProxyType({})
    #: The pretrained models that had a part in them.
    models: tuple[str, ...] = ()

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Edits":
        """No objects and no scribbles."""
        return cls(Labels(shape), Labels(shape), {})

    def __reduce__(self) -> tuple[Any, ...]:
        return Edits, (
            *self._replace(catalogue=dict(self.catalogue), pick=None, class_of=dict(self.class_of)),
        )

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to lose. Every label of the objects is in the catalogue."""
        return not self.catalogue and self.scribbles.is_empty and self.clicked is None

    @property
    def numbers(self) -> set[int]:
        """Those in use: of the objects, and of scribbles and clicks that have not become objects yet."""
        return {*self.catalogue, *self.scribbles.counts(), *([self.clicked.label] if self.clicked else [])}

    def same_as(self, other: "Edits") -> bool:
        """Whether no edit lies between the two."""
        same_rays = self.objects is other.objects and self.scribbles is other.scribbles
        same_list = (self.catalogue, self.class_of, self.models) == (
            other.catalogue,
            other.class_of,
            other.models,
        )
        return same_rays and same_list and self.clicked is other.clicked

    def followed_by(self, after: "Edits") -> "Edits":
        """`after`, less the pick that a change of the objects ends, and the clicks that a scribble ends.

        Objects that have become neighbours get different colours.
        """
        if after.objects is not self.objects:
            after = after._replace(catalogue=told_apart(after.catalogue, after.objects, self.objects))
        if after.pick is self.pick and after.objects is not self.objects:
            after = after._replace(pick=None)
        if after.clicked is self.clicked and after.scribbles is not self.scribbles:
            after = after._replace(clicked=None)
        return after

    def reversed(self) -> "Edits":
        """On the same pictures, once both axes of the grid are reversed."""
        clicked = self.clicked and self.clicked._replace(
            prompts=self.clicked.prompts.reversed(self.objects.shape), preferred=None
        )
        objects, scribbles = self.objects.reversed(), self.scribbles.reversed()
        return self._replace(objects=objects, scribbles=scribbles, pick=None, clicked=clicked)
