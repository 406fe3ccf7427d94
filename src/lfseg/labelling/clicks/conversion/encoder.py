"""The encoder: a Hiera transformer (Ryali et al. 2023), and the maps that it gives at three scales.

A map is ``(height, width, features)``.
"""

from typing import Any

import numpy as np

from lfseg.labelling.clicks.conversion.graph import Graph

_TRUNK = "vision_encoder.backbone"
_STRIPS = 7
_TILE = 8  # tokens of the first stage. A picture is a whole number of these high and wide.


def encoder(graph: Graph, sizes: dict[str, Any]) -> dict[str, str]:
    """From ``pixels``, ``(1, 3, height, width)``, to the maps ``fine``, ``middle`` and ``coarse``."""
    trunk = sizes["vision_config"]["backbone_config"]
    patches = graph(
        "Conv",
        graph.input("pixels", 1, 3, "height", "width"),
        *graph.layer(f"{_TRUNK}.patch_embed.projection"),
        strides=trunk["patch_stride"],
        pads=2 * trunk["patch_padding"],
    )
    x = _placed(graph, graph("Transpose", graph("Squeeze", patches, [0]), perm=[1, 2, 0]))
    # In the first two stages no window crosses a strip, and a strip at a time takes far less memory.
    height = graph("Shape", x, end=1)
    rows = [
        graph("Mul", graph("Div", graph("Mul", height, turn), _STRIPS * _TILE), _TILE)
        for turn in range(_STRIPS + 1)
    ]
    firsts = [_stage(graph, graph("Slice", x, *rows[at : at + 2]), trunk, 0) for at in range(_STRIPS)]
    seconds = [_stage(graph, strip, trunk, 1) for strip in firsts]
    stages = [graph("Concat", *strips, axis=0) for strips in (firsts, seconds)]
    for stage in 2, 3:
        stages.append(_stage(graph, stages[-1], trunk, stage))
    return _neck(graph, stages)


def _placed(graph: Graph, x: str) -> str:
    """With what tells each token where it is: a small map that is enlarged bicubically, and a tile."""
    small, tile = (
        np.moveaxis(graph.weights[f"{_TRUNK}.pos_embed{kind}"][0], 0, 2) for kind in ("", "_window")
    )
    count, shape = len(small), graph("Shape", x)
    down, across = (  # as products, since Resize would take a tenth of the encoder's time
        graph("Resize", np.eye(count), "", "", graph("Concat", side, [count], axis=0), mode="cubic")
        for side in (graph("Shape", x, end=1), graph("Shape", x, start=1, end=2))
    )
    enlarged = graph("MatMul", down, graph("Flatten", graph("MatMul", across, small)))
    return graph(
        "Sum", x, graph("Reshape", enlarged, shape), graph("Tile", tile, graph("Div", shape, tile.shape))
    )


def _stage(graph: Graph, x: str, trunk: dict[str, Any], stage: int) -> str:
    """The blocks of one stage. All stages but the first halve the map."""
    counts, epsilon = trunk["blocks_per_stage"], trunk["layer_norm_eps"]
    for turn, block in enumerate(range(sum(counts[:stage]), sum(counts[: stage + 1]))):
        name, heads = f"{_TRUNK}.blocks.{block}", trunk["num_attention_heads_per_stage"][stage]
        normed = graph.norm(x, f"{name}.layer_norm1", epsilon)
        if halves := stage > 0 and turn == 0:  # such a block still has the windows of the stage before
            x = _halved(graph, graph.linear(normed, f"{name}.proj"))
        window = trunk["window_size_per_stage"][stage - halves]
        if block in trunk["global_attention_blocks"]:
            query, key, value = _projected(graph, normed, name, 1, -1)
            seen = graph("Reshape", graph.attention(query, key, value, heads), graph("Shape", x))
        elif (_TILE >> stage - halves) % window:
            padding = graph("Mod", graph("Neg", graph("Shape", normed, end=2)), window)
            padded = graph("Pad", normed, graph("Concat", [0, 0, 0], padding, [0], axis=0))
            seen = _in_windows(graph, padded, name, window, heads, halves)
            seen = graph("Slice", seen, [0, 0], graph("Shape", x, end=2))
        else:
            seen = _in_windows(graph, normed, name, window, heads, halves)
        x = graph("Add", x, graph.linear(seen, f"{name}.attn.proj"))
        normed = graph.norm(x, f"{name}.layer_norm2", epsilon)
        x = graph("Add", x, graph.perceptron(normed, f"{name}.mlp", "Gelu"))
    return x


def _projected(graph: Graph, x: str, name: str, *shape: int) -> list[str]:
    """A block's queries, keys and values, each as ``(*shape, features)``."""
    weights, biases = (np.split(each, 3) for each in graph.layer(f"{name}.attn.qkv"))
    x = graph("Reshape", x, [*shape, weights[0].shape[1]])
    return [graph.affine(x, *each) for each in zip(weights, biases, strict=True)]


def _in_windows(graph: Graph, x: str, name: str, window: int, heads: int, halves: bool) -> str:
    """Attention within each window of a map that is a whole number of them."""
    width, before = graph.weights[f"{name}.attn.qkv.weight"].shape // np.array([3, 1])
    columns = graph("Transpose", graph("Reshape", x, [0, -1, window * before]), perm=[1, 0, 2])
    query, key, value = _projected(graph, columns, name, -1, window**2)
    if halves:
        query = _halved(graph, graph("Reshape", query, [0, window, window, width]))
        query, window = graph("Reshape", query, [0, -1, width]), window // 2
    shape = graph("Concat", graph("Shape", columns, end=1), [-1, window * width], axis=0)
    seen = graph("Reshape", graph.attention(query, key, value, heads), shape)
    return graph("Reshape", graph("Transpose", seen, perm=[1, 0, 2]), [0, -1, width])


def _halved(graph: Graph, x: str) -> str:
    """The largest of each 2x2 block."""
    for axis in -3, -2:
        x = graph("Max", *(graph("Slice", x, [first], [1 << 30], [axis], [2]) for first in (0, 1)))
    return x


def _neck(graph: Graph, stages: list[str]) -> dict[str, str]:
    """The two finer maps each pass through two linear layers in a row, which are made one."""
    lateral, maps = [f"vision_encoder.neck.convs.{turn}" for turn in (3, 2, 1, 0)], {}
    for stage, name in enumerate(("fine", "middle")):
        (first, shift), (second, bias) = (
            graph.layer(lateral[stage]),
            graph.layer(f"mask_decoder.conv_s{stage}"),
        )
        maps[name] = graph.affine(
            stages[stage], second.squeeze() @ first.squeeze(), second.squeeze() @ shift + bias
        )
    top = graph("Resize", graph.linear(stages[3], lateral[3]), "", [2.0, 2.0, 1.0])
    coarse = graph("Add", graph.linear(stages[2], lateral[2]), top)
    return maps | {"coarse": graph("Add", coarse, graph.weights["no_memory_embedding"])}
