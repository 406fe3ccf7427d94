"""Explain tracks as parallax: ``shift[view, point] = offset[view] - disparity[point] * position[view]``.

Fits alternate between views and points. Each first takes the proposal that most of its tracks agree with, and
is then refined with robust weights, so that even a large group of false tracks drops out.
"""

from typing import NamedTuple

import numpy as np

from lfseg.geometry.tracking import Tracks

#: A track that is farther than this from its prediction, in pixels, is not explained at all.
MISS = 0.5
_SCALES = (
    (1.0, 0.6, 0.3),
    (0.4, 0.25, 0.15, 0.15),
)  # pixels; two passes, each with a vote and then refinements
_PROPOSALS = 12
_TINY = 1e-12


class Parallax(NamedTuple):
    """``(n,)`` disparities, and ``(v, 2)`` positions and offsets."""

    disparity: np.ndarray
    positions: np.ndarray
    offsets: np.ndarray

    def shifts(self) -> np.ndarray:
        """``(v, n, 2)``: where the points should lie."""
        return (self.offsets[..., None] - self.positions[..., None] * self.disparity).swapaxes(1, 2)

    def misses(self, tracks: Tracks) -> np.ndarray:
        """``(v, n)``: each track's distance from its prediction, up to `MISS`; 0 where it was not found."""
        return np.minimum(np.sqrt(_squared(tracks.shifts - self.shifts())), MISS) * tracks.found

    def errors(self, tracks: Tracks) -> np.ndarray:
        """``(v,)``: each view's mean miss."""
        return self.misses(tracks).sum(1) / np.maximum(tracks.found.sum(1), 1)

    def explained(self, tracks: Tracks) -> np.ndarray:
        """``(v, n)`` bool: the tracks that lie where they should."""
        return tracks.found & (self.misses(tracks) < MISS)

    def reliable(self, tracks: Tracks) -> np.ndarray:
        """``(n,)`` bool: the points whose disparity is borne out in many views."""
        counts = self.explained(tracks).sum(0)
        return counts > 0.4 * counts.max(initial=0)

    def leverage(self, tracks: Tracks, shifted: bool) -> np.ndarray:
        """``(v, 1)``: the sum of squared disparities that fixes each view's position."""
        explained = self.explained(tracks) * 1.0
        middle = _mean(self.disparity[:, None], explained) * shifted
        return (explained * (self.disparity - middle) ** 2).sum(1, keepdims=True)

    def scaled(self, factor: float) -> "Parallax":
        """The same shifts, with positions `factor` times as far apart."""
        return Parallax(self.disparity / factor, self.positions * factor, self.offsets)


def fit_disparity(tracks: Tracks, positions: np.ndarray, *, shifted: bool = False) -> Parallax:
    """The best fit for known positions. Offsets are free if the views may be `shifted`, or else zero."""
    start = Parallax(np.zeros(tracks.found.shape[1]), positions, _origins(tracks, shifted))
    return _refine(tracks, start, shifted, free=False)


def fit_positions(tracks: Tracks, *, shifted: bool = False) -> Parallax:
    """The best fit for free positions, whose scale and sign are arbitrary. It needs no grid."""
    origins = _origins(tracks, shifted)
    moves = (tracks.shifts - origins[:, None]) * tracks.found[..., None]
    lengths = np.sqrt(_squared(moves))
    # The first disparities come from a view with much parallax, its wildest tracks reined in.
    reined = np.minimum(lengths, np.quantile(lengths, 0.8, axis=1, keepdims=True) + MISS)
    seed = np.argmax(np.sqrt(reined.sum(1)) * tracks.found.sum(1) ** 2)
    moves = moves[seed] * (reined[seed] / (lengths[seed] + _TINY))[:, None]
    disparity = (tracks.shifts[seed] - origins[seed]) @ np.linalg.eigh(moves.T @ moves)[1][:, -1]
    start = Parallax(disparity, np.zeros_like(origins), origins)
    start = _vote_views(tracks._replace(found=tracks.found & tracks.found[seed]), start, shifted, True, 1.0)
    return _refine(tracks, start, shifted, free=True)


