"""The weights of the flattening energy, which follow from the texture of each region."""

import math

import numpy as np

from lfseg.core.kernels import bare_kernel, inline

_UNUSUAL = 2.5  # times a region's usual step between neighbours, at which the affinity inside it halves
_LEAST_STEP = 1.0  # in Lab
_ACROSS, _ACROSS_STEP = 0.7, 0.2  # the most affinity between two regions, and the contrast that halves it
_SPREAD = 1.5  # the pull that takes most of a region's spread of colours away, in units of that spread
_COARSEST = 6  # the most pull, in a region's mean steps


def affinities(
    pairs: np.ndarray, spatial: int, lab: np.ndarray, region: np.ndarray, contrast: float
) -> np.ndarray:
    """For each pair, of which the first are `spatial`, an affinity that falls with its distance in Lab.

    Texture is what is usual in a region, so inside one the distance is measured against its own steps.
    """
    weights, usual = np.empty(len(pairs), np.float32), _mean_steps(pairs[:spatial], lab, region)[1]
    _weigh(pairs, lab, region, contrast, _UNUSUAL**2 * (_LEAST_STEP**2 + usual), weights)
    return weights


def coarse_texture(pairs: np.ndarray, colours: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The pull that each region needs against texture that is too coarse for the spatial term.

    Fine texture shows in the steps between neighbours as much as in the spread of ``(n, 3)`` `colours`, and
    needs none. Shading and large patches have far more spread than steps, and are mostly kept.
    """
    sizes, step = np.bincount(region), _mean_steps(pairs, colours, region)[0]
    variance = sum(
        np.bincount(region, channel**2) / sizes - (np.bincount(region, channel) / sizes) ** 2
        for channel in colours.T
    )
    return np.clip(_SPREAD * np.sqrt(np.maximum(variance, 0)) - step, 0, _COARSEST * step)


def _mean_steps(pairs: np.ndarray, colours: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The mean distance in colour between neighbours inside each region, and its mean square."""
    sums = np.zeros((region.max() + 1, 3))
    _sum_steps(pairs, colours, region, sums)
    return sums.T[1:] / np.maximum(sums.T[0], 1)


@inline
def _squared_step(colours: np.ndarray, i: int, j: int) -> float:
    squared = np.float32(0)
    for k in range(3):
        squared += (colours[i, k] - colours[j, k]) ** 2
    return float(squared)


@bare_kernel
def _sum_steps(pairs: np.ndarray, colours: np.ndarray, region: np.ndarray, sums: np.ndarray) -> None:
    for edge in range(len(pairs)):
        i, j = pairs[edge, 0], pairs[edge, 1]
        if region[i] == region[j]:
            squared = _squared_step(colours, i, j)
            sums[region[i], 0] += 1
            sums[region[i], 1] += math.sqrt(squared)
            sums[region[i], 2] += squared


@bare_kernel
def _weigh(
    pairs: np.ndarray,
    lab: np.ndarray,
    region: np.ndarray,
    contrast: float,
    unusual: np.ndarray,
    weights: np.ndarray,
) -> None:
    for edge in range(len(pairs)):
        i, j = pairs[edge, 0], pairs[edge, 1]
        squared = _squared_step(lab, i, j)
        if region[i] == region[j]:
            weights[edge] = 1 / (1 + squared / unusual[region[i]])
        else:
            weights[edge] = _ACROSS / (1 + squared / (_ACROSS_STEP * contrast) ** 2)
