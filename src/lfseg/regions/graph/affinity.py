"""How likely it is that two neighbouring regions belong to different objects (equations 7 to 13)."""

from pathlib import Path

import numpy as np

from lfseg.core.logarithms import rough_exp2
from lfseg.regions.graph.cues import Cues, batches_of_cues
from lfseg.regions.graph.network import outputs
from lfseg.regions.graph.regions import Graph

#: Written by ``python -m benchmarks.fitting.affinity``.
NETWORK = Path(__file__).with_name("affinity.npz")

_DOUBT, _HALF_DOUBT = 0.1, 20.0  # the most that an edge in colour adds, and the Lab at which it adds half


def parting_chances(graph: Graph, product: bool = True) -> np.ndarray:
    """For each edge, the chance that it parts two objects, as float32.

    Without `product`, being alike in either appearance or depth is enough.
    """
    log_odds = [np.empty(0, np.float32)]
    for cues in batches_of_cues(graph):
        readings = [cues] if product else [_without(cues, "appearance"), _without(cues, "depth")]
        log_odds.append(np.min([outputs(NETWORK, each.inputs()) for each in readings], axis=0))
    return 1 / (1 + rough_exp2(-np.concatenate(log_odds).clip(-30, 30)))


def merge_distances(graph: Graph, product: bool = True) -> np.ndarray:
    """The `parting_chances`, with some doubt across any strong edge in colour.

    The network takes one for print where depth is smooth, but an object may lie flat against a wall.
    """
    edges = graph.edges
    squared = (edges["lighter"] ** 2 + edges["redder"] ** 2 + edges["yellower"] ** 2) / edges["length"] ** 2
    return parting_chances(graph, product) + product * _DOUBT * squared / (squared + _HALF_DOUBT**2)


def _without(cues: Cues, kind: str) -> Cues:
    return cues._replace(**{kind: [np.zeros_like(cue) for cue in getattr(cues, kind)]})
