"""A user's corrections of depth. Each mends the reference views, from which the scene is gathered again."""

from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.masks import bounds
from lfseg.depth.regulariser import solve
from lfseg.geometry.cameras import project
from lfseg.lightfield import View
from lfseg.scene.filling import NOTHING
from lfseg.scene.gathering import gather
from lfseg.scene.lifting import Maps
from lfseg.scene.refine import biweight, fit_plane
from lfseg.scene.scene import Scene

Shape: TypeAlias = Literal["plane", "smooth"]
#: A disparity at the origin, and its slopes along y and x.
Plane: TypeAlias = tuple[float, float, float]

_SAMPLES, _TRIALS = 8000, 200
_LEAST_TRUST = 1e-4
_WAVES = (4, 6, 9, 12, 15)  # in each round, about how many bends a smooth surface may have across
_SLACK = 10.0  # keeps it from bending on where no ray speaks
_MARGIN = 16  # pixels about a marked area that hold its surface in place
_FILL_ROUNDS = 6
_CONTRAST = 20.0  # grey levels summed over the channels, at which a filled surface may break
_FILLED_CONFIDENCE = 0.5


def fit_surface(scene: Scene, mask: Array, shape: Shape) -> Scene:
    """The scene with the rays of a 4D mask on one plane, or on one smooth surface."""
    if shape not in get_args(Shape):
        raise InputError(f"The shape is 'plane' or 'smooth', not {shape!r}.")
    shown = np.concatenate([scene.shown(view)[view_of(mask, *view)] for view in scene.views])
    if not len(shown):
        raise InputError(
            "The object has no rays in the centre view or the outermost, so there is nothing to fit."
        )
    plane = _best_plane(*np.array(scene.points.take(np.unique(shown))[:4], np.float64))

    def mend(view: View, depth: np.ndarray, trust: np.ndarray, own: np.ndarray) -> np.ndarray:
        # The plane is in the centre's pixels, and its points move as they do from there.
        pose, (level, slope_y, slope_x), (y, x) = (
            scene.field.cameras.poses()[view],
            plane,
            np.indices(own.shape),
        )
        at_y, at_x = project(-pose, y, x, 0)
        fitted = (level + slope_y * at_y + slope_x * at_x) / (1 - slope_y * pose[0] - slope_x * pose[1])
        if shape == "smooth":
            box = bounds(own)
            fitted[box] += _smoothed((depth - fitted)[box], trust[box], own[box], scene.step)
        return fitted

    return _mended(scene, mask, mend)


def refill(scene: Scene, mask: Array) -> Scene:
    """The scene with the rays of a 4D mask filled from the surfaces about them."""

    def mend(view: View, depth: np.ndarray, trust: np.ndarray, wrong: np.ndarray) -> np.ndarray:
        if wrong.all():
            raise InputError("The marks cover a whole view, which leaves no depth to fill them from.")
        box = bounds(wrong, _MARGIN)
        depth[box] = _filled(scene.field.picture(*view)[box], depth[box], wrong[box], scene.step)
        return depth

    return _mended(scene, mask, mend)


def _mended(scene: Scene, mask: Array, mend: Callable[..., np.ndarray]) -> Scene:
    """The scene with ``mend(view, disparity, confidence, mask)`` in the mask of each reference view."""
    in_centre = np.zeros(len(scene), bool)
    in_centre[scene.shown()] = True

    def maps(view: View) -> Maps:
        depth, trust, where = scene.depth(view), scene.confidence[view], view_of(mask, *view)
        if where.any():
            np.copyto(depth, mend(view, depth, trust, where), where=where)
            if view != scene.field.centre:  # what the centre shows is mended there
                depth[where & in_centre.take(scene.shown(view))] = NOTHING
            np.maximum(trust, _FILLED_CONFIDENCE, out=trust, where=where)
        return depth, trust

    mended = gather(scene.field, maps, first=scene.views[1:])
    mended.outlined.update(scene.outlined)
    return mended


def _best_plane(y: np.ndarray, x: np.ndarray, disparity: np.ndarray, confidence: np.ndarray) -> Plane:
    """Of planes through three trustworthy points, that with the least median error, fitted to its inliers."""
    rng, chance = np.random.default_rng(0), confidence + _LEAST_TRUST
    y, x, d = samples = np.array([y, x, disparity])[:, rng.choice(len(y), _SAMPLES, p=chance / chance.sum())]
    a, b, c = samples[:, rng.integers(_SAMPLES, size=(3, _TRIALS))].swapaxes(0, 1)[..., None]
    down, across, up = np.cross(b - a, c - a, axis=0)
    errors = np.abs(d - a[2] + (down * (y - a[0]) + across * (x - a[1])) / np.where(up, up, np.inf))
    best = errors[np.median(errors, axis=1).argmin()]
    inliers = np.ascontiguousarray(samples[:, best <= 4 * np.median(best)])
    return fit_plane(inliers, inliers.shape[1])[:3]


def _smoothed(relief: np.ndarray, trust: np.ndarray, own: np.ndarray, step: np.float32) -> np.ndarray:
    """A surface that starts level, and in each round bends more to the `own` pixels that lie near it."""
    surface = np.zeros_like(relief)
    for waves in _WAVES:
        error = np.abs(relief - surface)
        weight = own * (trust + _LEAST_TRUST) * biweight(error, max(np.median(error[own]), step / 4))
        weight /= weight[own].mean()
        bend = min(waves**2 / np.count_nonzero(own), 1) ** 2
        heard = np.where(weight > 0, relief - surface, 0)
        surface += solve(heard, weight + 1e-6, (0, 0), (bend, bend), _SLACK).disparity
    return surface


def _filled(picture: np.ndarray, depth: np.ndarray, wrong: np.ndarray, step: np.float32) -> np.ndarray:
    """The surfaces about the `wrong` pixels, continued. They part where depth and colour both change."""
    middle = np.median(depth[~wrong])
    known = filled = np.where(wrong, 0, depth - middle) / step
    colour = [np.abs(np.diff(np.float32(picture), axis=axis)).sum(axis=-1) / _CONTRAST for axis in (0, 1)]
    inside = wrong[1:] | wrong[:-1], wrong[:, 1:] | wrong[:, :-1]
    for turn in range(_FILL_ROUNDS):
        rises = [np.where(inside[axis] & (turn == 0), 1, np.diff(filled, axis=axis)) for axis in (0, 1)]
        jumps = [
            (rises[axis] ** 2 * np.where(inside[axis], 0.02 + colour[axis] ** 2, 1)) ** 2 for axis in (0, 1)
        ]
        bends = [_MARGIN**-4.0 + np.minimum(each, 1) for each in jumps]
        surface = solve(known, np.where(wrong, 1e-7, 10), jumps, bends, _LEAST_TRUST).disparity
        filled = np.where(wrong, surface, known)
    return filled * step + middle
