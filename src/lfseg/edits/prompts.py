"""The clicks and the box that point out one object."""

from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lfseg.core.errors import InputError, LimitError
from lfseg.edits.picking import checked_rays

Ray: TypeAlias = tuple[int, int, int, int]

MAX_CLICKS = 200


class MarkKind(IntEnum):
    """What a mark says, by the numbers that the model knows."""

    OUTSIDE = 0
    INSIDE = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


class Mark(NamedTuple):
    """A click or a corner of the box, at a pixel of one picture."""

    y: int
    x: int
    kind: MarkKind


class Prompts(NamedTuple):
    """In any views."""

    inside: tuple[Ray, ...] = ()
    outside: tuple[Ray, ...] = ()
    #: ``(row, col, top, left, bottom, right)``, with `bottom` and `right` just past it.
    box: tuple[int, ...] | None = None

    @classmethod
    def checked(cls, shape: tuple[int, ...], inside: Any, outside: Any, box: Any) -> "Prompts":
        """A user's prompts for a light field of some shape."""
        inside, outside = (_distinct(rays, shape) for rays in (inside, outside))
        if both := set(inside) & set(outside):
            raise InputError(f"Ray {min(both)} is given as both inside and outside.")
        if not inside and not outside and box is None:
            raise InputError("Give a point inside the object, or a box round it.")
        return cls(inside, outside, None if box is None else checked_box(box, shape))

    @property
    def view(self) -> tuple[int, int]:
        """The one in which the object is outlined: that of the box, or else of the first click."""
        row, col, *_ = self.box or (self.inside + self.outside)[0]
        return row, col

    def reversed(self, shape: tuple[int, ...]) -> "Prompts":
        """On the same pictures, once both axes of the grid are reversed."""

        def turned(place: tuple[int, ...]) -> Any:
            return shape[0] - 1 - place[0], shape[1] - 1 - place[1], *place[2:]

        inside, outside = (tuple(map(turned, rays)) for rays in (self.inside, self.outside))
        return Prompts(inside, outside, self.box and turned(self.box))

    def extends(self, other: "Prompts") -> bool:
        """Whether these are `other` with more clicks, or none."""
        held = set(other.inside) <= set(self.inside) and set(other.outside) <= set(self.outside)
        return held and self.box == other.box and self.view == other.view


def _distinct(rays: Any, shape: tuple[int, ...]) -> tuple[Ray, ...]:
    if rays is None or (hasattr(rays, "__len__") and not len(rays)):
        return ()
    rays = checked_rays(rays, shape)
    if len(rays) > MAX_CLICKS:
        raise LimitError(f"There are {len(rays):,} points; the limit is {MAX_CLICKS}. For strokes, scribble.")
    return tuple(dict.fromkeys(map(tuple, rays.tolist())))


def checked_box(box: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A user's ``(row, col, top, left, bottom, right)`` in a light field of some shape."""
    if (
        not np.iterable(box)
        or len(box := list(box)) != 6
        or not all(isinstance(n, int | np.integer) for n in box)
    ):
        raise InputError(f"A box is six whole numbers (row, col, top, left, bottom, right), not {box!r}.")
    row, col, top, left, bottom, right = box = tuple(map(int, box))
    if not (top < bottom and left < right):
        raise InputError(f"The box {box} is empty: top and left must be less than bottom and right.")
    if min(box) < 0 or row >= shape[0] or col >= shape[1] or bottom > shape[2] or right > shape[3]:
        raise InputError(f"The box {box} is outside the light field of shape {shape}.")
    return box
