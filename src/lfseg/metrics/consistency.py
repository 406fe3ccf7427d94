"""Metrics of how well the views of a segmentation agree."""

from typing import NamedTuple

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.kernels import inline, kernel
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress, span
from lfseg.core.threads import thread_map
from lfseg.geometry import Cameras
from lfseg.metrics.views import as_map, centre_view, check_fit, each_view, find_runs
from lfseg.scene.projection import places_of, z_buffer

_BLOCKS = 256


class _Slices(NamedTuple):
    """Each region's part of each view, as runs of pixels. Slices hold lines, and lines hold runs."""

    first_line: np.ndarray  # of each slice, and one past the last
    area: np.ndarray  # of each slice
    middle: np.ndarray  # the line of each slice's centroid, counted from its first
    width: np.ndarray  # of each slice's bounding box
    first_run: np.ndarray  # of each line, and one past the last
    length: np.ndarray  # the pixels in each line
    start: np.ndarray  # of each run, from the left of its slice's box
    stop: np.ndarray


def view_similarity(labels: Array, progress: Progress = None) -> float:
    """Equation 22 of Li and Heidrich, from 0 to 1: how alike a region's shapes are in any two views.

    It is the mean, over regions and ordered pairs of views, of the intersection over union of the two shapes
    at the whole-pixel translation that makes it largest. A region that shows in only one of the two scores 0
    there. One that shows in neither, where the equation is 0 / 0, is left out.
    """
    runs = each_view(_runs, labels, span(progress, 0, 0.1))
    slices, first_slice = _sliced(runs)
    shown = np.diff(first_slice)
    region_end = np.repeat(first_slice[1:], shown)
    sums = thread_map(
        lambda block: _sum_similarity(slices, region_end, block, _BLOCKS),
        range(min(_BLOCKS, len(region_end))),
        span(progress, 0.1, 1),
        "Scoring",
    )
    return float((2 * sum(sums) + shown.sum()) / np.sum(len(runs) ** 2 - (len(runs) - shown) ** 2))


