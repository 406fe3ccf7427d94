"""From a raw lenslet image to views: one for each pixel under a lenslet, evened out by a white frame."""

from typing import NamedTuple

import numpy as np
import scipy

from lfseg.capture.lenslets.lattice import middle_of, to_grey
from lfseg.core.kernels import bare_kernel, inline
from lfseg.core.levels import sample, without_outliers
from lfseg.core.threads import bands, thread_map
from lfseg.source import Lattice

_LIT = 0.4  # of the way from the darkest view to the brightest; a view under it is outside the aperture
_ASTRAY = 0.2  # pixels; the rim of the aperture draws the light of a view further than this from its place
_FILTERED = 0.02  # of the brightness
_PHASES = 4  # for each pixel: how finely the mean lenslet is resolved
_BAND = 256


class _Sites(NamedTuple):
    """Where the samples lie, in pixels."""

    #: ``(H, W, 2)``: the middle of each lenslet.
    middles: np.ndarray
    #: ``(rows, cols, 2)``: each view's place under a lenslet.
    offsets: np.ndarray
    #: ``(3, 2)``: the steps to the neighbouring lenslets over their squared lengths. A cell ends at a half.
    walls: np.ndarray


def resample(
    image: np.ndarray, lattice: Lattice, white: np.ndarray | None = None, dark: np.ndarray | None = None
) -> np.ndarray:
    """The views ``(rows, cols, H, W, C)`` in the image's dtype. Those outside the aperture are black.

    Their pixels are square, and their axes are the lattice's. Without `white`, the mean lenslet stands in.
    """
    image = np.atleast_3d(image)
    if lattice.is_hexagonal and abs(lattice.down[1]) < abs(lattice.across[0]):  # its straight lines run down
        turned = Lattice(lattice.origin[::-1], lattice.across[::-1], lattice.down[::-1], lattice.has_gaps)
        frames = (None if each is None else each.swapaxes(0, 1) for each in (white, dark))
        return resample(image.swapaxes(0, 1), turned, *frames).transpose(1, 0, 3, 2, 4)
    sites, columns = _sites(lattice, image.shape)
    if is_mosaic := image.shape[2] == 1 and lattice.start is None and has_colour_filter(image):
        # Averaging the filter out mixes neighbouring lenslets along their walls.
        sites = sites._replace(walls=sites.walls / (1 - 1.5 / lattice.pitch[1]))

    def plane(frame: np.ndarray, channel: int) -> np.ndarray:
        values = _channel(frame, channel)
        if dark is not None:
            values -= _channel(dark, channel)
        elif lattice.has_gaps:
            values -= _black_level(values)
        return without_colour_filter(values) if is_mosaic else values

    if white is None:
        grey = to_grey(without_outliers(image)) / np.float32(3 if image.shape[2] > 2 else 1)
        lights = [_mean_lenslets(plane(grey, 0), lattice)]
    else:
        lights = [
            plane(white, channel) for channel in range(min(np.atleast_3d(white).shape[2], image.shape[2]))
        ]
    apertures = [_aperture(light, sites, lattice) for light in lights]
    views = np.zeros(
        (*sites.offsets.shape[:2], *columns.shape, image.shape[2]), image.dtype.newbyteorder("=")
    )

    for channel in range(image.shape[2]):
        if image[..., channel].min() == image[..., channel].max():  # as the alpha of an opaque picture
            views[..., channel] = image[0, 0, channel]
            continue
        own = channel if channel < len(lights) else 0
        values = plane(image, channel)
        values *= np.float32(apertures[own][1])
        _fill(views[..., channel], values, lights[own], sites, columns, apertures[0][0])
    return views


def has_colour_filter(image: np.ndarray) -> bool:
    """Whether a grey image lies under a Bayer filter, whose four kinds of pixel differ in brightness."""
    middle = to_grey(without_outliers(image[middle_of(image, 512)]))
    means = [middle[y::2, x::2].mean() for y, x in np.ndindex(2, 2)]
    return bool(np.ptp(means) > _FILTERED * (np.mean(means) - middle.min()))


