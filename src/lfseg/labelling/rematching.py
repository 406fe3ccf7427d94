"""The depth of a labelled view, mended by its labels.

Matching loses thin parts and mixes up the two sides of an outline, since it does not know which pixels belong
together. Labels tell it. The view is cut into patches of one label and one depth, and each patch takes the
level ``l`` with the least::

    mismatch(l) + prior(l) + the sum over the patches of its label beside it of border * jump(l, their level)
"""

from typing import NamedTuple

import numpy as np
import skimage

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.masks import on_boundaries
from lfseg.core.mixing import colour_at, distance
from lfseg.core.threads import bands, thread_map
from lfseg.lightfield import View
from lfseg.scene import Scene
from lfseg.scene.filling import WAYS
from lfseg.scene.projection import depth_edges
from lfseg.scene.witnesses import Witnesses, colour_in

_CELL = 16  # pixels
_SAMPLES = 16  # pixels of a patch that are matched
_BAND = 256  # patches
_VIEWS, _MOST_LEVELS = 8, 128
_WIDEN = 0.25  # of the range of disparities, on each side
_FINE = np.linspace(-0.6, 0.6, 7)  # of the step between levels
_MIXED = 0.5  # the share of a pixel on an outline that may be of the other side
_CUT_OFF, _LEAST_USUAL = 60.0, 4.0  # grey levels summed over the channels
# Costs, in the usual mismatch of one pixel.
_SUSPECT, _BARRED = 1.5, 1000.0
_NO_MATCH = 2.5  # all that is worse counts the same, so that gloss and hidden patches stay where they are
_FOR_EACH_PIXEL, _FOR_THE_PATCH = 0.6, 0.5  # against leaving the depth that was found
_PER_BORDER = 1.0
_ROUNDS = 4


