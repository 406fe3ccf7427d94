"""Picks: the regions under some rays, which can grow to their parents and shrink back."""

from collections import defaultdict
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import view_of
from lfseg.edits.catalogue import check_label
from lfseg.edits.runs import KEEP, Runs, cover
from lfseg.edits.store import Labels
from lfseg.regions.hierarchy import Hierarchy

Mode: TypeAlias = Literal["add", "remove", "replace"]


class Seed(NamedTuple):
    """A picked region: the one that holds a node at a level."""

    node: int
    level: int

    def grown(self, hierarchy: Hierarchy) -> "Seed":
        """At the nearest level at which its region is larger."""
        return Seed(self.node, hierarchy.grow(*self))

    def shrunk(self, hierarchy: Hierarchy) -> "Seed":
        """At the nearest level at which its region is smaller. Region ``n`` splits off at level ``n``."""
        lost = np.flatnonzero(hierarchy.parents[self.level + 1 :] == hierarchy.region(*self))
        return Seed(self.node, self.level + 1 + int(lost[0])) if len(lost) else self


class Pick(NamedTuple):
    """A pick, with what it takes to make it again a little differently."""

    #: The objects as they were.
    base: Labels
    #: Stands for the hierarchy that the seeds belong to, without keeping its index in memory.
    parents: np.ndarray
    level: int
    label: int
    mode: Mode
    #: The seeds as picked, then after each step of growing or shrinking since.
    trail: tuple[frozenset[Seed], ...]
    growing: bool = True

    @classmethod
    def start(cls, base: Labels, hierarchy: Hierarchy, level: int, label: int, mode: Mode) -> "Pick":
        """A pick of nothing yet."""
        if mode not in get_args(Mode):
            raise InputError(f"The mode of a pick is 'add', 'remove' or 'replace', not {mode!r}.")
        return cls(
            base, hierarchy.parents, hierarchy.check_level(level), check_label(label), mode, (frozenset(),)
        )

    def extended(self, hierarchy: Hierarchy, rays: Any) -> "Pick":
        """With the regions of more rays. Of the rays in one region, the first is where it shrinks to."""
        rays = checked_rays(rays, self.base.shape)
        nodes = np.empty(len(rays), np.int64)
        for row, col in np.unique(rays[:, :2], axis=0).tolist():
            here = (rays[:, 0] == row) & (rays[:, 1] == col)
            nodes[here] = view_of(hierarchy.index, row, col)[rays[here, 2], rays[here, 3]]
        table = hierarchy.table(self.level)
        _, first = np.unique(table[nodes], return_index=True)
        held = {table[seed.node] for seed in self.trail[-1] if seed.level == self.level}
        new = {Seed(node, self.level) for node in nodes[first].tolist() if table[node] not in held}
        return self._replace(trail=(self.trail[-1] | new,)) if new else self

    def stepped(self, hierarchy: Hierarchy, grow: bool) -> "Pick":
        """One step up or down the tree. A step against the last one takes that back exactly."""
        if len(self.trail) > 1 and grow != self.growing:
            return self._replace(trail=self.trail[:-1])
        step = Seed.grown if grow else Seed.shrunk
        seeds = frozenset(step(seed, hierarchy) for seed in self.trail[-1])
        return self if seeds == self.trail[-1] else self._replace(trail=(*self.trail, seeds), growing=grow)

    def objects(self, hierarchy: Hierarchy) -> Labels:
        """The objects with this pick made."""
        by_level = defaultdict(list)
        for seed in self.trail[-1]:
            by_level[seed.level].append(seed.node)
        chosen = np.zeros(len(hierarchy.leaves), bool)
        for level, nodes in by_level.items():
            table, wanted = hierarchy.table(level), np.zeros(level + 1, bool)
            wanted[table[nodes]] = True
            chosen |= wanted.take(table)
        index, cols, label = hierarchy.index, self.base.shape[1], self.label
        rule = {
            "add": cover,
            "remove": lambda old, patch: np.where(old == patch, 0, old),
            "replace": lambda old, patch: np.where((patch == KEEP) & (old == label), 0, cover(old, patch)),
        }[self.mode]
        views = None if hierarchy.missing is None else np.flatnonzero(~hierarchy.missing).tolist()
        return self.base.patched(
            lambda view: Runs.of_nodes(view_of(index, *divmod(view, cols)), chosen, label), rule, views
        )


def checked_rays(rays: Any, shape: tuple[int, ...]) -> np.ndarray:
    """One ray or several, as ``(n, 4)``."""
    try:
        array = np.atleast_2d(rays)
    except ValueError:
        array = np.empty(0)
    if array.ndim != 2 or array.shape[1] != 4 or array.dtype.kind not in "iu":
        raise InputError(f"A ray is four whole numbers (row, col, y, x), not {rays!r}.")
    outside = array[((array < 0) | (array >= shape)).any(axis=1)]
    if len(outside):
        raise InputError(f"Ray {tuple(outside[0].tolist())} is outside the light field of shape {shape}.")
    return array
