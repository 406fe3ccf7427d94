"""Disjoint sets, kept as each member's link toward its root."""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline


@inline
def find(roots: np.ndarray, node: int) -> int:
    """The root of a node's set, halving the path on the way."""
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


def numbered(roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The set of every member, and the root of each set, both as int32 from 0."""
    sets, origins = np.empty(len(roots), np.int32), np.empty(len(roots), np.int32)
    return sets, origins[: _number(np.array(roots, np.int32), sets, origins)]


@bare_kernel
def _number(roots: np.ndarray, sets: np.ndarray, origins: np.ndarray) -> int:
    count = 0
    for node in range(len(roots)):
        sets[node], origins[count] = count, node
        count += roots[node] == node
    for node in range(len(roots)):
        sets[node] = sets[find(roots, roots[roots[node]])]
    return count