def shows_colour_filter(view: np.ndarray) -> bool:
    """Whether a grey view has a Bayer filter's pattern in every part, which no detail of a scene has."""
    height, width = (side // 8 * 2 for side in view.shape[:2])
    if view.shape[2] > 1 or min(height, width) < 16:
        return False
    cells = view[: 4 * height, : 4 * width].reshape(4, height // 2, 2, 4, width // 2, 2)
    means = cells.mean((1, 4), np.float64).swapaxes(1, 2).reshape(16, 4)
    # A slope raises a row or a column of the pattern, but the two greens lie on a diagonal.
    checker = np.abs(means @ (1, -1, -1, 1)) / 2
    return bool(np.median(checker) > _FILTERED * (means.mean() - view.min()) > 0 and has_colour_filter(view))


def _black_level(values: np.ndarray) -> float:
    """The level of the gaps, if that is too low or too high to be light that spills into them."""
    low, high = np.percentile(sample(values[..., None], 128), (1, 99))
    return 0.0 if 0 <= low <= high / 3 else float(low)


def without_colour_filter(values: np.ndarray) -> np.ndarray:
    """Floats that lie under a Bayer filter, averaged to grey."""
    for axis in (0, 1):
        values = scipy.ndimage.correlate1d(values, [0.25, 0.5, 0.25], axis, mode="mirror")
    return values


def _channel(frame: np.ndarray, channel: int) -> np.ndarray:
    frame = np.atleast_3d(frame)
    return frame[..., channel if channel < frame.shape[2] else 0].astype(np.float32, order="C")


def _sites(lattice: Lattice, shape: tuple[int, ...]) -> tuple[_Sites, np.ndarray]:
    """The largest block of whole lenslets, and for each pixel of a view its column in it, with a fraction."""
    down, across = lattice.basis
    lean = float((down * across).sum() / (across * across).sum()) * lattice.is_hexagonal
    upright = down - lean * across
    reach = np.ceil(0.6 * np.divide(shape[:2], np.hypot(*np.array([upright, across]).T)) + 2).astype(int)
    first = [each.item() for each in lattice.places(*(np.array([side / 2]) for side in shape[:2]))]
    i, j = np.mgrid[-reach[0] : reach[0], -reach[1] : reach[1]]
    back = np.round(i * round(2 * lean) / 2 + 0.25)  # keeps the rows of a hexagonal lattice under each other
    middles = lattice.middles(i + round(first[0]), j - back + round(first[1]))
    margin = np.array(lattice.pitch) / 2 - 1
    block = _largest_block(((middles >= margin) & (middles <= np.subtract(shape[:2], 1) - margin)).all(2))
    middles, shifts = middles[block], (i * round(2 * lean) / 2 - back)[block][:, :1]

    spacing = np.hypot(*upright) / np.hypot(*across) if lattice.is_hexagonal else 1
    count = int((middles.shape[1] - 1 - np.ptp(shifts)) / spacing) + 1
    columns = np.arange(count) * spacing + shifts.max() - shifts

    steps = [(np.arange(n) - (n - 1) / 2) / n for n in lattice.grid]
    offsets = steps[0][:, None, None] * upright / spacing + steps[1][:, None] * across
    walls = np.array([down, across, down - round(2 * lean) * across])
    return _Sites(np.ascontiguousarray(middles), offsets, walls / (walls**2).sum(1)[:, None]), columns


def _largest_block(inside: np.ndarray) -> tuple[slice, slice]:
    """Peel off the side that is most outside, until none is."""
    top, bottom, left, right = 0, len(inside), 0, inside.shape[1]
    while not (block := inside[top:bottom, left:right]).all():
        worst = np.argmin([side.mean() for side in (block[0], block[-1], block[:, 0], block[:, -1])])
        top, bottom, left, right = (
            top + (worst == 0),
            bottom - (worst == 1),
            left + (worst == 2),
            right - (worst == 3),
        )
    return slice(top, bottom), slice(left, right)


def _mean_lenslets(grey: np.ndarray, lattice: Lattice) -> np.ndarray:
    """A white frame made from the image: how bright each place under a lenslet is beside its mean."""
    if not lattice.has_gaps:
        return np.ones_like(grey)
    count = _PHASES * lattice.grid[1]

    def phases(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        i, j = (
            (each * count + (count * 4096 + 0.5)).astype(np.int32) % count for each in lattice.places(y, x)
        )
        return i * count + j

    y, x = (np.arange(side) for side in grey.shape)
    part = middle_of(grey, 48 * lattice.grid[1])
    at = phases(y[part[0]], x[part[1]]).ravel()
    own, around = (
        scipy.ndimage.gaussian_filter(
            np.bincount(at, each.ravel(), count**2).reshape(count, count), 0.7, mode="wrap"
        )
        for each in (grey[part], scipy.ndimage.uniform_filter(grey[part], round(4 * lattice.pitch[1])))
    )
    profile = np.float32(own / np.maximum(around, 1e-30))
    return np.concatenate(
        thread_map(lambda rows: profile.take(phases(y[slice(*rows)], x)), bands(len(y), _BAND))
    )


def _aperture(light: np.ndarray, sites: _Sites, lattice: Lattice) -> tuple[np.ndarray, float]:
    """Which views the lens lights, and how bright the brightest is."""
    middles = sites.middles[middle_of(sites.middles, 12)]
    corner = np.maximum(middles.min((0, 1)) - lattice.grid, 0).astype(int)
    end = (middles.max((0, 1)) + lattice.grid).astype(int)
    light, few = (
        light[corner[0] : end[0], corner[1] : end[1]].copy(),
        sites._replace(middles=middles - corner),
    )

    def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        out = np.empty((*sites.offsets.shape[:2], *middles.shape[:2]), np.float32)
        for row in range(len(out)):
            _sample(values, weights, few, few.offsets[row], out[row])
        return out.mean((2, 3))

    means = mean(light, np.ones_like(light))
    places = np.stack([mean(light * at, light) for at in np.indices(light.shape, np.float32)], -1)
    astray = np.linalg.norm(places - few.middles.mean((0, 1)) - sites.offsets, axis=-1)
    darkest = means[means != 0].min(initial=means.max()) if lattice.has_gaps else 0
    return (means > darkest + _LIT * (means.max() - darkest)) & (astray < _ASTRAY), float(means.max())


def _fill(
    views: np.ndarray,
    values: np.ndarray,
    light: np.ndarray,
    sites: _Sites,
    columns: np.ndarray,
    lit: np.ndarray,
) -> None:
    left = np.minimum(columns.astype(int), sites.middles.shape[1] - 2)
    share, left = np.float32(columns - left), left + sites.middles.shape[1] * np.arange(len(left))[:, None]

    def fill(row: int) -> None:
        out = np.empty((np.count_nonzero(lit[row]), *sites.middles.shape[:2]), np.float32)
        _sample(values, light, sites, sites.offsets[row, lit[row]], out)
        if out.shape[1:] != columns.shape:
            out = out.reshape(len(out), sites.middles.size // 2)
            out = out.take(left, 1) * (1 - share) + out.take(left + 1, 1) * share
        if views.dtype.kind in "iu":
            np.clip(np.rint(out, out=out), np.iinfo(views.dtype).min, np.iinfo(views.dtype).max, out=out)
        views[row, lit[row]] = out

    thread_map(fill, range(len(lit)))


@inline
def _is_own(walls: np.ndarray, dy: float, dx: float, reach: float) -> bool:
    """Whether all within `reach` pixels of a place under a lenslet belongs to that lenslet."""
    inside = True
    for wall in range(3):
        slack = reach * (abs(walls[wall, 0]) + abs(walls[wall, 1]))
        inside &= abs(dy * walls[wall, 0] + dx * walls[wall, 1]) + slack <= 0.5
    return inside


@bare_kernel
def _sample(
    values: np.ndarray, light: np.ndarray, sites: _Sites, offsets: np.ndarray, out: np.ndarray
) -> None:
    """Some views: `values` over `light`, each interpolated between the pixels of the same lenslet alone."""
    middles, walls = sites.middles, sites.walls
    height, width = values.shape
    for i in range(out.shape[1]):
        for view in range(len(offsets)):
            is_safe = _is_own(walls, offsets[view, 0], offsets[view, 1], 1.0)
            for j in range(out.shape[2]):
                at_y, at_x = middles[i, j, 0] + offsets[view, 0], middles[i, j, 1] + offsets[view, 1]
                top, left = min(int(at_y), height - 2), min(int(at_x), width - 2)
                total = weight = 0.0
                for corner in range(4):
                    y, x = top + corner // 2, left + corner % 2
                    if is_safe or _is_own(walls, y - middles[i, j, 0], x - middles[i, j, 1], 0.0):
                        share = max(1 - abs(y - at_y), 0.0) * max(1 - abs(x - at_x), 0.0)
                        total += share * values[y, x]
                        weight += share * light[y, x]
                out[view, i, j] = total / weight if weight > 0 else 0
