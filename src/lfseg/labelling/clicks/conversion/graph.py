"""An ONNX graph that is written down one operator at a time, with the layers that both graphs use."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_DOMAINS = {"": 20, "com.microsoft": 1}  # with the version of each
_IR_VERSION = 9
_SMALL = 1024  # numbers, up to which a constant stays in the graph's own file


class Graph:
    """A value in it is known by its name. Features lie along the last axis, unless a layer says otherwise."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = weights
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._names: dict[tuple[Any, ...], str] = {}
        self._constants: dict[str, np.ndarray] = {}

    def input(self, name: str, *shape: int | str | None) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """The result of an operator. An input that is no name is a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, values: Any) -> str:
        """The same weights get the same name, so that they are stored once."""
        values = np.asarray(values)
        values = values.astype("<f4" if values.dtype.kind == "f" else "<i8", copy=False)
        name = self._names.setdefault(
            (values.ctypes.data, values.shape, values.strides), f"constant{len(self._names)}"
        )
        self._constants.setdefault(name, values)
        return name

    def layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A layer's weight and its bias."""
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def affine(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        return self("Add", self("MatMul", x, weight.reshape(len(weight), -1).T), bias)

    def linear(self, x: str, name: str) -> str:
        """A linear layer, or a convolution of one pixel."""
        return self.affine(x, *self.layer(name))

    def norm(self, x: str, name: str, epsilon: float) -> str:
        return self("LayerNormalization", x, *self.layer(name), epsilon=epsilon)

    def perceptron(self, x: str, name: str, activation: str) -> str:
        hidden = [
            each[: -len(".bias")]
            for each in self.weights
            if each.startswith(f"{name}.layers.") and each.endswith(".bias")
        ]
        for layer in f"{name}.proj_in", *sorted(hidden):
            x = self(activation, self.linear(x, layer))
        return self.linear(x, f"{name}.proj_out")

    def attention(self, query: str, key: str, value: str, heads: int) -> str:
        """Of ``(batch, tokens, features)``. onnxruntime's own operator never holds all scores at once."""
        return self("MultiHeadAttention", query, key, value, num_heads=heads, domain="com.microsoft")

    def save(self, path: Path, results: Mapping[str, str]) -> None:
        """The large constants go into a file beside it, which onnxruntime maps and need not parse."""
        nodes = [helper.make_node("Identity", [value], [name]) for name, value in results.items()]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in results]
        tensors = []
        with path.with_suffix(".weights").open("wb") as file:
            for name, values in self._constants.items():
                if values.size <= _SMALL:
                    tensors.append(numpy_helper.from_array(values, name))
                    continue
                place = {"location": Path(file.name).name, "offset": file.tell(), "length": values.nbytes}
                tensor = TensorProto(name=name, dims=values.shape, data_type=TensorProto.FLOAT)
                tensor.data_location = TensorProto.EXTERNAL
                for key, value in place.items():
                    tensor.external_data.add(key=key, value=str(value))
                tensors.append(tensor)
                file.write(values.tobytes())
        graph = helper.make_graph(self._nodes + nodes, path.stem, self._inputs, outputs, tensors)
        domains = [helper.make_opsetid(*each) for each in _DOMAINS.items()]
        path.write_bytes(
            helper.make_model(graph, opset_imports=domains, ir_version=_IR_VERSION).SerializeToString()
        )
