"""Vignetting: brightness that differs from view to view, and smoothly across the frame."""

import numpy as np

from lfseg.core.threads import thread_map
from lfseg.depth.stack import COVER, PAD, TONE, Stack
from lfseg.depth.visibility import Ranks

_SAMPLES = 32  # along each side
_DARK, _CLIPPED = 12, 250
_TYPICAL = 0.03  # a ratio of brightness further than this from the fit counts less and less
_ROUNDS = 4
_NEGLIGIBLE = 0.012  # root mean square


def fit_gains(stack: Stack, disparity: np.ndarray, ranks: Ranks) -> dict[int, np.ndarray]:
    """Each uneven view's excess over the reference's tone, as a quadratic fitted to what both see."""
    height, width = stack.size
    if min(height, width) < _SAMPLES:
        return {}
    y, x = np.meshgrid(
        *(np.linspace(0, side - 1, _SAMPLES).astype(int) for side in stack.size), indexing="ij"
    )
    y, x = y.ravel(), x.ravel()
    d, views = disparity[y, x], np.arange(len(stack.planes))[:, None]
    row, col = (
        np.clip(np.rint(at + stack.offsets[:, k, None] - d * stack.baselines[:, k, None]), -1, side).astype(
            int
        )
        for k, (at, side) in enumerate(((y, height), (x, width)))
    )
    tone = stack.planes[views, TONE, row + 1, col + PAD].astype(np.float32)
    usable = stack.planes[views, COVER, row + 1, col + PAD] <= ranks.of(d + 1 / stack.lengths.max())
    usable &= (tone > _DARK) & (tone < _CLIPPED)
    usable &= usable[0]
    excess = tone / np.maximum(tone[0], 1) - 1

    v, u = (2 * row / height - 1).astype(np.float32), (2 * col / width - 1).astype(np.float32)
    terms = np.stack([np.ones_like(v), v, u, v * v, v * u, u * u], axis=1)
    fitted = np.zeros_like(excess)
    for _ in range(_ROUNDS):
        weighted = terms * (usable / np.maximum(np.abs(excess - fitted), _TYPICAL))[:, None]
        normal = weighted @ terms.transpose(0, 2, 1) + np.eye(terms.shape[1], dtype=np.float32) / _TYPICAL
        model = np.linalg.solve(normal, weighted @ excess[..., None])
        fitted = (model * terms).sum(axis=1)
    uneven = np.flatnonzero(np.sqrt((usable * fitted**2).mean(axis=1)) > _NEGLIGIBLE)
    return {view: model[view, :, 0] for view in uneven.tolist()}


def even_out(stack: Stack, gains: dict[int, np.ndarray]) -> None:
    """Bring the views' tone to the reference's."""

    def correct(view: int) -> None:
        v, u = (np.linspace(-1, 1, side, endpoint=False, dtype=np.float32) for side in stack.size)
        a = gains[view]
        gain = (1 + v * (a[1] + a[3] * v) + a[0])[:, None] + u * (a[2] + a[5] * u) + np.outer(a[4] * v, u)
        plane = stack.planes[view, TONE, 1:-1, PAD:-PAD]
        plane[:] = np.minimum(plane / np.maximum(gain, 0.1) + 0.5, 255)

    thread_map(correct, gains)
