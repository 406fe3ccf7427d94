"""SAM 2.1 in onnxruntime: pictures and marks in, masks out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from PIL import Image

from lfseg.core.threads import thread_count
from lfseg.edits.prompts import Mark, MarkKind

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of the pictures that it was trained on
_FULL_SIDE = 1024  # which it was trained on
# Three quarters of the work, and a whole number of the model's windows. At 768, first clicks are worse.
_LESSER_SIDE = 896
_SMALL = 640  # pixels: the longest side of a picture that is studied at the lesser one
_SURE = 4.0  # the logit of a mask that the model did not make
_MAPS = ["fine", "middle", "coarse"]
_PROVIDERS = "CUDAExecutionProvider", "CPUExecutionProvider"


class Encoding(NamedTuple):
    """What the model makes of one picture."""

    size: tuple[int, int]
    maps: dict[str, np.ndarray]
    nbytes: int


class Masks(NamedTuple):
    """The model's four answers: its own choice, then a small, a middling and a large reading of the marks."""

    #: ``(4, side, side)`` float32 over the whole picture, above 0 inside.
    logits: np.ndarray
    #: ``(4,)``: the IoU that it expects of each.
    scores: np.ndarray


class Network:
    """The two graphs that a model was converted to. Any thread may use them."""

    def __init__(self, folder: Path) -> None:
        self._encoder, self._decoder = _session(folder / "encoder.onnx"), _session(folder / "decoder.onnx")

    def encode(self, picture: np.ndarray, full: bool = False) -> Encoding:
        """Nearly all of the model's work. A small picture is stretched less, unless `full`."""
        size = len(picture), picture.shape[1]
        side = _FULL_SIDE if full or max(size) > _SMALL else _LESSER_SIDE
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")  # or it keeps 400 MB
        maps = self._encoder.run(_MAPS, {"pixels": pixels(picture, side)[None]}, options)
        maps = [each.copy() for each in maps]  # which would hold on to that memory too
        return Encoding(size, dict(zip(_MAPS, maps, strict=True)), sum(each.nbytes for each in maps))

    def decode(self, encoding: Encoding, marks: Sequence[Mark], earlier: np.ndarray | None = None) -> Masks:
        """The masks for some marks, going on from the logits of an `earlier` answer, or from any mask."""
        side, cells = len(encoding.maps["fine"]), len(encoding.maps["coarse"])
        hint = np.zeros((side, side)) if earlier is None else earlier
        prompts = {
            "places": (np.reshape([(x, y) for y, x, _ in marks], (-1, 2)) + 0.5) / encoding.size[::-1],
            "centres": (np.indices((cells, cells))[::-1].reshape(2, -1).T[None] + 0.5) / cells,
            "kinds": np.eye(len(MarkKind))[[int(mark.kind) for mark in marks]],
            "earlier": _SURE * (2 * _resized(hint, side) - 1) if hint.dtype == bool else hint,
            "goes_on": [earlier is not None],
        }
        inputs = {name: np.asarray(values, np.float32) for name, values in prompts.items()}
        return Masks(*self._decoder.run(Masks._fields, inputs | encoding.maps))


def pixels(picture: np.ndarray, side: int) -> np.ndarray:
    """An ``(H, W, 3)`` uint8 picture as the model takes it: ``(3, side, side)`` float32."""
    planes = zip(np.moveaxis(picture, 2, 0), _MEAN, _SPREAD, strict=True)
    return np.stack([_resized((plane / 255 - mean) / spread, side) for plane, mean, spread in planes])


def _session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # depth may need the cores
    options.add_session_config_entry("session.disable_prepacking", "1")  # it costs more than it saves
    providers = [each for each in _PROVIDERS if each in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(path, options, providers)


def _resized(plane: np.ndarray, side: int) -> np.ndarray:
    return np.asarray(
        Image.fromarray(plane.astype(np.float32)).resize((side, side), Image.Resampling.BILINEAR)
    )
