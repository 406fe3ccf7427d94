"""A user's own disparity: taken in, and checked against the views."""

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.depth.search_range import coarse_depth
from lfseg.lightfield import LightField, View

_LEAST_SAMPLES, _SAMPLES, _TRIALS = 100, 4000, 200
_CONVINCING = 0.65  # the share of samples that a line must fit, and of the map's own edges that must show
_CLEARLY_BETTER = 1.5
_SAME_SCALE = 0.25  # as a logarithm
_SAME_OFFSET = 0.2  # of the scene's range
#: A match spills an outline's disparity over a blank background, so the map is read about each sample.
_ABOUT = np.array([(0, 0), (-2, -2), (-2, 2), (2, -2), (2, 2)])
_UNITS = "Disparity is no distance, but pixels for each step between views; larger means nearer."


def given_view(array: Array, view: View) -> np.ndarray:
    """One view of a user's ``(H, W)`` or 4D map, as kernels take it."""
    values = view_of(array, *view) if array.ndim == 4 else np.asarray(array)
    if values.dtype.kind not in "iuf":
        raise InputError(f"A disparity map holds real numbers, not {values.dtype}.")
    values = np.array(values, np.float32, order="C")
    if not np.isfinite(values).all():
        raise InputError(
            "The disparity map holds NaN or infinite values. Fill them, or let lfseg estimate it."
        )
    return values


def given_confidence(array: Array, view: View) -> np.ndarray:
    """The same for a confidence."""
    values = view_of(array, *view) if array.ndim == 4 else np.asarray(array)
    if values.dtype.kind not in "biuf" or not ((values >= 0) & (values <= 1)).all():
        raise InputError("A confidence holds numbers from 0 to 1.")
    return np.array(values, np.float32, order="C")


def check_map(field: LightField, centre: np.ndarray) -> None:
    """Refuse a disparity for the centre view that a coarse match of the views plainly contradicts."""
    coarse, rng = coarse_depth(field), np.random.default_rng(0)
    if len(trusted := _marked(field, np.argwhere(coarse.trusted), coarse.shrink)) < _LEAST_SAMPLES:
        return
    cells, reach = rng.choice(trusted, _SAMPLES), max(field.size) // 10
    found, resolution = coarse.disparity[*cells.T].astype(np.float64), 0.04 * coarse.shrink
    about = (cells[:, None] + _ABOUT) * coarse.shrink + coarse.shrink // 2
    given, nearby = (
        centre[*np.clip(about + shift, 0, np.subtract(field.size, 1)).T].astype(np.float64)
        for shift in (0, rng.integers(-reach, reach + 1, (_SAMPLES, 1, 2)))
    )
    is_normalised = abs(centre.min()) + abs(centre.max() - 1) < 0.02 and len(np.unique(given)) > 2
    _check_units(given[0], found, resolution, is_normalised, rng)
    # Where the map differs from itself nearby, the views side with it. Another scene's wins half the time.
    lead = np.abs(nearby - found).min(axis=0) - np.abs(given - found).min(axis=0)
    telling = np.abs(lead) > max(0.1 * _spread(given), resolution)
    if len(np.unique(cells[telling], axis=0)) >= _LEAST_SAMPLES and (lead[telling] > 0).mean() < _CONVINCING:
        raise InputError(
            "The disparity map does not fit these views. It is of another scene, or flipped, or on another "
            f"scale. {_UNITS}"
        )


def _marked(field: LightField, cells: np.ndarray, side: int) -> np.ndarray:
    """Those cells that are not blank. A blank one has only the match of an outline nearby."""
    about = np.clip((cells[:, None] + _ABOUT // 2) * side + side // 2, 0, np.subtract(field.size, 1))
    return cells[np.ptp(field.picture(*field.centre)[*about.T], axis=0).max(axis=1) > 1]


def _check_units(
    given: np.ndarray, found: np.ndarray, resolution: float, is_normalised: bool, rng: np.random.Generator
) -> None:
    """Refuse samples of a map that fit those `found` far better with another sign, scale or offset."""
    tolerance = max(0.08 * _spread(found), resolution)
    # A backdrop at zero fits any sign and scale, so the depths that few pixels have count for more.
    layer = ((found - found.min()) / (2 * tolerance)).astype(int)
    weight = 1 / np.sqrt(np.bincount(layer)[layer])
    weight /= weight.sum()
    first, second = rng.choice(_SAMPLES, (2, _TRIALS, 1), p=weight)
    telling = ((np.abs(found[first] - found[second]) > 3 * tolerance) & (given[first] != given[second]))[:, 0]
    first, second = first[telling], second[telling]
    factors = (found[first] - found[second]) / (given[first] - given[second])
    lines = np.vstack([given, found[first] + factors * (given - given[first])])
    fits = np.abs(lines - found) < tolerance
    shares = (fits * weight).sum(axis=1)
    if is_normalised and shares[0] < 0.9 * max(shares.max(), _CONVINCING):
        raise InputError(
            f"The disparity map is normalised to 0..1, which loses its scale and offset. {_UNITS}"
        )
    if shares.max() < max(_CONVINCING, _CLEARLY_BETTER * shares[0]):
        return
    best = fits[shares.argmax()]
    factor, offset = np.polyfit(given[best], found[best], 1, w=np.sqrt(weight[best]))
    faults = {
        "sign": factor < 0,
        "scale": abs(np.log(abs(factor))) > _SAME_SCALE,
        "offset": abs(offset) > _SAME_OFFSET * _spread(found),
    }
    if wrong := " and ".join(name for name in faults if faults[name]):
        raise InputError(
            f"The disparity map has the wrong {wrong}: the views agree with about "
            f"{factor:.3g} * map {'-' if offset < 0 else '+'} {abs(offset):.2f}. {_UNITS}"
        )


def _spread(values: np.ndarray) -> float:
    return float(np.ptp(np.percentile(values, [1, 99])))
