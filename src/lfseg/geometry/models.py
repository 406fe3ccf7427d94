"""Choose the simplest arrangement of cameras that explains the tracks."""

import numpy as np

from lfseg.geometry.parallax import MISS, Parallax, fit_disparity, fit_positions
from lfseg.geometry.patches import solve_pairs
from lfseg.geometry.tracking import FEWEST, Tracker, Tracks

_WORTHWHILE = 0.02  # pixels by which the error must fall before the ideal grid is given up
_TIE = 0.007  # pixels; a simpler model wins within this
_LUCK = 0.75 * MISS  # how far one free parameter can lower a view's summed error by chance


def looks_ideal(tracker: Tracker, tracks: Tracks) -> bool:
    """Whether every view has tracks enough, and a free fit is not worth giving up the ideal grid for."""
    if tracks.found.sum(1).min() * tracker.independent < 2 * FEWEST:
        return False
    ideal = fit_disparity(tracks, _steps(tracker, tracks))
    return _regrets(tracker, (ideal, 0), (fit_positions(tracks, shifted=True), 1))[0] < _WORTHWHILE


def best_model(tracker: Tracker, tracks: Tracks) -> Parallax | None:
    """The fit for the tracked views, or None if the ideal grid will do.

    In order of preference: unequal row and column steps, a turned or sheared grid, an offset for each view,
    a position for each view, and both.
    """
    tracks = tracks._replace(found=tracks.found & tracker.distinct())
    counts, steps = tracks.found.sum(1), _steps(tracker, tracks)
    if not (known := counts >= FEWEST).any():
        return None
    plain, shifted = (_like(steps, fit_positions(tracks, shifted=shifted)) for shifted in (False, True))
    grid = affine_grid(steps[:, known], plain[:, known])[..., None, None]
    affine = steps[0] * grid[0] + steps[1] * grid[1]
    models = [
        (fit_disparity(tracks, steps), 0),
        (fit_disparity(tracks, steps * grid[(0, 1), (0, 1)]), 1 / len(counts)),
        (fit_disparity(tracks, affine), 3 / len(counts)),
        (fit_disparity(tracks, steps, shifted=True), 2),
        (fit_disparity(tracks, np.where(known[:, None], plain, affine)), 2),
        (fit_disparity(tracks, np.where(known[:, None], shifted, steps), shifted=True), 4),
    ]
    regret = _regrets(tracker, *models)
    fit = models[np.argmax(regret <= regret.min() + _TIE)][0]
    explained, by_ideal = fit.explained().sum(1), models[0][0].explained().sum(1)
    # A few false tracks that agree can carry views far off, so a far move must explain more than a few.
    far = np.square(fit.positions - steps).sum((0, 2)) > 1
    support = np.quantile((explained - by_ideal)[far], 0.75) if far.any() else np.median(explained[known])
    if regret[0] < regret.min() + _WORTHWHILE or support * tracker.independent < FEWEST:
        return None
    return fit._replace(offsets=fit.offsets * known[:, None])


def affine_grid(steps: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """``(2, 2)``: the position of a row step and of a column step, that best fit ``(2, v, 1)`` of each."""
    return solve_pairs(*((steps[:, None] * each).sum((2, 3)) for each in (steps, positions)))


def _steps(tracker: Tracker, tracks: Tracks) -> np.ndarray:
    return (tracks.views - tracker.view).T[..., None].astype(float)


def _regrets(tracker: Tracker, *models: tuple[Parallax, float]) -> np.ndarray:
    """How much worse than the best, view by view, each fit is with its count of free parameters a view."""
    counts = models[0][0].found.sum(1)
    luck = _LUCK / np.maximum(counts * tracker.independent, 1)
    errors = np.array([fit.errors() + luck * freedom for fit, freedom in models])
    # Squared, so that one view that is plainly astray among many is enough.
    return np.sqrt(np.square(errors - errors.min(0))[:, counts >= FEWEST].mean(1))


def _like(steps: np.ndarray, free: Parallax) -> np.ndarray:
    """Free positions, with the size and the sign of the ideal ones."""
    found, ideal = (np.median(np.square(each).sum(0)) for each in (free.positions, steps))
    return free.positions * np.copysign(np.sqrt(ideal / max(found, 1e-12)), (free.positions * steps).sum())
