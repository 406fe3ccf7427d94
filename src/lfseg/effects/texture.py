"""The weights of the flattening energy, which follow from the texture of each region."""

import numpy as np

_UNUSUAL = 2.5  # times a region's usual step between neighbours, at which the affinity inside it halves
_LEAST_STEP = 1.0  # in Lab
_ACROSS, _ACROSS_STEP = 0.7, 0.2  # the most affinity between two regions, and the contrast that halves it

_COARSE = 4  # pixels
_KEPT = 0.36  # the share of the gradient that coarse texture may keep
_COLLAPSE = 4.0  # the pull that takes all of a region's spread of colours away, in units of that spread

_LEVEL = 0.4  # the mean jump in depth along a boundary, below which both sides are one surface
_MANY = 60  # such boundaries. A few regions side by side are things, and many are a pattern.
_LEAST_PATTERN = 0.25  # of the gradient
_TIE, _MOST_TIE = 20.0, 5.5  # the affinity for each share of the gradient beyond that, and its limit
_SAMPLED = 7  # one pair in so many measures the gradient


def affinities(
    pairs: np.ndarray, spatial: int, lab: np.ndarray, region: np.ndarray, contrast: float
) -> np.ndarray:
    """For each pair, of which the first are `spatial`, an affinity that falls with its distance in Lab.

    Texture is what is usual in a region, so inside one the distance is measured against its own steps.
    """
    squared, (first, second) = _steps(lab, pairs) ** 2, region.take(pairs).T
    inside = first == second
    total, count = (
        np.bincount(first[:spatial], each[:spatial], region.max() + 1) for each in (squared * inside, inside)
    )
    unusual = np.float32(_UNUSUAL**2 * (_LEAST_STEP**2 + total / np.maximum(count, 1)))
    across = _ACROSS / (1 + squared / (_ACROSS_STEP * contrast) ** 2)
    return np.where(inside, 1 / (1 + squared / unusual.take(first)), across)


def coarse_texture(colours: np.ndarray, region: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """The pull that each region needs against texture that is too coarse for the spatial term.

    Such texture is the share of the `shown` view's gradient that adds up over several pixels. Where there is
    little, shading and large patches of the ``(n, 3)`` `colours` are kept.
    """
    picture, labels = colours.take(shown, axis=0), region.take(shown)
    fine, coarse = (_mean_slope(picture, labels, apart) for apart in (1, _COARSE))
    variance = _region_means(colours**2, region) - _region_means(colours, region) ** 2
    return _COLLAPSE * np.sqrt(variance.max(axis=1).clip(0)) * (1 - _KEPT * fine / max(coarse, 1e-6)).clip(0)


def surface_ties(pairs: np.ndarray, colours: np.ndarray, region: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The least affinity of each pair: above 0 on a surface, if the regions follow a pattern on it.

    No pull removes such a pattern, since it would remain with each region at its mean. `depth` is in depth
    edges' least steps.
    """
    ends = region.take(pairs)
    between = np.flatnonzero(ends[:, 0] != ends[:, 1])
    a, b = np.sort(ends[between]).T.astype(np.int64)
    boundary = np.unique(a * (region.max() + 1) + b, return_inverse=True)[1]
    jumps = np.abs(np.subtract(*depth.take(pairs).T))
    level = np.bincount(boundary, jumps[between].clip(max=2)) < _LEVEL * np.bincount(boundary)
    on_surface = jumps < 1
    on_surface[between] &= level[boundary]
    seams = between[on_surface[between]]
    of_means = _steps(_region_means(colours, region), ends[seams])
    remaining = np.maximum(of_means, _steps(colours, pairs[seams])).sum()
    gradient = _SAMPLED * _steps(colours, pairs[::_SAMPLED][on_surface[::_SAMPLED]]).sum()
    pattern = min(remaining / max(gradient, 1), 1) * level.sum() / (level.sum() + _MANY)
    return on_surface * np.float32(np.clip(_TIE * (pattern - _LEAST_PATTERN), 0, _MOST_TIE))


def _region_means(values: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The mean of ``(n, channels)`` values in each region."""
    return np.transpose([np.bincount(region, channel) for channel in values.T] / np.bincount(region))


def _steps(colours: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    change = colours.take(pairs[:, 0], axis=0) - colours.take(pairs[:, 1], axis=0)
    return np.sqrt(np.einsum("nc,nc->n", change, change))


def _mean_slope(picture: np.ndarray, region: np.ndarray, apart: int) -> np.floating:
    """The mean change of colour for each pixel, between pixels of one region that are some way `apart`."""
    changes = [
        np.linalg.norm(rows[:, apart:] - rows[:, :-apart], axis=-1)[ids[:, apart:] == ids[:, :-apart]]
        for rows, ids in ((picture[::3], region[::3]), (picture.swapaxes(0, 1)[::3], region.T[::3]))
    ]
    return np.concatenate(changes).sum() / max(sum(map(len, changes)), 1) / apart
