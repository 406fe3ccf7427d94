"""The last steps on a matched map: smooth its surfaces, and settle the pixels that straddle an edge."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.threads import bands, thread_map
from lfseg.depth.features import AROUND

_BAND = 64
_TO_BACKGROUND, _TO_FOREGROUND = 0.55, 0.8
_LEAST_EVIDENCE = 60.0  # squared grey levels


def settle_edges(disparity: np.ndarray, picture: np.ndarray, jump: float) -> np.ndarray:
    """Give each pixel beside a `jump` in disparity to the side that makes up most of its colour.

    Such a pixel mixes two surfaces. Matching hands it to the nearer one, since the edge moves with that.
    """
    out = disparity.copy()
    thread_map(lambda rows: _settle(disparity, picture, np.float32(jump), *rows, out), bands(len(out), _BAND))
    return out


def enlargement(small: np.ndarray, picture: np.ndarray, shrink: int) -> np.ndarray:
    """For each pixel of a picture, the flat index of the most alike of the four nearest in its `small` copy."""
    rows, cols = (
        np.clip((np.arange(side) - shrink // 2) // shrink + [[0], [1]], 0, limit - 1)
        for side, limit in zip(picture.shape[:2], small.shape[:2], strict=True)
    )
    source, least = np.zeros(picture.shape[:2], np.intp), np.full(picture.shape[:2], np.inf, np.float32)
    for row in rows:
        for col in cols:
            distance = np.abs(small[row][:, col].astype(np.float32) - picture) @ np.ones(3, np.float32)
            np.copyto(source, row[:, None] * small.shape[1] + col, where=distance < least)
            np.minimum(least, distance, out=least)
    return source


@bare_kernel
def _settle(
    disparity: np.ndarray, picture: np.ndarray, jump: float, top: int, bottom: int, out: np.ndarray
) -> None:
    height, width = disparity.shape
    for y in range(max(top, 1), min(bottom, height - 1)):
        for x in range(1, width - 1):
            here, evidence, weights, strongest, other = disparity[y, x], 0.0, 0.0, 0.0, disparity[y, x]
            for way in range(len(AROUND)):
                dy, dx = AROUND[way, 0], AROUND[way, 1]
                across = disparity[y + dy, x + dx]
                if abs(across - here) <= max(jump, 2 * abs(disparity[y - dy, x - dx] - here)):
                    continue
                # The pixel's colour, projected on the line from its own side's colour to the other side's.
                along = length = 0.0
                for channel in range(3):
                    own = float(picture[y - dy, x - dx, channel])
                    along += (picture[y, x, channel] - own) * (picture[y + dy, x + dx, channel] - own)
                    length += (picture[y + dy, x + dx, channel] - own) ** 2
                weight = 0.5 if dy and dx else 1.0
                evidence += weight * (along - length * (_TO_BACKGROUND if across < here else _TO_FOREGROUND))
                weights += weight
                if weight * along > strongest:
                    strongest, other = weight * along, across
            if evidence > _LEAST_EVIDENCE * weights:
                out[y, x] = other
