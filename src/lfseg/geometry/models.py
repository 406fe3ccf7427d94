"""Choose the simplest arrangement of cameras that explains the tracks."""

import numpy as np

from lfseg.geometry.parallax import MISS, Parallax, fit_disparity, fit_positions
from lfseg.geometry.tracking import FEWEST, Tracks

_WORTHWHILE = 0.02  # pixels by which the error must fall before the ideal grid is given up
_TIE = 0.007  # pixels; a simpler model wins within this
_LUCK = 0.75 * MISS  # how far one free parameter can lower a view's summed error by chance
_MOST = 0.35  # the share of the tracks that a model must explain
_FAR = 1.0  # steps
_CLOSE = 0.15  # pixels of error
_PRIOR = 0.5  # the leverage at which a view's own position counts as much as the even grid's


def best_model(tracks: Tracks, steps: np.ndarray, independent: float) -> Parallax | None:
    """The fit for views at ``(v, 2)`` steps from the centre, or None if the ideal grid will do.

    In order of preference: unequal row and column steps, a turned or sheared grid, either or none with an
    offset for each view, a position for each view, and both for each view.
    """
    counts = tracks.found.sum(1)
    if (counts < FEWEST).all():
        return None
    ideal = fit_disparity(tracks, steps)
    free = [fit_positions(tracks, shifted=shifted) for shifted in (False, True)]

    def regrets(*models: tuple[Parallax, float]) -> np.ndarray:
        luck = _LUCK / np.maximum(counts * independent, 1)
        errors = np.array([fit.errors(tracks) + luck * freedom for fit, freedom in models])
        # Squared, so that one view that is plainly astray among many is enough.
        return np.sqrt(np.square(errors - errors.min(0))[:, counts >= FEWEST].mean(1))

    if regrets((ideal, 0), (free[0], 0), (free[1], 0))[0] < _WORTHWHILE:
        return None
    plain, shifted = (_simplified(tracks, steps, free[shifted], shifted) for shifted in (False, True))
    share = 1 / len(steps)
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
    regret = regrets(*models)
    if regret[0] < regret.min() + _WORTHWHILE:
        return None
    fit = models[np.argmax(regret <= regret.min() + _TIE)][0]
    explained = fit.explained(tracks).sum(1)
    if (
        np.median(explained[counts >= FEWEST]) * independent < FEWEST
        or explained.sum() < _MOST * counts.sum()
    ):
        return None
    # A few false tracks that agree can carry views far off, so a far move must explain more than a few.
    far = (np.hypot(*(fit.positions - steps).T) > _FAR) & (counts >= FEWEST)
    if far.any():
        by_ideal = ideal.explained(tracks).sum(1)
        if np.quantile((explained - by_ideal)[far], 0.75) * independent < FEWEST:
            return None
        # In repeating texture many agree, but then the ideal grid still explains most, and no fit is close.
        if 2 * by_ideal.sum() > counts.sum() and fit.errors(tracks).mean() > _CLOSE:
            return None
    return fit._replace(offsets=fit.offsets * (counts >= FEWEST)[:, None])


def _simplified(tracks: Tracks, steps: np.ndarray, free: Parallax, shifted: bool) -> list[Parallax]:
    """Fits for the stretched grid and the affine grid nearest to free positions, and for those made safe."""
    known = tracks.found.sum(1) >= FEWEST
    extent = np.median(np.hypot(*free.positions[known].T)) / np.median(np.hypot(*steps[known].T))
    free = free.scaled(np.copysign(1 / max(extent, 1e-9), np.vdot(free.positions, steps)))
    leverage = free.leverage(tracks, shifted) * known[:, None]
    trust = leverage / (leverage + _PRIOR)
    stretched = steps * (trust * steps * free.positions).sum(0) / ((trust * steps**2).sum(0) + 1e-9)
    affine = steps @ np.linalg.lstsq(trust * steps, trust * free.positions)[0]
    candidates = (stretched, affine, affine + trust * (free.positions - affine))
    return [fit_disparity(tracks, positions, shifted=shifted) for positions in candidates]
