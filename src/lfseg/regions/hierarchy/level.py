"""A hierarchy while it is being built."""

from typing import NamedTuple

import numpy as np

from lfseg.core.disjoint import numbered


class MergeState(NamedTuple):
    """The regions that the merges so far have made of a graph's nodes."""

    #: In order: arrays of pairs of nodes whose regions merged.
    merges: list[np.ndarray]
    #: The region of each node, as int32 from 0.
    groups: np.ndarray
    #: For each region: a node that stands for it in `merges`, and its owner.
    origins: np.ndarray
    owners: np.ndarray

    @classmethod
    def finest(cls, owners: np.ndarray) -> "MergeState":
        """Each node by itself."""
        nodes = np.arange(len(owners), dtype=np.int32)
        return cls([], nodes, nodes, owners)

    @classmethod
    def of(cls, merges: np.ndarray, roots: np.ndarray, owners: np.ndarray) -> "MergeState":
        """From a disjoint set, with the owner at each root."""
        groups, origins = numbered(roots)
        return cls([merges], groups, origins, owners.take(origins))

    def then(self, coarser: "MergeState") -> "MergeState":
        """After the merges of a level whose nodes are the regions of this one."""
        merges = self.merges + [self.origins.take(each) for each in coarser.merges]
        return MergeState(
            merges, coarser.groups.take(self.groups), self.origins.take(coarser.origins), coarser.owners
        )
