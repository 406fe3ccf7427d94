"""How likely it is that two neighbouring regions belong to different objects (equations 7 to 13)."""

from pathlib import Path

import numpy as np

from lfseg.core.logarithms import rough_exp2
from lfseg.graph.cues import Cues, batches_of_cues
from lfseg.graph.network import outputs
from lfseg.graph.regions import Graph

#: Written by ``python -m benchmarks.fitting.affinity``.
NETWORK = Path(__file__).with_name("affinity.npz")


def parting_chances(graph: Graph, product: bool = True) -> np.ndarray:
    """For each edge, the chance that it parts two objects, as float32.

    Without `product`, being alike in either appearance or depth is enough.
    """
    log_odds = [np.empty(0, np.float32)]
    for cues in batches_of_cues(graph):
        readings = [cues] if product else [_without(cues, "appearance"), _without(cues, "depth")]
        log_odds.append(np.min([outputs(NETWORK, each.inputs()) for each in readings], axis=0))
    return 1 / (1 + rough_exp2(-np.concatenate(log_odds).clip(-30, 30)))


def _without(cues: Cues, kind: str) -> Cues:
    return cues._replace(**{kind: [np.zeros_like(cue) for cue in getattr(cues, kind)]})
