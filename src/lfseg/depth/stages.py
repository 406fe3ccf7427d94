"""The network's weights, and its stages of convolutions, by the names that `training.network` gives them."""

from functools import cache
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from lfseg.depth.convolution import Layer, convolve, layer
from lfseg.depth.stack import SCALES

WEIGHTS = Path(__file__).with_name("weights.npz")


@cache
def weights() -> dict[str, np.ndarray]:
    """All the network's weights."""
    with np.load(WEIGHTS) as stored:
        return dict(stored)


@cache
def head(name: str) -> np.ndarray:
    """A 1x1 convolution as ``(outputs, inputs + 1)`` float32, with the bias last."""
    return np.column_stack([weights()[f"{name}.weight"][..., 0, 0], weights()[f"{name}.bias"]]).astype(
        np.float32
    )


@cache
def _layer(name: str, first: int = 0, last: int | None = None) -> Layer:
    """A convolution of some of its inputs. The bias goes with the first."""
    taps, bias = weights()[f"{name}.weight"][:, first:last], weights()[f"{name}.bias"] * (not first)
    return layer(taps, bias, 2 if "down" in name else 1)


def _block(name: str, x: np.ndarray) -> np.ndarray:
    """Residual convolutions."""
    for k in takewhile(lambda k: f"{name}.layers.{k}.bias" in weights(), count()):
        x = convolve(_layer(f"{name}.layers.{k}"), x, True, x)
    return x


def _down(name: str, x: np.ndarray) -> np.ndarray:
    return convolve(_layer(name), x, True)


def descend(scale: int, features: np.ndarray, carried: np.ndarray | None = None) -> list[np.ndarray]:
    """What the way up takes at this scale, and what is carried to the next."""
    x = _block(f"before.{scale}", convolve(_layer(f"read.{scale}"), features, False, carried))
    return [x, _down(f"down.{scale}", x)]


def turn(carried: np.ndarray) -> np.ndarray:
    """The two scales below the last that is matched."""
    x = _block(f"before.{SCALES}", carried)
    return ascend(SCALES, x, _block(f"before.{SCALES + 1}", _down(f"down.{SCALES}", x)))


def ascend(scale: int, skip: np.ndarray, coarser: np.ndarray, told: np.ndarray | None = None) -> np.ndarray:
    """The state at a scale, from that of the next coarser and what was found there."""
    if told is not None:
        skip = convolve(_layer(f"lift.{scale}", len(coarser)), told, False, skip)
    return _block(f"after.{scale}", convolve(_layer(f"lift.{scale}", 0, len(coarser)), coarser, True, skip))


def fine_read(features: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The first state of the network's second part, which its way up takes too."""
    return convolve(_layer("fine_read"), features, False, 0.5 * state)


def fine_descend(x: np.ndarray) -> list[np.ndarray]:
    """What is carried to its next scale."""
    return [_down("fine_down.0", x)]


def fine_turn(carried: np.ndarray) -> list[np.ndarray]:
    """Its two coarsest scales."""
    x = _down("fine_down.1", carried)
    return fine_ascend(2, x, _block("fine_after.3", _down("fine_down.2", x)))


def fine_ascend(scale: int, skip: np.ndarray, coarser: np.ndarray) -> list[np.ndarray]:
    """Its state at a scale, from that of the next coarser."""
    return [_block(f"fine_after.{scale}", convolve(_layer(f"fine_lift.{scale}"), coarser, True, skip))]
