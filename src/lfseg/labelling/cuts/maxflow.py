"""Maximum flow by the algorithm of Boykov and Kolmogorov (2004).

Two search trees grow from the source and the sink until they touch. Flow is pushed along the path that
joins them, and the nodes that this cuts off are adopted back into their tree, so no search starts afresh.
"""

from typing import Any, NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline, kernel

# A node's tree. The sign is also that of its terminal capacity where it is a root.
_SOURCE, _FREE, _SINK = 1, 0, -1
# A node's parent where that is no arc.
_TERMINAL, _ORPHAN = np.uint32(2**32 - 3), np.uint32(2**32 - 2)
# No arc, node or depth. Indices are unsigned, which spares each look-up a test for wrapping round.
_NONE: Any = np.uint32(2**32 - 1)


class Arcs(NamedTuple):
    """A graph with two opposite arcs for each edge, grouped by the node that they leave. All are uint32."""

    #: The arcs from node ``p`` are ``first[p]`` up to ``first[p + 1]``.
    first: np.ndarray
    #: The node that each arc enters.
    head: np.ndarray
    #: The opposite arc.
    sister: np.ndarray


class _Search(NamedTuple):
    """What the search knows of each node."""

    tree: np.ndarray
    #: The arc from the node to its parent.
    parent: np.ndarray
    #: The number of arcs to the node's terminal, as it was after augmentation number `checked`.
    depth: np.ndarray
    checked: np.ndarray
    #: Queues, each holding the node after each node, and then its first and last node.
    active: np.ndarray
    orphans: np.ndarray


@kernel
def link(nodes: int, pairs: np.ndarray) -> tuple[Arcs, np.ndarray]:
    """The arcs of ``(m, 2)`` int32 pairs of nodes, and for each arc the pair that it comes from."""
    first = np.zeros(nodes + 2, np.uint32)
    for edge in range(len(pairs)):
        first[pairs[edge, 0] + 2] += 1
        first[pairs[edge, 1] + 2] += 1
    for node in range(nodes):
        first[node + 2] += first[node + 1]
    head, sister = np.empty(2 * len(pairs), np.uint32), np.empty(2 * len(pairs), np.uint32)
    origin = np.empty(2 * len(pairs), np.int64)
    for edge in range(len(pairs)):
        p, q = pairs[edge, 0], pairs[edge, 1]
        out = first[p + 1]
        first[p + 1] += 1
        back = first[q + 1]
        first[q + 1] += 1
        head[out], head[back], sister[out], sister[back] = q, p, back, out
        origin[out] = origin[back] = edge
    return Arcs(first[: nodes + 1], head, sister), origin


def max_flow(arcs: Arcs, capacity: np.ndarray, terminal: np.ndarray) -> tuple[float, np.ndarray]:
    """The greatest flow, and for each node whether it is on the sink's side of the least cut.

    `capacity` is float64 for each arc. `terminal` is float64 for each node: its capacity from the source if
    positive, and to the sink if negative. Both are left holding what the flow does not use. Of several least
    cuts, that with the smallest sink side is given.
    """
    nodes = len(terminal)
    search = _Search(
        tree=np.zeros(nodes, np.int8),
        parent=np.empty(nodes, np.uint32),
        depth=np.empty(nodes, np.uint32),
        checked=np.zeros(nodes, np.uint32),
        active=np.full(nodes + 2, _NONE),
        orphans=np.full(nodes + 2, _NONE),
    )
    return _saturate(arcs, capacity, terminal, search), search.tree == _SINK


@bare_kernel
def _saturate(arcs: Arcs, capacity: np.ndarray, terminal: np.ndarray, search: _Search) -> float:
    flow = _push_to_neighbours(arcs, capacity, terminal)
    for node in range(len(terminal)):
        if terminal[node] != 0:
            search.tree[node] = _SOURCE if terminal[node] > 0 else _SINK
            search.parent[node], search.depth[node] = _TERMINAL, 1
            _put(search.active, node)

    augmentations = 0
    node = _take(search.active)
    while node != _NONE:
        bridge = _grow(arcs, capacity, search, node)
        if bridge == _NONE:
            node = _take(search.active)
            continue
        augmentations += 1
        ends = (arcs.head[arcs.sister[bridge]], arcs.head[bridge])
        pushed = capacity[bridge]
        for end in ends:
            pushed = min(pushed, _bottleneck(arcs, capacity, terminal, search, end))
        _push(arcs, capacity, bridge, pushed)
        for end in ends:
            _push_along_tree(arcs, capacity, terminal, search, end, pushed)
        flow += pushed
        while search.orphans[-2] != _NONE:
            orphan = _take(search.orphans)
            if not _adopt(arcs, capacity, search, orphan, augmentations):
                _release(arcs, capacity, search, orphan)
    return flow


@inline
def _push_to_neighbours(arcs: Arcs, capacity: np.ndarray, terminal: np.ndarray) -> float:
    """Saturate the paths of one arc, which are most paths and need no trees."""
    flow = 0.0
    for node in range(len(terminal)):
        for arc in range(arcs.first[node], arcs.first[node + 1]):
            if terminal[node] <= 0:
                break
            pushed = min(terminal[node], capacity[arc], -terminal[arcs.head[arc]])
            if pushed > 0:
                terminal[node] -= pushed
                terminal[arcs.head[arc]] += pushed
                _push(arcs, capacity, arc, pushed)
                flow += pushed
    return flow


