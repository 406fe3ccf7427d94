"""Minimise the flattening energy, equation 27 of Li and Heidrich, on a graph whose edges stay inside regions.

For each channel ``x`` of the colours ``c``, the energy is::

    sum of (x[i] - c[i])**2 over nodes
    + sum of weight * |x[i] - x[j]| over edges
    + sum of pull / size * |x[i] - x[j]| over all pairs of nodes in each region

The last term never swaps the order of two values in a region. So minimising the first two, and then the last
from that result, minimises all three (Yu 2013, "On decomposing the proximal map").
"""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map

_OVER_RELAXATION = np.float32(1.8)
_SWEEPS, _ROUNDS = 8, 1000  # sweeps between tests of convergence, and the most tests


class Edges(NamedTuple):
    """Weighted pairs of nodes."""

    #: ``(m, 2)`` uint32.
    pairs: np.ndarray
    #: ``(m,)`` float32.
    weights: np.ndarray


def minimise(
    colours: np.ndarray,
    blocks: list[Edges],
    region: np.ndarray,
    pull: np.ndarray,
    tolerance: float,
    progress: Progress = None,
) -> np.ndarray:
    """The ``(n, 3)`` colours of least energy, to where a sweep moves them by less than `tolerance`.

    No two `blocks` may share a node. `region` numbers each node's from 0, and `pull` is each region's weight.
    """
    values = np.array(colours, np.float32, order="C")

    def smooth(edges: Edges) -> None:
        flows = np.zeros((len(edges.pairs), 3), np.float32)
        for _ in range(_ROUNDS):
            if _relax(edges, flows, values) <= tolerance**2 * flows.size:
                break

    thread_map(smooth, blocks, span(progress, 0, 0.9), "Flattening")
    return np.stack(thread_map(lambda channel: _draw_together(channel, region, pull), values.T), axis=1)


@bare_kernel
def _relax(edges: Edges, flows: np.ndarray, values: np.ndarray) -> float:
    """Ascend the dual problem an edge at a time: colour flows along each, up to half its weight.

    Returns the sum of the squared changes in the last sweep.
    """
    moved = np.float32(0)
    for _ in range(_SWEEPS):
        moved = np.float32(0)
        for edge in range(len(flows)):
            i, j, limit = edges.pairs[edge, 0], edges.pairs[edge, 1], edges.weights[edge] / np.float32(2)
            for k in range(3):
                wanted = flows[edge, k] + _OVER_RELAXATION / np.float32(2) * (values[i, k] - values[j, k])
                change = min(max(wanted, -limit), limit) - flows[edge, k]
                flows[edge, k] += change
                values[i, k] -= change
                values[j, k] += change
                moved += change * change
    return moved


def _draw_together(values: np.ndarray, region: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Minimise the term of all pairs exactly: in sorted order it is linear, which leaves an isotonic regression."""
    from scipy.optimize import isotonic_regression

    # Lifting each region above the one before lets one sort and one regression serve them all.
    lift = region * (float(np.ptp(values)) + float(pull.max()) + 1)
    order = np.argsort(values + lift)
    sizes = np.bincount(region, minlength=len(pull))
    rank = np.arange(len(values)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    slope = np.repeat(pull, sizes) * ((rank + 0.5) / np.repeat(sizes, sizes) - 0.5)
    drawn = np.empty(len(values))
    drawn[order] = isotonic_regression((values + lift)[order] - slope).x
    return (drawn - lift).astype(np.float32)
