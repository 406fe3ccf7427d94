"""Which side of an edge a pixel lies on, told by its colour."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.threads import bands, thread_map
from lfseg.depth.features import AROUND

_BAND = 128
_MOSTLY = 0.52
_GAMMA_LEAN = 0.3  # light mixes before it is encoded, so an even mix looks more like its brighter half
# In squared grey levels. A pixel that matched clearly takes more to move.
_LEAST_EVIDENCE, _PER_CONFIDENCE = 20.0, 800.0


def trim_edges(disparity: np.ndarray, confidence: np.ndarray, picture: np.ndarray, jump: float) -> np.ndarray:
    """Give a pixel on the near side of a `jump` to the far side if that makes up most of its colour.

    Such a pixel mixes two surfaces. Matching hands it to the nearer one, since the edge moves with that.
    """
    out = disparity.copy()
    thread_map(
        lambda rows: _trim(disparity, confidence, picture, float(jump), *rows, out),
        bands(len(out), _BAND),
    )
    return out


@bare_kernel
def _trim(
    disparity: np.ndarray,
    confidence: np.ndarray,
    picture: np.ndarray,
    jump: float,
    top: int,
    bottom: int,
    out: np.ndarray,
) -> None:
    height, width = disparity.shape
    for y in range(max(top, 1), min(bottom, height - 1)):
        above, own, below = disparity[y - 1], disparity[y], disparity[y + 1]
        for x in range(1, width - 1):
            if own[x] - min(above[x], below[x], own[x - 1], own[x + 1]) <= jump:
                continue
            evidence, weights, strongest, behind = 0.0, 0.0, 0.0, own[x]
            for way in range(len(AROUND)):
                dy, dx = AROUND[way, 0], AROUND[way, 1]
                if own[x] - disparity[y + dy, x + dx] <= max(
                    jump, 2 * abs(disparity[y - dy, x - dx] - own[x])
                ):
                    continue
                # The pixel's colour, projected on the line from the near side's colour to the far side's.
                along = length = brighter = both = 0.0
                for channel in range(3):
                    near, far = (
                        float(picture[y - dy, x - dx, channel]),
                        float(picture[y + dy, x + dx, channel]),
                    )
                    along += (picture[y, x, channel] - near) * (far - near)
                    length += (far - near) ** 2
                    brighter, both = brighter + far - near, both + far + near
                weight = 0.5 if dy and dx else 1.0
                evidence += weight * (
                    along - length * (_MOSTLY + _GAMMA_LEAN * max(brighter, 0) / (both + 1))
                )
                weights += weight
                if weight * along > strongest:
                    strongest, behind = weight * along, disparity[y + dy, x + dx]
            if evidence > weights * (_LEAST_EVIDENCE + _PER_CONFIDENCE * confidence[y, x]):
                out[y, x] = behind
