"""Scene points as nodes, in an order that keeps neighbours together."""

import numpy as np

from lfseg.core.colour import to_lab
from lfseg.core.kernels import bare_kernel
from lfseg.graph.regions import PIXEL_VARIANCE
from lfseg.scene import Points

_CELLS = 256  # along the longer side, so that a cell's place on the curve has 16 bits and sorts by radix
_SPREAD_BITS = np.array([int(f"{i:b}", 4) for i in range(_CELLS)], np.uint16)


def z_order(y: np.ndarray, x: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The order of places along a Z curve, on which any run is a few compact patches."""
    cell = 1 << ((max(size) - 1) // _CELLS).bit_length()
    down, across = (
        _SPREAD_BITS.take((np.clip(place, 0, length - 1) / cell).astype(np.uint8))
        for place, length in zip((y, x), size, strict=True)
    )
    return np.argsort(down << 1 | across, kind="stable").astype(np.int32)


def camera_moments(positions: np.ndarray) -> np.ndarray:
    """``(4, cameras)``: what one ray adds to a node. That is 1, its camera's v and u, and their squares."""
    return np.array([np.ones(len(positions)), *positions.T, (positions**2).sum(axis=1)], np.float32)


def fill_nodes(
    nodes: np.ndarray, points: Points, shown: np.ndarray, colours: np.ndarray, moments: np.ndarray
) -> None:
    """Fill in nodes from the point that each shows, its sRGB colour, and its rays' `camera_moments`."""
    _fill_nodes(nodes, points, shown, to_lab(colours), moments)


@bare_kernel
def _fill_nodes(
    nodes: np.ndarray, points: Points, shown: np.ndarray, lab: np.ndarray, moments: np.ndarray
) -> None:
    for i in range(len(nodes)):
        node, point = nodes[i], shown[i]
        node.mass = moments[0, i]
        node.v, node.u = moments[1, i] / node.mass, moments[2, i] / node.mass
        node.spread = max(moments[3, i] / node.mass - node.v * node.v - node.u * node.u, 0)
        node.y, node.x = points.y[point], points.x[point]
        node.yy = node.xx = PIXEL_VARIANCE
        node.d, node.confidence = points.disparity[point], points.confidence[point]
        node.lightness, node.green_red, node.blue_yellow = lab[i, 0], lab[i, 1], lab[i, 2]
