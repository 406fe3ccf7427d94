"""The odds that each region belongs to each label.

A small network weighs the cues. A short stroke shows little of an object's colours and nothing of its slant,
so a second network weighs them again, knowing each label from what the first one gave it. Both count.
"""

from pathlib import Path

import numpy as np
import scipy

from lfseg.core.progress import Progress, report
from lfseg.labelling.coarse import cues
from lfseg.labelling.coarse.expansion import STAGE
from lfseg.labelling.coarse.level import Level
from lfseg.regions.graph.network import outputs

#: Written by ``python -m training scribbles``.
NETWORKS = [Path(__file__).with_name(f"{name}.npz") for name in ("first", "second")]


def claims(level: Level, strokes: np.ndarray, progress: Progress = None) -> np.ndarray:
    """``(labels, regions)`` logarithms of odds, from the area that each label's strokes cover in each."""
    connection, held, odds = cues.connection(level, strokes), strokes, []
    for turn, network in enumerate(NETWORKS, 1):
        report(progress, STAGE, turn / (len(NETWORKS) + 1))
        odds.append(weigh(network, cues.inputs(connection, cues.likeness(level, held))[0]))
        held = strokes + scipy.special.expit(odds[-1]) * level.area
    return np.mean(odds, axis=0)


def weigh(network: Path, inputs: np.ndarray) -> np.ndarray:
    """The natural logarithms of the odds that one network gives."""
    return np.log(2) * outputs(network, inputs.reshape(len(inputs), -1)).reshape(inputs.shape[1:])
