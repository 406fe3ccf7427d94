"""What repeats along one axis of an image: lenslets, or the tiles of a mosaic."""

import numpy as np

#: The least side of a view whose layout can be inferred.
SMALLEST_VIEW = 16
_LINES = 192
_WIDEST_LENSLET = 64
_MOST_TILES = 256
_BINS = (4, 8, 16)  # how coarsely tiles are compared; coarse enough to overlook parallax
_REPEATS = 0.2  # the share of variation that must repeat
_UNEVEN = 0.7  # how much a tile count is believed if it does not divide the side


def sample_lines(image: np.ndarray, axis: int) -> np.ndarray:
    """Grey lines that run along an axis. They are picked at random, since a stride could match a period."""
    lines = image if axis else image.swapaxes(0, 1)
    picked = np.sort(np.random.default_rng(0).permutation(len(lines))[:_LINES])
    lines = np.nan_to_num(np.atleast_3d(lines[picked]).astype(np.float32), posinf=0, neginf=0)
    return lines[..., : 3 if lines.shape[2] > 2 else 1].mean(2)


def lenslet_pitch(lines: np.ndarray) -> int:
    """The period of the steps between pixels, which jump at each lenslet's edge; 1 if there is none."""
    steps = np.diff(lines, axis=1)
    widest = min(_WIDEST_LENSLET, lines.shape[1] // SMALLEST_VIEW)
    if widest < 2:
        return 1
    profiles = np.stack([np.abs(steps).mean(0), steps.mean(0)])
    # Second differences would favour short periods, and none would let the scene's own variation swamp them.
    profiles = np.diff(profiles, axis=1)
    profiles -= profiles.mean(1, keepdims=True)
    shares = {pitch: _repeating(_fold(profiles, pitch)) for pitch in range(2, widest + 1)}
    best = max(shares.values())
    return next(pitch for pitch, share in shares.items() if share >= 0.9 * best) if best > _REPEATS / 2 else 1


def tile_counts(lines: np.ndarray) -> list[int]:
    """How many like tiles may lie along the lines, likeliest first, and 1 last."""
    length = lines.shape[1]
    sums = np.pad(lines.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))
    shares = {}
    for count in range(2, min(length // SMALLEST_VIEW, _MOST_TILES) + 1):
        edges = np.linspace(0, length // count, _BINS[-1] + 1).round().astype(int)
        bounds = sums[:, np.arange(count)[:, None] * (length // count) + edges]
        coarser = (_BINS[-1] // bins for bins in _BINS)
        means = (np.diff(bounds[..., ::k]) / np.diff(edges[::k]) for k in coarser)
        share = np.mean([_repeating(np.diff(each)) for each in means])
        shares[count] = share * (_UNEVEN if length % count else 1)
    best = max(shares, key=shares.__getitem__, default=1)
    if best == 1 or shares[best] < _REPEATS:
        return [1]
    # Every few tiles repeat as well as single ones do, so the multiples come first.
    alike = [count for count, share in shares.items() if count % best == 0 and share > 0.55 * shares[best]]
    return [*alike[::-1][:3], 1]


def has_lattice(image: np.ndarray) -> bool:
    """Whether a fine regular pattern covers the middle of the image, as microlenses do on a sensor."""
    side = min(512, *image.shape[:2])
    top, left = (np.subtract(image.shape[:2], side) // 2).tolist()
    middle = np.atleast_3d(image[top : top + side, left : left + side])[..., 0].astype(np.float64)
    window = np.hanning(side)
    power = np.abs(np.fft.rfft2((middle - middle.mean()) * window * window[:, None])) ** 2
    down, across = np.meshgrid(np.fft.fftfreq(side), np.fft.rfftfreq(side), indexing="ij")
    ring = (np.hypot(down, across) > 1 / 32) & (np.hypot(down, across) < 1 / 5)
    strongest = np.argsort(power[ring])[-30:]
    directions = np.arctan2(down, across)[ring][strongest]
    in_peaks = power[ring][strongest].sum() > 0.5 * power[ring].sum()
    return bool(in_peaks and np.abs(np.exp(2j * directions).mean()) < 0.7)


def _fold(profiles: np.ndarray, period: int) -> np.ndarray:
    return profiles[:, : profiles.shape[1] // period * period].reshape(len(profiles), -1, period)


def _repeating(parts: np.ndarray) -> float:
    """The mean correlation between the parts of ``(lines, parts, length)``."""
    count = parts.shape[1]
    total = np.square(parts).sum()
    return float((np.square(parts.sum(1)).sum() - total) / ((count - 1) * total + 1e-30))
