"""Objects that no region may cross. A node's owner is the number of its object from 1, or 0 if unknown."""

from typing import Any

import numpy as np

from lfseg.core.kernels import formula
from lfseg.core.labels import whole_labels
from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.threads import thread_map
from lfseg.lightfield import LightField, View

_AROUND = sorted(((y, x) for y in range(-2, 3) for x in range(-2, 3)), key=lambda at: -np.dot(at, at))


@formula
def may_merge(one: Any, other: Any) -> Any:
    return (one == other) | (one == 0) | (other == 0)


def find_owners(field: LightField, index: Array, count: int, objects: Array) -> tuple[np.ndarray, Array]:
    """The owner of each of `count` nodes, from ``(H, W)`` or 4D labels, and an index that agrees with them.

    A node goes with its ray nearest the centre view. Its rays in other objects go to nodes of those.
    """
    views = [field.centre]
    if objects.ndim == 4:
        views = [(row, col) for row, col in np.argwhere(~field.missing).tolist()]
        views.sort(key=lambda view: np.abs(np.subtract(view, field.centre)).sum())

    def labels(view: View) -> np.ndarray:
        return whole_labels(view_of(objects, *view) if objects.ndim == 4 else objects, "objects")

    values = np.unique(np.concatenate(thread_map(lambda view: np.unique(labels(view)), views)))
    owners, examples = np.zeros(count, np.int32), np.full(len(values) + 1, -1)

    def rays(view: View) -> tuple[np.ndarray, np.ndarray]:
        return view_of(index, *view), values.searchsorted(labels(view)).astype(np.int32) + 1

    for nodes, wanted in map(rays, views):
        # An object that first shows in an outer view takes the nodes that it covers there.
        new = (owners.take(nodes) == 0) | (examples.take(wanted) < 0)
        owners[nodes[new]], examples[wanted[new]] = wanted[new], nodes[new]
    examples[owners] = np.arange(count)
    found = thread_map(lambda view: _rehomed(*rays(view), owners, examples), views)
    strays = {view: each for view, each in zip(views, found, strict=True) if len(each[0])}

    def make(row: int, col: int) -> np.ndarray:
        nodes = np.array(view_of(index, row, col))
        if (row, col) in strays:
            nodes.put(*strays[row, col])
        return nodes

    return owners, PerView(field.shape, np.int32, make) if strays else index


def _rehomed(
    nodes: np.ndarray, wanted: np.ndarray, owners: np.ndarray, examples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The flat pixels whose nodes have other owners than they want, and a better node, nearby for choice."""
    pixels = np.flatnonzero(owners.take(nodes) != wanted)
    (y, x), wanted = np.divmod(pixels, nodes.shape[1]), wanted.take(pixels)
    homes = examples.take(wanted)
    for down, across in _AROUND:
        nearby = nodes[(y + down).clip(0, len(nodes) - 1), (x + across).clip(0, nodes.shape[1] - 1)]
        homes = np.where(owners.take(nearby) == wanted, nearby, homes)
    return pixels, homes
