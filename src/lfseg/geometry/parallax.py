"""Explain tracks as parallax: ``shift[view, point] = offset[view] - disparity[point] * position[view]``.

Fits alternate between views and points. Each first takes the proposal that most of its tracks agree with, and
is then refined with robust weights, so that even a large group of false tracks drops out. There is no matrix
product here, since its last bits would depend on the processor.
"""

from typing import NamedTuple

import numpy as np

from lfseg.geometry.tracking import Tracks, masked_median

#: A track that is farther than this from its prediction, in pixels, is not explained at all.
MISS = 0.5
_SCALES = 0.7, 0.4, 0.25, 0.15, 0.15  # pixels, of the robust weights in each round
_PROPOSALS = 8
_TINY = 1e-12


class Parallax(NamedTuple):
    """A fit to ``v`` views of ``n`` points, in float32. Its parts have the axes ``(y or x, view, point)``."""

    #: ``(2, v, n)``, and ``(v, n)`` bool.
    shifts: np.ndarray
    found: np.ndarray
    #: ``(n,)``.
    disparity: np.ndarray
    #: ``(2, v, 1)`` each.
    positions: np.ndarray
    offsets: np.ndarray

    def squared_misses(self) -> np.ndarray:
        """``(v, n)``: each track's squared distance from its prediction. Proposals add an axis in front."""
        left = np.square(self.shifts - self.offsets + self.positions * self.disparity)
        return left[..., 0, :, :] + left[..., 1, :, :]

    def errors(self) -> np.ndarray:
        """``(v,)``: each view's mean miss, where none counts for more than `MISS`."""
        misses = np.minimum(np.sqrt(self.squared_misses()), MISS)
        return (misses * self.found).sum(1) / np.maximum(self.found.sum(1), 1)

    def explained(self) -> np.ndarray:
        """``(v, n)`` bool: the tracks that lie where they should."""
        return self.found & (self.squared_misses() < MISS**2)

    def reliable(self) -> np.ndarray:
        """``(n,)`` bool: the points whose disparity is borne out in many views."""
        counts = self.explained().sum(0)
        return counts > 0.4 * counts.max(initial=0)

    def scaled(self, factor: float) -> "Parallax":
        """The same shifts, with positions `factor` times as far apart."""
        return self._replace(
            disparity=self.disparity / float(factor), positions=self.positions * float(factor)
        )

    def agreement(self, scale: float) -> np.ndarray:
        """``(v, n)``: 1 for a track that lies where it should, and less the more `scale` it is away."""
        return self.found / (1 + self.squared_misses() * (0.5 / scale**2))


def fit_disparity(tracks: Tracks, positions: np.ndarray, *, shifted: bool = False) -> Parallax:
    """The best fit for known positions. Offsets are free if the views may be `shifted`, or else zero."""
    return _refine(_start(tracks, shifted)._replace(positions=positions.astype(np.float32)), shifted, False)


