"""The encoder: a Hiera transformer (Ryali et al. 2023), and the maps that it gives at three scales.

A map is ``(height, width, features)``.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from lfseg.labelling.clicks.conversion.graph import Graph

_TRUNK = "vision_encoder.backbone"
_STRIPS = 8


def encoder(graph: Graph, sizes: dict[str, Any]) -> dict[str, str]:
    """From ``pixels``, ``(1, 3, side, side)``, to the maps ``fine``, ``middle`` and ``coarse``."""
    trunk, side = sizes["vision_config"]["backbone_config"], sizes["prompt_encoder_config"]["image_size"]
    pixels, side = graph.input("pixels", 1, 3, side, side), side // trunk["patch_stride"][0]
    patches = graph(
        "Conv",
        pixels,
        *graph.layer(f"{_TRUNK}.patch_embed.projection"),
        strides=trunk["patch_stride"],
        pads=2 * trunk["patch_padding"],
    )
    x = graph("Add", graph("Transpose", graph("Squeeze", patches, [0]), perm=[1, 2, 0]), _places(graph, side))
    # In the first two stages no window crosses a strip, and a strip at a time takes far less memory.
    rows = np.linspace(0, side, _STRIPS + 1, dtype=int)
    firsts = [_stage(graph, graph("Slice", x, [top], [end]), trunk, 0, side) for top, end in pairwise(rows)]
    seconds = [_stage(graph, strip, trunk, 1, side) for strip in firsts]
    stages = [graph("Concat", *strips, axis=0) for strips in (firsts, seconds)]
    for stage in 2, 3:
        stages.append(_stage(graph, stages[-1], trunk, stage, side := side // 2))
    return _neck(graph, stages, side // 2)


def _stage(graph: Graph, x: str, trunk: dict[str, Any], stage: int, side: int) -> str:
    """The blocks of one stage, on a map that is `side` wide. All stages but the first halve that."""
    counts, epsilon = trunk["blocks_per_stage"], trunk["layer_norm_eps"]
    for turn, block in enumerate(range(sum(counts[:stage]), sum(counts[: stage + 1]))):
        halves = stage > 0 and turn == 0  # such a block still has the windows of the stage before
        window = trunk["window_size_per_stage"][stage - halves]
        window = side if block in trunk["global_attention_blocks"] else window
        heads = trunk["num_attention_heads_per_stage"][stage]
        x = _block(graph, x, f"{_TRUNK}.blocks.{block}", side, window, heads, halves, epsilon)
        side //= 1 + halves
    return x


def _places(graph: Graph, side: int) -> np.ndarray:
    """What tells each token where it is: a small map that is enlarged bicubically, and a tile."""
    small, tile = (
        np.moveaxis(graph.weights[f"{_TRUNK}.pos_embed{kind}"][0], 0, 2) for kind in ("", "_window")
    )
    count = len(small)
    taps = np.arange(-2, count + 2)
    far = abs((np.arange(side)[:, None] + 0.5) * count / side - 0.5 - taps).clip(max=2)
    cubic = np.where(far < 1, (1.25 * far - 2.25) * far**2 + 1, -0.75 * (far - 1) * (far - 2) ** 2)
    spread = cubic @ np.eye(count)[taps.clip(0, count - 1)]
    repeats = side // len(tile)
    return np.einsum("yi,xj,ijc->yxc", spread, spread, small, optimize=True) + np.tile(
        tile, (repeats, repeats, 1)
    )


def _block(
    graph: Graph, x: str, name: str, side: int, window: int, heads: int, halves: bool, epsilon: float
) -> str:
    normed, count = graph.norm(x, f"{name}.layer_norm1", epsilon), -(-side // window)
    if padding := count * window - side:
        padded = graph("Pad", normed, [0, 0, 0, padding, padding, 0])
    weights, biases = (np.split(each, 3) for each in graph.layer(f"{name}.attn.qkv"))
    windows = _windows(graph, padded if padding else normed, count, window, weights[0].shape[1])
    query, key, value = (graph.affine(windows, *each) for each in zip(weights, biases, strict=True))
    width = len(biases[0])
    if halves:
        x = _halved(graph, graph.linear(normed, f"{name}.proj"), side, width)
        query = graph("Reshape", _halved(graph, query, window, width), [-1, window**2 // 4, width])
        side, window = side // 2, window // 2
    seen = graph("Reshape", graph.attention(query, key, value, heads), [-1, count, window, window, width])
    seen = graph("Reshape", graph("Transpose", seen, perm=[0, 2, 1, 3, 4]), [-1, count * window, width])
    if padding:
        seen = graph("Slice", seen, [0, 0], [side, side])
    x = graph("Add", x, graph.linear(seen, f"{name}.attn.proj"))
    return graph(
        "Add", x, graph.perceptron(graph.norm(x, f"{name}.layer_norm2", epsilon), f"{name}.mlp", "Gelu")
    )


def _windows(graph: Graph, x: str, count: int, window: int, width: int) -> str:
    """A map that is `count` windows wide, as ``(windows, tokens, features)``."""
    tiled = graph("Transpose", graph("Reshape", x, [-1, window, count, window, width]), perm=[0, 2, 1, 3, 4])
    return graph("Reshape", tiled, [-1, window**2, width])


def _halved(graph: Graph, x: str, side: int, width: int) -> str:
    """The largest of each 2x2 block, in rows of `side` tokens."""
    rows = graph("ReduceMax", graph("Reshape", x, [-1, 2, side * width]), [1], keepdims=0)
    return graph(
        "Reshape", graph("ReduceMax", graph("Reshape", rows, [-1, 2, width]), [1]), [-1, side // 2, width]
    )


def _neck(graph: Graph, stages: list[str], last_side: int) -> dict[str, str]:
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
    top, twice = graph.linear(stages[3], lateral[3]), np.arange(last_side).repeat(2)
    coarse = graph(
        "Add",
        graph.linear(stages[2], lateral[2]),
        graph("Gather", graph("Gather", top, twice), twice, axis=1),
    )
    return maps | {"coarse": graph("Add", coarse, graph.weights["no_memory_embedding"])}
