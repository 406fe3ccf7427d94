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
