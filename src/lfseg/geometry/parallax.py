"""Explain tracks as parallax: ``shift[view, point] = offset[view] - disparity[point] * position[view]``.

Fits alternate between views and points, with Cauchy weights whose scale shrinks, so false tracks drop out.
"""

from typing import NamedTuple

import numpy as np

from lfseg.geometry.tracking import Tracks

#: A track that is farther than this from its prediction, in pixels, is not explained at all.
MISS = 0.5
_NOISE = 0.15  # pixels; the last scale of the weights
_ROUNDS = 10
_TINY = 1e-12


class Parallax(NamedTuple):
    """``(n,)`` disparities, and ``(v, 2)`` positions and offsets."""

    disparity: np.ndarray
    positions: np.ndarray
    offsets: np.ndarray

    def shifts(self) -> np.ndarray:
        """``(v, n, 2)``: where the points should lie."""
        return self.offsets[:, None] - self.disparity[:, None] * self.positions[:, None]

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
    return _refine(
        tracks, Parallax(np.zeros(tracks.found.shape[1]), positions, _origins(tracks, shifted)), shifted
    )


def fit_positions(tracks: Tracks, *, shifted: bool = False) -> Parallax:
    """The best fit for free positions, whose scale and sign are arbitrary. It needs no grid."""
    origins = _origins(tracks, shifted)
    moves = (tracks.shifts - origins[:, None]) * tracks.found[..., None]
    lengths = np.sqrt(_squared(moves))
    # The first disparities come from the view with the most parallax, its wildest tracks reined in.
    moves *= np.minimum(np.quantile(lengths, 0.9, axis=1, keepdims=True) / (lengths + _TINY), 1)[..., None]
    seed = np.argmax(np.sqrt(_squared(moves)).sum(1) * tracks.found.sum(1) ** 2)
    disparity = moves[seed] @ np.linalg.eigh(moves[seed].T @ moves[seed])[1][:, -1]
    weights = tracks.found * tracks.found[seed] * 1.0
    positions, _ = _solve_views(moves, weights, disparity, shifted)
    return _refine(tracks, Parallax(disparity, positions, origins), shifted, free=True)


def _origins(tracks: Tracks, shifted: bool) -> np.ndarray:
    """Each view's median shift, or zero."""
    if not shifted:
        return np.zeros((len(tracks.shifts), 2))
    ordered = np.sort(np.where(tracks.found[..., None], tracks.shifts, np.inf), axis=1)
    middles = ordered[np.arange(len(ordered)), tracks.found.sum(1) // 2]
    return np.where(np.isfinite(middles), middles, 0)


def _refine(tracks: Tracks, fit: Parallax, shifted: bool, free: bool = False) -> Parallax:
    disparity, positions, offsets = fit
    squares = _squared(tracks.shifts - fit.shifts())
    widest = np.sqrt(np.quantile(squares[tracks.found], 0.9)) if tracks.found.any() else 0
    for scale in np.geomspace(max(widest, _NOISE), _NOISE, _ROUNDS):
        weights = tracks.found / (1 + squares / scale**2)
        along = ((offsets[:, None] - tracks.shifts) @ positions[..., None])[..., 0]
        disparity = (weights * along).sum(0) / (_squared(positions) @ weights + _TINY)
        if free:
            positions, offsets = _solve_views(tracks.shifts, weights, disparity, shifted)
        elif shifted:
            offsets = _mean(tracks.shifts, weights) + _mean(disparity[:, None], weights) * positions
        squares = _squared(tracks.shifts - Parallax(disparity, positions, offsets).shifts())
    return Parallax(disparity, positions, offsets)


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
