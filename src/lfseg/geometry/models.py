"""Choose the simplest arrangement of cameras that explains the tracks."""

import numpy as np

from lfseg.geometry.parallax import MISS, Parallax, fit_disparity, fit_positions
from lfseg.geometry.patches import solve_pairs
from lfseg.geometry.tracking import FEWEST, Tracker, Tracks

_WORTHWHILE = 0.02  # pixels by which the error must fall before the ideal grid is given up
_TIE = 0.007  # pixels; a simpler model wins within this
_LUCK = 0.75 * MISS  # how far one free parameter can lower a view's summed error by chance
_MOST = 0.35  # the share of the tracks that a model must explain
_FAR = 1.0  # steps
_CLOSE = 0.15  # pixels of error
_PRIOR = 0.5  # the leverage at which a view's own position counts as much as the even grid's


def looks_ideal(tracker: Tracker, tracks: Tracks) -> bool:
    """Whether every view has tracks enough, and a free fit is not worth giving up the ideal grid for."""
    if tracks.found.sum(1).min() * tracker.independent < 2 * FEWEST:
        return False
    ideal = fit_disparity(tracks, _steps(tracker, tracks))
    return _regrets(tracker, (ideal, 0), (fit_positions(tracks, shifted=True), 1))[0] < _WORTHWHILE


def best_model(tracker: Tracker, tracks: Tracks) -> Parallax | None:
    """The fit for the tracked views, or None if the ideal grid will do.

    In order of preference: unequal row and column steps, a turned or sheared grid, either or none with an
    offset for each view, a position for each view, and both for each view.
    """
    tracks = tracks._replace(found=tracks.found & tracker.distinct())
    counts, steps = tracks.found.sum(1), _steps(tracker, tracks)
    if not (known := counts >= FEWEST).any():
        return None
    ideal = fit_disparity(tracks, steps)
    plain, shifted = (_simplified(tracks, steps, shifted) for shifted in (False, True))
    share = 1 / len(counts)
    models = [
        (ideal, 0),
        (plain[0], share),
        (plain[1], 3 * share),
        (fit_disparity(tracks, steps, shifted=True), 2),
        (shifted[0], 2 + share),
        (shifted[1], 2 + 3 * share),
        (plain[2], 2),
        (shifted[2], 4),
    ]
    regret = _regrets(tracker, *models)
    if regret[0] < regret.min() + _WORTHWHILE:
        return None
    fit = models[np.argmax(regret <= regret.min() + _TIE)][0]
    explained = fit.explained().sum(1)
    if np.median(explained[known]) * tracker.independent < FEWEST or explained.sum() < _MOST * counts.sum():
        return None
    # A few false tracks that agree can carry views far off, so a far move must explain more than a few.
    far = (np.square(fit.positions - steps).sum((0, 2)) > _FAR**2) & known
    if far.any():
        by_ideal = ideal.explained().sum(1)
        if np.quantile((explained - by_ideal)[far], 0.75) * tracker.independent < FEWEST:
            return None
        # In repeating texture many agree, but then the ideal grid still explains most, and no fit is close.
        if 2 * by_ideal.sum() > counts.sum() and fit.errors().mean() > _CLOSE:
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


def _simplified(tracks: Tracks, steps: np.ndarray, shifted: bool) -> list[Parallax]:
    """Fits for the stretched grid and the affine grid nearest to free positions, and for those made safe."""
    free, known = fit_positions(tracks, shifted=shifted), tracks.found.sum(1) >= FEWEST
    found, ideal = (np.median(np.square(each[:, known]).sum(0)) for each in (free.positions, steps))
    free = free.scaled(np.copysign(np.sqrt(ideal / max(found, 1e-12)), (free.positions * steps).sum()))
    explained = free.explained() & known[:, None]
    middle = (
        shifted * (explained * free.disparity).sum(1, keepdims=True) / explained.sum(1, keepdims=True).clip(1)
    )
    leverage = (explained * np.square(free.disparity - middle)).sum(1, keepdims=True)
    trust = leverage / (leverage + _PRIOR)
    grid = affine_grid(trust * steps, trust * free.positions)[..., None, None]
    affine = steps[0] * grid[0] + steps[1] * grid[1]
    candidates = (steps * grid[(0, 1), (0, 1)], affine, affine + trust * (free.positions - affine))
    return [fit_disparity(tracks, positions, shifted=shifted) for positions in candidates]
