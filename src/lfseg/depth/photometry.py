"""How views differ where they show the same points: by vignetting, and by noise."""

from typing import NamedTuple

import numpy as np

from lfseg.geometry.cameras import project

_RUNS, _RUN = (32, 16), 16  # the most runs of pixels that are compared, down and across, and their length
_DARK, _CLIPPED = 8, 250
_TYPICAL = 0.005  # a ratio of brightness further than this from the fit counts less and less
_ROUNDS = 5
_QUIETEST = 0.25  # the share of runs in which the views are taken to differ by noise alone
_CLEAN = 0.5  # grey levels


class Photometry(NamedTuple):
    """What a rough disparity reveals about a reference view, which comes first, and the others."""

    #: ``(n, 6)``: each view's brightness over the reference's, as a quadratic in the `terms` of its frame.
    shading: np.ndarray
    #: How many times noisier than a clean picture the reference is; at least 1.
    noise: float

    @classmethod
    def even(cls, count: int) -> "Photometry":
        """Clean views of one brightness."""
        return cls(np.tile(np.eye(1, 6, dtype=np.float32), (count, 1)), 1.0)

    def gain(self, view: int, size: tuple[int, int]) -> np.ndarray:
        """``(H, 3)``: the shading of each row, as the factors of 1, u and u squared, from -1 to 1 across."""
        v = np.linspace(-1, 1, size[0], endpoint=False, dtype=np.float32)
        one, down, across, down_squared, mixed, across_squared = self.shading[view]
        level = one + down * v + down_squared * (v * v - 1 / 3) - across_squared / 3
        return np.stack([level, across + mixed * v, across_squared + 0 * v], axis=1)


def compare(
    pictures: list[np.ndarray], gains: np.ndarray, poses: np.ndarray, guess: np.ndarray
) -> Photometry:
    """Compare short runs of pixels between views, through a `guess` at the disparity of any resolution.

    Noise is measured between views and not within one, so that neither fine texture passes for it, nor does
    noise that is correlated between pixels escape.
    """
    height, width = pictures[0].shape[:2]
    if width < _RUN:
        return Photometry.even(len(pictures))
    rows = np.linspace(0, height - 1, min(_RUNS[0], height)).astype(int)
    cols = np.linspace(0, width - _RUN, min(_RUNS[1], width // _RUN)).astype(int)
    y, x = np.repeat(rows, len(cols)), np.tile(cols, len(rows))
    disparity = guess[y * len(guess) // height, (x + _RUN // 2) * guess.shape[1] // width]
    y, x = np.rint(project(poses.T[..., None], y, x, disparity)).astype(int)
    inside = (y >= 0) & (y < height) & (x >= 0) & (x <= width - _RUN)
    pixels = ((y * width + x) * inside)[..., None] + np.arange(_RUN)
    colours = np.array(
        [picture.reshape(-1, 3).take(at, 0) for picture, at in zip(pictures, pixels, strict=True)]
    )
    grey = sum(colours[..., k] * (gains[:, k, None, None] / 3) for k in range(3))

    tone = np.mean(grey, axis=2)
    usable = inside & (tone > _DARK) & (tone < _CLIPPED)
    ratio = tone / np.maximum(tone[0], 1)
    shading = _fit_shading(ratio, usable & usable[0], 2 * y / height - 1, (2 * x + _RUN) / width - 1)

    others = np.sum(grey * inside[..., None], axis=0, where=np.arange(len(poses))[:, None, None] > 0)
    count = inside[1:].sum(axis=0)
    variance = (others / np.maximum(count, 1)[:, None] - np.asarray(grey)[0]).var(axis=1)
    telling = (variance * count / (count + 1))[
        usable[0] & (count > 0) & (np.ptp(np.asarray(grey)[0], axis=1) > 0)
    ]
    noise = np.sqrt(np.quantile(telling, _QUIETEST)) if telling.size else 0
    return Photometry(shading, max(float(noise) / _CLEAN, 1.0))


def _fit_shading(ratio: np.ndarray, usable: np.ndarray, v: np.ndarray, u: np.ndarray) -> np.ndarray:
    """A robust fit, one term at a time, which settles quickly since the terms are nearly orthogonal."""
    terms = np.array([np.ones_like(v), v, u, v * v - 1 / 3, v * u, u * u - 1 / 3], np.float32)
    shading, residual = Photometry.even(len(ratio)).shading, ratio - 1
    for _ in range(_ROUNDS):
        weights = usable / np.maximum(np.abs(residual) / _TYPICAL, 1)
        for k, term in enumerate(terms):
            weighted = weights * term
            change = (weighted * residual).sum(axis=1) / ((weighted * term).sum(axis=1) + 1)
            shading[:, k] += change
            residual -= change[:, None] * term
    return shading
