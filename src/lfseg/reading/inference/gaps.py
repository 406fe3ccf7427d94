"""Where views that have only a running index lie in a grid that they do not fill."""

import math

import numpy as np

from lfseg.geometry.survey import Survey
from lfseg.lightfield import LightField
from lfseg.reading.inference.order import MOST_TRACKED, orderings

_CLOSE = 0.95  # a correlation
_SAME_LINE = 0.25  # of the distance between neighbouring cameras
_SPARSEST = 10  # places for each view


def find_slots(row: LightField, stated: tuple[int, int] | None, first: int) -> np.ndarray | None:
    """``(rows, cols)``: which view of the `row` lies at each place, or -1. None if nothing tells.

    The index may have lost views at its ends, which leaves no gap to see. Or it counts only the cameras that
    there are, as in a cross or a hexagon. `first` is the number in the first view's name.
    """
    count, present = row.grid[1], np.flatnonzero(~row.missing[0])
    places = np.full((count, 2), np.nan)
    if len(present) <= MOST_TRACKED:
        views = np.argwhere(np.ones((1, len(present))))
        survey = Survey(lambda _, at: row.picture(0, int(present[at])), (1, len(present)), views)
        places[present] = survey.places[0]
    side = math.isqrt(count - 1) + 1
    grids = [stated] if stated else [(side, side), *_grids(count), *_grids(count + 1)]
    options = [
        np.pad(np.arange(count), (before, rows * cols - count - before), constant_values=-1).reshape(
            rows, cols
        )
        for rows, cols in grids
        for before in sorted(range(rows * cols - count + 1), key=lambda before: abs(before - first))
    ]
    if len(present) == count == side * side - 1:  # one is gone, and the rest were numbered anew
        options += [np.insert(present, at, -1).reshape(side, side) for at in range(1, count)]
    fits = [_fit(np.vstack([places, (np.nan, np.nan)])[slots]) for slots in options]
    best = options[int(np.argmax(np.round(fits, 3)))]
    lattice = _lattice(places[present])
    if lattice is not None and max(fits) < _CLOSE:
        return np.append(present, -1)[lattice]
    if max(fits) < _CLOSE:
        return options[0] if stated else None
    return _trimmed(np.where(np.isin(best, present), best, -1))


def _grids(count: int) -> list[tuple[int, int]]:
    return [(rows, count // rows) for rows in range(2, count // 2 + 1) if count % rows == 0]


def _fit(places: np.ndarray) -> float:
    """How closely places follow their rows and columns in the best order, up to 1."""
    ordered = orderings(places, places.shape[:2])[0].order.apply(places)
    known = np.isfinite(ordered[..., 0])
    if known.sum() < 3:
        return 0.0
    cells, moves = (each - each.mean(axis=0) for each in (np.argwhere(known), ordered[known]))
    scales = np.sqrt(np.square(cells).sum(axis=0) * np.square(moves).sum(axis=0))
    return float((np.abs((cells * moves).sum(axis=0)) / np.maximum(scales, 1e-12)).min())


def _lattice(places: np.ndarray) -> np.ndarray | None:
    """The slots of cameras that stand on evenly spaced rows and columns."""
    if len(places) < 5 or not np.isfinite(places).all():
        return None
    distances = np.hypot(*(places[:, None] - places).T) + np.diag(np.full(len(places), np.inf))
    tolerance = _SAME_LINE * np.median(distances.min(axis=0))
    lines = []
    for values in (places - places.min(axis=0)).T:
        steps = np.diff(np.sort(values))
        line = np.rint(values * (steps > tolerance).sum() / max(values.max(), 1e-12)).astype(int)
        if line.max() < 2 or np.abs(values - line * values.max() / line.max()).max() > tolerance:
            return None
        lines.append(line if line[0] <= line[-1] else line.max() - line)
    slots = np.full([line.max() + 1 for line in lines], -1)
    slots[*lines] = np.arange(len(places))
    return slots if (slots >= 0).sum() == len(places) >= slots.size / _SPARSEST else None


def _trimmed(slots: np.ndarray) -> np.ndarray:
    """Without as many empty rows above as below, and likewise columns, so that the centre stays."""
    filled = np.argwhere(slots >= 0)
    top, left = np.minimum(filled.min(axis=0), np.subtract(slots.shape, 1) - filled.max(axis=0))
    return slots[top : len(slots) - top, left : slots.shape[1] - left]
