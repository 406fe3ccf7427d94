"""The small network that weighs an object's cues against its rival's. `training.tracking` makes it."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

NETWORK = Path(__file__).with_name("judge.onnx")


def judged(cues: np.ndarray) -> np.ndarray:
    """The logits that the pixels of a box are an object's."""
    return _session().run(None, {"cues": cues[None]})[0][0, 0]


@cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
    return onnxruntime.InferenceSession(NETWORK, options, ["CPUExecutionProvider"])
