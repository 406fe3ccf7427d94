"""The shear sweep: how badly each pixel of a view matches the other views at each of up to 64 disparities.

A view's mismatch is ``min(|detail difference| + min(|tone difference|, tone cap), cap)``. A level costs
the mean mismatch of the views that see the point there. The defocus cue takes the size of the mean signed
mismatch instead, which is how far the refocused picture is from the reference.
"""

import math
from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.progress import Progress
from lfseg.core.threads import bands, thread_map
from lfseg.depth.features import AROUND, COVER, DETAIL, FLAT, NO_RAY, PAD, RIM, TONE
from lfseg.depth.lanes import LANES, Vector, full, load, lowest, store
from lfseg.depth.stack import Stack
from lfseg.depth.visibility import Ranks
from lfseg.geometry.cameras import project

#: The rows and columns of the tiles for which levels are chosen.
TILE = (8, LANES)
#: The cost of a level that was not tried, and a bound on the costs of those that were.
UNTRIED, RULED_OUT = 255, 200
#: The defocus cue's share of the cost is counted in these parts.
PARTS = 8

_BAND = 32
_PART_BITS = PARTS.bit_length() - 1
_ONE = 64  # the sum of the four weights that interpolate a sample
_DETAIL_COST = 5  # for each level of the detail plane; a grey level of tone costs 2
_TONE_CAP, _CAP = 6, 50
_RAMP = 2  # grey levels a pixel
_ALIKE = 4  # a view whose tone costs no more than this is taken to see the point
_DOUBT = 4  # added to each sum, so that a few views that agree by chance do not outvote many
_STAND_INS = 2  # how many witnesses the mean over all views counts for
_HIDDEN_FROM, _SLACK = 0.8, 0.4  # pixels of parallax, in the view itself and in the farthest
# A pixel's costs are scaled by _TRUST / (least + _RESIDUAL): where nothing matches well, neighbours decide.
_TRUST, _RESIDUAL = 36, 12
#: The weight of a neighbour's costs, by its contrast.
_SUPPORT = np.array([round(14 * math.exp(-contrast / 15)) for contrast in range(256)], np.int16)

#: Where to read a view for one level: the upper left sample and the offset of the nearest, four weights for
#: each plane, what the detail's make of `FLAT`, and the last rank that does not hide the level.
_TAP = np.dtype(
    [
        *((name, np.int32) for name in ("row", "col", "nearest", "bias", "limit")),
        *((name, np.int32, 4) for name in ("tone", "detail")),
    ]
)


class Search(NamedTuple):
    """What a sweep tries."""

    #: Up to 64 evenly rising disparities, and what each costs for being unlikely.
    levels: np.ndarray
    prior: np.ndarray
    #: From 0 for correspondence alone to `PARTS` for defocus alone.
    defocus: int = 0
    #: For each tile, an int64 with a bit for each level to try; or None for all.
    wanted: np.ndarray | None = None

    @property
    def step(self) -> float:
        """From one level to the next."""
        return float(self.levels[1] - self.levels[0])

    def nearest(self, disparity: np.ndarray) -> np.ndarray:
        """The numbers of the nearest levels, as int8."""
        return np.clip((disparity - self.levels[0]) / self.step + 0.5, 0, len(self.levels) - 1).astype(
            np.int8
        )

    @property
    def ranks(self) -> Ranks:
        """The scale of the cover planes."""
        return Ranks(float(self.levels[0]), float(self.levels[-1]))


class Coarser(NamedTuple):
    """The same levels' costs at half the size, which speak where texture is too faint for this one."""

    costs: np.ndarray
    #: `Pyramid.parents`.
    parents: np.ndarray
    #: The most that they add.
    cap: int


class _Plan(NamedTuple):
    taps: np.ndarray
    prior: np.ndarray
    wanted: np.ndarray
    tone_cap: int
    alike: int
    defocus: int


