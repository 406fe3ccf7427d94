"""The outer views from which a scene takes points."""

import numpy as np

from lfseg.lightfield import LightField, View

#: Opposite views see opposite sides of each object, so the two of a pair can be worked on at once.
CORNERS = [((-1, -1), (1, 1)), ((-1, 1), (1, -1))]
SIDES = [((0, -1), (0, 1)), ((-1, 0), (1, 0))]


def outermost_views(field: LightField) -> list[View]:
    """The corners of a grid, or the ends of a row. Where one is too dark, the nearest that is not."""
    views = dict.fromkeys(outermost(field, way) for pair in CORNERS for way in pair)
    return [view for view in views if view != field.centre]


def outermost(field: LightField, way: tuple[int, int]) -> View:
    """The usable view that lies farthest from the centre along a direction, and nearest to that line."""
    steps = np.moveaxis(np.indices(field.grid), 0, -1) - field.centre
    score = steps @ way - 0.01 * np.abs(steps @ (way[1], -way[0]))
    score[~field.cameras.usable | field.missing] = -np.inf
    score[field.centre] = 0
    row, col = np.unravel_index(score.argmax(), field.grid)
    return int(row), int(col)
