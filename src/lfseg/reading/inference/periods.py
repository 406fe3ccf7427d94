"""What repeats along one axis of an image: how many tiles there are, and where tiles and lenslets start."""

import math

import numpy as np
import scipy
from PIL import Image

from lfseg.capture.lenslets.lattice import middle_of, to_grey

#: The least side of a view whose layout can be inferred.
SMALLEST_VIEW = 16
_LINES = 192
_MOST_UNEVEN = 17  # tiles along a side that they do not divide
_MOST_TILES = 256
_BINS = (4, 8, 16)  # how coarsely tiles are compared; coarse enough to overlook parallax
_ALIKE = 0.12  # the correlation between tiles
_SIGNIFICANT = 3.0  # standard errors
_JUMP = 1.05  # how far a seam must stand out of the steps beside it
_VIGNETTED = 0.25  # the swing of brightness under a lenslet, of the image's, that shows an aperture
_BLOCK, _BLOCKS, _REACH = 6, 7, 5  # pixels across, blocks along a side, and pixels that they may move
_THUMBNAIL = 160  # pixels on the longer side, at most
_COPY, _OVERLAP = 0.5, 0.4  # the correlation of copies, and the least share of all detail that they share
_HEXAGON = 6  # copies
_FLOOR = 0.1  # of the mean error


def sample_lines(image: np.ndarray, axis: int) -> np.ndarray:
    """Grey lines that run along an axis. They are picked at random, since a stride could match a period."""
    lines = image if axis else image.swapaxes(0, 1)
    picked = np.sort(np.random.default_rng(0).permutation(len(lines))[:_LINES])
    return to_grey(lines[picked])


def lenslet_start(lines: np.ndarray, pitch: int) -> int:
    """The first pixel of the first whole lenslet: beside the dark gap, or else after the greatest step.

    Of only two steps, parallax may make either the greater.
    """
    if pitch < 3 or lines.shape[1] < 3 * pitch:
        return 0
    cells = _fold(lines, pitch)
    profile = cells.mean((0, 1))
    if pitch > 4 and np.ptp(profile) > _VIGNETTED * np.ptp(np.percentile(cells, (10, 90))):
        wave = profile @ np.exp(2j * np.pi * (np.arange(pitch) + 0.5) / pitch)
        gap = np.angle(-wave) / (2 * np.pi) * pitch
        # Apertures are seldom quite centred. Dividing by a white frame blows out the gaps between them.
        blown = profile.max() > 2 * np.median(cells) and np.mean(cells > 0.98 * cells.max()) > 0.02
        offset = min(abs(gap), pitch / 2 - abs(gap) if blown else pitch)
        is_cut = lines.shape[1] % pitch or offset > max(0.75, pitch / 8)
        return round(gap) % pitch if is_cut else 0
    return _seam(lines, pitch)[0]


