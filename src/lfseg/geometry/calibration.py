"""Cameras from pixels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lfseg.geometry.cameras import Cameras


def estimate_cameras(
    picture: Callable[[int, int], np.ndarray],
    grid: tuple[int, int],
    positions: Any = None,
    offsets: Any = None,
) -> Cameras:
    """The ideal grid, with any given positions and offsets in its place."""
    given = {"positions": positions, "offsets": offsets}
    return Cameras.ideal(grid)._replace(
        **{k: np.array(v, np.float32) for k, v in given.items() if v is not None}
    )
