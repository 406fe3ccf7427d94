"""The decoder: a few tokens for the marks and the answers, which attend to the coarse map and it to them."""

from functools import partial
from typing import Any

import numpy as np

from lfseg.labelling.clicks.conversion.graph import Graph

_EPSILON, _MAP_EPSILON = 1e-5, 1e-6  # of the norms in the transformer, and of those between convolutions
_SCORE, _FIRST_MASK = 1, 2  # the places of those tokens


def decoder(graph: Graph, sizes: dict[str, Any]) -> dict[str, str]:
    """From the encoder's maps and the marks, to the ``logits`` and ``scores`` of four masks.

    The marks' ``places`` and the coarse map's ``centres`` are ``(x, y)`` from 0 to 1. Each row of ``kinds``
    has a 1 at its mark's kind. The logits of an ``earlier`` mask count only if ``goes_on`` is 1.
    """
    width, layers = sizes["prompt_encoder_config"]["hidden_size"], sizes["mask_decoder_config"]
    coarse = graph("Add", graph.input("coarse", None, None, width), _earlier(graph))
    tokens, image = _transformer(graph, _tokens(graph), graph("Reshape", coarse, [1, -1, width]), layers)
    image = _doubled(graph, graph("Reshape", image, graph("Shape", coarse)), "upscale_conv1", "middle")
    image = graph("Gelu", graph.norm(image, "mask_decoder.upscale_layer_norm", _MAP_EPSILON))
    image = graph("Gelu", _doubled(graph, image, "upscale_conv2", "fine"))

    def answer(token: int, name: str) -> str:
        return graph.perceptron(graph("Gather", tokens, token, axis=1), f"mask_decoder.{name}", "Relu")

    masks = range(layers["num_multimask_outputs"] + 1)
    filters = graph(
        "Concat", *(answer(_FIRST_MASK + at, f"output_hypernetworks_mlps.{at}") for at in masks), axis=0
    )
    logits = graph("Gemm", filters, graph("Flatten", image, axis=2), transB=1)
    return {
        "logits": graph("Reshape", logits, graph("Concat", [-1], graph("Shape", image, end=2), axis=0)),
        "scores": graph("Reshape", graph("Sigmoid", answer(_SCORE, "iou_prediction_head")), [-1]),
    }


def _waves(graph: Graph, places: Any, name: str) -> str:
    """Places from 0 to 1 as sines and cosines of random frequencies."""
    frequencies = graph.weights[f"{name}.positional_embedding"]
    phases = graph("MatMul", graph("Sub", places, 0.5), 4 * np.pi * frequencies)
    return graph("Concat", graph("Sin", phases), graph("Cos", phases), axis=-1)


def _tokens(graph: Graph) -> str:
    """Those for the answers, one for each mark, and one that ends the marks."""
    kinds = graph.weights["prompt_encoder.point_embed.weight"]
    marks = graph(
        "Add",
        _waves(graph, graph.input("places", "marks", 2), "prompt_encoder.shared_embedding"),
        graph("MatMul", graph.input("kinds", "marks", len(kinds)), kinds),
    )
    answers = [
        graph.weights[f"mask_decoder.{name}.weight"]
        for name in ("obj_score_token", "iou_token", "mask_tokens")
    ]
    end = graph.weights["prompt_encoder.not_a_point_embed.weight"]
    return graph("Unsqueeze", graph("Concat", *answers, marks, end, axis=0), [0])


def _earlier(graph: Graph) -> str:
    """What an earlier mask adds to the coarse map, or else what says that there is none."""
    x, name = graph("Unsqueeze", graph.input("earlier", None, None), [2]), "prompt_encoder.mask_embed"
    for turn in 1, 2:
        planes = graph("Unsqueeze", graph("Transpose", x, perm=[2, 0, 1]), [0])
        planes = graph("Conv", planes, *graph.layer(f"{name}.conv{turn}"), strides=[2, 2])
        x = graph("Transpose", graph("Squeeze", planes, [0]), perm=[1, 2, 0])
        x = graph("Gelu", graph.norm(x, f"{name}.layer_norm{turn}", _MAP_EPSILON))
    (weight, bias), none = (
        graph.layer(f"{name}.conv3"),
        graph.weights["prompt_encoder.no_mask_embed.weight"][0],
    )
    goes_on = graph.input("goes_on", 1)
    shift = graph("Add", graph("Mul", goes_on, bias - none), none)
    return graph("Add", graph("MatMul", graph("Mul", x, goes_on), weight.squeeze().T), shift)


def _transformer(graph: Graph, marks: str, image: str, sizes: dict[str, Any]) -> tuple[str, str]:
    centres = graph.input("centres", 1, None, 2)
    places, norm = _waves(graph, centres, "shared_image_embedding"), partial(graph.norm, epsilon=_EPSILON)

    def attended(name: str, *inputs: str) -> str:
        query, key, value = (
            graph.linear(x, f"{name}.{part}_proj") for x, part in zip(inputs, "qkv", strict=True)
        )
        return graph.linear(
            graph.attention(query, key, value, sizes["num_attention_heads"]), f"{name}.o_proj"
        )

    def looking(name: str, tokens: str, placed: str) -> str:
        return graph("Add", tokens, attended(name, graph("Add", tokens, marks), placed, image))

    tokens, whole = marks, "mask_decoder.transformer"
    for turn in range(sizes["num_hidden_layers"]):
        name, placed = f"{whole}.layers.{turn}", graph("Add", image, places)
        if turn:
            asking = graph("Add", tokens, marks)
            tokens = graph("Add", tokens, attended(f"{name}.self_attn", asking, asking, tokens))
        else:
            tokens = attended(f"{name}.self_attn", tokens, tokens, tokens)
        tokens = norm(tokens, f"{name}.layer_norm1")
        tokens = norm(looking(f"{name}.cross_attn_token_to_image", tokens, placed), f"{name}.layer_norm2")
        tokens = norm(
            graph("Add", tokens, graph.perceptron(tokens, f"{name}.mlp", "Relu")), f"{name}.layer_norm3"
        )
        told = attended(f"{name}.cross_attn_image_to_token", placed, graph("Add", tokens, marks), tokens)
        image = norm(graph("Add", image, told), f"{name}.layer_norm4")
    tokens = looking(f"{whole}.final_attn_token_to_image", tokens, graph("Add", image, places))
    return norm(tokens, f"{whole}.layer_norm_final_attn"), image


def _doubled(graph: Graph, image: str, name: str, finer: str) -> str:
    """A transposed convolution, which makes a 2x2 block of each token, plus the encoder's `finer` map."""
    weight, bias = graph.layer(f"mask_decoder.{name}")
    blocks = graph.affine(image, weight.transpose(2, 3, 1, 0).reshape(-1, len(weight)), np.tile(bias, 4))
    rows = graph("Transpose", graph("Reshape", blocks, [0, 0, 2, -1]), perm=[0, 2, 1, 3])
    finer = graph.input(finer, None, None, len(bias))
    return graph("Add", graph("Reshape", rows, graph("Shape", finer)), finer)
