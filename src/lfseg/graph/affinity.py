"""How alike two neighbouring regions are, in appearance, depth and occlusion (equations 7 to 13).

Affinities are kept as distances, their negative logarithms, in which a product is a sum.
"""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.colour import to_lab
from lfseg.core.kernels import bare_kernel, inline
from lfseg.graph.regions import EDGE, Graph, Record, Single
from lfseg.scene import Scene

_ONE = np.float32(1)

# The scales. Constants here were fitted on rendered scenes from seeds under 100, and on HCI's depth edges.
_SAMPLED_ROWS = 64
_COLOUR_SCALE = 12.0  # times the root of the usual difference between neighbouring pixels, in Lab
_LEAST_GRAIN = 0.5

# The weight of each cue. Half are means along the shared boundary, and half compare the two whole regions.
_FLOOR = np.float32(0.005)
_CONTRAST, _STRONG_CONTRAST = np.float32(0.33), np.float32(0.85)
_MEAN_COLOUR, _HISTOGRAM = np.float32(0.2), np.float32(0.03)
_STEP, _PLANE = np.float32(1.0), np.float32(2.0)
_BOUNDARY_OCCLUSION, _REGION_OCCLUSION = np.float32(1.0), np.float32(3.2)

_MEAN_SCALE = np.float32(7)  # times the scale for neighbouring pixels
_PLANE_SCALE = np.float32(0.9)  # likewise
_PLANE_REACH = np.float32(50)  # pixels; a curved surface leaves its plane beyond this
_SLOPE_PRIOR = np.float32(2)  # square pixels; keeps small and thin regions from claiming a slope
_SLIVER = np.float32(6)  # pixels; the width of a region whose depth is half trusted
_LEAST_CONFIDENCE = np.float32(0.04)
_WIDTH = 0.02  # of the two Gaussians, narrow as in the paper; it cancels out of their product


class Scales(NamedTuple):
    """The differences between neighbouring points that count as half an edge."""

    colour: np.float32
    disparity: np.float32


def scene_scales(scene: Scene) -> Scales:
    """Take the scales from the centre view, so that neither texture nor baseline changes what a cue means."""
    shown = scene.shown()
    lab = to_lab(scene.points.colour.take(shown[:: math.ceil(len(shown) / _SAMPLED_ROWS)].ravel(), axis=0))
    grain = np.median(np.linalg.norm(lab - np.roll(lab, 1, axis=0), axis=1))
    return Scales(np.float32(_COLOUR_SCALE * math.sqrt(max(grain, _LEAST_GRAIN))), scene.step)


def measure_edges(nodes: np.ndarray, pairs: np.ndarray, counts: np.ndarray, scales: Scales) -> np.ndarray:
    """The edges between pairs of single points, which `counts` pairs of rays join."""
    edges = np.empty(len(pairs), EDGE)
    _fill_edges(nodes, pairs, counts, scales, edges)
    return edges


def distances(graph: Graph, edges: np.ndarray, scales: Scales, product: bool) -> np.ndarray:
    """Minus the logarithm of equation 7 for some edges, with appearance and depth multiplied or added."""
    histograms = np.empty((0, 0), np.float32) if graph.histograms is None else graph.histograms
    appearance, depth, occlusion = cues = np.empty((3, len(edges)), np.float32)
    _fill_cues(graph.nodes, histograms, edges, scales, cues)
    if product:
        unlike = appearance + depth
    else:
        unlike = _WIDTH * (math.log(2) - np.logaddexp(-appearance / _WIDTH, -depth / _WIDTH))
    return _FLOOR + unlike + np.log(_ONE + occlusion)


@inline
def _saturate(ratio: Single) -> Single:
    """From 0 to 1, and a half at 1: past some size, a larger difference is no more sure to be an edge."""
    return ratio / (_ONE + ratio)


@inline
def _colour_gap(a: Record, b: Record, scale: Single) -> Single:
    squared = (
        (a.lightness - b.lightness) ** 2
        + (a.green_red - b.green_red) ** 2
        + (a.blue_yellow - b.blue_yellow) ** 2
    )
    return _saturate(np.sqrt(squared) / scale)


@inline
def _depth_gap(a: Record, b: Record, squared: Single) -> Single:
    confidence = (min(a.confidence, b.confidence) + _LEAST_CONFIDENCE) / (_ONE + _LEAST_CONFIDENCE)
    return confidence * _saturate(squared)


@inline
def _off_plane(a: Record, b: Record) -> Single:
    """The squared gap in disparity that the two regions' common slope leaves unexplained."""
    of_a, of_b = a.mass / (a.mass + b.mass), b.mass / (a.mass + b.mass)
    yy, xx = of_a * a.yy + of_b * b.yy + _SLOPE_PRIOR, of_a * a.xx + of_b * b.xx + _SLOPE_PRIOR
    yx, yd, xd = of_a * a.yx + of_b * b.yx, of_a * a.yd + of_b * b.yd, of_a * a.xd + of_b * b.xd
    dy, dx = b.y - a.y, b.x - a.x
    rise = ((xx * yd - yx * xd) * dy + (yy * xd - yx * yd) * dx) / max(yy * xx - yx * yx, _ONE)
    return (b.d - a.d - rise) ** 2 / (_ONE + (dy * dy + dx * dx) / _PLANE_REACH**2)


@bare_kernel
def _fill_edges(
    nodes: np.ndarray, pairs: np.ndarray, counts: np.ndarray, scales: Scales, edges: np.ndarray
) -> None:
    for i in range(len(edges)):
        edge = edges[i]
        edge.low, edge.high, edge.length = pairs[i, 0], pairs[i, 1], counts[i]
        a, b = nodes[edge.low], nodes[edge.high]
        contrast = _colour_gap(a, b, scales.colour)
        step = _depth_gap(a, b, ((a.d - b.d) / scales.disparity) ** 2)
        edge.contrast, edge.step = edge.length * contrast, edge.length * step
        edge.occlusion = edge.length * contrast * step
        edge.kin = edge.length * ((a.y == b.y) & (a.x == b.x) & (a.d == b.d))


@bare_kernel
def _fill_cues(
    nodes: np.ndarray, histograms: np.ndarray, edges: np.ndarray, scales: Scales, cues: np.ndarray
) -> None:
    for i in range(len(edges)):
        edge = edges[i]
        a, b = nodes[edge.low], nodes[edge.high]
        texture = np.float32(0)
        for k in range(histograms.shape[1]):
            texture += (histograms[edge.low, k] - histograms[edge.high, k]) ** 2
        contrast = edge.contrast / edge.length
        colour = _colour_gap(a, b, _MEAN_SCALE * scales.colour)
        plane = _depth_gap(a, b, _off_plane(a, b) / (_PLANE_SCALE * scales.disparity) ** 2)
        # Estimates spill an object's depth over its outline, so a sliver goes with its colour.
        trust = _saturate(min(a.mass, b.mass) / (edge.length * _SLIVER))
        cues[0, i] = (
            contrast * (_CONTRAST + _STRONG_CONTRAST * contrast)
            + _MEAN_COLOUR * colour
            + _HISTOGRAM * texture
        )
        cues[1, i] = trust * (_STEP * edge.step / edge.length + _PLANE * plane)
        cues[2, i] = _BOUNDARY_OCCLUSION * edge.occlusion / edge.length + _REGION_OCCLUSION * plane * colour