def sweep(stack: Stack, search: Search, coarser: Coarser | None, progress: Progress = None) -> np.ndarray:
    """The ``(H, W, 64)`` uint8 costs, each pooled with those of the neighbours of like colour."""
    height, width = stack.size
    tiles, tolerance = (-(-height // TILE[0]), -(-width // TILE[1])), stack.noise**0.7
    plan = _Plan(
        _taps(stack, search),
        search.prior.astype(np.int16),
        np.full(tiles, -1, np.int64) if search.wanted is None else search.wanted,
        int(_TONE_CAP * tolerance),
        int(_ALIKE * tolerance),
        search.defocus,
    )
    coarser = coarser or Coarser(np.zeros((1, 1, LANES), np.uint8), np.zeros(stack.size, np.int32), 0)
    costs = np.empty((height, width, LANES), np.uint8)

    def work(rows: tuple[int, int]) -> None:
        top, bottom = max(rows[0] - 1, 0), min(rows[1] + 1, height)
        raw = np.full((bottom - top, width, LANES), UNTRIED, np.uint8)
        _sweep(stack.planes, plan, top, np.empty(LANES, np.uint8), raw)
        _pool(raw, top, stack.contrast, coarser, *rows, costs)

    thread_map(work, bands(height, _BAND), progress, "Matching views")
    return costs


def _taps(stack: Stack, search: Search) -> np.ndarray:
    """``(levels, views after the reference)``."""
    levels = search.levels[:, None]
    whole, parts = np.divmod(project(stack.poses[1:].T, 0, 0, levels), 1)
    fy, fx = parts
    weights = np.stack([(1 - fy) * (1 - fx), (1 - fy) * fx, fy * (1 - fx), fy * fx], -1)
    # Interpolation weakens detail and noise, most at half a pixel, and would draw matches to such shifts.
    kept = np.sqrt((1 - 2 * (1 - stack.correlation) * parts * (1 - parts)).prod(axis=0))
    taps = np.empty(fy.shape, _TAP)
    taps["row"], taps["col"] = whole
    taps["nearest"] = np.rint(fy) * stack.planes.shape[3] + np.rint(fx)
    taps["tone"] = np.diff(np.rint(_ONE * weights.cumsum(-1)), prepend=0)
    taps["detail"] = np.rint(_ONE * weights / kept[..., None])
    taps["bias"] = (taps["detail"].sum(-1) - _ONE) * FLAT
    taps["limit"] = search.ranks.of(levels + _HIDDEN_FROM / stack.lengths[1:] + _SLACK * stack.pixel)
    return taps


@inline
def _sample(planes: np.ndarray, at: int, weights: np.ndarray) -> Vector:
    below = at + planes.shape[3]
    upper = load(planes, at) * weights[0] + load(planes, at + 1) * weights[1]
    return upper + load(planes, below) * weights[2] + load(planes, below + 1) * weights[3]


@inline
def _clamp(lanes: Vector, limit: Vector) -> Vector:
    return max(min(lanes, limit), limit * -1)


@inline
def _tone_cap(planes: np.ndarray, at: int, cap: int) -> Vector:
    """Lower on a steady ramp of tone, which is often a highlight and then moves over its surface."""
    ramp = full(1)
    for step in (1, planes.shape[3]):
        rise, fall = full(255), full(255)
        for k in range(-2, 2):
            change = load(planes, at + (k + 1) * step) - load(planes, at + k * step)
            rise, fall = min(rise, change), min(fall, change * -1)
        ramp += max(max(rise, fall), 0)
    return full(cap * _RAMP) // max(ramp, _RAMP)


@inline
def _cost(planes: np.ndarray, plan: _Plan, level: int, y: int, x: int, tone_cap: Vector) -> Vector:
    """Of one level, for the pixels from ``(y, x)`` of the planes. True is -1, so subtracting counts."""
    rows, pitch = planes.shape[2:]
    plane, here = rows * pitch, y * pitch + x
    own_tone, own_detail = (
        load(planes, here + TONE * plane) * _ONE,
        load(planes, here + DETAIL * plane) * _ONE,
    )
    seen_sizes = seen_signed = seen_count = all_sizes = all_signed = all_count = full(0)
    for view in range(1, len(planes)):
        tap = plan.taps[level, view - 1]
        row, col = y + tap.row, x + tap.col
        if not (0 <= row < rows - 1 and 0 <= col < pitch - PAD):
            continue
        at = view * planes.shape[1] * plane + row * pitch + col
        detail = (
            _sample(planes, at + DETAIL * plane, tap.detail) - tap.bias - own_detail >> 3
        ) * _DETAIL_COST >> 3
        tone = _sample(planes, at + TONE * plane, tap.tone) - own_tone >> 5
        size = min(abs(detail) + min(abs(tone), tone_cap), _CAP)

        cover = load(planes, at + COVER * plane + tap.nearest)
        inside, hidden = cover <= NO_RAY - 1, full(tap.limit + 1) <= cover
        # The draft closes the holes of a mesh, but a view through one shows the point's own tone.
        seen = ((abs(tone) & hidden) <= plan.alike) & inside
        seen_sizes, seen_count = seen_sizes + (size & seen), seen_count - seen
        all_sizes, all_count = all_sizes + (size & inside), all_count - inside
        if plan.defocus:
            signed = _clamp(detail + _clamp(tone, tone_cap), full(_CAP))
            seen_signed, all_signed = seen_signed + (signed & seen), all_signed + (signed & inside)

    all_sizes += (abs(all_signed) - all_sizes) * plan.defocus >> _PART_BITS
    seen_sizes += (abs(seen_signed) - seen_sizes) * plan.defocus >> _PART_BITS
    overall = (all_sizes + ((all_count <= 0) & _CAP) + _DOUBT) * 2 // max(all_count, 1)
    visible = ((seen_sizes + _DOUBT) * 2 + overall * _STAND_INS) // (seen_count + _STAND_INS)
    return min(visible, overall) & (load(planes, here + COVER * plane) <= NO_RAY - 1)


@bare_kernel
def _sweep(planes: np.ndarray, plan: _Plan, top: int, lanes: np.ndarray, raw: np.ndarray) -> None:
    height, width = raw.shape[:2]
    for x in range(0, width, LANES):
        for y in range(top, top + height):
            run = raw[y - top, x:]
            tone_cap = _tone_cap(
                planes, (TONE * planes.shape[2] + y + RIM) * planes.shape[3] + x + PAD, plan.tone_cap
            )
            for level in range(len(plan.taps)):
                if plan.wanted[y // TILE[0], x // LANES] >> level & 1:
                    store(
                        lanes, 0, _cost(planes, plan, level, y + RIM, x + PAD, tone_cap) + plan.prior[level]
                    )
                    for i in range(min(LANES, width - x)):
                        run[i, level] = lanes[i]


@bare_kernel
def _pool(
    raw: np.ndarray,
    first: int,
    contrast: np.ndarray,
    coarser: Coarser,
    top: int,
    bottom: int,
    costs: np.ndarray,
) -> None:
    """Average over neighbours of like colour, and add the coarser costs. Contrast is full at the frame."""
    rows, width = raw.shape[:2]
    for y in range(top, bottom):
        for x in range(width):
            at = (y - first) * width + x
            total, weights = load(raw, at * LANES) * _SUPPORT[0], _SUPPORT[0]
            for way in range(len(AROUND)):
                weight = _SUPPORT[contrast[y, x, way]]
                other = min(max(at + AROUND[way, 0] * width + AROUND[way, 1], 0), rows * width - 1)
                total += load(raw, other * LANES) * weight
                weights += weight
            mean = total // weights
            least, coarse = lowest(mean), load(coarser.costs, coarser.parents[y, x] * LANES)
            scaled = ((mean - least) * (16 * _TRUST // (least + _RESIDUAL)) >> 4) + least
            cost = min(scaled + min(coarse - lowest(coarse), coarser.cap), RULED_OUT - 1)
            store(costs, (y * width + x) * LANES, max(cost, (full(RULED_OUT) <= mean) & UNTRIED))
