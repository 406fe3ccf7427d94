"""Turn the published weights of SAM 2.1 (Ravi et al. 2024) into two ONNX graphs. That happens once."""

import json
from pathlib import Path

from safetensors.numpy import load_file

from lfseg.labelling.clicks.conversion.decoder import decoder
from lfseg.labelling.clicks.conversion.encoder import encoder
from lfseg.labelling.clicks.conversion.graph import Graph


def convert(settings: Path, weights: Path, folder: Path) -> None:
    """Write ``encoder.onnx`` and ``decoder.onnx``, each with a file of its weights, into a new folder."""
    sizes = json.loads(settings.read_bytes())
    if sizes["model_type"] not in ("sam2", "sam2_video"):
        raise ValueError(f"it is a model of the kind {sizes['model_type']!r}")
    values = {name: each.astype("f4", copy=False) for name, each in load_file(weights).items()}
    folder.mkdir()
    for part in encoder, decoder:
        graph = Graph(values)
        graph.save(folder / f"{part.__name__}.onnx", part(graph, sizes))
