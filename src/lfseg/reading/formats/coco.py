"""COCO's masks. Runs go down the columns: a gap, then a run of the object, and so on."""

from typing import Any

import numpy as np
from scipy.ndimage import find_objects

from lfseg.edits.runs import Runs

#: The category of the objects that have no class.
NO_CLASS = "object"
_BITS, _MORE, _ZERO = 5, 0x20, ord("0")  # of a character in packed runs


def segmentations(view: np.ndarray) -> dict[int, dict[str, Any]]:
    """The ``segmentation``, ``area`` and ``bbox`` of each object in ``(H, W)`` labels."""
    runs = Runs.of_view(view.T)
    numbers, which = np.unique(runs.labels, return_inverse=True)
    lengths, masks = runs.lengths, {}
    boxes = find_objects((which + 1).repeat(lengths).reshape(view.T.shape))
    for at, (x, y) in enumerate(boxes):
        if numbers[at]:
            ends, own = runs.ends[which == at], lengths[which == at]
            counts = np.diff(np.column_stack([ends - own, ends]).ravel(), prepend=0, append=view.size)
            masks[int(numbers[at])] = {
                "segmentation": {"size": view.shape, "counts": _packed(np.trim_zeros(counts, "b"))},
                "area": int(own.sum()),
                "bbox": [x.start, y.start, x.stop - x.start, y.stop - y.start],
            }
    return masks


def _packed(counts: np.ndarray) -> str:
    """From the fourth on, each less the one two before it; in as few signed groups of bits as hold it."""
    counts[3:] = counts[3:] - counts[1:-2]
    rest = counts[:, None] >> _BITS * np.arange(7)
    more = ~np.isin(rest >> _BITS - 1, (0, -1))
    needed = np.column_stack([np.ones(len(counts), bool), more[:, :-1]])
    return (rest % _MORE + more * _MORE + _ZERO)[needed].astype(np.uint8).tobytes().decode()


def mask(segmentation: Any, size: tuple[int, int]) -> np.ndarray:
    """What polygons, runs or packed runs cover in a picture of ``(H, W)``."""
    if isinstance(segmentation, list):
        from skimage.draw import polygon

        covered = np.zeros(size, bool)
        for outline in segmentation:
            x, y = np.reshape(outline, (-1, 2)).T - 0.5  # COCO counts from the corner of the first pixel
            covered[polygon(y, x, size)] = True
        return covered
    counts = segmentation["counts"]
    counts = _unpacked(counts) if isinstance(counts, str) else np.asarray(counts)
    if counts.sum() != size[0] * size[1] or counts.min() < 0:
        raise ValueError(f"a mask does not cover the {size[0]}x{size[1]} pixels of its picture")
    return (np.arange(len(counts)) % 2 == 1).repeat(counts).reshape(size[::-1]).T


def _unpacked(text: str) -> np.ndarray:
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - _ZERO
    last = codes & _MORE == 0
    groups = codes % _MORE - _MORE * (last & (codes & _MORE // 2 > 0))
    starts = np.flatnonzero(np.r_[True, last[:-1]])
    turns = np.arange(len(codes)) - starts.repeat(np.diff(starts, append=len(codes)))
    counts = np.add.reduceat(groups << _BITS * turns, starts)
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return counts
