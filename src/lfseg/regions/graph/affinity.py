"""How likely it is that two neighbouring regions belong to different objects (equations 7 to 13)."""

from functools import reduce
from pathlib import Path

import numpy as np

from lfseg.core.logarithms import rough_exp2, rough_log2
from lfseg.regions.graph.cues import APPEARANCE, DEPTH, map_cues
from lfseg.regions.graph.network import compressed, outputs
from lfseg.regions.graph.regions import Graph

#: Written by ``python -m training regions``.
NETWORK = Path(__file__).with_name("affinity.npz")

_SUREST = 16  # bits, which leaves every distance above 0 in float32


def parting_odds(graph: Graph, product: bool = True, network: Path = NETWORK) -> np.ndarray:
    """For each edge, the odds that it parts two objects, as float32.

    Without `product`, being alike in either appearance or depth is enough.
    """

    def bits(cues: np.ndarray) -> np.ndarray:
        readings = [cues] if product else [_without(cues, APPEARANCE), _without(cues, DEPTH)]
        return reduce(np.minimum, [outputs(network, compressed(each)) for each in readings])

    return rough_exp2(
        np.concatenate([np.empty(0, np.float32), *map_cues(bits, graph)]).clip(-_SUREST, _SUREST)
    )


def parting_chances(graph: Graph, product: bool = True) -> np.ndarray:
    """The `parting_odds` as chances."""
    return 1 - 1 / (1 + parting_odds(graph, product))


def merge_distances(graph: Graph, product: bool = True, network: Path = NETWORK) -> np.ndarray:
    """The surprise, in bits, if the two regions are one object. Unlike a chance, it ranks sure edges too."""
    return rough_log2(1 + parting_odds(graph, product, network))


def _without(cues: np.ndarray, kind: slice) -> np.ndarray:
    cues = cues.copy()
    cues[kind] = 0
    return cues
