"""Disparity spread from pixels with evidence to those without, within one colour and one surface."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.threads import thread_map
from lfseg.depth.features import blank_pixels

_WINDOW = 5  # pixels, over which chance confidence averages out
_EVEN = 0.05  # the confidence at which a pixel's own value counts as much as a neighbour's
_FAINT, _BLANK = 2e-3, 1e-6  # weights with no confidence, and with no texture at all
_LINK = np.exp(-np.arange(256) / 10).astype(np.float32)  # by contrast


def spread(disparity: np.ndarray, confidence: np.ndarray, contrast: np.ndarray, jump: float) -> np.ndarray:
    """A weighted least-squares smoothing that leaves confident pixels, and steps over a `jump`, as they are.

    It is solved exactly along rows and then columns, and in the other order, and the two are averaged.
    """
    blank = blank_pixels(contrast)

    def solve(down_first: bool) -> np.ndarray:
        weights = _weights(confidence, blank)
        totals = np.stack([weights, weights * disparity])
        for down in (down_first, not down_first):
            turn = np.asarray if down else _transposed
            links = _links(turn(disparity), turn(contrast[..., int(down)]), turn(blank), jump)
            own = turn(totals)
            totals = own.copy()
            _pass_along(own, links, np.zeros((2, 2, own.shape[2]), np.float32), totals)
            totals = turn(totals)
        return totals

    weights, sums = np.add(*thread_map(solve, (False, True)))
    return sums / weights


def _transposed(planes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(planes.swapaxes(-1, -2))


def _weights(confidence: np.ndarray, blank: np.ndarray) -> np.ndarray:
    height, width = confidence.shape
    padded = np.pad(confidence, _WINDOW // 2, "edge")
    tall = sum(padded[i : i + height] for i in range(_WINDOW))
    evidence = sum(np.asarray(tall)[:, i : i + width] for i in range(_WINDOW)) / (_WINDOW**2 * _EVEN)
    return np.where(blank, np.float32(_BLANK), evidence * evidence * evidence + _FAINT)


def _links(disparity: np.ndarray, contrast: np.ndarray, blank: np.ndarray, jump: float) -> np.ndarray:
    """How firmly each pixel is tied to the one below. A jump inside a blank area is no edge."""
    joined = (np.abs(np.diff(disparity, axis=0)) < jump) | (blank[1:] & blank[:-1])
    return _LINK.take(contrast[:-1]) * joined


@bare_kernel
def _pass_along(own: np.ndarray, links: np.ndarray, messages: np.ndarray, totals: np.ndarray) -> None:
    """Add to each pixel's weight and weighted value what the rest of its column says."""
    for up in range(2):
        weight, value = messages[up, 0], messages[up, 1]
        for i in range(len(links)):
            between = len(links) - 1 - i if up else i
            source, target, link = between + up, between + 1 - up, links[between]
            own_weight, own_value = own[0, source], own[1, source]
            for x in range(len(link)):
                kept = link[x] / (link[x] + weight[x] + own_weight[x])
                weight[x], value[x] = kept * (weight[x] + own_weight[x]), kept * (value[x] + own_value[x])
            for k in range(2):
                total, message = totals[k, target], messages[up, k]
                for x in range(len(link)):
                    total[x] += message[x]
