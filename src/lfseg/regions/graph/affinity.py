"""How likely it is that two neighbouring regions belong to different objects (equations 7 to 13)."""

from pathlib import Path

import numpy as np

from lfseg.core.logarithms import rough_exp2, rough_log2
from lfseg.regions.graph.cues import Cues, batches_of_cues
from lfseg.regions.graph.network import outputs
from lfseg.regions.graph.regions import Graph

#: Written by ``python -m training regions``.
NETWORK = Path(__file__).with_name("affinity.npz")

_SUREST = 16  # bits, which leaves every distance above 0 in float32


def parting_odds(graph: Graph, product: bool = True, network: Path = NETWORK) -> np.ndarray:
    """For each edge, the odds that it parts two objects, as float32.

    Without `product`, being alike in either appearance or depth is enough.
    """
    bits = [np.empty(0, np.float32)]
    for cues in batches_of_cues(graph):
        readings = [cues] if product else [_without(cues, "appearance"), _without(cues, "depth")]
        bits.append(np.min([outputs(network, each.inputs()) for each in readings], axis=0))
    return rough_exp2(np.concatenate(bits).clip(-_SUREST, _SUREST))


def parting_chances(graph: Graph, product: bool = True) -> np.ndarray:
    """The `parting_odds` as chances."""
    return 1 - 1 / (1 + parting_odds(graph, product))


def merge_distances(graph: Graph, product: bool = True, network: Path = NETWORK) -> np.ndarray:
    """The surprise, in bits, if the two regions are one object. Unlike a chance, it ranks sure edges too."""
    return rough_log2(1 + parting_odds(graph, product, network))


def _without(cues: Cues, kind: str) -> Cues:
    return cues._replace(**{kind: [np.zeros_like(cue) for cue in getattr(cues, kind)]})
