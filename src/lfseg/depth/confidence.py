"""The chance that a disparity is right.

The network's errors are log-logistic about the median that it expects, so the odds of being right are the
square of the tolerance over that median. It is too sure of blank and glossy surfaces, hence two more doubts.
"""

import numpy as np

from lfseg.depth.filters import blur, grown
from lfseg.depth.search_range import CoarseDepth

_RIGHT_WITHIN, _RIGHT_SHARE = 0.07, 0.02
# In tolerances: how much of the difference from the small copy counts as error, and the most that it can be.
_PER_DIFFERENCE, _MOST_DIFFERENCE = 0.5, 2.0
_EVEN_EVIDENCE = 0.06  # the weight of measurements at which the odds are even at best
_POOLING = 3.0  # pixels


def confidence_in(
    disparity: np.ndarray, error: np.ndarray, evidence: np.ndarray, coarse: CoarseDepth
) -> np.ndarray:
    """From the `error` that is expected, the weight of the `evidence`, and what the `coarse` match found."""
    tolerance = max(_RIGHT_WITHIN, _RIGHT_SHARE * float(np.ptp(np.percentile(disparity[::4, ::4], (1, 99)))))
    ends = np.stack([grown(each, coarse.disparity, 1) for each in (np.minimum, np.maximum)])
    for axis, side in enumerate(disparity.shape, 1):
        ends = ends.take(np.arange(side) * ends.shape[axis] // side, axis)
    other = np.clip(disparity, *ends)
    difference = blur(np.minimum(np.abs(disparity - other) / tolerance, _MOST_DIFFERENCE), _POOLING)
    against = np.square(error / tolerance) + np.square(_PER_DIFFERENCE * difference)
    return 1 / (1 + against + _EVEN_EVIDENCE / (blur(evidence, _POOLING) + 1e-6))
