"""Which side of an edge a pixel lies on, told by its colour."""

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.mixing import colour_at, dot, other_share, plus
from lfseg.core.threads import bands, thread_map
from lfseg.depth.features import AROUND

_BAND = 128
_MOSTLY = 0.52
_GAMMA_LEAN = 0.3  # light mixes before it is encoded, so an even mix looks more like its brighter half
# In squared grey levels. A pixel that matched clearly takes more to move.
_LEAST_EVIDENCE, _PER_MARGIN = 20.0, 200.0


def trim_edges(disparity: np.ndarray, margin: np.ndarray, picture: np.ndarray, jump: float) -> np.ndarray:
    """Give a pixel on the near side of a `jump` to the far side if that makes up most of its colour.

    Such a pixel mixes two surfaces. Matching hands it to the nearer one, since the edge moves with that.
    """
    out = disparity.copy()
    thread_map(
        lambda rows: _trim(disparity, margin, picture, float(jump), *rows, out), bands(len(out), _BAND)
    )
    return out


@bare_kernel
def _trim(
    disparity: np.ndarray,
    margin: np.ndarray,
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
                near, far = colour_at(picture, y - dy, x - dx), colour_at(picture, y + dy, x + dx)
                share, contrast = other_share(colour_at(picture, y, x), near, far, 1.0), plus(far, -1.0, near)
                lean = _GAMMA_LEAN * max(sum(contrast), 0) / (sum(near) + sum(far) + 1)
                weight, strength = 0.5 if dy and dx else 1.0, dot(contrast, contrast)
                evidence, weights = evidence + weight * strength * (share - _MOSTLY - lean), weights + weight
                if weight * strength * share > strongest:
                    strongest, behind = weight * strength * share, disparity[y + dy, x + dx]
            if evidence > weights * (_LEAST_EVIDENCE + _PER_MARGIN * margin[y, x]):
                out[y, x] = behind