def whole_pitch(lines: np.ndarray) -> int:
    """The pitch with the clearest seams from the corner on, or 1. A patterned scene hides their wave."""
    widest = min(lines.shape[1] // SMALLEST_VIEW, _MOST_UNEVEN)
    seams = {pitch: _seam(lines, pitch) for pitch in range(2, widest + 1)}
    jumps = {pitch: jump for pitch, (start, jump) in seams.items() if jump and not start}
    return max(jumps, key=jumps.__getitem__, default=1)


def _seam(lines: np.ndarray, pitch: int) -> tuple[int, float]:
    """The pixel after the greatest step in a period, and that step over the next; 0 if it may be chance."""
    # Less the mean step at each place, which is vignetting.
    steps = _fold(np.abs(np.diff(lines, axis=1) - np.diff(lines.mean(0))).mean(0)[None], pitch)[0]
    inside, seam = np.argsort(steps.mean(0))[-2:]
    excess = steps[:, seam] - _JUMP * steps[:, inside]
    if excess.mean() * math.sqrt(len(excess)) <= _SIGNIFICANT * excess.std():
        return 0, 0.0
    return int(seam + 1) % pitch, float(steps[:, seam].mean() / (steps[:, inside].mean() + 1e-30))


def tile_starts(lines: np.ndarray, count: int, from_end: bool = False) -> np.ndarray:
    """Where tiles start. What is left over lies at one end, unless the seams show it between them."""
    length = lines.shape[1]
    spread = np.arange(count) * length / count
    packed = np.arange(count) * (length // count) + from_end * (length % count)
    options = [packed, *(rounded(spread).astype(int) for rounded in (np.floor, np.rint, np.ceil))]
    steps = np.abs(np.diff(lines, axis=1)).mean(0)
    seams = [steps[starts[1:] - 1].sum() * (_JUMP if starts is packed else 1) for starts in options]
    return options[np.argmax(seams)]


def shift_gain(views: np.ndarray) -> float:
    """How much better the centre view matches its worse neighbour when blocks may move along either axis.

    It is the mean log ratio of the errors. This sign needs no smooth texture, which all the others do.
    """
    rows, cols, height, width = views.shape[:4]
    reach = min(_REACH, (min(height, width) - _BLOCK) // 4)
    side = _BLOCK + 2 * reach
    down, across = (
        np.linspace(0, length - side, _BLOCKS).astype(int) + np.arange(side)[:, None]
        for length in (height, width)
    )

    def windows(row: int, col: int) -> np.ndarray:
        blocks = views[row, col][down[:, None, :, None], across[:, None]]
        return to_grey(blocks.reshape(side, -1, blocks.shape[-1])).reshape(blocks.shape[:-1])

    row, col = rows // 2, cols // 2
    own = windows(row, col)[reach:-reach, reach:-reach]
    corners = [(reach, k) for k in range(2 * reach + 1)] + [(k, reach) for k in range(2 * reach + 1)]
    gains = []
    for neighbour in {(max(row - 1, 0), col), (row, max(col - 1, 0))} - {(row, col)}:
        other = windows(*neighbour)
        moved = np.array([other[y : y + _BLOCK, x : x + _BLOCK] for y, x in corners])
        errors = np.abs(moved - own).mean((1, 2))
        errors += _FLOOR * errors.mean() + 1e-30
        gains.append(float(np.log(errors[reach] / errors.min(0)).mean()))
    return min(gains)


def tile_counts(lines: np.ndarray) -> set[int]:
    """The numbers of tiles that the lines suggest, since tiles look alike."""
    length = lines.shape[1]
    most = min(length // SMALLEST_VIEW, _MOST_TILES)
    counts = [count for count in range(2, most + 1) if count <= _MOST_UNEVEN or length % count == 0]
    sums = np.pad(lines.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))

    def likeness(count: int) -> float:
        edges = np.linspace(0, length // count, _BINS[-1] + 1).round().astype(int)
        bounds = sums[:, np.arange(count)[:, None] * length // count + edges]
        means = (np.diff(bounds[..., ::k]) / np.diff(edges[::k]) for k in _BINS[-1] // np.array(_BINS))
        return float(np.mean([_repeating(np.diff(each)) for each in means]))

    shares = {count: likeness(count) for count in counts}
    best = max(shares, key=shares.__getitem__, default=0)
    if not best or shares[best] <= _ALIKE:
        return set()
    # Every few tiles repeat as well as single ones do, so its multiples count too.
    return {best, *[n for n in counts if n % best == 0 and shares[n] > shares[best] / 2][-2:]}


def repeats_whole(image: np.ndarray) -> bool:
    """Whether an image matches itself when moved far, and at no smaller move, as copies of a view do."""
    grey = to_grey(image)
    moves = _copies(np.asarray(Image.fromarray(grey).reduce(-(-max(grey.shape) // _THUMBNAIL))))
    return len(moves) >= _HEXAGON and bool(moves[0] > _THUMBNAIL / 8)


def is_pattern(view: np.ndarray) -> bool:
    """Whether the middle of a view is one repeating pattern, which matches itself at many moves."""
    return len(_copies(to_grey(view[middle_of(view, _THUMBNAIL)]))) >= _HEXAGON


def _copies(small: np.ndarray) -> np.ndarray:
    """The lengths of the moves at which a grey picture matches itself, shortest first."""
    detail = scipy.ndimage.gaussian_filter(small, 1, output=float) - scipy.ndimage.gaussian_filter(small, 3)
    energy, ones = np.square(detail), np.ones_like(detail)
    padded = [2 * side - 1 for side in small.shape]
    same, own = (
        scipy.fft.fftshift(
            scipy.fft.irfft2(scipy.fft.rfft2(a, padded) * scipy.fft.rfft2(b, padded).conj(), padded)
        )
        for a, b in ((detail, detail), (energy, ones))
    )
    likeness = same / np.sqrt(np.maximum(own * own[::-1, ::-1], (_OVERLAP * energy.sum()) ** 2) + 1e-30)
    peaks = np.argwhere((likeness > _COPY) & (likeness == scipy.ndimage.maximum_filter(likeness, 3)))
    return np.sort(np.hypot(*(peaks + 1 - small.shape).T))[1:]


def _fold(lines: np.ndarray, period: int) -> np.ndarray:
    return lines[:, : lines.shape[1] // period * period].reshape(len(lines), -1, period)


def _repeating(parts: np.ndarray) -> float:
    """The mean correlation between the parts of ``(lines, parts, length)``."""
    count = parts.shape[1]
    total = np.square(parts).sum()
    return float((np.square(parts.sum(1)).sum() - total) / ((count - 1) * total + 1e-30))
