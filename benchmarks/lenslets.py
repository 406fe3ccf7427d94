"""Raw lenslet images: the depth that they give beside that of ideal views, and the time to open them."""

import tempfile
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

import lfseg
from benchmarks.common import seconds, table
from lfseg.samples import render_scene

#: Pitch, degrees of rotation, and whether the aperture is round.
LATTICES = [
    (8.3, 1.9, True),
    (11.62, -0.7, True),
    (14.0, 0.4, False),
    (17.2, -2.0, True),
    (23.45, 1.1, False),
    (34.8, 0.3, True),
]


def sensor(views, pitch, degrees, round_aperture, offset=(3.3, 1.6)):
    """What a sensor records of grey views that span its lenslets, with one more ring of views around them."""
    count, side = len(views) - 2, views.shape[2]
    y, x = np.indices((int(0.94 * side * pitch),) * 2, np.float32) - int(0.47 * side * pitch)
    turn = (x - offset[1] + 1j * (y - offset[0])) * np.exp(-1j * np.radians(degrees)) / pitch
    i, j = np.rint(turn.imag), np.rint(turn.real)
    under = [(count + 1) / 2 + count * (turn.imag - i), (count + 1) / 2 + count * (turn.real - j)]
    image = ndimage.map_coordinates(views, [*under, i + side // 2, j + side // 2], order=1, mode="nearest")
    radius = np.hypot(turn.imag - i, turn.real - j)
    return image * (np.clip((0.48 - radius) * pitch + 0.5, 0, 1) * (1 - radius**2) if round_aperture else 1)


def part_seen(field, picture):
    """The part of the true centre view that a field's centre view shows."""
    own = np.asarray(field.views[field.centre], np.float32)[..., 0]
    windows = np.lib.stride_tricks.sliding_window_view(picture, own.shape)
    unlike = (windows / windows.mean((2, 3), keepdims=True) - own / own.mean()).std((2, 3))
    top, left = np.unravel_index(unlike.argmin(), unlike.shape)
    return np.s_[top : top + own.shape[0], left : left + own.shape[1]]


def run(quick=False):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "raw.tif")
        for seed, (pitch, degrees, is_round) in enumerate(LATTICES[: 2 if quick else None], 100):
            count = round(pitch)
            scene = render_scene(seed, (count + 2,) * 2, (128, 128), 6, disparity=(-8 / count, 8 / count))
            grey, middle, tolerance = (
                scene.views.mean(-1, dtype=np.float32),
                scene.field.centre,
                0.07 * 9 / count,
            )
            tifffile.imwrite(path, np.uint16(200 * sensor(grey, pitch, degrees, is_round)))
            field = lfseg.read(path)
            part, found = part_seen(field, grey[middle]), lfseg.estimate_view_disparity(field)
            ideal = lfseg.estimate_view_disparity(np.uint16(200 * grey[1:-1, 1:-1, *part]))
            ours, best = (
                100 * np.mean(np.abs(each - scene.disparity[middle][part]) > tolerance)
                for each in (found, ideal)
            )
            rows.append([pitch, degrees, "round" if is_round else "square", ours, best, ours / best])
        table(
            "Lenslet images: % of bad pixels",
            ["Pitch", "Degrees", "Aperture", "Raw", "Ideal views", "Ratio"],
            rows,
        )
        if not quick:
            views = render_scene(100, (17, 17), (440, 440), disparity=(-0.5, 0.5)).views.mean(
                -1, dtype=np.float32
            )
            image = np.uint16(200 * sensor(views, 15.3, 0.5, True))
            rows = []
            for name, pixels in (("grey", image), ("colour", np.dstack([image] * 3))):
                tifffile.imwrite(path, pixels)
                rows.append(
                    [f"{image.size / 1e6:.0f} megapixels, {name}", seconds(lambda: lfseg.read(path), 1)]
                )
            table("Opening a raw lenslet image", ["Image", "Seconds"], rows)
