"""The shear sweep: how badly each pixel of a view matches the other views at each of up to 64 disparities.

Both cues come from the same differences between the reference and the sheared views. Correspondence is the
mean of their sizes. Defocus is the size of their mean: how far the refocused picture is from the reference.
"""

from typing import Any, NamedTuple

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.progress import Progress
from lfseg.core.threads import bands, thread_map
from lfseg.depth.features import FLAT
from lfseg.depth.lanes import LANES, full, load, store
from lfseg.depth.stack import COVER, DETAIL, NO_RAY, PAD, TONE, Stack
from lfseg.depth.visibility import Ranks

#: The rows and columns of the tiles for which levels are chosen.
TILE = (8, LANES)
#: The cost of a level that was not tried.
UNTRIED = 255
#: The defocus cue's share of the cost is counted in these parts.
PARTS = 8

_PART_BITS = PARTS.bit_length() - 1
_ONE = 64  # the sum of the four weights that interpolate a sample
_DETAIL_COST = 5  # for each level of the detail plane; a grey level of tone costs 2
_TONE_CAP = 6
_CAP = 50
_ALIKE = 4  # a view whose tone costs no more than this is taken to see the point
_STEEP = 20  # grey levels, summed over a pixel's four neighbours
_RAMP = 2  # grey levels a pixel
_STAND_INS = 1  # how many witnesses the mean over all views counts for in each group
_ARM_PENALTY = 4
# Parallax in pixels.
_HIDDEN_FROM = 1.0
_SLACK = 0.4
_SAME_SURFACE = 1.2


class Search(NamedTuple):
    """What a sweep tries."""

    #: Up to 64 rising disparities.
    levels: np.ndarray
    #: The views of the stack to compare, as groups. The group that matches best counts, since occluders hide
    #: a point from some directions only.
    groups: list[np.ndarray]
    ranks: Ranks
    #: From 0 for correspondence alone to `PARTS` for defocus alone.
    defocus: int = 0
    #: ``(tile rows, tile cols, levels)`` bool, or None for all.
    wanted: np.ndarray | None = None
    #: Added to each sum of costs, so that a few views that agree by chance do not outvote many.
    doubt: int = 20
    #: Added to the cost of a view that counts, though the draft hides the point in it, for its like tone.
    chance: int = 0


# A tap says where to read a view for one level: the row and column of the upper left sample, four weights for
# each plane, what the detail's weights make of `FLAT`, the offset of the nearest sample, and the last rank
# that does not hide the level.
_VIEW, _ROW, _COL, _TONE_WEIGHTS, _DETAIL_WEIGHTS, _BIAS, _NEAREST, _LIMIT = 0, 1, 2, 3, 7, 11, 12, 13


class _Plan(NamedTuple):
    #: ``(levels, views, 14)`` int32.
    taps: np.ndarray
    #: Where each group begins among the views, and where the last ends.
    starts: np.ndarray
    ranks: np.ndarray
    wanted: np.ndarray
    same_surface: int
    tone_cap: int
    alike: int
    defocus: int
    doubt: int
    chance: int


