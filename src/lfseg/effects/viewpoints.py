"""Pictures from a camera that moves smoothly, and so stands between those of the light field."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.mixing import plus
from lfseg.geometry.cameras import project
from lfseg.lightfield import LightField, View
from lfseg.scene import Scene
from lfseg.scene.filling import NOTHING
from lfseg.scene.points import Sight
from lfseg.scene.projection import splat
from lfseg.scene.visibility import cover
from lfseg.scene.witnesses import Witnesses, colour_in

_BLENDED = 4  # views
_HIDDEN = 0.02  # the weight of a view in which a point is covered: it counts only where all are
_NO_GAIN = np.ones(3, np.float32)


def orbit(field: LightField, stops: int) -> np.ndarray:
    """``(stops, 2)`` positions on an ellipse that fills the grid, which on a single line go to and fro."""
    positions = field.positions[_present(field)]
    low, high = positions.min(axis=0), positions.max(axis=0)
    angles = np.linspace(0, 2 * np.pi, stops, endpoint=False)
    return (high + low) / 2 + (high - low) / 2 * np.stack([np.sin(angles), np.cos(angles)], axis=1)


class MovingCamera:
    """Called with a position, it gives an ``(H, W, 3)`` uint8 picture.

    That is blended from the nearest views by the scene's depth. With no scene it is the nearest view.
    """

    def __init__(self, field: LightField, picture: Callable[[View], np.ndarray], scene: Scene | None) -> None:
        self._field, self._scene = field, scene
        self._picture = lru_cache(4 * _BLENDED)(picture)

    def __call__(self, position: np.ndarray) -> np.ndarray:
        from scipy.ndimage import distance_transform_edt

        field, scene, present = self._field, self._scene, _present(self._field)
        apart = np.linalg.norm(field.positions[present] - position, axis=1)
        order = np.argsort(apart, kind="stable")
        views = [(row, col) for row, col in np.argwhere(present)[order[:_BLENDED]].tolist()]
        if scene is None:
            return self._picture(views[0])
        # A view's weight has fallen to 0 by the time another takes its place, so nothing jumps.
        nearness = 1 / (apart[order] + 1e-3)
        weights = nearness[:_BLENDED] - 0.99 * nearness[_BLENDED:].max(initial=0)
        pose, pictures = (
            np.array([*position, 0, 0], np.float32),
            np.array([self._picture(at) for at in views]),
        )
        _, depth = splat(scene.points, Sight(pictures[0], _NO_GAIN, pose, np.float32(1)))
        if (gap := depth == NOTHING).any():
            depth = depth[*distance_transform_edt(gap, return_distances=False, return_indices=True)]
        at = tuple(np.transpose(views))
        witnesses = Witnesses(pictures, field.cameras.gains[at], field.cameras.poses()[at] - pose)
        seen = pictures[0].copy()
        _blend(witnesses, np.array([scene.depth(view) for view in views]), weights, depth, scene.step, seen)
        return seen


def _present(field: LightField) -> np.ndarray:
    present = field.cameras.usable & ~field.missing
    present[field.centre] = True
    return present


@bare_kernel
def _blend(
    witnesses: Witnesses,
    depths: np.ndarray,
    weights: np.ndarray,
    depth: np.ndarray,
    step: np.float32,
    out: np.ndarray,
) -> None:
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            colour, total = (0.0, 0.0, 0.0), 0.0
            for k in range(len(weights)):
                shown = cover(depths[k], *project(witnesses.poses[k], y, x, depth[y, x]))
                if shown < np.inf:
                    weight = weights[k] * (_HIDDEN if shown > depth[y, x] + 2 * step else 1.0)
                    colour, total = (
                        plus(colour, weight, colour_in(witnesses, k, y, x, depth[y, x])),
                        total + weight,
                    )
            if total > 0:
                for c in range(3):
                    out[y, x, c] = min(colour[c] / total + 0.5, 255)
