"""How likely a colour is as a blend of two others, each known only by samples.

A set of samples is one ``(4, 4)`` entry of `moments`: the lower triangle of the sum of outer products of
``(red, green, blue, 1)``.
"""

from typing import TypeAlias

import numpy as np

from lfseg.core.kernels import inline

Colour: TypeAlias = tuple[float, float, float]

NOISE = 4.0  # variance of a channel, in grey levels
_SLACK = 0.005  # variance of the blend about the share that is tried
_FREEDOM = 6.0  # of Student's t, whose heavy tails forgive a colour that the samples missed


@inline
def add_sample(moments: np.ndarray, kind: int, colour: Colour, weight: float) -> None:
    """Add a colour to a set."""
    for i in range(3):
        for j in range(i + 1):
            moments[kind, i, j] += weight * colour[i] * colour[j]
        moments[kind, 3, i] += weight * colour[i]
    moments[kind, 3, 3] += weight


@inline
def summarise(moments: np.ndarray, kind: int) -> None:
    """Turn a set's sums into its covariance, with its mean in the last row."""
    total = moments[kind, 3, 3]
    for i in range(3):
        moments[kind, 3, i] /= total
        for j in range(i + 1):
            moments[kind, i, j] = moments[kind, i, j] / total - moments[kind, 3, i] * moments[kind, 3, j]


@inline
def blend_cost(moments: np.ndarray, front: int, back: int, alpha: float, colour: Colour) -> float:
    """Minus the log density of a colour as `alpha` of one summarised set and the rest of another."""
    mix = (front, back, alpha)
    r0 = colour[0] - _mean(moments, mix, 0)
    r1 = colour[1] - _mean(moments, mix, 1)
    r2 = colour[2] - _mean(moments, mix, 2)
    # Each channel given those before it, which is the Cholesky factorisation written out.
    c00, c10, c20 = (
        _covariance(moments, mix, 0, 0),
        _covariance(moments, mix, 1, 0),
        _covariance(moments, mix, 2, 0),
    )
    c11 = _covariance(moments, mix, 1, 1) - c10 * c10 / c00
    c21 = _covariance(moments, mix, 2, 1) - c20 * c10 / c00
    c22 = _covariance(moments, mix, 2, 2) - c20 * c20 / c00 - c21 * c21 / c11
    r1 -= r0 * c10 / c00
    r2 -= r0 * c20 / c00 + r1 * c21 / c11
    squared = r0 * r0 / c00 + r1 * r1 / c11 + r2 * r2 / c22
    return np.log(c00 * c11 * c22) / 2 + (_FREEDOM + 3) / 2 * np.log(1 + squared / _FREEDOM)


@inline
def _mean(moments: np.ndarray, mix: tuple[int, int, float], i: int) -> float:
    front, back, alpha = mix
    return alpha * moments[front, 3, i] + (1 - alpha) * moments[back, 3, i]


@inline
def _covariance(moments: np.ndarray, mix: tuple[int, int, float], i: int, j: int) -> float:
    front, back, alpha = mix
    apart = (moments[front, 3, i] - moments[back, 3, i]) * (moments[front, 3, j] - moments[back, 3, j])
    own = alpha**2 * moments[front, i, j] + (1 - alpha) ** 2 * moments[back, i, j]
    return own + _SLACK * apart + NOISE * (i == j)
