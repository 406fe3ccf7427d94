"""The outer views from which a scene takes points, and those of them that are worth matching."""

import numpy as np

from lfseg.lightfield import LightField, View

#: Opposite views see opposite sides of each object, so the two of a pair can be worked on at once.
CORNERS = [((-1, -1), (1, 1)), ((-1, 1), (1, -1))]
SIDES = [((0, -1), (0, 1)), ((-1, 0), (1, 0))]

# How deep into a gap a pixel may lie: as a share of the view, and in pixels.
_RIM, _LEAST_RIM, _CRACK = 1 / 36, 8, 2
_EMPTY = 0.9  # the share of the pixels so near that must be gaps, for one to lie deeper
_ENOUGH = 0.015  # the share of a view that must lie deeper, to count


def outermost_views(field: LightField) -> list[View]:
    """The corners of a grid, or the ends of a row. Where one is too dark, the nearest that is not."""
    views = dict.fromkeys(outermost(field, way) for pair in CORNERS for way in pair)
    return [view for view in views if view != field.centre]


def matchable_views(field: LightField) -> list[View]:
    """The outermost views. On a row or a column, the last but one, which has a neighbour on both sides."""
    if min(field.grid) > 1:
        return outermost_views(field)
    usable = [(row, col) for row, col in np.argwhere(field.cameras.usable & ~field.missing).tolist()]
    arms = (
        [view for view in usable if view < field.centre],
        [view for view in usable[::-1] if view > field.centre],
    )
    return [arm[1 if len(arm) > 2 else 0] for arm in arms if arm]


def is_wide(gaps: np.ndarray) -> bool:
    """Whether a view's `gaps`, which no point lands on, are too wide to fill from the surfaces about them."""
    return _has_depth(gaps, max(round(_RIM * max(gaps.shape)), _LEAST_RIM))


def is_covered(gaps: np.ndarray) -> bool:
    """Whether hardly more than cracks are left of them."""
    return not _has_depth(gaps, _CRACK)


def _has_depth(gaps: np.ndarray, rim: int) -> bool:
    """Counts the gaps in a square about each pixel. scipy's filter would take 0.3 s to import."""
    side = rim | 1
    counts = np.pad(gaps[::2, ::2], side // 2, "edge")
    for _ in range(2):
        sums = np.pad(counts.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
        counts = (sums[:, side:] - sums[:, :-side]).T
    return bool((counts > _EMPTY * side**2).mean() > _ENOUGH)


def outermost(field: LightField, way: tuple[int, int]) -> View:
    """The usable view that lies farthest from the centre along a direction, and nearest to that line."""
    steps = np.moveaxis(np.indices(field.grid), 0, -1) - field.centre
    score = steps @ way - 0.01 * np.abs(steps @ (way[1], -way[0]))
    score[~field.cameras.usable | field.missing] = -np.inf
    score[field.centre] = 0
    row, col = np.unravel_index(score.argmax(), field.grid)
    return int(row), int(col)
