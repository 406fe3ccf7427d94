"""The chance that a disparity is right.

The network's errors are log-logistic about the median that it expects, so the odds of being right are the
square of the tolerance over that median. It is too sure of blank and glossy surfaces, hence two more doubts.
"""

import numpy as np

from lfseg.core.masks import grown
from lfseg.depth.filters import blur
from lfseg.depth.search_range import CoarseDepth

_RIGHT_WITHIN, _RIGHT_SHARE = 0.07, 0.02
# In tolerances: how much of the difference from the small copy counts as error, and the most that it can be.
_PER_DIFFERENCE, _MOST_DIFFERENCE = 0.5, 2.0
_MOST_SLACK = 0.1  # pixels of parallax by which the small copy may be off itself
_EVEN_EVIDENCE = 0.06  # the weight of measurements at which the odds are even at best
_GOOD_EVIDENCE, _LEAST_LEFT = 2.0, 0.35  # good measurements leave only this share of the network's error
_POOLING = 3.0  # pixels


def confidence_in(
    disparity: np.ndarray, error: np.ndarray, evidence: np.ndarray, coarse: CoarseDepth
) -> np.ndarray:
    """From the `error` that is expected, the weight of the `evidence`, and what the `coarse` match found."""
    tolerance = max(_RIGHT_WITHIN, _RIGHT_SHARE * float(np.ptp(np.percentile(disparity[::4, ::4], (1, 99)))))
    slack = np.minimum(coarse.error, _MOST_SLACK) * np.float32(coarse.pixel)
    ends = np.stack([-grown(-coarse.disparity, 1) - slack, grown(coarse.disparity, 1) + slack])
    for axis, side in enumerate(disparity.shape, 1):
        ends = ends.take(np.arange(side) * ends.shape[axis] // side, axis)
    other = np.clip(disparity, *ends)
    difference = blur(np.minimum(np.abs(disparity - other) / tolerance, _MOST_DIFFERENCE), _POOLING)
    evidence = blur(evidence, _POOLING) + 1e-6
    error = error * (_LEAST_LEFT + (1 - _LEAST_LEFT) / (1 + evidence / _GOOD_EVIDENCE))
    against = np.square(error / tolerance) + np.square(_PER_DIFFERENCE * difference)
    return 1 / (1 + against + _EVEN_EVIDENCE / evidence)
