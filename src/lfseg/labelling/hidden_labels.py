"""Labels for the points that the labelled view cannot see: those of the surfaces that they continue."""

from dataclasses import replace

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import bands, thread_map
from lfseg.labelling.cuts.band import cut_band
from lfseg.labelling.cuts.energy import weigh_bundles
from lfseg.labelling.outlines.free_rays import Labelling
from lfseg.lightfield import View
from lfseg.scene import Points, Scene

_STAGE = "Labelling hidden parts"
_BAND = 8192  # points
_WAYS = 12  # in each ring of pixels that votes
_RING_GROWTH = 1.5
_ENOUGH = 4.0  # pixels' worth of votes, after which no wider ring is asked
_ALIKE = 40.0  # grey levels summed over the channels, at which a vote counts half
_ANY_DEPTH = 0.01  # what a vote from another depth still counts, since a hidden point's own may be wrong
_FOR_DISSENT = 0.1  # nats for a label other than the one voted for
_HOPS = 8


def label_hidden(
    scene: Scene,
    view: View,
    labelling: Labelling,
    hidden: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """The labels of all points. Those in the mask `hidden` are voted on by `view`, and then cut to agree."""
    index, rings = scene.shown(view), _rings(max(scene.field.size))
    camera = scene.field.cameras.poses()[view]
    asked, voted = np.flatnonzero(hidden), labelling._replace(labels=labelling.labels.copy())
    kinds = int(labelling.outline.labels.max()) + 1

    def ask(band: tuple[int, int]) -> None:
        scratch = np.zeros(kinds), np.empty(rings.size, np.int32)
        _vote(scene.points, index, camera, rings, asked[slice(*band)], *scratch, voted)

    def costs(label: int, nodes: np.ndarray) -> np.ndarray:
        return _FOR_DISSENT * (voted.labels[nodes] != label)

    thread_map(ask, bands(len(asked), _BAND), span(progress, 0, 0.3), _STAGE)
    # The labels have mended the depth at the rims, which is where hidden points join the rest.
    mended = scene.points._replace(disparity=labelling.disparity, confidence=np.ones(len(scene), np.float32))
    graph = weigh_bundles(replace(scene, points=mended), use_depth=True)[0].graph
    report(progress, _STAGE, 0.7)
    return cut_band(graph, voted.labels, hidden, _HOPS, costs, {}, span(progress, 0.7, 1))


def _rings(reach: int) -> np.ndarray:
    """``(rings, _WAYS, 2)`` steps from a pixel, in rings that widen until they pass `reach`."""
    ring = np.arange(np.log(reach) / np.log(_RING_GROWTH) + 1)[:, None]
    steps = _RING_GROWTH**ring * np.exp(2j * np.pi * (np.arange(_WAYS) + ring / 2) / _WAYS)
    return np.stack([steps.imag, steps.real], axis=-1).round().astype(np.int32)


@bare_kernel
def _vote(
    points: Points,
    index: np.ndarray,
    camera: np.ndarray,
    rings: np.ndarray,
    unseen: np.ndarray,
    votes: np.ndarray,
    voted: np.ndarray,
    labelling: Labelling,
) -> None:
    """Let the pixels about where each unseen point would lie vote on its label, nearest first."""
    outline = labelling.outline
    height, width = index.shape
    for point in unseen:
        disparity = points.disparity[point]
        y = int(min(max(points.y[point] - disparity * camera[0] + camera[2] + 0.5, 0), height - 1))
        x = int(min(max(points.x[point] - disparity * camera[1] + camera[3] + 0.5, 0), width - 1))
        count, total, best = 0, 0.0, outline.labels[y, x]
        for ring in range(len(rings)):
            for way in range(_WAYS):
                row, col = y + rings[ring, way, 0], x + rings[ring, way, 1]
                if 0 <= row < height and 0 <= col < width:
                    gap = (outline.disparity[row, col] - disparity) / labelling.step
                    weight = _likeness(points, point, index[row, col]) * (
                        1 / (1 + gap * gap) ** 2 + _ANY_DEPTH
                    )
                    total += weight
                    label = voted[count] = outline.labels[row, col]
                    count += 1
                    votes[label] += weight / (1 + ring) ** 2
                    best = label if votes[label] > votes[best] else best
            if total > _ENOUGH:
                break
        labelling.labels[point] = best
        for vote in range(count):
            votes[voted[vote]] = 0


@inline
def _likeness(points: Points, point: int, other: int) -> float:
    distance = 0
    for channel in range(3):
        distance += abs(int(points.colour[point, channel]) - int(points.colour[other, channel]))
    return 1 / (1 + (distance / _ALIKE) ** 2)
