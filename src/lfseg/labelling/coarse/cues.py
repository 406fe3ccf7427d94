"""What speaks for and against each label's claim on each region."""

from typing import NamedTuple

import numpy as np
import scipy

from lfseg.labelling.coarse.level import BINS, Level

_FLOOR = 1e-4  # of a share, before its logarithm is taken
# The rates at which a walker stops on a stroke and anywhere, for a share of the scene.
_PULL, _LEAK = 1e7, 10.0
_BLUR = (1, 0.6, 0.6)  # bins of Lab
_LEAST_RADIUS = 0.02  # sides of the view; keeps a thin stroke from claiming a slope


class ClaimCues(NamedTuple):
    """Lists of arrays that broadcast to ``(labels, regions)``."""

    #: Each grows with the label's claim.
    support: list[np.ndarray]
    #: What tells how far the others count.
    context: list[np.ndarray]


def connection(level: Level, strokes: np.ndarray) -> ClaimCues:
    """How each region is connected to each label's strokes, given the area that those cover in each."""
    pull = _PULL * strokes
    walked = level.walk(pull.sum(axis=0) + _LEAK * level.area)(pull)
    # A walker tires on a long, open way. The shortest way does not, but it finds any gap.
    nearness = np.array([_nearness(level, level.wall**3, each > 0) for each in strokes])
    apart = np.hypot(*np.diff(level.place[:2, level.pairs])[..., 0]) + _FLOOR
    support = [
        _log(strokes / level.area),
        _log(walked),
        nearness,
        np.array([_enclosure(level, each) for each in nearness]),
        np.array([_nearness(level, apart, each > 0) for each in strokes]),
    ]
    return ClaimCues(
        support,
        [_log(strokes.sum(axis=1, keepdims=True) * 100), level.confidence, np.array(len(strokes) == 1)],
    )


def likeness(level: Level, held: np.ndarray) -> ClaimCues:
    """How like each region is to what each label holds, given the area that it holds of each."""
    size = held.sum(axis=1, keepdims=True)
    shares = held / size

    # How much commoner a region's colours are in the label than in the scene.
    counts = (np.vstack([shares, level.area]) @ level.colours).reshape(-1, BINS, BINS, BINS)
    counts = scipy.ndimage.gaussian_filter(counts, (0, *_BLUR), radius=2).reshape(len(counts), -1)
    colour = np.log(counts[:-1] / (counts[-1] + 1e-12) + 0.02) @ level.colours.T

    # How far it is from the ellipse and from the plane in depth that fit the label best.
    offsets = level.place - (shares @ level.place.T)[..., None]
    spread = (offsets * shares[:, None]) @ offsets.swapaxes(1, 2)
    solved = np.linalg.inv(spread[:, :2, :2] + _LEAST_RADIUS**2 * np.eye(2)) @ offsets[:, :2]
    remote = (solved * offsets[:, :2]).sum(axis=1)
    nearer = offsets[:, 2] - (spread[:, :2, 2:] * solved).sum(axis=1)
    roughness = np.sqrt((shares * nearer**2).sum(axis=1, keepdims=True)) + 0.1

    # How much the label holds of the surface about it, beside what is usual for the label.
    about = level.spread(held)
    about /= (about * shares).sum(axis=1, keepdims=True)

    owned = held / level.area
    support = [colour, -np.log1p(remote), -np.log1p(np.abs(nearer) / roughness), _log(about), _log(owned)]
    framed = owned @ level.frame[:, None]
    context = [
        np.sqrt(framed),
        _log(size),
        np.log(roughness),
        np.arcsinh(2 * nearer),
        np.arcsinh(offsets[:, 2]),
    ]
    return ClaimCues(support, context)


def inputs(first: ClaimCues, second: ClaimCues) -> tuple[np.ndarray, list[int]]:
    """``(cues, labels, regions)`` float32, with the best support of any other label; and their signs."""
    support, context = np.array(first.support + second.support, np.float32), first.context + second.context
    best = support.max(axis=1, keepdims=True)
    leads = support == best
    second_best = np.where(leads, np.float32(np.log(_FLOOR)), support).max(axis=1, keepdims=True)
    rivals = np.where(leads & (leads.sum(axis=1, keepdims=True) == 1), second_best, best)
    rest = [np.broadcast_to(each, support.shape[1:]) for each in context]
    signs = [1] * len(support) + [0] * (len(support) + len(context))
    return np.array([*support, *rivals, *rest], np.float32), signs


def _nearness(level: Level, costs: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Minus the logarithm of the cheapest way to each region from a mask of them, given each edge's cost."""
    ways = scipy.sparse.csgraph.dijkstra(level.matrix(costs), indices=np.flatnonzero(sources), min_only=True)
    return -np.log(np.minimum(ways, 10) + 0.002)


def _enclosure(level: Level, nearness: np.ndarray) -> np.ndarray:
    """High where ways of a few times the cost still reach little: there an outline holds them in."""
    order = np.argsort(-nearness, kind="stable")
    return -_log(level.area[order].cumsum()[np.searchsorted(-nearness[order], 1 - nearness) - 1])


def _log(shares: np.ndarray) -> np.ndarray:
    return np.log(shares.clip(0) + _FLOOR)
