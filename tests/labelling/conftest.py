from typing import NamedTuple

import numpy as np
import pytest

from lfseg import LightField
from lfseg.geometry import Cameras
from lfseg.scene import build_scene


class Cards(NamedTuple):
    field: LightField
    disparity: np.ndarray
    labels: np.ndarray
    bundles: object


@pytest.fixture(scope="session")
def cards():
    """Two cards before a wall, at whole disparities, so that every ray's point is known exactly."""
    rng = np.random.default_rng(0)
    views = np.zeros((5, 5, 64, 80, 3), np.uint8)
    disparity, labels = np.zeros(views.shape[:4], np.float32), np.zeros(views.shape[:4], np.uint8)
    layers = [(-1, (-9, 99, -9, 99), (60, 60, 160)), (1, (12, 40, 14, 44), (170, 60, 60))]
    layers.append((2, (28, 52, 34, 62), (60, 170, 60)))
    for label, (d, (top, bottom, left, right), colour) in enumerate(layers, 1):
        texture = (rng.integers(-40, 40, (100, 120, 3)) + colour).astype(np.uint8)
        for view in np.ndindex(5, 5):
            y, x = np.indices((64, 80)) + d * (np.reshape(view, (2, 1, 1)) - 2)
            covered = (top <= y) & (y < bottom) & (left <= x) & (x < right)
            views[view][covered] = texture[y + 10, x + 10][covered]
            disparity[view][covered], labels[view][covered] = d, label
    field = LightField(views, cameras=Cameras.ideal((5, 5)))
    return Cards(field, disparity, labels, build_scene(field, disparity))
