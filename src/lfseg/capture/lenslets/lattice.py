"""The lattice of lenslets in an image, from the two waves that stand out of its spectrum.

Round apertures put those waves in the brightness. Lenslets that fill their cells put them in the steps
between pixels, since the picture jumps at each seam.
"""

import math
from collections.abc import Iterator

import numpy as np
import scipy

from lfseg.source import Lattice

WIDEST = 64  # pixels in a lenslet
_SEARCHED = 1024  # the side of the middle of the image, in which the waves are looked for
_AROUND = 15  # the side of the patch of the spectrum that a wave must stand out of
_PROMINENT = 4.5  # times the mean amplitude in that patch
_FUNDAMENTAL = 0.4  # the least amplitude of a fundamental wave, of the strongest wave's
_MOST_PEAKS = 400
_APERTURES = 0.06  # the least share of the fine contrast that each wave of round apertures has


def to_grey(image: np.ndarray) -> np.ndarray:
    """The sum of an image's first three channels, as finite float32."""
    image = np.atleast_3d(image)
    grey = image[..., 0].astype(np.float32)
    for channel in range(1, 3 if image.shape[2] > 2 else 1):
        grey += image[..., channel]
    return np.nan_to_num(grey, copy=False, posinf=0, neginf=0) if image.dtype.kind == "f" else grey


