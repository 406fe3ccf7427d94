"""The finest graph: a node for each scene point, or for each ray."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from lfseg.core.colour import to_lab
from lfseg.core.kernels import bare_kernel, inline
from lfseg.regions.graph.adjacency import Adjacency
from lfseg.regions.graph.records import record_type
from lfseg.scene import Points


class Point(Protocol):
    """A node, as a kernel sees one element of a `POINT` array."""

    #: Lab colour.
    lightness: float
    green_red: float
    blue_yellow: float
    #: Disparity in units of a depth edge, and the confidence in it.
    d: float
    confidence: float
    #: Where it lies in the centre view.
    y: float
    x: float
    #: Its rays over the number of views, so about 1 for a pixel's worth.
    mass: float
    #: Sums over that mass of the cameras' positions, and of their squared distances from the centre.
    v: float
    u: float
    vu: float


POINT = record_type(Point, np.float32)

_DEPTH_EDGE: Any = np.float32(12)  # the difference in Lab that a sure depth edge counts as


class PointGraph(NamedTuple):
    #: ``(n,)`` of `POINT`.
    points: np.ndarray
    #: ``(k, H, W)`` int32: the node of each ray in the views that `adjacency` was taken from.
    views: np.ndarray
    adjacency: Adjacency
    #: ``(m,)`` float32: for each of its pairs, the chance of an outline between the two, or `UNSEEN`.
    outlines: np.ndarray


def make_points(scene: Points, step: np.float32, views: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The nodes that a stack of views shows, from cameras at some ``(k, 2)`` positions."""
    points = np.zeros(len(scene.y), POINT)
    points["lightness"], points["green_red"], points["blue_yellow"] = to_lab(scene.colour).T
    points["d"], points["confidence"] = scene.disparity / step, scene.confidence
    points["y"], points["x"] = scene.y, scene.x
    for view, (v, u) in zip(views, positions.tolist(), strict=True):
        _add_camera(view.ravel(), np.array([1, v, u, v * v + u * u], np.float32) / len(views), points)
    return points


@inline
def colour_gap(a: Point, b: Point) -> float:
    """The squared difference in Lab."""
    return (
        (a.lightness - b.lightness) ** 2
        + (a.green_red - b.green_red) ** 2
        + (a.blue_yellow - b.blue_yellow) ** 2
    )


@inline
def unlikeness(a: Point, b: Point) -> float:
    """The squared difference of two neighbours in colour and, as far as it is trusted, in depth."""
    return (
        colour_gap(a, b) + np.float32(0.5) * (a.confidence + b.confidence) * (_DEPTH_EDGE * (a.d - b.d)) ** 2
    )


@inline
def are_kin(a: Point, b: Point) -> bool:
    """Whether two nodes are rays of one scene point."""
    return (a.y == b.y) & (a.x == b.x) & (a.d == b.d)


@bare_kernel
def _add_camera(view: np.ndarray, ray: np.ndarray, points: np.ndarray) -> None:
    mass, v, u, vu = ray[0], ray[1], ray[2], ray[3]
    for node in view:
        point = points[np.uint32(node)]
        point.mass += mass
        point.v += v
        point.u += u
        point.vu += vu