@inline
def _outward(arcs: Arcs, arc: int, tree: int) -> int:
    """Of an arc from parent to child and its sister, the one along which flow runs in this tree."""
    return arc if tree == _SOURCE else arcs.sister[arc]


@inline
def _grow(arcs: Arcs, capacity: np.ndarray, search: _Search, node: int) -> int:
    """Take a node's free neighbours into its tree, until an arc joins the two trees."""
    tree = search.tree[node]
    if tree == _FREE:
        return _NONE
    for arc in range(arcs.first[node], arcs.first[node + 1]):
        if capacity[_outward(arcs, arc, tree)] <= 0:
            continue
        other = arcs.head[arc]
        if search.tree[other] == -tree:
            return _outward(arcs, arc, tree)
        if search.tree[other] == _FREE:
            search.tree[other] = tree
            _put(search.active, other)
        elif search.checked[other] > search.checked[node] or search.depth[other] <= search.depth[node]:
            continue
        search.parent[other] = arcs.sister[arc]
        search.depth[other], search.checked[other] = search.depth[node] + 1, search.checked[node]
    return _NONE


@inline
def _bottleneck(arcs: Arcs, capacity: np.ndarray, terminal: np.ndarray, search: _Search, node: int) -> float:
    """The most that can flow between a node and its terminal, along its tree."""
    tree, least = search.tree[node], np.inf
    while search.parent[node] != _TERMINAL:
        up = search.parent[node]
        least = min(least, capacity[_outward(arcs, up, -tree)])
        node = arcs.head[up]
    return min(least, abs(terminal[node]))


@inline
def _push_along_tree(
    arcs: Arcs, capacity: np.ndarray, terminal: np.ndarray, search: _Search, node: int, pushed: float
) -> None:
    """Send flow between a node and its terminal. A node whose way to its parent fills becomes an orphan."""
    tree = search.tree[node]
    while search.parent[node] != _TERMINAL:
        up = search.parent[node]
        arc = _outward(arcs, up, -tree)
        _push(arcs, capacity, arc, pushed)
        if capacity[arc] <= 0:
            _orphan(search, node)
        node = arcs.head[up]
    terminal[node] -= tree * pushed
    if terminal[node] == 0:
        _orphan(search, node)


@inline
def _push(arcs: Arcs, capacity: np.ndarray, arc: int, pushed: float) -> None:
    capacity[arc] -= pushed
    capacity[arcs.sister[arc]] += pushed


@inline
def _orphan(search: _Search, node: int) -> None:
    search.parent[node] = _ORPHAN
    _put(search.orphans, node)


@inline
def _adopt(arcs: Arcs, capacity: np.ndarray, search: _Search, orphan: int, now: int) -> bool:
    """Give an orphan the neighbour with the shortest whole way to the terminal as parent, if any."""
    tree = search.tree[orphan]
    best, least = _NONE, len(search.tree) + 1
    for arc in range(arcs.first[orphan], arcs.first[orphan + 1]):
        if search.tree[arcs.head[arc]] == tree and capacity[_outward(arcs, arc, -tree)] > 0:
            depth = _depth(arcs, search, arcs.head[arc], now)
            if depth != _NONE and depth < least:
                best, least = arc, depth
    if best != _NONE:
        search.parent[orphan], search.depth[orphan], search.checked[orphan] = best, least + 1, now
    return best != _NONE


@inline
def _depth(arcs: Arcs, search: _Search, start: int, now: int) -> int:
    """The arcs from a node to its terminal, noted along the way; none if the way ends at an orphan."""
    node, steps = start, 0
    while search.checked[node] != now:
        up = search.parent[node]
        if up == _ORPHAN:
            return _NONE
        if up == _TERMINAL:
            search.depth[node], search.checked[node] = 1, now
        else:
            node, steps = arcs.head[up], steps + 1
    total = search.depth[node] + steps
    node = start
    for step in range(steps):
        search.depth[node], search.checked[node] = total - step, now
        node = arcs.head[search.parent[node]]
    return total


@inline
def _release(arcs: Arcs, capacity: np.ndarray, search: _Search, orphan: int) -> None:
    """Free an orphan. Its children become orphans, and neighbours that could take it back become active."""
    tree = search.tree[orphan]
    search.tree[orphan] = _FREE
    for arc in range(arcs.first[orphan], arcs.first[orphan + 1]):
        other = arcs.head[arc]
        if search.tree[other] == tree:
            if capacity[_outward(arcs, arc, -tree)] > 0:
                _put(search.active, other)
            if search.parent[other] == arcs.sister[arc]:
                _orphan(search, other)


@inline
def _put(after: np.ndarray, node: int) -> None:
    if after[node] == _NONE:
        after[-2 if after[-2] == _NONE else np.int64(after[-1])] = node
        after[node] = after[-1] = node  # the last node follows itself


@inline
def _take(after: np.ndarray) -> int:
    node = after[-2]
    if node != _NONE:
        after[-2] = _NONE if after[node] == node else after[node]
        after[node] = _NONE
    return node
