"""A small network that turns cues into odds, with equal bits on any processor."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.logarithms import rough_log2

_LANES = 256  # cases that go through a layer together


def compressed(cues: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """``(cues, n)`` float32 inputs, from cues of 0 or more in which 1 is about the least that matters."""
    inputs = np.array(cues, np.float32)
    inputs += 1
    return rough_log2(inputs)


@cache
def layers(path: Path) -> list[np.ndarray]:
    """The weights in a file, each ``(outputs, inputs + 1)`` float32 with the bias last."""
    with np.load(path) as stored:
        return list(stored.values())


def outputs(path: Path, inputs: np.ndarray) -> np.ndarray:
    """For ``(k, n)`` float32 inputs, the n logarithms to base 2 of the odds that a file's network gives."""
    for depth, weights in enumerate(layers(path)):
        values = np.empty((len(weights), inputs.shape[1]), np.float32)
        _layer(np.maximum(inputs, 0, out=inputs) if depth else inputs, weights, values)
        inputs = values
    return inputs[0]


@bare_kernel
def _layer(inputs: np.ndarray, weights: np.ndarray, outputs: np.ndarray) -> None:
    """A product of matrices, summed in one order: a library's would depend on the processor."""
    for start in range(0, inputs.shape[1], _LANES):
        for j in range(len(weights)):
            output, w = outputs[j][start : start + _LANES], weights[j]
            for i in range(len(output)):
                output[i] = w[-1]
            for k in range(0, len(inputs) - 3, 4):  # four at a time, which spares loading and storing the sum
                a, b, c, d = (
                    inputs[k][start:],
                    inputs[k + 1][start:],
                    inputs[k + 2][start:],
                    inputs[k + 3][start:],
                )
                wa, wb, wc, wd = w[k], w[k + 1], w[k + 2], w[k + 3]
                for i in range(len(output)):
                    output[i] = output[i] + wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
            for k in range(len(inputs) // 4 * 4, len(inputs)):
                row, weight = inputs[k][start : start + _LANES], w[k]
                for i in range(len(output)):
                    output[i] += weight * row[i]
