"""The grid and the order of stored views, inferred from their parallax."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from lfseg.core.notes import Note
from lfseg.geometry.survey import Survey, heading
from lfseg.lightfield import LightField
from lfseg.source import ViewOrder

#: The agreement at which an arrangement is borne out by the pixels.
CONVINCING = 0.7
_BETTER = 0.2  # by how much another order must beat the stored one
_PER_STEP = 0.005  # of agreement; settles ties for the simpler order
_OVERRULING = 2.5  # standard deviations of occlusion evidence that turn a grid with no other fault
_DECISIVE = 1.5
_SAMPLED_FROM = 49  # views; from this many, a few of them are enough to confirm a square grid
_BEYOND_DOUBT = 0.95  # an agreement that no other grid reaches when it is cut into a square
MOST_TRACKED = 400  # views about the middle of a running index


class Arrangement(NamedTuple):
    """How stored views become a light field: reshape them to `grid`, then apply `order`."""

    grid: tuple[int, int]
    order: ViewOrder
    #: What the pixels left open, if anything.
    doubt: Note | None = None
    #: How well the parallax bears it out, up to 1.
    agreement: float = 0.0


class Ordering(NamedTuple):
    """One way to arrange surveyed views, and how well their moves agree with it, up to 1."""

    agreement: float
    grid: tuple[int, int]
    order: ViewOrder


def infer_order(stored: LightField, either_way: bool = False) -> Arrangement:
    """The order of views whose grid is known. It stays as stored unless the evidence is clear.

    A camera in the hand may move `either_way`, so then any evidence decides which way is near.
    """
    if stored.grid == (1, 1):
        return Arrangement(stored.grid, ViewOrder())
    return _decide(Survey(stored.picture, stored.grid), [stored.grid], either_way)


def infer_grid(stored: LightField, either_way: bool = False) -> Arrangement:
    """The grid and the order of views that have only a running index, given as one row."""
    count = stored.grid[1]
    if count == 1:
        return infer_order(stored)
    square = (math.isqrt(count),) * 2
    if math.prod(square) == count >= _SAMPLED_FROM:
        sampled = Survey(lambda row, col: stored.picture(0, row * square[1] + col), square)
        if orderings(sampled.places, square)[0].agreement > _BEYOND_DOUBT:
            return _decide(sampled, [square], False)
    first = max(count - MOST_TRACKED, 0) // 2
    views = np.array([(0, col) for col in range(first, min(first + MOST_TRACKED, count))])
    grids = [(rows, count // rows) for rows in range(1, count + 1) if count % rows == 0]
    grids.sort(key=lambda grid: grid[0] != grid[1])
    survey = Survey(stored.picture, stored.grid, views)
    return _decide(survey, grids, either_way)


def orderings(places: np.ndarray, grid: tuple[int, int]) -> list[Ordering]:
    """Every order of a grid, best first. Each counts also for its half turn, which only swaps near and far.

    The agreement is the mean cosine between the moves along rows and columns and the axes that they should
    follow, so unequal steps and a few misplaced views do not spoil it.
    """
    found = []
    for snake in ((False, False), (True, False), (False, True)):
        for transpose in (False, True):
            order = ViewOrder(*snake, transpose)
            ordered = np.asarray(order.apply(places.reshape(*grid, 2)))
            down, right = heading(ordered.swapaxes(0, 1))[0], heading(ordered)[1]
            axes = sum(count > 1 for count in grid)
            found.append(Ordering(abs(right + down) / axes, grid, order))
            if axes == 2:
                found.append(Ordering(abs(right - down) / axes, grid, order._replace(flip_rows=True)))
    return sorted(found, key=_merit, reverse=True)


def _merit(reading: Ordering) -> float:
    return reading.agreement - _PER_STEP * sum(reading.order)


def _decide(survey: Survey, grids: list[tuple[int, int]], either_way: bool) -> Arrangement:
    """The best arrangement on any of `grids`, of which the first is the default."""
    options = list(itertools.chain.from_iterable(orderings(survey.places, grid) for grid in grids))
    best = max(options, key=_merit)
    if best.agreement < CONVINCING:
        return Arrangement(grids[0], ViewOrder(), _unknown(grids), best.agreement)
    stored = next(option for option in options if option.grid == best.grid and not any(option.order))
    _, grid, order = best if best.agreement > stored.agreement + _BETTER else stored
    ordered = np.asarray(order.apply(survey.places.reshape(*grid, 2)))
    evidence = survey.nearness() * np.sign(heading(ordered.swapaxes(0, 1))[0] + heading(ordered)[1])
    other = order._replace(
        flip_rows=len(ordered) > 1 and not order.flip_rows,
        flip_cols=ordered.shape[1] > 1 and not order.flip_cols,
    )
    # With one axis flipped, either might be. Any other order is the likelier of its pair.
    if evidence < (
        0 if order.flip_rows or (either_way and 1 in grid) else -_DECISIVE if any(order) else -_OVERRULING
    ):
        order, other, evidence = other, order, -evidence
    doubt = Note(
        "doubt",
        "The pictures do not show which way is near, so near and far may be swapped.",
        "order",
        str(other),
    )
    return Arrangement(grid, order, doubt if evidence < _DECISIVE else None, best.agreement)


def _unknown(grids: list[tuple[int, int]]) -> Note:
    if len(grids) == 1:
        return Note(
            "doubt",
            "The views show too little regular parallax to check their order, so it was kept.",
            "order",
        )
    first, *others = (f"{rows}x{cols}" for rows, cols in grids)
    text = (
        f"The pixels do not show the grid of these {math.prod(grids[0])} views, so it was taken as {first}."
    )
    return Note("doubt", text, "grid", " or ".join(others))
