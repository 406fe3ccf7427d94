"""Which nodes touch: those with rays side by side in a view."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from lfseg.scene import Scene

#: The ways in which two rays are neighbours.
ACROSS, DOWN, BETWEEN_VIEWS = range(3)

_HIDDEN_LENGTH = 1 / 3  # about the share of views that see a point which the centre does not


class Adjacency(NamedTuple):
    """Pairs of neighbouring rays. Two nodes may be joined by several."""

    #: ``(m, 2)`` int32: the nodes of the two rays.
    pairs: np.ndarray
    #: ``(m,)`` float32: the length of boundary that each stands for, in pixels.
    lengths: np.ndarray
    #: ``(m,)`` int32: the first ray, as a flat index into the stack of views.
    rays: np.ndarray
    #: ``(m,)`` uint8: the way to the second.
    ways: np.ndarray

    @classmethod
    def of(cls, pairs: np.ndarray, length: float, rays: np.ndarray, way: int) -> "Adjacency":
        """Pairs of one length and way."""
        count = len(rays)
        return cls(
            pairs, np.full(count, length, np.float32), rays.astype(np.int32), np.full(count, way, np.uint8)
        )

    @classmethod
    def joined(cls, parts: Iterable["Adjacency"]) -> "Adjacency":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def reference_views(scene: Scene) -> list[np.ndarray]:
    """The point of each ray in each reference view, the centre first."""
    return [scene.shown((row, col)) for row, col in scene.references.tolist()]


def bundle_adjacency(scene: Scene) -> Adjacency:
    """The neighbours of each point in the first of the `reference_views` that shows it.

    Points that touch only in later views would scatter a region wherever depth is noisy.
    """
    new = np.ones(len(scene), bool)
    parts: list[Adjacency] = []
    for number, view in enumerate(reference_views(scene)):
        first_seen = new.take(view)
        parts += side_by_side(view, number, first_seen, _HIDDEN_LENGTH if number else 1)
        new[view[first_seen]] = False
    return Adjacency.joined(parts)


def side_by_side(view: np.ndarray, number: int, wanted: np.ndarray, length: float) -> Iterator[Adjacency]:
    """The neighbours in the view at `number` in its stack, of which at least one is in the mask `wanted`."""
    for way, stride, first, second in (
        (ACROSS, 1, np.s_[:, :-1], np.s_[:, 1:]),
        (DOWN, view.shape[1], np.s_[:-1], np.s_[1:]),
    ):
        chosen = np.zeros(view.shape, bool)
        chosen[first] = (wanted[first] | wanted[second]) & (view[first] != view[second])
        pixels = np.flatnonzero(chosen)
        pairs = np.column_stack([view.take(pixels), view.ravel()[stride:].take(pixels)])
        yield Adjacency.of(pairs, length, pixels + number * view.size, way)
