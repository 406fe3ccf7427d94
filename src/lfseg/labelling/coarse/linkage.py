"""How high a wall parts two regions, in a way that one gap in the wall does not undo.

Regions are joined in the order of the mean barrier along the whole boundary between them (average linkage).
"""

import heapq
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.progress import Progress, report

_FLOOR = 0.1  # added to every height, so that heights can be compared as ratios
_UNREACHED = 1e6
_REPORT_EVERY = 256  # merges


class Linkage(NamedTuple):
    """A binary forest whose leaves are the regions. Each node comes after its children."""

    #: int64: each node's parent, or itself at a root.
    parents: np.ndarray
    #: The barrier at which each node was formed, never below its children's.
    heights: np.ndarray

    @classmethod
    def of(
        cls,
        count: int,
        pairs: np.ndarray,
        barriers: np.ndarray,
        lengths: np.ndarray,
        progress: Progress = None,
    ) -> "Linkage":
        """Join `count` regions, given the barrier and the length of the boundary between each of `pairs`."""
        # A cluster goes by the name of one of its regions. A boundary is its sum of barriers, and its length.
        borders: list[dict[int, tuple[float, float]]] = [{} for _ in range(count)]
        queue = []
        for (a, b), barrier, length in zip(pairs.tolist(), barriers.tolist(), lengths.tolist(), strict=True):
            borders[a][b] = borders[b][a] = (barrier * length, length)
            queue.append((barrier, a, b, length))
        heapq.heapify(queue)
        parents, heights, node = list(range(count)), [0.0] * count, list(range(count))
        while queue:
            barrier, a, b, length = heapq.heappop(queue)
            if b not in borders[a] or borders[a][b][1] != length:
                continue
            if len(borders[a]) < len(borders[b]):
                a, b = b, a
            heights.append(max(barrier, heights[-1]))
            parents[node[a]] = parents[node[b]] = node[a] = len(parents)
            parents.append(node[a])
            del borders[a][b], borders[b][a]
            for other, (total, length) in borders[b].items():
                del borders[other][b]
                before = borders[a].get(other, (0.0, 0.0))
                total, length = borders[a][other] = borders[other][a] = (
                    total + before[0],
                    length + before[1],
                )
                heapq.heappush(queue, (total / length, a, other, length))
            borders[b].clear()
            if len(parents) % _REPORT_EVERY == 0:
                report(progress, "Linking regions", len(parents) / count - 1)
        return cls(np.array(parents, np.int64), np.array(heights))

    def walls(self, strokes: np.ndarray, enough: float) -> np.ndarray:
        """For each region, the height at which it joins a label's strokes, given their size in each region.

        A cluster that holds less than `enough` of them counts as higher, so that a slip claims little.
        """
        held = self._held(strokes)
        with np.errstate(divide="ignore"):
            walls = (self.heights + _FLOOR) * np.sqrt(np.maximum(enough / held, 1))
        _least_downwards(self.parents, walls)
        return np.minimum(walls[: len(strokes)], _UNREACHED)

    def branches(self, scribbled: np.ndarray) -> np.ndarray:
        """For each region, the largest cluster about it with none of the mask `scribbled`, or itself."""
        nodes = np.arange(len(self.parents), dtype=float)
        tops = -nodes * ((self._held(scribbled) == 0) | (nodes < len(scribbled)))
        _least_downwards(self.parents, tops)
        return -tops[: len(scribbled)].astype(int)

    def _held(self, strokes: np.ndarray) -> np.ndarray:
        held = np.zeros(len(self.parents))
        held[: len(strokes)] = strokes
        _sum_upwards(self.parents, held)
        return held


@bare_kernel
def _sum_upwards(parents: np.ndarray, values: np.ndarray) -> None:
    for node in range(len(parents)):
        if parents[node] != node:
            values[parents[node]] += values[node]


@bare_kernel
def _least_downwards(parents: np.ndarray, values: np.ndarray) -> None:
    for node in range(len(parents) - 1, -1, -1):
        values[node] = min(values[node], values[parents[node]])