def _origins(tracks: Tracks, shifted: bool) -> np.ndarray:
    """Each view's median shift, or zero."""
    if not shifted:
        return np.zeros((len(tracks.shifts), 2))
    ordered = np.sort(np.where(tracks.found[..., None], tracks.shifts, np.inf), axis=1)
    middles = ordered[np.arange(len(ordered)), tracks.found.sum(1) // 2]
    return np.where(np.isfinite(middles), middles, 0)


def _refine(tracks: Tracks, fit: Parallax, shifted: bool, free: bool) -> Parallax:
    for scales in _SCALES:
        fit = _vote_points(tracks, fit, scales[0])
        if free or shifted:
            fit = _vote_views(tracks, fit, shifted, free, scales[0])
        for scale in scales:
            _, positions, offsets = fit
            weights = _agreement(tracks, fit.shifts(), scale) ** 2
            disparity = (weights * _along(tracks, fit)).sum(0) / (_squared(positions) @ weights + _TINY)
            if free:
                positions, offsets = _solve_views(tracks.shifts, weights, disparity, shifted)
            elif shifted:
                offsets = _mean(tracks.shifts, weights) + _mean(disparity[:, None], weights) * positions
            fit = Parallax(disparity, positions, offsets)
    return fit


def _vote_points(tracks: Tracks, fit: Parallax, scale: float) -> Parallax:
    """Give each point the disparity, of those that single views propose, which most views agree with."""
    views = np.unique(np.linspace(0, len(fit.positions) - 1, _PROPOSALS).astype(int))
    proposed = (_along(tracks, fit) / (_squared(fit.positions)[:, None] + _TINY))[views]
    proposed = np.vstack([fit.disparity, proposed])
    support = [_agreement(tracks, fit._replace(disparity=each).shifts(), scale).sum(0) for each in proposed]
    return fit._replace(disparity=proposed[np.argmax(support, axis=0), np.arange(len(fit.disparity))])


def _vote_views(tracks: Tracks, fit: Parallax, shifted: bool, free: bool, scale: float) -> Parallax:
    """Give each view the position and offset, as pairs of points propose them, that most agree with."""
    views, counts = np.arange(len(tracks.found)), tracks.found.sum(1)
    by_disparity = np.where(tracks.found, fit.disparity, np.inf).argsort(1)
    proposed = [fit]
    for share in (np.arange(_PROPOSALS) + 0.5) / _PROPOSALS:
        one, other = (by_disparity[views, (each % 1 * counts).astype(int)] for each in (share, share + 0.45))
        shift, disparity = tracks.shifts[views, one], fit.disparity[one, None]
        apart = disparity - fit.disparity[other, None] * shifted
        slope = (tracks.shifts[views, other] * shifted - shift) * apart / (apart**2 + _TINY)
        positions = slope if free else fit.positions
        proposed.append(Parallax(fit.disparity, positions, (shift + disparity * positions) * shifted))
    best = np.argmax([_agreement(tracks, each.shifts(), scale).sum(1) for each in proposed], axis=0)
    positions, offsets = np.array([each[1:] for each in proposed])[best, :, views].swapaxes(0, 1)
    return Parallax(fit.disparity, positions, offsets)


def _agreement(tracks: Tracks, shifts: np.ndarray, scale: float) -> np.ndarray:
    return tracks.found / (1 + _squared(tracks.shifts - shifts) / (2 * scale**2))


def _along(tracks: Tracks, fit: Parallax) -> np.ndarray:
    """``(v, n)``: each track's own disparity, times the squared distance of its view."""
    return ((fit.offsets[:, None] - tracks.shifts) @ fit.positions[..., None])[..., 0]


def _solve_views(
    shifts: np.ndarray, weights: np.ndarray, disparity: np.ndarray, shifted: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each view's weighted line through its shifts against disparity."""
    middle = _mean(disparity[:, None], weights) * shifted
    leverage = weights * (disparity - middle)
    variance = (leverage * (disparity - middle)).sum(1, keepdims=True)
    positions = -(leverage[:, None] @ shifts)[:, 0] / (variance + _TINY)
    return positions, (_mean(shifts, weights) + middle * positions) * shifted


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights[:, None] @ values)[:, 0] / (weights.sum(1, keepdims=True) + _TINY)


def _squared(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., 0] ** 2 + vectors[..., 1] ** 2
