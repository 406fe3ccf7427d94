"""Which bundles touch: those with rays side by side in a reference view."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import view_of
from lfseg.core.threads import thread_map
from lfseg.scene import Scene

_BAND = 1 << 14  # bundles


class Adjacency(NamedTuple):
    """Pairs of neighbours, each once, sorted, and with the lower number first."""

    #: ``(m, 2)`` int32.
    pairs: np.ndarray
    #: ``(m,)`` int32: how many pairs of neighbouring rays join the two.
    counts: np.ndarray


def bundle_edges(scene: Scene) -> Adjacency:
    """The pairs of bundles that touch, with their counts of neighbouring rays over the reference views."""
    bounds = np.append(np.arange(0, len(scene), _BAND), len(scene))
    pairs, counts = zip(*neighbours(reference_views(scene), bounds), strict=True)
    return Adjacency(np.concatenate(pairs), np.concatenate(counts))


def reference_views(scene: Scene) -> list[np.ndarray]:
    """The bundle of each ray in each reference view. Between them, these show every bundle."""
    return thread_map(lambda view: view_of(scene.index, *view), scene.references.tolist())


def neighbours(views: list[np.ndarray], bounds: np.ndarray) -> list[Adjacency]:
    """The numbers that lie side by side in any of the views, split where the lower one passes a bound."""

    def sorted_keys(view: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = np.empty(2 * view.size, np.int64)
        keys = keys[: _fill_keys(np.require(view, np.int32, ["C", "W"]), keys)]
        keys.sort()
        return keys, keys.searchsorted(bounds.astype(np.int64) << 32)

    def gather(ends: tuple[int, int]) -> Adjacency:
        keys = np.concatenate([keys[cuts[ends[0]] : cuts[ends[1]]] for keys, cuts in found])
        keys.sort()
        pairs, counts = np.empty((len(keys), 2), np.int32), np.zeros(len(keys), np.int32)
        distinct = _count_runs(keys, pairs, counts)
        return Adjacency(pairs[:distinct].copy(), counts[:distinct].copy())

    found = thread_map(sorted_keys, views)
    return thread_map(gather, pairwise(range(len(bounds))))


@bare_kernel
def _fill_keys(view: np.ndarray, keys: np.ndarray) -> int:
    height, width = view.shape
    count = 0
    for y in range(height):
        for x in range(width):
            here = np.int64(view[y, x])
            for there in (view[y, min(x + 1, width - 1)], view[min(y + 1, height - 1), x]):
                keys[count] = min(here, there) << 32 | max(here, there)
                count += here != there
    return count


@bare_kernel
def _count_runs(keys: np.ndarray, pairs: np.ndarray, counts: np.ndarray) -> int:
    run, last = -1, -1
    for key in keys:
        run += key != last
        last = key
        pairs[run, 0], pairs[run, 1] = key >> 32, key & 0xFFFFFFFF
        counts[run] += 1
    return run + 1
