"""What cameras do to a light field: blur, vignetting, correlated noise and JPEG."""

from typing import NamedTuple

import imagecodecs
import numpy as np
from scipy import ndimage


class Device(NamedTuple):
    grid: tuple[int, int]
    disparity: tuple[float, float]
    #: A ray whose disparity is further off than this is bad.
    tolerance: float
    #: Standard deviations: of the blur in pixels, and of the noise at mid-grey in grey levels.
    blur: float
    noise: float
    #: How far the noise is correlated, in pixels and in views.
    grain: tuple[float, float] = (0.5, 0.0)
    #: The light that the corner views lose. The corners of a frame lose half as much again.
    vignetting: float = 0.0
    jpeg: int | None = None


DEVICES = {
    "dim Lytro": Device((7, 7), (-0.3, 0.8), 0.07, 0.9, 5.0, (0.7, 0.6), 0.2),
    "small Lytro": Device((5, 5), (-0.7, 0.7), 0.07, 0.8, 2.5, (0.6, 0.5), 0.1),
    "rig": Device((3, 3), (-3.5, 1.0), 0.15, 0.7, 1.5, vignetting=0.05, jpeg=90),
    "rail": Device((1, 7), (2.0, 10.0), 0.25, 0.6, 1.2),
    "gantry": Device((9, 9), (-1.5, 1.5), 0.07, 0.5, 1.0, jpeg=95),
}


def capture(views, device, seed):
    """Clean 8-bit views as `device` would record them."""
    rng = np.random.default_rng(seed)
    rows, cols, height, width = (np.linspace(-1, 1, n, dtype=np.float32) * (n > 1) for n in views.shape[:4])
    pixels, between = device.grain
    noise = rng.standard_normal(views.shape, np.float32)
    noise = ndimage.gaussian_filter(noise, (between, between, pixels, pixels, 0.5), mode="wrap", truncate=2.5)
    noise *= device.noise / noise[0, 0].std()
    out = np.empty_like(views)
    for row, col in np.ndindex(views.shape[:2]):
        light = ndimage.gaussian_filter(
            (views[row, col] / np.float32(255)) ** 2.2, (device.blur, device.blur, 0)
        )
        # The lens cuts off more of an outer view on one side of the frame than on the other.
        off_axis = (rows[row] + 0.5 * height[:, None]) ** 2 + (cols[col] + 0.5 * width) ** 2
        value = 255 * (light / (1 + device.vignetting * off_axis)[..., None]) ** (1 / 2.2)
        out[row, col] = np.clip(value + noise[row, col] * (1.25 - value / 510) + 0.5, 0, 255)
        if device.jpeg:
            out[row, col] = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(out[row, col], device.jpeg))
    return out
