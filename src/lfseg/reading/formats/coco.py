"""COCO's masks. Runs go down the columns: a gap, then a run of the object, and so on."""

from typing import Any

import numpy as np

#: The category of the objects that have no class.
NO_CLASS = "object"
BITS, MORE, ZERO = 5, 0x20, ord("0")  # of a character in packed runs


def mask(segmentation: Any, size: tuple[int, int]) -> np.ndarray:
    """What polygons, runs or packed runs cover in a picture of ``(H, W)``."""
    if isinstance(segmentation, list):
        from skimage.draw import polygon

        covered = np.zeros(size, bool)
        for outline in segmentation:
            x, y = np.asarray_chkfinite(outline, float).reshape(-1, 2).T - 0.5  # COCO counts from a corner
            covered[polygon(y, x, size)] = True
        return covered
    counts = segmentation["counts"]
    counts = _unpacked(counts) if isinstance(counts, str) else np.asarray(counts, int)
    if counts.sum() != size[0] * size[1] or counts.min() < 0:
        raise ValueError(f"a mask does not cover the {size[0]}x{size[1]} pixels of its picture")
    return (np.arange(len(counts)) % 2 == 1).repeat(counts).reshape(size[::-1]).T


def _unpacked(text: str) -> np.ndarray:
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ZERO
    last = codes & MORE == 0
    groups = codes % MORE - MORE * (last & (codes & MORE // 2 > 0))
    starts = np.flatnonzero(np.r_[True, last[:-1]])
    turns = np.arange(len(codes)) - starts.repeat(np.diff(starts, append=len(codes)))
    counts = np.add.reduceat(groups << BITS * turns, starts)
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return counts
