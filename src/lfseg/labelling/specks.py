"""Specks and pinholes: what single points at a wrong depth leave in a view that is drawn from them."""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.masks import grown, on_boundaries, specks
from lfseg.scene.filling import WAYS

_SHARE, _LEAST = 1 / 12_000, 8  # of a view, and in pixels: the largest speck
_FINE = 4  # times that, for a piece of the labelled view that may rightly become a speck in another
_BESIDE, _WITHIN = 1, 2
_UNSEEN, _MET, _LARGE = 0, 1, 2


def fine_detail(ids: np.ndarray) -> np.ndarray:
    """Marks on the small pieces of a labelled view, such as beads or holes in a mesh, and beside them."""
    small = specks(ids, _FINE * _largest(ids))
    return np.where(small, _WITHIN, _BESIDE * grown(small, 2)).astype(np.uint8)


def without_specks(ids: np.ndarray, index: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """The int32 `ids` of the points that a view shows by its `index`. A speck joins its surroundings.

    It stays if it is `fine` detail, or if it is a hole in points that lay beside such.
    """
    drawn, piece = ids.take(index), np.empty((_largest(index) + len(WAYS), 2), np.intp)
    _absorb(drawn, index, fine, np.flatnonzero(on_boundaries(drawn)), np.zeros(index.shape, np.uint8), piece)
    return drawn


def _largest(view: np.ndarray) -> int:
    return max(round(_SHARE * view.size), _LEAST)


@inline
def _flood(ids: np.ndarray, state: np.ndarray, piece: np.ndarray) -> tuple[int, bool]:
    """List the pixels that hang together with the first, until they are too many for a speck."""
    count, done = 1, 0
    while done < count <= len(piece) - len(WAYS):
        y, x = piece[done, 0], piece[done, 1]
        for way in range(len(WAYS)):
            row, col = y + WAYS[way, 0], x + WAYS[way, 1]
            if 0 <= row < ids.shape[0] and 0 <= col < ids.shape[1] and ids[row, col] == ids[y, x]:
                if state[row, col] == _LARGE:
                    return count, False
                if state[row, col] == _UNSEEN:
                    state[row, col], piece[count, 0], piece[count, 1] = _MET, row, col
                    count += 1
        done += 1
    return count, done == count


@bare_kernel
def _absorb(
    ids: np.ndarray,
    index: np.ndarray,
    fine: np.ndarray,
    starts: np.ndarray,
    state: np.ndarray,
    piece: np.ndarray,
) -> None:
    for start in starts:
        y, x = divmod(start, ids.shape[1])
        if state[y, x] != _UNSEEN:
            continue
        state[y, x], piece[0, 0], piece[0, 1] = _MET, y, x
        count, is_speck = _flood(ids, state, piece)
        own = leader = ids[y, x]
        lead = votes = 0
        is_spared = not is_speck
        for i in range(count if is_speck else 0):
            is_spared |= fine[index[piece[i, 0], piece[i, 1]]] == _WITHIN
            for way in range(len(WAYS)):
                row = min(max(piece[i, 0] + WAYS[way, 0], 0), ids.shape[0] - 1)
                col = min(max(piece[i, 1] + WAYS[way, 1], 0), ids.shape[1] - 1)
                if ids[row, col] != own:  # Boyer and Moore's vote
                    votes += 1 if fine[index[row, col]] else -1
                    leader = leader if lead else ids[row, col]
                    lead += 1 if ids[row, col] == leader else -1
        for i in range(count):
            state[piece[i, 0], piece[i, 1]] = _MET if is_speck else _LARGE
            ids[piece[i, 0], piece[i, 1]] = own if is_spared or votes > 0 else leader
