"""Write the network's stages as ONNX graphs: ``python -m training.export``.

The graphs name their weights and do not hold them, so only a change of the architecture calls for this.
"""

import io

import numpy as np
import onnx
import torch

from lfseg.depth.stages import GRAPHS
from training.network import Network

_OPSET = 17


class _Stage(Network):
    def __init__(self, name):
        super().__init__()
        self.forward, self.inputs = self.stages()[name]


def graph(name):
    """One stage as an ONNX model."""
    stage, file = _Stage(name), io.BytesIO()
    for parameter in stage.parameters():
        torch.nn.init.normal_(parameter)  # the exporter would merge equal ones
    inputs = {
        f"input{k}": torch.zeros(1, width, 8 >> at, 8 >> at) for k, (width, at) in enumerate(stage.inputs)
    }
    sides = {
        key: {2: f"height{at}", 3: f"width{at}"} for key, (_, at) in zip(inputs, stage.inputs, strict=True)
    }
    options = {"input_names": list(inputs), "dynamic_axes": sides, "opset_version": _OPSET, "dynamo": False}
    torch.onnx.export(stage, tuple(inputs.values()), file, **options)
    model = onnx.load_from_string(file.getvalue())
    for weights in model.graph.initializer:
        onnx.external_data_helper.set_external_data(weights, "weights")
        weights.ClearField("raw_data")
    return model


def main():
    arrays = {}
    for name in Network().stages():
        model = graph(name)
        arrays[name] = np.frombuffer(model.SerializeToString(), np.uint8)
        arrays[f"{name} weights"] = np.array([each.name for each in model.graph.initializer])
    np.savez_compressed(GRAPHS, **arrays)


if __name__ == "__main__":
    main()