class _Samples(NamedTuple):
    """Some pixels of each patch, and the views that they are looked up in."""

    #: The flat pixels, in the order of their patches, and where each patch's begin.
    pixels: np.ndarray
    starts: np.ndarray
    #: The mismatch that is not counted, since mixing explains it.
    slack: np.ndarray
    picture: np.ndarray
    witnesses: Witnesses

    def mismatch(self, patches: np.ndarray, base: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """``(n, l)``: that of some patches, at the disparity `base` plus ``(l,)`` or ``(n, l)`` levels."""
        costs = np.empty((len(patches), levels.shape[-1]), np.float32)
        levels = np.array(np.broadcast_to(levels, costs.shape), np.float32, order="C")

        def match(band: tuple[int, int]) -> None:
            part = slice(*band)
            _match(self, patches[part], base, levels[part], np.empty(len(self.witnesses.poses)), costs[part])

        thread_map(match, bands(len(patches), _BAND))
        return costs


def rematched(scene: Scene, view: View, depth: np.ndarray, ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The `depth` of a view, mended where that is `wanted` by its `ids`, which count from 0."""
    witnesses = Witnesses.spread(scene.field, view, _VIEWS)
    if not (len(witnesses.poses) and wanted.any()):
        return depth
    patches, pixels = _patches(ids, depth / scene.step, wanted), np.flatnonzero(wanted)
    of_pixel = patches.take(pixels)
    sizes = np.bincount(of_pixel)
    samples = _sampled(
        pixels[of_pixel.argsort(kind="stable")], sizes, ids, scene.field.picture(*view), witnesses
    )
    every, counts, flat = np.arange(len(sizes)), np.diff(samples.starts), np.zeros_like(depth)
    own = samples.mismatch(every, depth, np.zeros(1))
    usual = max(float(np.median(own.repeat(counts))), _LEAST_USUAL)
    edged = np.bincount(of_pixel, (on_boundaries(ids) | depth_edges(depth, scene.step)).take(pixels)) > 0
    swept = np.flatnonzero(edged | (own[:, 0] > _SUSPECT * usual))

    levels, spacing = _levels(scene, np.abs(witnesses.poses[:, :2]).max())
    found = np.bincount(of_pixel, depth.take(pixels)) / sizes
    held = np.rint((found - levels[0]) / spacing).clip(0, len(levels) - 1).astype(np.intp)
    costs = np.full((len(sizes), len(levels)), _BARRED, np.float32)
    each_pixel = np.minimum(samples.mismatch(swept, flat, levels) / usual, _NO_MATCH) + _FOR_EACH_PIXEL
    each_pixel -= np.minimum(own[swept] / usual, _NO_MATCH)
    costs[swept] = each_pixel * counts[swept, None] + _FOR_THE_PATCH
    costs[every, held] = 0
    pairs, border = _borders(patches, ids, swept)
    messages, scratch = np.zeros((len(pairs), 2, len(levels)), np.float32), np.empty(len(levels), np.float32)
    _agree(pairs, _PER_BORDER * border, float(spacing / scene.step / 2), messages, scratch, costs)

    best = costs.argmin(axis=1)
    moved = np.flatnonzero(best != held)
    tried = levels[best[moved], None] + spacing * _FINE
    found[moved] = tried[np.arange(len(moved)), samples.mismatch(moved, flat, tried).argmin(axis=1)]
    mended, changed = depth.copy(), (best != held).take(of_pixel)
    mended.put(pixels[changed], found.take(of_pixel[changed]))
    return mended


def _patches(ids: np.ndarray, steps: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The pieces of one cell, label and layer of depth, numbered from 0; and -1 where none is wanted."""
    y, x = np.arange(len(ids))[:, None], np.arange(ids.shape[1])
    layer = (steps - steps.min()).astype(np.int64)
    key = (ids * (layer.max() + 1) + layer) * 4 + y // _CELL % 2 * 2 + x // _CELL % 2
    return skimage.measure.label((key + 1) * wanted, connectivity=1) - 1


def _sampled(
    ordered: np.ndarray, sizes: np.ndarray, ids: np.ndarray, picture: np.ndarray, witnesses: Witnesses
) -> _Samples:
    """Even samples of the pixels that are `ordered` by their patches."""
    counts = np.minimum(sizes, _SAMPLES)
    starts, patch = np.append(0, counts.cumsum()), np.arange(len(sizes)).repeat(counts)
    turns = (np.arange(len(patch)) - starts[patch]) * sizes[patch] // counts[patch]
    pixels = ordered[(sizes.cumsum() - sizes)[patch] + turns]
    y, x = np.divmod(pixels, ids.shape[1])
    beside = (y + WAYS[::2, :1]).clip(0, len(ids) - 1), (x + WAYS[::2, 1:]).clip(0, ids.shape[1] - 1)
    contrast = np.abs(np.float32(picture[beside]) - picture[y, x]).sum(axis=-1) * (ids[beside] != ids[y, x])
    return _Samples(pixels, starts, _MIXED * contrast.max(axis=0), picture, witnesses)


def _levels(scene: Scene, reach: float) -> tuple[np.ndarray, float]:
    """The disparities to try, which are about a pixel apart in the farthest view, and their spacing."""
    low, high = np.percentile(scene.depth()[::2, ::2], (0.1, 99.9)).astype(float)
    beyond = _WIDEN * (high - low) + float(scene.step)
    count = int(np.clip((high - low + 2 * beyond) * reach, 8, _MOST_LEVELS))
    levels, spacing = np.linspace(low - beyond, high + beyond, count, retstep=True)
    return levels, float(spacing)


def _borders(patches: np.ndarray, ids: np.ndarray, swept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ``(n, 2)`` patches of one label that touch, of which one may move, and their borders' lengths."""
    count, keys = patches.max() + 1, []
    for one, other in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        at = (patches[one] != patches[other]) & (ids[one] == ids[other])
        keys.append(np.sort([patches[one][at], patches[other][at]], axis=0).T @ (count, 1))
    distinct, border = np.unique(np.concatenate(keys), return_counts=True)
    pairs = np.stack(np.divmod(distinct, count), axis=1)
    matters = np.isin(pairs, swept).any(axis=1)
    return pairs[matters], border[matters]


@bare_kernel
def _match(
    samples: _Samples,
    patches: np.ndarray,
    base: np.ndarray,
    levels: np.ndarray,
    errors: np.ndarray,
    costs: np.ndarray,
) -> None:
    """A patch may be hidden in some views, so the half that agree best count."""
    for i in range(len(patches)):
        start, stop = samples.starts[patches[i]], samples.starts[patches[i] + 1]
        for level in range(levels.shape[1]):
            errors[:] = 0
            for sample in range(start, stop):
                y, x = divmod(samples.pixels[sample], base.shape[1])
                own, disparity = colour_at(samples.picture, y, x), base[y, x] + levels[i, level]
                for k in range(len(errors)):
                    error = (
                        distance(colour_in(samples.witnesses, k, y, x, disparity), own)
                        - samples.slack[sample]
                    )
                    errors[k] += max(error, 0.0) if error < _CUT_OFF else _CUT_OFF
            costs[i, level] = _better_half(errors) / (stop - start)


@inline
def _better_half(errors: np.ndarray) -> float:
    """Its mean. This sorts the `errors`."""
    for k in range(1, len(errors)):
        while k and errors[k - 1] > errors[k]:
            errors[k], errors[k - 1], k = errors[k - 1], errors[k], k - 1
    return errors[: (len(errors) + 1) // 2].mean()


@bare_kernel
def _agree(
    pairs: np.ndarray,
    weights: np.ndarray,
    slope: float,
    messages: np.ndarray,
    new: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Add the pairs' jumps to the `costs`, by belief propagation. A jump costs up to its pair's weight."""
    for turn in range(2 * _ROUNDS):
        side = turn % 2
        for step in range(len(pairs)):
            pair = len(pairs) - 1 - step if side else step
            source, target = costs[pairs[pair, side]], costs[pairs[pair, 1 - side]]
            rise, least = weights[pair] * slope, np.inf
            for level in range(len(new)):
                new[level] = source[level] - messages[pair, 1 - side, level]
                least = min(least, new[level])
            for level in range(1, len(new)):
                new[level] = min(new[level], new[level - 1] + rise)
            for level in range(len(new) - 2, -1, -1):
                new[level] = min(new[level], new[level + 1] + rise)
            for level in range(len(new)):
                message = min(new[level] - least, weights[pair])
                target[level] += message - messages[pair, side, level]
                messages[pair, side, level] = message