def self_similarity_error(
    labels: Array, disparity: Array, cameras: Cameras | None = None, progress: Progress = None
) -> float:
    """The mean distance in pixels between a region's centroid in the centre view and its projection's.

    Each other view is projected by the true `disparity`, through `cameras` (an ideal grid by default). If
    that is known for the centre only, just the rays that show one of the centre's points are projected. The
    mean is over the regions that show in both views, and then over views; NaN if no region does.
    """
    labels, disparity = as_map(labels, "labels"), as_map(disparity, "true disparity")
    check_fit(labels, disparity)
    rows, cols = labels.shape[:2]
    geometry = cameras or Cameras.ideal((rows, cols))
    if rows * cols == 1:
        raise InputError("Self-similarity compares views, so it needs labels for all of them.")
    if geometry.usable.shape != (rows, cols):
        raise InputError(f"The cameras are of a grid {geometry.usable.shape}, but the labels {(rows, cols)}.")
    pixels = np.indices(labels.shape[2:], np.float32)
    centre_ids, centre_centroids = _centroids(centre_view(labels), pixels)

    def error(at: tuple[int, ...]) -> float:
        position, offset = geometry.positions[at][:, None, None], geometry.offsets[at][:, None, None]
        if disparity.shape == labels.shape:
            true = view_of(disparity, *at)
        else:
            places = places_of(np.array(centre_view(disparity), np.float32), np.zeros(4, np.float32))
            nearest, true = z_buffer(places, geometry.poses()[at], labels.shape[2:])
            true[nearest < 0] = np.nan
        with np.errstate(invalid="ignore"):
            ids, centroids = _centroids(view_of(labels, *at), pixels - offset + true * position)
        _, here, there = np.intersect1d(ids, centre_ids, assume_unique=True, return_indices=True)
        return np.hypot(*(centroids[:, here] - centre_centroids[:, there])).mean() if here.size else np.nan

    others = [at for at in np.ndindex(rows, cols) if at != (rows // 2, cols // 2)]
    errors = thread_map(error, others, progress, "Scoring")
    return np.nan if np.isnan(errors).all() else float(np.nanmean(errors))


def _centroids(view: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids of a view and their ``(2, n)`` mean places, over the pixels whose place is finite."""
    known = np.isfinite(places).all(axis=0)
    starts, lengths = find_runs(view, known)
    kept = known.take(starts)
    sums = np.add.reduceat(places.reshape(2, -1), starts, axis=1, dtype=np.float64)[:, kept]
    ids, region = np.unique(view.take(starts[kept]), return_inverse=True)
    return ids, np.array([np.bincount(region, each) for each in sums]) / np.bincount(region, lengths[kept])


def _runs(view: np.ndarray) -> tuple[np.ndarray, ...]:
    starts, lengths = find_runs(view)
    return view.take(starts), *np.divmod(starts, view.shape[1]), lengths


def _sliced(runs: list[tuple[np.ndarray, ...]]) -> tuple[_Slices, np.ndarray]:
    """The slices in order of region, and each region's first."""
    view = np.repeat(np.arange(len(runs)), [len(each[0]) for each in runs])
    ids, y, x, length = map(np.concatenate, zip(*runs, strict=True))
    order = np.argsort(ids, kind="stable")
    ids, view, y, x, length = (each[order] for each in (ids, view, y, x, length))
    new_region = np.append(True, ids[1:] != ids[:-1])
    new_slice = new_region | np.append(True, view[1:] != view[:-1])
    firsts, owner = np.flatnonzero(new_slice), np.cumsum(new_slice) - 1
    y, x = y - y[firsts][owner], x - np.minimum.reduceat(x, firsts)[owner]
    first_line = np.append(0, np.cumsum(np.maximum.reduceat(y, firsts) + 1))
    line, area = first_line[owner] + y, np.add.reduceat(length, firsts)
    slices = _Slices(
        first_line,
        area,
        np.add.reduceat(y * length, firsts) // area,
        np.maximum.reduceat(x + length, firsts),
        np.append(0, np.cumsum(np.bincount(line))),
        np.bincount(line, length).astype(np.int32),
        x.astype(np.int32),
        (x + length).astype(np.int32),
    )
    return slices, np.append(np.flatnonzero(new_region[firsts]), len(firsts))


@kernel
def _sum_similarity(slices: _Slices, region_end: np.ndarray, first: int, step: int) -> float:
    """The sum over every `step`-th slice, paired with the later slices of its region."""
    bends = np.zeros(2 * slices.width.max() + 1, np.int32)
    total = 0.0
    for a in range(first, len(region_end), step):
        for b in range(a + 1, region_end[a]):
            common = _largest_intersection(slices, a, b, bends)
            total += common / (slices.area[a] + slices.area[b] - common)
    return total


@inline
def _largest_intersection(slices: _Slices, a: int, b: int, bends: np.ndarray) -> int:
    """Try vertical shifts outwards from the centroids', skipping those whose line lengths cannot win."""
    top_a, top_b = slices.first_line[a], slices.first_line[b]
    height_a, height_b = slices.first_line[a + 1] - top_a, slices.first_line[b + 1] - top_b
    best = 0
    for direction in (1, -1):
        dy = slices.middle[b] - slices.middle[a] + min(direction, 0)
        while -height_a < dy < height_b:
            line_a, line_b = top_a + max(-dy, 0), top_b + max(dy, 0)
            count = min(top_a + height_a - line_a, top_b + height_b - line_b)
            lengths_a, lengths_b = slices.length[line_a:], slices.length[line_b:]
            bound = sum_a = sum_b = 0
            for i in range(count):
                bound += min(lengths_a[i], lengths_b[i])
                sum_a += lengths_a[i]
                sum_b += lengths_b[i]
            # Once an end of a slice sticks out in this direction, further shifts only lose more of it.
            a_leaves = dy >= 0 if direction > 0 else dy + height_a <= height_b
            b_leaves = dy + height_a >= height_b if direction > 0 else dy <= 0
            if (a_leaves and sum_a <= best) or (b_leaves and sum_b <= best):
                break
            if bound > best:
                _add_bends(slices, line_a, line_b, count, slices.width[a], bends)
                slope = overlap = 0
                for dx in range(slices.width[a] + slices.width[b] + 1):
                    slope += bends[dx]
                    overlap += slope
                    best = max(best, overlap)
                    bends[dx] = 0
            dy += direction
    return best


@inline
def _add_bends(slices: _Slices, line_a: int, line_b: int, count: int, origin: int, bends: np.ndarray) -> None:
    """The overlap of two runs is a trapezoid in the horizontal shift: add its four changes of slope."""
    for line in range(count):
        for i in range(slices.first_run[line_a + line], slices.first_run[line_a + line + 1]):
            start, stop = origin - slices.start[np.uint64(i)], origin - slices.stop[np.uint64(i)]
            for j in range(slices.first_run[line_b + line], slices.first_run[line_b + line + 1]):
                other_start, other_stop = slices.start[np.uint64(j)], slices.stop[np.uint64(j)]
                bends[np.uint64(other_start + stop)] += 1
                bends[np.uint64(other_start + start)] -= 1
                bends[np.uint64(other_stop + stop)] -= 1
                bends[np.uint64(other_stop + start)] += 1
