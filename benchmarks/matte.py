"""The matte beside closed-form matting, on soft, wavy outlines over photographs."""

from functools import partial

import cv2
import numpy as np
from scipy import ndimage, special
from skimage import color, data

import lfseg
from benchmarks.common import seconds, table
from lfseg.geometry import Cameras

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "grass", "gravel")
#: The grid, the disparities of the front and the back, and the noise in grey levels.
RIGS = (((9, 9), 1, -1, 0), ((9, 9), 0.83, -0.61, 2), ((5, 5), 0.45, -0.3, 3), ((3, 3), 2.3, -1.4, 1))
TRIMAPS = (2, 4, 6)  # pixels on each side of the outline that closed-form matting solves


def soft_scene(seed, side=256):
    """One photograph over another: the light field, its true alpha, and the centre's true foreground."""
    rng, (grid, near, far, noise) = np.random.default_rng(seed), RIGS[seed % len(RIGS)]
    front, back = (_photo(rng, name, side) for name in rng.choice(PHOTOS, 2, replace=False))
    waves = rng.integers([3, 9, 20], [7, 18, 45]) * [1, side // 256, side // 256]
    heights, phases = rng.uniform([4, 1, 0], [12, 5, 2.5]), rng.uniform(0, 7, 4)
    width, swing, tailed = rng.uniform(1.5, 8), rng.choice([0, 0.6]), rng.random() < 0.5

    def cover(dy, dx):
        y, x = np.indices((side, side), np.float32) + np.float32([dy, dx])[:, None, None] - side / 2
        angle = np.arctan2(y, x)
        edge = 0.3 * side + sum(heights[k] * np.sin(waves[k] * angle + phases[k]) for k in range(3))
        depth = (edge - np.hypot(y, x)) / (width * (1 + swing * np.sin(3 * angle + phases[3])))
        return np.float32(special.expit(5 * depth) if tailed else np.clip(depth + 0.5, 0, 1))

    cameras = Cameras.ideal(grid)
    views, alpha = np.empty((*grid, side, side, 3), np.uint8), np.empty((*grid, side, side), np.float32)
    for view in np.ndindex(grid):
        step = cameras.positions[view]
        alpha[view] = share = cover(*near * step)
        mixed = share[..., None] * _moved(front, near * step) + (1 - share[..., None]) * _moved(
            back, far * step
        )
        views[view] = np.clip(mixed + noise * rng.standard_normal(mixed.shape, np.float32) + 0.5, 0, 255)
    return lfseg.LightField(views, cameras=cameras), alpha, front


def _photo(rng, name, side):
    """At full size, or halved, which makes its texture finer."""
    picture = getattr(data, name)()
    picture = color.gray2rgb(picture) * rng.uniform(0.6, 1, 3) if picture.ndim == 2 else picture
    picture = cv2.pyrDown(picture) if rng.random() < 0.5 else picture
    picture = np.pad(picture, ((0, side), (0, side), (0, 0)), "reflect")
    top, left = rng.integers(0, 100, 2)
    return np.float32(picture[top : top + side, left : left + side])


def _moved(picture, by):
    shift = np.float32([[1, 0, -by[1]], [0, 1, -by[0]]])
    return cv2.warpAffine(
        picture, shift, picture.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )


def closed_form(picture, mask, band):
    from pymatting import estimate_alpha_cf

    inner, outer = (ndimage.distance_transform_edt(side) > band for side in (mask, ~mask))
    return estimate_alpha_cf(picture / 255, 0.5 + inner / 2 - outer / 2)


def error_share(alpha, truth):
    """The summed error of alpha, as a share of the true hard mask's."""
    return np.abs(alpha - truth).sum() / np.abs((truth > 0.5) - truth).sum()


def run(quick=False):
    rows = []
    for seed in range(100, 104 if quick else 112):
        field, truth, _ = soft_scene(seed)
        centre, mask = field.centre, truth[field.centre] > 0.5
        alpha = lfseg.matte(field, mask)
        peer = min(error_share(closed_form(field.views[centre], mask, n), truth[centre]) for n in TRIMAPS)
        ours = [error_share(alpha[view], truth[view]) for view in (centre, (0, 0))]
        rows.append([seed, "x".join(map(str, field.grid)), *ours, peer])
    rows.append(["Mean", "", *np.mean([row[2:] for row in rows], axis=0)])
    header = ["Seed", "Grid", "Centre", "Corner", "PyMatting, centre, its best trimap"]
    table("Error of alpha as a share of the hard mask's, with estimated depth (target: 0.4)", header, rows)

    field, truth, _ = soft_scene(100, 256 if quick else 512)
    mask = truth[field.centre] > 0.5
    made = partial(lfseg.matte, field, mask, lfseg.estimate_disparity(field))
    calls = [
        ("The centre view", 0.3, lambda: made()[field.centre]),
        ("A corner view", 0.3, lambda: made()[0, 0]),
        ("All views", 5, lambda: np.asarray(made())),
        ("PyMatting, one view", "", partial(closed_form, field.views[field.centre], mask, 4)),
    ]
    table(
        "`matte`", ["What", "Seconds", "Target"], [[what, seconds(call), most] for what, most, call in calls]
    )