def tile_grid(size: tuple[int, ...]) -> tuple[int, int]:
    """How many tiles cover a view."""
    return -(-size[0] // TILE[0]), -(-size[1] // TILE[1])


def sweep(stack: Stack, search: Search, volume: np.ndarray, progress: Progress = None) -> None:
    """Fill the ``(H, W, 64)`` uint8 cost volume."""
    wanted = search.wanted
    if wanted is None:
        wanted = np.ones((*tile_grid(stack.size), len(search.levels)), bool)
    plan = _Plan(
        _taps(stack, search),
        np.cumsum([0, *map(len, search.groups)]),
        search.ranks.of(search.levels),
        np.ascontiguousarray(wanted),
        int(min(_SAME_SURFACE / (stack.lengths.max() * search.ranks.unit), NO_RAY)),
        int(_TONE_CAP * stack.noise**0.7),
        int(_ALIKE * stack.noise**0.7),
        search.defocus,
        search.doubt,
        search.chance,
    )

    def work(rows: tuple[int, int]) -> None:
        tallies = np.empty((len(search.groups), 2, LANES), np.int16)
        _sweep(stack.planes, plan, *rows, tallies, np.empty(LANES, np.uint8), volume)

    thread_map(work, bands(len(volume), 2 * TILE[0]), progress, "Matching views")


def _taps(stack: Stack, search: Search) -> np.ndarray:
    views, levels = np.concatenate(search.groups), search.levels[:, None]
    shifts = stack.offsets[views] - levels[..., None] * stack.baselines[views]
    whole, parts = np.divmod(shifts, 1)
    fy, fx = np.moveaxis(parts, -1, 0)
    weights = np.stack([(1 - fy) * (1 - fx), (1 - fy) * fx, fy * (1 - fx), fy * fx], -1)
    tone = np.diff(np.rint(_ONE * weights.cumsum(-1)), prepend=0)
    # Interpolation weakens detail and noise, most at half a pixel, and would draw matches to such shifts.
    kept = np.sqrt((1 - 2 * (1 - stack.correlation) * parts * (1 - parts)).prod(-1))
    detail = np.rint(_ONE * weights / kept[..., None])
    bias = (detail.sum(-1) - _ONE) * FLAT
    nearest = np.rint(fy) * stack.planes.shape[3] + np.rint(fx)
    limit = search.ranks.of(levels + _HIDDEN_FROM / stack.lengths[views] + _SLACK / stack.lengths.max())
    columns = [np.broadcast_to(views, fy.shape), whole, tone, detail, bias, nearest, limit]
    return np.dstack(columns).astype(np.int32, order="C")


@inline
def _sample(planes: np.ndarray, at: int, tap: np.ndarray, first: int) -> Any:
    below = at + planes.shape[3]
    upper = load(planes, at) * tap[first] + load(planes, at + 1) * tap[first + 1]
    return upper + load(planes, below) * tap[first + 2] + load(planes, below + 1) * tap[first + 3]


@inline
def _tone_weight(planes: np.ndarray, at: int) -> Any:
    """In 32nds: less on a steep edge, where interpolation alone would bring every level to the cap."""
    tone, pitch, change = load(planes, at), planes.shape[3], full(0)
    for step in (-pitch, -1, 1, pitch):
        change += abs(load(planes, at + step) - tone)
    return full(32 * _STEEP) // max(change, _STEEP)


@inline
def _tone_cap(planes: np.ndarray, at: int, cap: int) -> Any:
    """Lower on a steady ramp of tone, which is often a highlight and then moves over its surface."""
    ramp = full(1)
    for step in (1, planes.shape[3]):
        least, most = full(255), full(-255)
        for k in range(-2, 2):
            change = load(planes, at + (k + 1) * step) - load(planes, max(at + k * step, 0))
            least, most = min(least, change), max(most, change)
        ramp += max(max(least, -most), 0)
    return full(cap * _RAMP) // max(ramp, _RAMP)


@inline
def _clamp(lanes: Any, limit: Any) -> Any:
    return max(min(lanes, limit), -limit)


@inline
def _blend(sizes: Any, signed: Any, defocus: int) -> Any:
    return sizes + ((abs(signed) - sizes) * defocus >> _PART_BITS)


@bare_kernel
def _sweep(
    planes: np.ndarray,
    plan: _Plan,
    top: int,
    bottom: int,
    tallies: np.ndarray,
    costs: np.ndarray,
    volume: np.ndarray,
) -> None:
    """A comparison gives -1 where it holds, so subtracting one counts."""
    height, width = volume.shape[:2]
    pitch, plane = planes.shape[3], planes.shape[2] * planes.shape[3]
    groups = len(plan.starts) - 1
    for x in range(0, width, LANES):
        for y in range(top, bottom):
            here = (y + 1) * pitch + x + PAD
            tone = load(planes, here + TONE * plane) * _ONE
            detail = load(planes, here + DETAIL * plane) * _ONE
            weight = _tone_weight(planes, here + TONE * plane)
            cap = _tone_cap(planes, here + TONE * plane, plan.tone_cap)
            own = load(planes, here + COVER * plane)
            for i in range(min(LANES, width - x)):
                store(volume, (y * width + x + i) * LANES, full(UNTRIED))
            for level in range(len(plan.ranks)):
                if not plan.wanted[y // TILE[0], x // LANES, level]:
                    continue
                # A surface must not hide the levels just behind itself, or fewer views would judge them.
                behind = max(own - plan.ranks[level], 0)
                behind = behind & (behind <= plan.same_surface)
                all_sizes, all_signed, all_count = full(0), full(0), full(0)
                for group in range(groups):
                    sizes, signed, count = full(0), full(0), full(0)
                    for k in range(plan.starts[group], plan.starts[group + 1]):
                        tap = plan.taps[level, k]
                        row, col = y + 1 + tap[_ROW], x + PAD + tap[_COL]
                        if not (0 <= row <= height and 0 <= col < width + PAD):
                            continue
                        at = tap[_VIEW] * planes.shape[1] * plane + row * pitch + col
                        fine = _sample(planes, at + DETAIL * plane, tap, _DETAIL_WEIGHTS) - tap[_BIAS]
                        fine = (fine - detail >> 3) * _DETAIL_COST >> 3
                        broad = _sample(planes, at + TONE * plane, tap, _TONE_WEIGHTS) - tone >> 5
                        cover = load(planes, at + COVER * plane + tap[_NEAREST])
                        inside = cover <= NO_RAY - 1
                        # The draft closes the holes of a mesh, but a view through one shows the same tone.
                        hidden = full(tap[_LIMIT] + 1) <= cover - behind
                        seen = ((abs(broad) & hidden) <= plan.alike) & inside
                        tonal = min(abs(broad) * weight >> 5, cap)
                        size = min(abs(fine) + tonal, _CAP)
                        sizes, all_sizes = (
                            sizes + (size + (hidden & plan.chance) & seen),
                            all_sizes + (size & inside),
                        )
                        count, all_count = count - seen, all_count - inside
                        if plan.defocus:
                            error = _clamp(fine + _clamp(broad, tonal), _CAP)
                            signed, all_signed = signed + (error & seen), all_signed + (error & inside)
                    store(tallies, 2 * group * LANES, _blend(sizes, signed, plan.defocus))
                    store(tallies, (2 * group + 1) * LANES, count)

                total = _blend(all_sizes, all_signed, plan.defocus) + ((all_count <= 0) & _CAP)
                best = overall = (total + plan.doubt) * 2 // max(all_count, 1)
                for group in range(groups):
                    total = (load(tallies, 2 * group * LANES) + plan.doubt) * 2 + overall * _STAND_INS
                    count = load(tallies, (2 * group + 1) * LANES) + _STAND_INS
                    best = min(best, total // count + _ARM_PENALTY * (groups > 1))
                store(costs, 0, best & (own <= NO_RAY - 1))
                run = volume[y, x:]
                for i in range(min(LANES, width - x)):
                    run[i, level] = costs[i]
