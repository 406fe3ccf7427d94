"""Grey pyramids, and the kernels that cut patches from them and find those patches again."""

import math

import numpy as np

from lfseg.core.kernels import bare_kernel, inline

PATCH = 9  # pixels across
#: The least distance from a patch's centre to the edge of its image.
MARGIN = PATCH // 2 + 1
_AREA = PATCH * PATCH
_COARSEST = 48  # a pyramid ends with the first level whose sides are at most this, on average
_SMALLEST = 2 * PATCH
_ITERATIONS = 6
_SETTLED = 0.02  # pixels
_WHOLE = 2048  # patches of this length, rounded, have exact products in float32, in any order of summing
_FLAT = 1e-3  # a patch's sum of squares, in grey levels, that counts as no texture


def grey(picture: np.ndarray) -> np.ndarray:
    """An ``(H, W, 3)`` uint8 picture in float32 grey."""
    image = np.empty(picture.shape[:2], np.float32)
    _fill_grey(picture.reshape(-1), image.reshape(-1))
    return image


def pyramid(picture: np.ndarray) -> list[np.ndarray]:
    """A picture in `grey`, then halved again and again."""
    levels = [grey(picture)]
    while levels[-1].size > _COARSEST**2 and min(levels[-1].shape) >= 2 * _SMALLEST:
        levels.append(halve(levels[-1]))
    return levels