def middle_of(image: np.ndarray, side: int = _SEARCHED) -> tuple[slice, ...]:
    """The slices that cut a square from the middle of an image."""
    return tuple(slice(max(length - side, 0) // 2, (length + side) // 2) for length in image.shape[:2])


def find_lattices(image: np.ndarray) -> Iterator[Lattice]:
    """The lattice that the brightness of an image shows, if any, and then those of its seams."""
    if min(image.shape[:2]) <= 2 * _AROUND:
        return
    grey = to_grey(image)
    grey -= np.percentile(grey[::7, ::7], 0.1)
    np.maximum(grey, 0, out=grey)
    # The logarithm lets the dim lenslets of a fluorescence image count beside a few bright ones.
    level = grey + (grey.mean() / 10 or 1)
    waves, amplitudes = _peaks(np.log(level, out=level))
    if found := _lattice(level, waves, amplitudes, 0):
        yield found._replace(has_gaps=_share(level, found) > _APERTURES)
    smoothness = np.abs(grey[1:, :-1] - grey[:-1, :-1])
    smoothness += np.abs(grey[:-1, 1:] - grey[:-1, :-1])
    waves, amplitudes = _peaks(np.negative(smoothness, out=smoothness))
    # A seam is sharp, so its wave has overtones. So has a chequered scene, which may be the stronger.
    apart = np.abs((2 * waves[:, None] - waves + 0.5) % 1 - 0.5) * np.minimum(grey.shape, _SEARCHED)
    left = (apart.max(2) < 2).any(1) | (np.abs(waves).max(1) > 0.2)
    for _ in range(2):
        if found := _lattice(smoothness, waves[left], amplitudes[left], 0.5):
            yield found
            turns = (waves[:, None] * found.basis).sum(2)
            left &= np.abs(turns - np.rint(turns)).max(1) > 0.1


def has_round_cells(image: np.ndarray, lattice: Lattice) -> bool:
    """Whether the cells are dark in their corners, as under a round aperture and unlike a ruled grid."""
    part = middle_of(image)
    places = lattice.places(*(np.arange(side)[cut] for side, cut in zip(image.shape, part, strict=False)))
    grey, (down, across) = to_grey(image[part]), (np.abs(each - np.rint(each)) for each in places)
    radius = np.hypot(down, across)
    corners = (radius > 0.52) & (np.maximum(down, across) < 0.42)
    if lattice.is_hexagonal or not corners.any():
        return True
    ends = grey[radius < 0.25].mean() + grey[radius >= np.quantile(radius, 0.98)].mean()
    return bool(grey[corners].mean() < ends / 2)


def _share(sign: np.ndarray, lattice: Lattice) -> float:
    """How much of the variance within lenslets the weaker of the two waves explains."""
    part = middle_of(sign)
    fine = sign[part] - scipy.ndimage.uniform_filter(sign[part], lattice.grid)
    places = lattice.places(*(np.arange(side)[cut] for side, cut in zip(sign.shape, part, strict=True)))
    return float(min(2 * np.mean(fine * np.cos(math.tau * each)) ** 2 for each in places) / (fine.var() or 1))


def _lattice(sign: np.ndarray, peaks: np.ndarray, amplitudes: np.ndarray, shift: float) -> Lattice | None:
    """The lattice at whose lenslets `sign` is highest. Its first value lies at ``(shift, shift)``.

    It is spanned by the longest of the strong waves, and the longest that crosses that one.
    """
    rough: list[np.ndarray] = []
    left = np.ones(len(peaks), bool)
    while len(rough) < 2:
        if not left.any():
            if not shift or not rough or rough[0].all():
                return None
            rows, cols = (round(1 / abs(each or 1)) for each in rough[0])  # the seams of one line of views
            return Lattice.whole((rows, cols))
        strong = peaks[left & (amplitudes >= _FUNDAMENTAL * amplitudes[left].max())]
        rough.append(wave := strong[np.hypot(*strong.T).argmin()])
        left &= np.abs((peaks * wave).sum(1)) < 0.7 * np.hypot(*peaks.T) * np.hypot(*wave)
    waves, phases = zip(*(_sharpened(sign, wave) for wave in rough), strict=True)
    (a, b), (c, d) = waves
    basis = np.array([[d, -c], [-b, a]]) / (a * d - b * c)
    origin = (np.array(sign.shape) - 1) / 2 + shift - np.array(phases) / math.tau @ basis
    # Of the shortest steps, take the nearest to each axis.
    steps = np.array([basis[0], basis[1], min(basis[0] + basis[1], basis[0] - basis[1], key=np.linalg.norm)])
    steps = np.concatenate([steps, -steps])
    lengths = np.hypot(*steps.T)
    down, across = (steps[np.argmax(steps[:, axis] / lengths)] for axis in (0, 1))
    if np.array_equal(down, across):
        return None
    # Rounding hides the last bits, which differ between processors.
    return Lattice(
        tuple(origin.round(2).tolist()), tuple(down.round(5).tolist()), tuple(across.round(5).tolist())
    )


def _peaks(sign: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The waves that stand out of the spectrum, in cycles for each pixel, and their amplitudes."""
    middle = sign[middle_of(sign)]
    down, across = (np.hanning(side).astype(np.float32) for side in middle.shape)
    amplitude = np.abs(scipy.fft.fft2((middle - middle.mean()) * down[:, None] * across))
    peaks = amplitude == scipy.ndimage.maximum_filter(amplitude, 5, mode="wrap")
    # Straight edges put ridges into the spectrum, so a peak must stand out along each axis too.
    for patch in (_AROUND, (1, 3 * _AROUND), (3 * _AROUND, 1)):
        least = _PROMINENT if patch == _AROUND else _PROMINENT / 1.5
        peaks &= amplitude > least * scipy.ndimage.uniform_filter(amplitude, patch, mode="wrap")
    waves = np.column_stack(
        [scipy.fft.fftfreq(n)[at] for n, at in zip(middle.shape, np.nonzero(peaks), strict=True)]
    )
    amplitudes = amplitude[peaks] * (np.hypot(*waves.T) > 1 / WIDEST)
    kept = np.argsort(-amplitudes)[: min(np.count_nonzero(amplitudes), _MOST_PEAKS)]
    return waves[kept], amplitudes[kept]


def _sharpened(sign: np.ndarray, wave: np.ndarray) -> tuple[np.ndarray, float]:
    """The wave near this one that fits the whole image best, and its phase in the middle of the image."""
    places = [np.arange(side) - (side - 1) / 2 for side in sign.shape]
    tries = np.linspace(-1, 1, 13)
    reach = 0.75 / np.minimum(sign.shape, _SEARCHED)
    mean = sign[::7, ::7].mean()
    for _ in range(4):
        down, across = (
            np.exp(-1j * math.tau * np.outer(at, middle + each * tries)) * np.hanning(len(at))[:, None] ** 0.5
            for at, middle, each in zip(places, wave, reach, strict=True)
        )
        along = (sign @ across.astype(np.complex64).view(np.float32)).view(np.complex64)
        sums = down.T @ (along - mean * across.sum(0))
        best = np.unravel_index(np.abs(sums).argmax(), sums.shape)
        wave, reach = wave + reach * tries[list(best)], reach / 6
    return wave, float(np.angle(sums[best]))
