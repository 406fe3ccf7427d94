"""Disjoint sets, kept as each member's link toward its root."""

import numpy as np

from lfseg.core.kernels import inline


@inline
def find(roots: np.ndarray, node: int) -> int:
    """The root of a node's set, halving the path on the way."""
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


def numbered(roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The set of every member, as int32 from 0, and the root of each set."""
    while not np.array_equal(roots, higher := roots.take(roots)):
        roots = higher
    is_root = roots == np.arange(len(roots), dtype=roots.dtype)
    return (np.cumsum(is_root, dtype=np.int32) - 1).take(roots), np.flatnonzero(is_root)
