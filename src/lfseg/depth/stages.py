"""The network's convolutions, which onnxruntime runs, and how any stage is shared among the cores.

Arrays are ``(channels, H, W)``. Each session has one thread and each call a fixed band of rows, so results do
not depend on the number of threads, and what a stage holds in between stays in the processor's cache.
"""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lfseg.core.threads import bands, thread_map

WEIGHTS, GRAPHS = (Path(__file__).with_name(f"{name}.npz") for name in ("weights", "stages"))

_ROWS, _PIXELS, _LEAST_PIXELS = 32, 1 << 15, 2048  # a band has at least so many rows, or so many pixels
_loading = threading.Lock()


@cache
def weights() -> dict[str, np.ndarray]:
    """All the network's weights, by their names in `training.network`."""
    with np.load(WEIGHTS) as stored:
        return dict(stored)


def head(name: str) -> np.ndarray:
    """A 1x1 convolution as ``(outputs, inputs + 1)`` float32, with the bias last."""
    return np.column_stack([weights()[f"{name}.weight"][..., 0, 0], weights()[f"{name}.bias"]]).astype(
        np.float32
    )


@cache
def _session(name: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # each would keep its peak for good
    with np.load(GRAPHS) as stored:
        graph, names = stored[name].tobytes(), stored[f"{name} weights"].tolist()
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(weights()[each].astype(np.float32)) for each in names]
    options.add_external_initializers(names, values)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def convolve(name: str, *inputs: np.ndarray) -> list[np.ndarray]:
    """The outputs of one of `training.network.Network.stages`."""
    with _loading:
        session = _session(name)
    return [each[0] for each in session.run(None, {f"input{k}": each[None] for k, each in enumerate(inputs)})]


def banded(
    stage: Callable[..., Sequence[np.ndarray]], inputs: Sequence[np.ndarray], reach: int
) -> list[np.ndarray]:
    """``stage(*inputs)``, a band at a time. Its outputs may depend on rows up to `reach` away.

    Rows are those of the first input. Other arrays may have half as many, if `reach` is even.
    """
    height, width = inputs[0].shape[-2:]
    outputs: list[np.ndarray] = []
    first = threading.Lock()

    def work(band: tuple[int, int]) -> None:
        start, stop = max(band[0] - reach, 0), min(band[1] + reach, height)
        parts = stage(*(np.ascontiguousarray(_rows(each, start, stop, height)) for each in inputs))
        with first:
            if not outputs:
                shapes = [
                    (len(part), part.shape[1] * height // (stop - start), part.shape[2]) for part in parts
                ]
                outputs.extend(np.empty(shape, part.dtype) for shape, part in zip(shapes, parts, strict=True))
        for output, part in zip(outputs, parts, strict=True):
            _rows(output, *band, height)[:] = _rows(part, band[0] - start, band[1] - start, stop - start)

    rows = max(_ROWS, 4 * reach, _PIXELS // width)
    count = 2 * -(-height // (2 * rows)) if height * width > _LEAST_PIXELS else 1  # even, for two cores
    thread_map(work, bands(height, 4 * -(-height // (4 * count))))
    return outputs


def _rows(array: np.ndarray, start: int, stop: int, height: int) -> np.ndarray:
    own = array.shape[-2]
    return array[..., start * own // height : stop * own // height, :]
