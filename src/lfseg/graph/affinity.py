"""How likely it is that two neighbouring regions belong to different objects (equations 7 to 13).

A small network weighs their cues. ``python -m benchmarks.fit_affinity`` fits it, and writes `NETWORK`.
"""

from functools import cache
from pathlib import Path

import numpy as np

from lfseg.core.kernels import bare_kernel
from lfseg.core.logarithms import rough_exp2, rough_log2
from lfseg.graph.cues import Cues, batches_of_cues
from lfseg.graph.regions import Graph

NETWORK = Path(__file__).with_name("network.npz")
_LEAST_CHANCE = 0.02
_LANES = 256  # edges that go through a layer together


def parting_chances(graph: Graph, product: bool = True) -> np.ndarray:
    """For each edge, the chance that it parts two objects, as float32.

    Without `product`, appearance and depth are judged apart, and being alike in either is enough.
    """
    odds = [np.empty(0, np.float32)]
    for cues in batches_of_cues(graph):
        if product:
            odds.append(_odds(cues))
        else:
            alike = cues._replace(appearance=_blank(cues.appearance)), cues._replace(depth=_blank(cues.depth))
            odds.append(np.minimum(*map(_odds, alike)))
    return _LEAST_CHANCE + 1 / (1 + 1 / np.concatenate(odds))


def network_inputs(cues: Cues) -> np.ndarray:
    """``(cues, edges)`` float32."""
    inputs = np.array([cue for kind in cues for cue in kind], np.float32)
    inputs += 1
    return rough_log2(inputs)


@cache
def layers() -> list[np.ndarray]:
    """The weights, each ``(outputs, inputs + 1)`` with the bias last."""
    with np.load(NETWORK) as stored:
        return list(stored.values())


def _odds(cues: Cues) -> np.ndarray:
    values, network = network_inputs(cues), layers()
    for weights in network:
        inputs, values = values, np.empty((len(weights), values.shape[1]), np.float32)
        _layer(inputs, weights, values)
        if weights is not network[-1]:
            np.maximum(values, 0, out=values)
    return rough_exp2(values[0].clip(-30, 30))


def _blank(cues: list[np.ndarray]) -> list[np.ndarray]:
    return [np.zeros_like(cue) for cue in cues]


@bare_kernel
def _layer(inputs: np.ndarray, weights: np.ndarray, outputs: np.ndarray) -> None:
    """A product of matrices, summed in one order: a library's would depend on the processor."""
    for start in range(0, inputs.shape[1], _LANES):
        for j in range(len(weights)):
            output, w = outputs[j][start : start + _LANES], weights[j]
            for i in range(len(output)):
                output[i] = w[-1]
            for k in range(len(inputs)):
                row, weight = inputs[k][start : start + _LANES], w[k]
                for i in range(len(output)):
                    output[i] += weight * row[i]
