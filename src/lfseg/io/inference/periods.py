"""What repeats along one axis of an image: lenslets, or the tiles of a mosaic."""

import functools
import math

import numpy as np

#: The least side of a view whose layout can be inferred.
SMALLEST_VIEW = 16
_LINES = 192
_WIDEST_LENSLET = 40
_LEAST_SENSOR = 512
_NARROWEST_LENSLET = 5  # on a sensor
_PEAK_BINS = 30
_IN_PEAKS = 0.4  # the share of the power
_MOST_UNEVEN = 17  # tiles along a side that they do not divide
_MOST_TILES = 256
_BINS = (4, 8, 16)  # how coarsely tiles are compared; coarse enough to overlook parallax
_ALIKE = 0.12  # the correlation between tiles
_SEAM = 0.5  # how far seams stand out, in typical steps
_SIGNIFICANT = 3.0  # standard errors
_PERIODIC = 0.5  # the correlation between lenslets' brightness
_JUMP = 1.05
_BLOCK, _BLOCKS, _REACH = 6, 7, 5  # pixels across, blocks along a side, and pixels that they may move
_FLOOR = 0.1  # of the mean error
_UNEVEN = 0.7  # how much a tile count is believed if it does not divide the side


def sample_lines(image: np.ndarray, axis: int) -> np.ndarray:
    """Grey lines that run along an axis. They are picked at random, since a stride could match a period."""
    lines = image if axis else image.swapaxes(0, 1)
    picked = np.sort(np.random.default_rng(0).permutation(len(lines))[:_LINES])
    return _grey(np.atleast_3d(lines[picked]))


def aperture_pitch(lines: np.ndarray) -> int:
    """The period of the mean brightness, as round apertures give; 1 if there is none."""
    profile = np.diff(lines.mean(0, keepdims=True))
    shares = {pitch: _repeating(_fold(profile, pitch)) for pitch in _pitches(lines)}
    least = max(_PERIODIC, 0.9 * max(shares.values(), default=0))
    return next((pitch for pitch, share in shares.items() if share >= least), 1)


def lenslet_pitches(lines: np.ndarray) -> set[int]:
    """The pitches that the lines suggest, by two signs that a photo lacks.

    With little parallax, the step from one lenslet to the next is greater than any within it. With much, a
    pixel is more like its fellow in the next lenslet than like its own neighbours.
    """
    # Less the mean step at each place, which is vignetting.
    steps = np.abs(np.diff(lines, axis=1) - np.diff(lines.mean(0))).mean(0)

    def jump(pitch: int) -> float:
        by_phase = _fold(steps[None], pitch)[0]
        edge, inside = by_phase[:, -1], by_phase[:, by_phase[:, :-1].mean(0).argmax()]
        significant = (edge - inside).mean() * math.sqrt(len(edge)) > _SIGNIFICANT * (edge - inside).std()
        return float(significant * edge.mean() / (inside.mean() + 1e-30))

    unlike = functools.cache(functools.partial(_unlikeness, lines))

    def dip(pitch: int) -> float:
        return min(unlike(lag) for lag in (1, pitch - 1, pitch + 1)) / unlike(pitch)

    pitches = _pitches(lines)
    dips = {pitch: dip(pitch) for pitch in pitches if lines.shape[1] % pitch == 0}
    return _best({pitch: jump(pitch) for pitch in pitches}, _JUMP) or _best(dips, 1)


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
        return _grey(views[row, col][down[:, None, :, None], across[:, None]])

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
    """The numbers of tiles that the lines suggest, by two signs: tiles look alike, and seams part them."""
    length = lines.shape[1]
    most = min(length // SMALLEST_VIEW, _MOST_TILES)
    counts = [count for count in range(2, most + 1) if count <= _MOST_UNEVEN or length % count == 0]
    sums = np.pad(lines.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))

    def likeness(count: int) -> float:
        edges = np.linspace(0, length // count, _BINS[-1] + 1).round().astype(int)
        bounds = sums[:, np.arange(count)[:, None] * (length // count) + edges]
        means = (np.diff(bounds[..., ::k]) / np.diff(edges[::k]) for k in _BINS[-1] // np.array(_BINS))
        return float(np.mean([_repeating(np.diff(each)) for each in means])) * (
            _UNEVEN if length % count else 1
        )

    steps = np.abs(np.diff(lines, axis=1)).mean(0)

    def seams(count: int) -> float:
        at = np.arange(1, count) * (length // count) - 1
        excess = steps[at] - (steps[at - 2] + steps[at + 2]) / 2
        return float(np.quantile(excess, 0.25) * math.sqrt(count - 1) / (np.median(steps) + 1e-30))

    shares = {count: likeness(count) for count in counts}
    found = _best({count: seams(count) for count in counts if length % count == 0}, _SEAM)
    for best in _best(shares, _ALIKE):
        # Every few tiles repeat as well as single ones do, so its multiples count too.
        found |= {best, *[n for n in counts if n % best == 0 and shares[n] > shares[best] / 2][-2:]}
    return found


def has_lattice(image: np.ndarray, besides: tuple[int, int] = (1, 1)) -> bool:
    """Whether a fine pattern like a sensor's microlenses covers the image, other than one of that pitch."""
    side = _LEAST_SENSOR
    if min(image.shape[:2]) < side:
        return False
    top, left = (np.subtract(image.shape[:2], side) // 2).tolist()
    middle = np.atleast_3d(image[top : top + side, left : left + side])[..., 0].astype(np.float64)
    window = np.hanning(side)
    spectrum = np.abs(np.fft.rfft2((middle - middle.mean()) * window * window[:, None]))
    waves = np.stack(np.meshgrid(np.fft.fftfreq(side), np.fft.rfftfreq(side), indexing="ij"), axis=-1)
    frequency = np.linalg.norm(waves, axis=-1)
    ring = (frequency > 1 / _WIDEST_LENSLET) & (frequency < 1 / _NARROWEST_LENSLET)
    power = np.square(spectrum * frequency)[ring]
    strongest = np.argsort(power)[-_PEAK_BINS:]
    peaks = waves[ring][strongest]
    stripes = np.abs(np.exp(2j * np.arctan2(*peaks.T)).mean()) > 0.7
    astray = np.abs(peaks - np.round(peaks * besides) / besides).max(1) > 2 / side
    return bool(not stripes and power[strongest][astray].sum() > power.sum() * _IN_PEAKS)


def _grey(pixels: np.ndarray) -> np.ndarray:
    channels = np.moveaxis(pixels, -1, 0)[: 3 if pixels.shape[-1] > 2 else 1]
    return np.nan_to_num(channels.astype(np.float32, order="C"), posinf=0, neginf=0).mean(0)


def _pitches(lines: np.ndarray) -> range:
    return range(2, min(_WIDEST_LENSLET, lines.shape[1] // SMALLEST_VIEW) + 1)


def _unlikeness(lines: np.ndarray, lag: int) -> float:
    return float(np.abs(lines[::3, lag:] - lines[::3, :-lag]).mean()) + 1e-30


def _fold(lines: np.ndarray, period: int) -> np.ndarray:
    return lines[:, : lines.shape[1] // period * period].reshape(len(lines), -1, period)


def _best(scores: dict[int, float], least: float) -> set[int]:
    top = max(scores, key=scores.__getitem__, default=0)
    return {top} if top and scores[top] > least else set()


def _repeating(parts: np.ndarray) -> float:
    """The mean correlation between the parts of ``(lines, parts, length)``."""
    count = parts.shape[1]
    total = np.square(parts).sum()
    return float((np.square(parts.sum(1)).sum() - total) / ((count - 1) * total + 1e-30))