def halve(image: np.ndarray) -> np.ndarray:
    """A grey image at half its size."""
    half = np.empty((image.shape[0] // 2, image.shape[1] // 2), np.float32)
    _halve(image, np.empty(image.shape[1] + 2, np.float32), half)
    return half


def cut(image: np.ndarray, centres: np.ndarray, side: int = PATCH) -> np.ndarray:
    """Square patches about ``(n, 2)`` centres, slightly smoothed. One that sticks out is moved inside."""
    patches = np.empty((len(centres), side, side), np.float32)
    _cut_all(image, np.ascontiguousarray(centres, np.float64), np.empty(side + 2, np.float32), patches)
    return patches


def make_templates(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """``(n, 3, area)``: each patch with zero mean and unit length, and the two rows of its Gauss-Newton step.

    The step's rows are orthogonal to the patch and to a constant, so brightness and contrast do not matter.
    """
    nudges = np.array([(0, 0), (0.25, 0), (-0.25, 0), (0, 0.25), (0, -0.25)])
    patches = cut(image, (centres[:, None] + nudges).reshape(-1, 2)).reshape(-1, len(nudges), _AREA)
    patches -= patches.mean(2, keepdims=True)
    patches /= np.sqrt(np.square(patches).sum(2, keepdims=True) + _FLAT)
    slopes = 2 * (patches[:, 1::2] - patches[:, 2::2])
    steps = solve_pairs((slopes[:, :, None] * slopes[:, None]).sum(3), slopes, damping=0.01)
    steps -= (steps * patches[:, :1]).sum(2, keepdims=True) * patches[:, :1]
    return np.concatenate([patches[:, :1], steps], axis=1, dtype=np.float32)


def solve_pairs(normal: np.ndarray, right: np.ndarray, damping: float = 1e-6) -> np.ndarray:
    """``(..., 2, k)`` from ``(..., 2, 2)`` normal equations, with the same bits on every processor."""
    (a, b), (_, c) = np.moveaxis(normal, (-2, -1), (0, 1))[..., None]
    a, c = (each + damping * (a + c) + 1e-6 for each in (a, c))
    first, second = np.moveaxis(right, -2, 0) / (a * c - b * b)
    return np.stack([c * first - b * second, a * second - b * first], axis=-2)


def search(image: np.ndarray, templates: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each template's best whole-pixel shift anywhere in a small image; short ones are favoured."""
    windows = np.lib.stride_tricks.sliding_window_view(image, (PATCH, PATCH))
    rows, cols = windows.shape[:2]
    columns = windows.transpose(2, 3, 0, 1).reshape(_AREA, rows * cols)
    columns = columns - columns.mean(0)
    columns *= _WHOLE / np.sqrt(np.square(columns).sum(0) + _FLAT)
    # Not a product of matrices: BLAS would leave its threads spinning on the cores that depth needs next.
    scores = np.einsum("pk,kn->pn", np.rint(_WHOLE * templates[:, 0]), np.rint(columns)).reshape(
        -1, rows, cols
    )
    down, across = (np.arange(n) + PATCH // 2 - centres[:, [k]] for k, n in enumerate((rows, cols)))
    per_pixel = _WHOLE**2 / (max(rows, cols) + PATCH)
    scores -= (per_pixel * np.abs(down)).astype(np.float32)[:, :, None]
    scores -= (per_pixel * np.abs(across)).astype(np.float32)[:, None]
    return (
        np.stack(np.divmod(scores.reshape(len(centres), -1).argmax(1), cols), axis=1) + PATCH // 2 - centres
    )


def align(
    image: np.ndarray, templates: np.ndarray, centres: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Refine the best of each template's ``(n, k, 2)`` starting shifts. Gives shifts and correlations.

    If there are more centres than templates, the templates are used again in turn.
    """
    shifts, scores = np.empty_like(centres), np.empty(len(centres))
    patch = np.empty((PATCH, PATCH), np.float32)
    scratch = np.empty(PATCH + 2, np.float32), patch, patch.reshape(-1)
    _align(image, templates, centres, np.ascontiguousarray(starts), *scratch, shifts, scores)
    return shifts, scores


@bare_kernel
def _fill_grey(rgb: np.ndarray, grey: np.ndarray) -> None:
    for i in range(len(grey)):
        total = np.int32(rgb[3 * i]) + 2 * np.int32(rgb[3 * i + 1]) + np.int32(rgb[3 * i + 2])
        grey[i] = np.float32(np.int32(total)) * np.float32(0.25)


@bare_kernel
def _halve(image: np.ndarray, line: np.ndarray, half: np.ndarray) -> None:
    height, width = image.shape
    three = np.float32(3)
    for y in range(len(half)):
        above, upper = image[max(2 * y - 1, 0)], image[2 * y]
        lower, below = image[2 * y + 1], image[min(2 * y + 2, height - 1)]
        for x in range(width):
            line[x + 1] = above[x] + three * (upper[x] + lower[x]) + below[x]
        line[0], line[width + 1] = line[1], line[width]
        out = half[y]
        for x in range(len(out)):
            total = line[2 * x] + three * (line[2 * x + 1] + line[2 * x + 2]) + line[2 * x + 3]
            out[x] = total * np.float32(1 / 64)


@inline
def _spline(centre: float, side: int, length: int) -> tuple[int, np.float32, np.float32, np.float32]:
    """The first pixel and the weights of a quadratic B-spline, which blurs alike at every fraction."""
    start = min(max(centre - (side - 1) / 2, 0.5), length - side - 0.501)
    nearest = int(start + 0.5)
    t = start - nearest
    return (
        nearest - 1,
        np.float32((0.5 - t) ** 2 / 2),
        np.float32(0.75 - t * t),
        np.float32((0.5 + t) ** 2 / 2),
    )


@inline
def _cut(image: np.ndarray, y: float, x: float, line: np.ndarray, patch: np.ndarray, side: int) -> None:
    top, up, level, down = _spline(y, side, image.shape[0])
    first, left, middle, right = _spline(x, side, image.shape[1])
    for j in range(side):
        row = np.uint64(top + j)
        for i in range(side + 2):
            col = np.uint64(first + i)
            line[i] = (
                up * image[row, col]
                + level * image[row + np.uint64(1), col]
                + down * image[row + np.uint64(2), col]
            )
        for i in range(side):
            patch[j, i] = left * line[i] + middle * line[i + 1] + right * line[i + 2]


@bare_kernel
def _cut_all(image: np.ndarray, centres: np.ndarray, line: np.ndarray, patches: np.ndarray) -> None:
    for n in range(len(centres)):
        _cut(image, centres[n, 0], centres[n, 1], line, patches[n], patches.shape[1])


@bare_kernel
def _align(
    image: np.ndarray,
    templates: np.ndarray,
    centres: np.ndarray,
    starts: np.ndarray,
    line: np.ndarray,
    patch: np.ndarray,
    pixels: np.ndarray,
    shifts: np.ndarray,
    scores: np.ndarray,
) -> None:
    tries = starts.shape[1]
    for n in range(len(centres)):
        own = n % len(templates)
        best, dy, dx, step_y, step_x = -math.inf, 0.0, 0.0, 0.0, 0.0
        # One loop tries the starts and then steps from the best, so that the sampler is compiled once.
        for turn in range(tries + _ITERATIONS):
            y, x = (starts[n, turn, 0], starts[n, turn, 1]) if turn < tries else (dy - step_y, dx - step_x)
            if 0 < turn < tries and abs(y - dy) + abs(x - dx) < 1:
                continue
            _cut(image, centres[n, 0] + y, centres[n, 1] + x, line, patch, PATCH)
            total = square = match = along_y = along_x = np.float32(0)
            middle = pixels[_AREA // 2]
            for k in range(_AREA):
                value = pixels[k] - middle
                total += value
                square += value * value
                match += value * templates[own, 0, k]
                along_y += value * templates[own, 1, k]
                along_x += value * templates[own, 2, k]
            length = math.sqrt(abs(square - total * total / _AREA) + _FLAT)
            if match / length > best or turn >= tries:
                best, dy, dx = float(match) / length, y, x
                contrast = max(float(match), length / 2)
                step_y = min(max(float(along_y) / contrast, -1.0), 1.0)
                step_x = min(max(float(along_x) / contrast, -1.0), 1.0)
            if turn >= tries - 1 and abs(step_y) + abs(step_x) < _SETTLED:
                break
        shifts[n, 0], shifts[n, 1], scores[n] = dy - step_y, dx - step_x, best
