"""Contraction: each group of nodes becomes one node, and the edges between two groups one edge."""

import numpy as np

from lfseg.core.kernels import bare_kernel

_HASH = np.uint64(0x9E3779B97F4A7C15)


def join_pairs(pairs: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of groups that `pairs` of nodes join, each once and with the lower first.

    Also, for each of `pairs`, its place among those or -1 inside a group, and -1 if it was turned or else 1.
    """
    joined, targets, signs = (
        np.empty_like(pairs),
        np.empty(len(pairs), np.int32),
        np.ones(len(pairs), np.int8),
    )
    slots = np.full(1 << len(pairs).bit_length(), -1, np.int32)
    return joined[: _join(pairs, groups, slots, joined, targets, signs)].copy(), targets, signs


@bare_kernel
def _join(
    pairs: np.ndarray,
    groups: np.ndarray,
    slots: np.ndarray,
    joined: np.ndarray,
    targets: np.ndarray,
    signs: np.ndarray,
) -> int:
    """`slots` is a hash table of places in `joined`."""
    count, mask = 0, len(slots) - 1
    for i in range(len(pairs)):
        a, b = groups[np.uint32(pairs[i, 0])], groups[np.uint32(pairs[i, 1])]
        targets[i], signs[i] = -1, 1 if a < b else -1
        if a == b:
            continue
        low, high = min(a, b), max(a, b)
        slot = np.int64((np.uint64(low) * _HASH + np.uint64(high)) * _HASH >> np.uint64(32)) & mask
        while slots[slot] >= 0 and (joined[slots[slot], 0] != low or joined[slots[slot], 1] != high):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], joined[count, 0], joined[count, 1] = count, low, high
            count += 1
        targets[i] = slots[slot]
    return count


@bare_kernel
def add_rows(rows: np.ndarray, targets: np.ndarray, signs: np.ndarray, signed: int, sums: np.ndarray) -> None:
    """Add each row to its target, unless that is -1. Columns from `signed` on take the row's sign."""
    columns = rows.shape[1]
    for i in range(len(rows)):
        if targets[i] >= 0:
            row, total = rows[i], sums[targets[i]]
            for k in range(min(signed, columns)):
                total[k] += row[k]
            for k in range(signed, columns):
                total[k] += signs[i] * row[k]
