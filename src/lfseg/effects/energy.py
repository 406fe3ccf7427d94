"""Minimise the flattening energy, equation 27 of Li and Heidrich, on a graph with regions.

For each channel ``x`` of the colours ``c``, the energy is::

    sum of (x[i] - c[i])**2 over nodes
    + sum of weight * |x[i] - x[j]| over edges
    + sum of pull / size * |x[i] - x[j]| over all pairs of nodes in each region

Its dual moves colour between nodes, within limits. That is ascended in turn for each edge, and for all the
pairs at once.
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.progress import Progress, report
from lfseg.core.threads import thread_map

_OVER_RELAXATION = np.float32(1.8)
_SWEEPS = 16  # over the edges, in each round
_MAX_ROUNDS = 500


class Energy(NamedTuple):
    """The L1 terms."""

    #: ``(m, 2)`` uint32 and ``(m,)`` float32: the edges.
    pairs: np.ndarray
    weights: np.ndarray
    #: ``(n,)``: each node's region, from 0.
    region: np.ndarray
    #: The weight of each region.
    pull: np.ndarray


def minimise(energy: Energy, colours: np.ndarray, tolerance: float, progress: Progress = None) -> np.ndarray:
    """The ``(channels, n)`` colours of least energy, to where a round moves them by `tolerance` (RMS)."""
    values = np.array(colours, np.float32, order="C")
    flows, drawn = np.zeros((len(values), len(energy.pairs)), np.float32), np.zeros_like(values)
    sizes = np.bincount(energy.region, minlength=len(energy.pull))
    rank = np.arange(len(energy.region)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    slopes = np.repeat(energy.pull, sizes) * ((rank + 0.5) / np.repeat(sizes, sizes) - 0.5)

    def improve(k: int) -> bool:
        before = values[k].copy()
        _relax(energy.pairs, energy.weights, flows[k], values[k])
        free = values[k] + drawn[k]
        values[k] = _draw_together(free, energy.region, slopes)
        drawn[k] = free - values[k]
        return bool(np.mean((values[k] - before) ** 2) > tolerance**2)

    moving = list(range(len(values)))
    for done in range(1, _MAX_ROUNDS):
        moving = [k for k, moved in zip(moving, thread_map(improve, moving), strict=True) if moved]
        report(progress, "Flattening", done / (done + 2) if moving else 1.0)
        if not moving:
            break
    return values


@bare_kernel
def _relax(pairs: np.ndarray, weights: np.ndarray, flows: np.ndarray, values: np.ndarray) -> None:
    """Let colour flow along each edge to even out its ends, up to half its weight."""
    half = np.float32(0.5)
    for _ in range(_SWEEPS):
        for edge in range(len(flows)):
            i, j, limit, old = pairs[edge, 0], pairs[edge, 1], half * weights[edge], flows[edge]
            here, there = values[i], values[j]
            new = min(max(old + half * _OVER_RELAXATION * (here - there), -limit), limit)
            flows[edge], values[i], values[j] = new, here - (new - old), there + (new - old)


def _draw_together(values: np.ndarray, region: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Minimise the term of all pairs. On sorted values it is linear, which leaves an isotonic regression."""
    from scipy.optimize import isotonic_regression

    # Lifting each region above the one before lets one sort and one regression serve them all.
    lift = region * (float(np.ptp(values)) + float(np.ptp(slopes)) + 1)
    lifted = values + lift
    order = np.argsort(lifted)
    lifted[order] = isotonic_regression(lifted.take(order) - slopes).x
    return lifted - lift
