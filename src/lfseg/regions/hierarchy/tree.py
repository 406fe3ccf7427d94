"""The merge tree, and the regions at any level of it."""

import operator
from dataclasses import dataclass

import numpy as np

from lfseg.core.disjoint import find
from lfseg.core.errors import InputError
from lfseg.core.kernels import bare_kernel
from lfseg.core.lazy import Array, Lookup
from lfseg.core.progress import Progress, report
from lfseg.core.threads import bands
from lfseg.regions.graph.regions import STAGE

_BAND = 1 << 19  # merges between reports


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested regions at every level, from one region to one for each node.

    Regions are numbered in reverse merge order. Level n has exactly the ids 1 to n, and level n + 1 splits
    id n + 1 from ``parents[n + 1]``, whose larger part keeps the id.
    """

    #: ``(rows, cols, H, W)``: the node of each ray, from 0.
    index: Array
    #: ``(nodes,)`` int32: the id of each node at the finest level.
    leaves: np.ndarray
    #: ``(n_leaves + 1,)`` int32: the lower id that each id splits from; 0 for ids 0 and 1.
    parents: np.ndarray
    #: ``(rows, cols)`` bool: the views that hold no picture, and so have no regions.
    missing: np.ndarray | None = None

    @property
    def n_leaves(self) -> int:
        """The number of regions at the finest level."""
        return len(self.parents) - 1

    def check_level(self, regions: int) -> int:
        """A user's number of regions as a plain integer."""
        try:
            count = operator.index(regions)
        except TypeError:
            raise InputError(f"The number of regions must be a whole number, not {regions!r}.") from None
        if not 1 <= count <= self.n_leaves:
            raise InputError(f"The number of regions must be from 1 to {self.n_leaves}, not {count}.")
        return count

    def table(self, regions: int) -> np.ndarray:
        """The id of each node at a level, in the smallest unsigned dtype."""
        count = self.check_level(regions)
        return ancestors(self.parents, count).astype(np.min_scalar_type(count)).take(self.leaves)

    def labels(self, regions: int) -> Lookup:
        """The id of each ray at a level: lazy, 4D, and exactly 1 to `regions`, but 0 in missing views."""
        return Lookup(self.index, self.table(regions), self.missing)

    def region(self, node: int, regions: int) -> int:
        """The id of one node at a level: ``table(regions)[node]``, without making the table."""
        count, region = self.check_level(regions), int(self.leaves[node])
        while region > count:
            region = int(self.parents[region])
        return region

    def grow(self, node: int, regions: int) -> int:
        """The nearest coarser level at which a node's region is larger than at this one; 1 at the root."""
        region = self.region(node, regions)
        children = np.flatnonzero(self.parents[: regions + 1] == region)
        return max(int(children[-1]) if len(children) else region, 2) - 1

    def __repr__(self) -> str:
        return f"<Hierarchy of {self.n_leaves} leaves over {'x'.join(map(str, self.index.shape))}>"


def ancestors(parents: np.ndarray, count: int) -> np.ndarray:
    """For each id, as int32, the one that holds it at the level of `count` regions."""
    ids = np.empty(len(parents), np.int32)
    _fill_ancestors(np.require(parents, np.int32, ["C", "W"]), count, ids)
    return ids


def build_tree(
    merges: list[np.ndarray], sizes: np.ndarray, progress: Progress = None
) -> tuple[np.ndarray, np.ndarray]:
    """The `leaves` and `parents` of a `Hierarchy`, from the merges of a `MergeState` of one region."""
    count, sizes = len(sizes), sizes.astype(np.float64)
    pairs = np.concatenate([np.empty((0, 2), np.int32), *merges], dtype=np.int32)
    leaves, parents = np.ones(count, np.int32), np.zeros(count + 1, np.int32)
    roots, level = np.arange(count, dtype=np.int32), count
    for start, stop in bands(len(pairs), _BAND):
        report(progress, STAGE, start / len(pairs))
        level = _number_regions(pairs[start:stop], level, sizes, roots, leaves, parents)
    # Only now is the id known of each node that took another in.
    parents[2:] = leaves.take(parents[2:])
    report(progress, STAGE, 1)
    return leaves, parents


@bare_kernel
def _number_regions(
    merges: np.ndarray,
    level: int,
    sizes: np.ndarray,
    roots: np.ndarray,
    leaves: np.ndarray,
    parents: np.ndarray,
) -> int:
    for turn in range(len(merges)):
        larger, smaller = find(roots, merges[turn, 0]), find(roots, merges[turn, 1])
        if sizes[larger] < sizes[smaller]:
            larger, smaller = smaller, larger
        roots[smaller] = larger
        sizes[larger] += sizes[smaller]
        leaves[smaller], parents[level] = level, larger
        level -= 1
    return level


@bare_kernel
def _fill_ancestors(parents: np.ndarray, count: int, ids: np.ndarray) -> None:
    for region in range(count + 1):
        ids[region] = region
    for region in range(count + 1, len(parents)):
        ids[region] = ids[min(np.uint32(parents[region]), np.uint32(region))]