def fit_positions(tracks: Tracks, *, shifted: bool = False) -> Parallax:
    """The best fit for free positions, whose scale and sign are arbitrary. It needs no grid."""
    fit = _start(tracks, shifted)
    moves = (fit.shifts - fit.offsets) * fit.found
    lengths = np.sqrt(np.square(moves).sum(0))
    # The first disparities come from a view with much parallax, its wildest tracks reined in.
    reined = np.minimum(lengths, np.sort(lengths)[:, [4 * lengths.shape[1] // 5]] + MISS)
    seed = np.argmax(np.sqrt(reined.sum(1)) * fit.found.sum(1) ** 2)
    down, across = moves[:, seed] * (reined[seed] / (lengths[seed] + _TINY))
    half, mixed = (down * down - across * across).sum() / 2, (down * across).sum()
    longer = np.sqrt(half * half + mixed * mixed) + abs(half) + _TINY
    axis = np.array([longer, mixed] if half > 0 else [mixed, longer])[:, None] / longer
    start = fit._replace(
        disparity=((fit.shifts - fit.offsets)[:, seed] * axis).sum(0), found=fit.found & fit.found[seed]
    )
    return _refine(_vote_views(start, shifted, True, 1.0)._replace(found=fit.found), shifted, True)


def _start(tracks: Tracks, shifted: bool) -> Parallax:
    """No parallax, and as offsets each view's median shift, or zero."""
    shifts = np.ascontiguousarray(np.moveaxis(tracks.shifts, 2, 0), np.float32)
    offsets = zeros = np.zeros((*shifts.shape[:2], 1), np.float32)
    if shifted:
        offsets = masked_median(tracks.shifts, tracks.found).T[..., None].astype(np.float32)
    return Parallax(shifts, tracks.found, np.zeros(shifts.shape[2], np.float32), zeros, offsets)


def _refine(fit: Parallax, shifted: bool, free: bool) -> Parallax:
    fit = _vote_points(fit, _SCALES[0])
    if free or shifted:
        fit = _vote_views(fit, shifted, free, _SCALES[0])
    for scale in _SCALES:
        weights, positions = np.square(fit.agreement(scale)), fit.positions
        disparity = (weights * _along(fit)).sum(0) / ((weights * np.square(positions).sum(0)).sum(0) + _TINY)
        middle = _mean(disparity, weights) if shifted else 0
        if free:
            leverage = weights * (disparity - middle)
            variance = (leverage * (disparity - middle)).sum(1, keepdims=True)
            positions = -(leverage * fit.shifts).sum(2, keepdims=True) / (variance + _TINY)
        offsets = _mean(fit.shifts, weights) + middle * positions if shifted else fit.offsets
        fit = Parallax(*fit[:2], disparity, positions, offsets)
    return fit


def _vote_points(fit: Parallax, scale: float) -> Parallax:
    """Give each point the disparity, of those that single views propose, which most views agree with."""
    count = min(_PROPOSALS, len(fit.found))
    views = (2 * np.arange(count) + 1) * len(fit.found) // (2 * count)
    proposed = np.vstack([fit.disparity, (_along(fit) / (np.square(fit.positions).sum(0) + _TINY))[views]])
    best = fit._replace(disparity=proposed[:, None, None]).agreement(scale).sum(1).argmax(0)
    return fit._replace(disparity=proposed[best, np.arange(len(best))])


def _vote_views(fit: Parallax, shifted: bool, free: bool, scale: float) -> Parallax:
    """Give each view the position and offset, as pairs of points propose them, that most agree with."""
    views, counts = np.arange(len(fit.found)), fit.found.sum(1)
    by_disparity = np.where(fit.found, fit.disparity, np.inf).argsort(1, kind="stable")
    shares = (np.arange(_PROPOSALS)[:, None] + 0.5) / _PROPOSALS
    pairs = by_disparity[views, (np.array([shares, shares + 0.45]) % 1 * counts).astype(int)]
    (shift, other), (disparity, others) = (
        fit.shifts[:, views, pairs].transpose(1, 2, 0, 3),
        fit.disparity[pairs][:, :, None],
    )
    apart = disparity - others * shifted
    slopes = (other * shifted - shift) * apart / (apart * apart + _TINY)
    slopes = slopes if free else np.broadcast_to(fit.positions[..., 0], slopes.shape)
    positions, offsets = (
        np.vstack([now[None], new[..., None]])
        for now, new in ((fit.positions, slopes), (fit.offsets, (shift + disparity * slopes) * shifted))
    )
    best = fit._replace(positions=positions, offsets=offsets).agreement(scale).sum(2).argmax(0)
    return Parallax(*fit[:3], *(each[best, :, views].swapaxes(0, 1) for each in (positions, offsets)))


def _along(fit: Parallax) -> np.ndarray:
    """``(v, n)``: each track's own disparity, times the squared distance of its view."""
    return ((fit.offsets - fit.shifts) * fit.positions).sum(0)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * values).sum(-1, keepdims=True) / (weights.sum(1, keepdims=True) + _TINY)
