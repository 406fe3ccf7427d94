"""Pictures of the EPIs through a ray, with labels on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from napari.layers import Labels

from lfseg.lightfield import LightField
from lfseg.plugin.canvas.orientation import Ray


class Epi(NamedTuple):
    """An EPI with one line for each view, vertical ones too."""

    picture: np.ndarray
    #: Where the ray lies in the picture, from 0 to 1.
    down: float
    across: float


def epi_picture(
    field: LightField, ray: Ray, vertical: bool, length: int, layers: Sequence[Labels] = ()
) -> Epi:
    """At most `length` pixels about a ray, with labels layers drawn on it as the canvas would draw them."""
    angular, spatial = (0, 2) if vertical else (1, 3)
    length = min(length, field.shape[spatial])
    start = int(np.clip(ray[spatial] - length // 2, 0, field.shape[spatial] - length))
    key: list[int | slice] = list(ray)
    key[angular], key[spatial] = slice(None), slice(start, start + length)
    picture = field.to_picture(np.asarray(field.views[tuple(key)])).astype(np.float32)
    for layer in layers:
        colours = layer.colormap.map(np.asarray(layer.data[tuple(key)]))
        picture += colours[..., 3:] * layer.opacity * (255 * colours[..., :3] - picture)
    down, across = (ray[angular] + 0.5) / field.shape[angular], (ray[spatial] - start + 0.5) / length
    return Epi(picture.astype(np.uint8), down, across)
