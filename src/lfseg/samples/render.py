"""Render textured surfaces into a grid of views."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from lfseg.core.kernels import inline, kernel
from lfseg.core.limits import check_memory, check_size
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.geometry import Cameras
from lfseg.geometry.cameras import project, project_back
from lfseg.lightfield import LightField

#: A function of the ``y`` and ``x`` of points in the centre view.
Pattern: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]

TEXELS = 2  # for each pixel, along each axis
_GLINT_TRAVEL = 0.035  # how far a highlight slides over its surface for each view step, in radii


class Scene(NamedTuple):
    """A rendered light field and its truth."""

    #: ``(rows, cols, H, W, 3)`` uint8.
    views: np.ndarray
    #: ``(rows, cols, H, W)`` float32.
    disparity: np.ndarray
    #: ``(rows, cols, H, W)`` uint8: the object at the middle of each pixel. The backdrop is 1.
    labels: np.ndarray
    #: The same as a light field, with its true cameras.
    field: LightField


class Relief(NamedTuple):
    """A surface's disparity: a slanted plane that falls away by `bulge` at `radius` from its middle."""

    y: float
    x: float
    radius: float
    disparity: float
    slope_y: float = 0.0
    slope_x: float = 0.0
    bulge: float = 0.0
    gloss: float = 0.0


class Surface(NamedTuple):
    """One object as the centre camera would see it with nothing in the way."""

    #: ``(h, w, 4)`` float32: sRGB in 0..1, then the pixels to the outline, negative inside.
    texels: np.ndarray
    top: float
    left: float
    relief: Relief


def make_surface(box: Sequence[float], outline: Pattern, paint: Pattern, relief: Relief) -> Surface:
    """Sample an outline and a paint over ``(top, bottom, left, right)``."""
    y = np.arange(box[0] - 2, box[1] + 2, 1 / TEXELS, dtype=np.float32)[:, None]
    x = np.arange(box[2] - 2, box[3] + 2, 1 / TEXELS, dtype=np.float32)[None, :]
    y, x = np.broadcast_arrays(y, x)
    texels = np.empty((*y.shape, 4), np.float32)
    texels[..., :3], texels[..., 3] = paint(y, x), outline(y, x)
    return Surface(texels, float(box[0] - 2), float(box[2] - 2), Relief(*map(float, relief)))


def frame(cameras: Cameras, size: tuple[int, int], disparity: float) -> tuple[float, float, float, float]:
    """The box of the centre view's plane that some view sees, at up to this disparity of either sign."""
    reach = np.abs(cameras.positions).max((0, 1)) * disparity + np.abs(cameras.offsets).max((0, 1)) + 1
    return -reach[0], size[0] + reach[0], -reach[1], size[1] + reach[1]


def check_request(grid: tuple[int, int], size: tuple[int, int]) -> None:
    """Refuse a scene that is too large, before anything is painted."""
    check_size((*grid, *size))
    check_memory(8 * int(np.prod((*grid, *size))), "This scene", "Ask for fewer or smaller views.")


def render(
    surfaces: Sequence[Surface],
    cameras: Cameras,
    size: tuple[int, int],
    *,
    noise: float,
    seed: int,
    name: str,
    progress: Progress,
) -> Scene:
    """Draw surfaces, the backdrop first, into each view. `noise` is a standard deviation in grey levels."""
    shape = (*cameras.positions.shape[:2], *size)
    views = np.empty((*shape, 3), np.uint8)
    disparity = np.full(shape, -np.inf, np.float32)
    labels = np.zeros(shape, np.uint8)

    def draw(view: tuple[int, ...]) -> None:
        picture = np.zeros((*size, 3), np.float32)
        camera = cameras.poses()[view].astype(np.float64)
        for label, surface in enumerate(surfaces, 1):
            _draw(surface, label, camera, picture, disparity[view], labels[view])
        picture *= 255
        if noise:
            picture += noise * np.random.default_rng([seed, *view]).standard_normal(picture.shape, np.float32)
        views[view] = np.clip(picture + 0.5, 0, 255)

    thread_map(draw, np.ndindex(shape[:2]), progress, "Rendering")
    field = LightField(views, cameras=cameras, name=name, true_disparity=disparity, true_labels=labels)
    return Scene(views, disparity, labels, field)


@inline
def _height(relief: Relief, y: float, x: float) -> float:
    dy, dx = y - relief.y, x - relief.x
    fall = relief.bulge * min((dy * dy + dx * dx) / relief.radius**2, 2.0)
    return relief.disparity + relief.slope_y * dy + relief.slope_x * dx - fall


@inline
def _texel(texels: np.ndarray, v: float, u: float, channel: int) -> float:
    i, j = int(v), int(u)
    upper = texels[i, j, channel] + (u - j) * (texels[i, j + 1, channel] - texels[i, j, channel])
    lower = texels[i + 1, j, channel] + (u - j) * (texels[i + 1, j + 1, channel] - texels[i + 1, j, channel])
    return upper + (v - i) * (lower - upper)


@kernel
def _draw(
    surface: Surface,
    label: int,
    camera: np.ndarray,
    picture: np.ndarray,
    disparity: np.ndarray,
    labels: np.ndarray,
) -> None:
    texels, relief = surface.texels, surface.relief
    at_y, at_x = camera[0], camera[1]
    tall, wide = texels.shape[0] / TEXELS, texels.shape[1] / TEXELS
    sway = abs(relief.slope_y) * tall + abs(relief.slope_x) * wide + 2 * abs(relief.bulge)
    top, left = project(camera, surface.top, surface.left, relief.disparity)
    top, left = top - sway * abs(at_y), left - sway * abs(at_x)
    glint_y = relief.y + relief.radius * (_GLINT_TRAVEL * at_y - 0.35)
    glint_x = relief.x + relief.radius * (_GLINT_TRAVEL * at_x - 0.35)
    for row in range(max(int(top), 0), min(int(top + tall + 2 * sway * abs(at_y)) + 1, picture.shape[0])):
        d = relief.disparity
        for col in range(
            max(int(left), 0), min(int(left + wide + 2 * sway * abs(at_x)) + 1, picture.shape[1])
        ):
            y = x = 0.0
            for _ in range(50):  # where the ray meets the surface, starting from its neighbour's answer
                y, x = project_back(camera, row, col, d)
                last, d = d, _height(relief, y, x)
                if abs(d - last) < 2e-4:
                    break
            v, u = (y - surface.top) * TEXELS, (x - surface.left) * TEXELS
            if not (0 <= v < texels.shape[0] - 1 and 0 <= u < texels.shape[1] - 1) or d < disparity[row, col]:
                continue
            cover = min(0.5 - _texel(texels, v, u, 3), 1.0)
            if cover <= 0:
                continue
            glint = 0.0
            if relief.gloss > 0:
                glint = (
                    relief.gloss
                    / (1 + 12 * ((y - glint_y) ** 2 + (x - glint_x) ** 2) / relief.radius**2) ** 2
                )
            for channel in range(3):
                colour = _texel(texels, v, u, channel)
                picture[row, col, channel] += cover * (
                    colour + glint * (1 - colour) - picture[row, col, channel]
                )
            if cover >= 0.5:
                disparity[row, col], labels[row, col] = d, label
