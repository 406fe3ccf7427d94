"""The network's convolutions, against plain sums."""

import numpy as np
import pytest

from lfseg.depth.banding import banded
from lfseg.depth.convolution import convolve, layer, planar


def slowly(weights, bias, x, stride):
    size, (_, height, width) = weights.shape[2], x.shape
    padded = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
    return bias[:, None, None] + sum(
        np.tensordot(weights[..., i, j], padded[:, i : i + height : stride, j : j + width : stride], 1)
        for i, j in np.ndindex(size, size)
    )


@pytest.mark.parametrize(("size", "stride", "up"), [(3, 1, 1), (3, 2, 1), (1, 1, 1), (1, 1, 2)])
@pytest.mark.parametrize("seed", range(6))
def test_a_convolution_is_the_plain_sum(size, stride, up, seed):
    rng, rectify = np.random.default_rng(seed), seed % 2 == 1
    (inputs, outputs), sides = rng.choice([8, 16, 24, 48], 2), rng.integers(1, 10 * seed + 2, 2)
    weights, bias = rng.normal(size=(outputs, inputs, size, size)), rng.normal(size=outputs)
    x = rng.normal(size=(inputs, *sides * stride)).astype(np.float32)
    onto = rng.normal(size=(outputs, *sides * up)).astype(np.float32)
    expected = slowly(weights, bias, x.clip(0) if rectify else x, stride)

    packed = layer(weights, bias, stride)
    found = planar(convolve(packed, x, rectify))
    assert found.flags.c_contiguous and not found[outputs:].any()
    np.testing.assert_allclose(found[:outputs], expected, atol=2e-3)
    added = convolve(packed, x, rectify, onto)[:outputs]
    np.testing.assert_allclose(added, onto + expected.repeat(up, 1).repeat(up, 2), atol=2e-3)


@pytest.mark.parametrize("height", [4, 68, 300])
def test_bands_give_what_the_whole_does(height):
    def stage(fine, coarse):
        summed = np.cumsum(np.pad(fine, ((0, 0), (3, 2), (0, 0))), axis=1)
        summed = summed[:, 5:] - summed[:, :-5] + coarse.repeat(2, 1)
        return summed, summed[:, ::2]

    rng = np.random.default_rng(0)
    inputs = [rng.integers(100, size=(2, rows, 64)) for rows in (height, height // 2)]
    for found, expected in zip(banded(stage, inputs, 2), stage(*inputs), strict=True):
        np.testing.assert_array_equal(found, expected)
