"""Random textures: a colour and a mask, at every level of detail."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data

SIDE = 512
#: scikit-image's sample pictures that it states to be CC0 or in the public domain.
PHOTOS = ("astronaut", "coffee", "chelsea", "rocket", "brick", "grass", "gravel", "text", "camera")
_FINER = 2  # shapes are drawn this many times too large, and shrunk to smooth their edges


def between(rng, low, high, size=None):
    """A random number whose logarithm is uniform."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def texture(seed):
    """int32 texels, each red, green, blue and mask. A level follows the one of twice its side."""
    rng = np.random.default_rng(seed)
    colour = rng.choice([_photo, _clouds, _leaves, _grid, _words], p=[0.3, 0.35, 0.17, 0.09, 0.09])(rng)
    colour = colour + (colour.mean(-1, keepdims=True) - colour) * rng.choice([0, 0.6, 0.9, 1])
    mask = rng.choice([_blobs, _grid, _leaves, _words], p=[0.5, 0.22, 0.18, 0.1])(rng)[..., 0]
    level = np.dstack([colour + 0.7 * (0.5 - colour.mean((0, 1))), ndimage.gaussian_filter(mask, 0.8)])
    levels = [level.clip(0, 1)]
    while half := len(levels[-1]) // 2:
        levels.append(levels[-1].reshape(half, 2, half, 2, 4).mean((1, 3)))
    return np.concatenate([np.uint8(255 * each + 0.5).ravel() for each in levels]).view(np.int32)


def _noise(rng, slope, channels=3):
    """Of unit variance, and sometimes streaked. Its spectrum falls as the frequency to the power `slope`."""
    y, x = np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)
    angle = rng.uniform(0, np.pi) * (rng.random() < 0.5)
    stretch = between(rng, 1, 12) if rng.random() < 0.35 else 1
    turned = (x + 1j * y) * np.exp(-1j * angle)
    falloff = (np.hypot(turned.real * stretch, turned.imag) + between(rng, 0.002, 0.05)) ** -slope
    noise = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((channels, SIDE, SIDE))) * falloff)
    noise = np.moveaxis(noise, 0, -1)
    return (noise - noise.mean((0, 1))) / noise.std((0, 1))


# Each pattern is (SIDE, SIDE, 3), from 0 to 1.


def _photo(rng):
    photo = Image.fromarray(getattr(data, rng.choice(PHOTOS))()).convert("RGB").resize((SIDE, SIDE))
    return np.rot90(np.asarray(photo) / 255, rng.integers(4))[..., rng.permutation(3)]


def _clouds(rng):
    return 0.5 + 0.5 * np.tanh(_noise(rng, rng.uniform(0.6, 2)) * between(rng, 0.3, 3))


def _blobs(rng):
    return 0.5 + 0.5 * np.tanh(_noise(rng, rng.uniform(2.2, 4)) / 2)


def _grid(rng):
    """Stripes, a mesh, dots or checks, which may be warped."""
    places = np.dstack(np.indices((SIDE, SIDE))) + _noise(rng, 4, 2) * rng.choice([0, 0, 1, 6])
    waves = np.sin(places * between(rng, 0.08, 0.9) * [1, rng.choice([1, 1, 0.3])])
    grid = [waves[..., 0], waves.max(-1), waves.min(-1), waves.prod(-1)][rng.integers(4)]
    return 0.5 + 0.5 * np.tanh(grid[..., None] * between(rng, 1, 5) * np.ones(3))


def _leaves(rng):
    """Ellipses and rectangles that have fallen on each other."""

    def leaf(pen, place, size, colour):
        if rng.random() < 0.5:
            turns = np.linspace(0, 2 * np.pi, 48)
            rim = size * (np.cos(turns) + 1j * rng.uniform(0.1, 1) * np.sin(turns)) * 1j ** rng.uniform(0, 2)
            pen.polygon((place + np.column_stack([rim.real, rim.imag])).ravel().tolist(), colour)
        else:
            pen.rectangle([*place, *(place + rng.integers(1, 3 * size, 2))], colour)

    return _scattered(rng, leaf, between(rng, 15, 1500))


def _words(rng):
    def word(pen, place, size, colour):
        letters = "".join(map(chr, rng.integers(48, 123, 9)))
        font = ImageFont.load_default(2.4 * size)
        pen.text(place.tolist(), letters, colour, font, "ms", stroke_width=int(rng.integers(1 + size // 12)))

    return _scattered(rng, word, between(rng, 10, 120))


def _scattered(rng, draw, count):
    canvas = Image.new("RGB", (_FINER * SIDE,) * 2, (int(rng.integers(256)),) * 3)
    for _ in range(int(count)):
        place, size = rng.integers(_FINER * SIDE, size=2), int(_FINER * min(3 / rng.random() ** 0.8, 120))
        draw(ImageDraw.Draw(canvas), place, size, tuple(rng.integers(256, size=3).tolist()))
    return np.asarray(canvas.reduce(_FINER)) / 255
