"""A user's own disparity: taken in, and checked against the views."""

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.depth.search_range import coarse_depth
from lfseg.lightfield import LightField, View

_LEAST_SAMPLES, _SAMPLES, _TRIALS = 100, 2000, 200
_CONVINCING = 0.6  # the share of samples on the line
_CLEARLY_BETTER = 1.5
_SAME_SCALE = 0.25  # as a logarithm
_SAME_OFFSET = 0.2  # of the scene's range


def given_view(disparity: Array | None, view: View) -> np.ndarray | None:
    """One view of a user's 4D map, as kernels take it."""
    return None if disparity is None else _finite(view_of(disparity, *view))


def checked_map(field: LightField, disparity: Array) -> np.ndarray:
    """The centre view of a user's map, unless the views plainly show another sign, scale or offset."""
    centre = _finite(view_of(disparity, *field.centre) if disparity.ndim == 4 else np.asarray(disparity))
    fit = _better_line(field, centre)
    if fit is None:
        return centre
    factor, offset, spread = fit
    faults = {
        "sign": factor < 0,
        "scale": abs(np.log(abs(factor))) > _SAME_SCALE,
        "offset": abs(offset) > _SAME_OFFSET * spread,
    }
    if not any(faults.values()):
        return centre
    raise InputError(
        f"The disparity map has the wrong {' and '.join(name for name in faults if faults[name])}: the views "
        f"agree with about {factor:.3g} * map {'-' if offset < 0 else '+'} {abs(offset):.2f}. Disparity is "
        "in pixels for each step between adjacent views, and larger means nearer; it is not a distance."
    )


def checked_confidence(field: LightField, confidence: Array | None) -> np.ndarray:
    """The centre view of a user's confidence."""
    if confidence is None:
        return np.ones(field.size, np.float32)
    confidence = field.check_rays(confidence, "confidence")
    centre = view_of(confidence, *field.centre) if confidence.ndim == 4 else np.asarray(confidence)
    if centre.dtype.kind not in "biuf" or not ((centre >= 0) & (centre <= 1)).all():
        raise InputError("A confidence holds numbers from 0 to 1.")
    return np.array(centre, np.float32, order="C")


def _better_line(field: LightField, centre: np.ndarray) -> tuple[float, float, float] | None:
    """The factor and offset that make the map fit a coarse match far better, and the scene's range."""
    coarse = coarse_depth(field)
    rng = np.random.default_rng(0)
    trusted = np.argwhere(coarse.confidence > 0)
    if len(trusted) < _LEAST_SAMPLES:
        return None
    y, x = rng.choice(trusted, _SAMPLES).T
    found = coarse.disparity[y, x].astype(np.float64)
    at = np.minimum(np.array([y, x]) * coarse.shrink + coarse.shrink // 2, np.array(field.size)[:, None] - 1)
    given = centre[at[0], at[1]].astype(np.float64)
    spread = float(np.ptp(np.percentile(found, [1, 99])))
    tolerance = max(0.08 * spread, 0.04 * coarse.shrink)
    # A backdrop at zero fits any sign and scale, so the depths that few pixels have count for more.
    layer = ((found - found.min()) / (2 * tolerance)).astype(int)
    weight = np.bincount(layer)[layer] ** -0.5
    weight /= weight.sum()

    first, second = rng.choice(_SAMPLES, (2, _TRIALS), p=weight)
    telling = (np.abs(found[first] - found[second]) > 3 * tolerance) & (given[first] != given[second])
    if not telling.any():
        return None
    first, second = first[telling, None], second[telling, None]
    factors = (found[first] - found[second]) / (given[first] - given[second])
    fits = np.abs(found[first] + factors * (given - given[first]) - found) < tolerance
    best = fits[(fits @ weight).argmax()]
    if best @ weight < max(_CONVINCING, _CLEARLY_BETTER * ((np.abs(given - found) < tolerance) @ weight)):
        return None
    factor, offset = np.polyfit(given[best], found[best], 1, w=np.sqrt(weight[best]))
    return float(factor), float(offset), spread


def _finite(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "iuf":
        raise InputError(f"A disparity map holds real numbers, not {values.dtype}.")
    values = np.array(values, np.float32, order="C")
    if not np.isfinite(values).all():
        raise InputError(
            "The disparity map holds NaN or infinite values. Fill them, or let lfseg estimate it."
        )
    return values
