"""With the views lined up by an estimate: the shift that remains, as the network's second part reads it.

It is measured four times: from the fine band, the band, the brightness, and the band again. All but the
second weigh each view by how well its colour agrees. Each gives a step, its information and a variance.
"""

import numpy as np

from lfseg.core.kernels import bare_kernel, inline
from lfseg.depth.lanes import FLOATS, Vector, aligned, fetch, floats, full, log, sqrt, store
from lfseg.depth.sampling import landings, next_shift
from lfseg.depth.stack import BAND, BLUE, FINE, GREY, LEVEL, NO_RAY, PAD, RED, RIM, Stack
from lfseg.geometry.cameras import project

#: The measurements, and the inverse variance of each at which it is trusted no further.
KINDS, _MOST_INFORMATION = 4, 1e4

_PLANES, _SOURCES = (FINE, BAND, GREY), (0, 1, 2, 1)
# What is sampled in each view: the value and two slopes of each of the planes, and then these.
_COLOURS, _SEEN, _ERROR, _ROBUST, _SAMPLES = 9, 12, 13, 14, 15


def measure_residuals(stack: Stack, estimate: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Some rows of ``(5 * KINDS, H, W)``: the steps, their information, and three features of each."""
    found = np.empty((5 * KINDS, stop - start, stack.size[1]), np.float32)
    _measure(stack, estimate, start, aligned((len(stack.poses), _SAMPLES, FLOATS)), found)
    return found


@inline
def _spline(off: Vector) -> tuple[Vector, Vector, Vector]:
    first, last = (off - 0.5) * (off - 0.5) * 0.5, (off + 0.5) * (off + 0.5) * 0.5
    return first, full(1.0) - first - last, last


@inline
def _add(samples: np.ndarray, row: int, values: Vector) -> None:
    store(samples[row], 0, floats(samples[row], 0) + values)


@inline
def _look(stack: Stack, view: int, y: int, x: int, disparity: Vector, samples: np.ndarray) -> None:
    """Sample a view where the pixels from ``(y, x)`` land: by a spline, and for colour bilinearly."""
    planes, (rows, pitch) = stack.planes[view], stack.cover.shape[1:]
    down, right = project(stack.poses[view], full(0.0), full(0.0), disparity)
    whole_y, whole_x = (down + 0.5) // 1, (right + 0.5) // 1
    off_y, off_x, waiting = down - whole_y, right - whole_x, landings(whole_y, whole_x)
    tall, wide = _spline(off_y), _spline(off_x)
    rising, sloping = (off_y - 0.5, off_y * -2, off_y + 0.5), (off_x - 0.5, off_x * -2, off_x + 0.5)
    between_y = max(off_y * -1, 0), full(1.0) - abs(off_y), max(off_y, 0)
    between_x = max(off_x * -1, 0), full(1.0) - abs(off_x), max(off_x, 0)
    for row in range(_ERROR):
        store(samples[row], 0, full(0.0))
    while True:
        more, dy, dx, these, waiting = next_shift(waiting)
        if not more:
            return
        if not (1 <= y + dy < rows - 1 and 1 <= x + dx < pitch - FLOATS - 1):
            continue
        at = (y + dy) * pitch + x + dx
        fetch(stack.cover[view], at + pitch)
        _add(samples, _SEEN, these * (floats(stack.cover[view], at) <= NO_RAY - 1))
        these = these * (1 / LEVEL)
        for k in range(3):
            plane, colours = planes[_PLANES[k]], planes[k]
            fetch(plane, at + 2 * pitch)
            fetch(colours, at + 2 * pitch)
            value = along_y = along_x = colour = full(0.0)
            for i in range(3):
                start = at + (i - 1) * pitch - 1
                a, b, c = floats(plane, start), floats(plane, start + 1), floats(plane, start + 2)
                line = a * wide[0] + b * wide[1] + c * wide[2]
                value, along_y = value + line * tall[i], along_y + line * rising[i]
                along_x += (a * sloping[0] + b * sloping[1] + c * sloping[2]) * tall[i]
                a, b, c = floats(colours, start), floats(colours, start + 1), floats(colours, start + 2)
                colour += (a * between_x[0] + b * between_x[1] + c * between_x[2]) * between_y[i]
            _add(samples, 3 * k, value * these)
            _add(samples, 3 * k + 1, along_y * these)
            _add(samples, 3 * k + 2, along_x * these)
            _add(samples, _COLOURS + k, colour * these)


@inline
def _weigh_views(samples: np.ndarray) -> None:
    """A view counts less and less once its colour is off by twice the harmonic mean over the views."""
    count = inverse = full(0.01)
    store(samples[0, _SEEN], 0, full(1.0))
    for view in range(len(samples)):
        grey = floats(samples[view, _COLOURS + GREY], 0) - floats(samples[0, _COLOURS + GREY], 0)
        red = floats(samples[view, _COLOURS + RED], 0) - floats(samples[0, _COLOURS + RED], 0)
        blue = floats(samples[view, _COLOURS + BLUE], 0) - floats(samples[0, _COLOURS + BLUE], 0)
        error = (abs(red) + abs(grey * 2 - (red + blue) * 0.5) + abs(blue)) * (1 / 3)
        seen = floats(samples[view, _SEEN], 0) * min(view, 1)
        count, inverse = count + seen, inverse + seen / (error + 1)
        store(samples[view, _ERROR], 0, error)
    for view in range(len(samples)):
        off = floats(samples[view, _ERROR], 0) * (inverse / (count * 2))
        store(samples[view, _ROBUST], 0, floats(samples[view, _SEEN], 0) / (off * off * off * off + 1))


@inline
def _fit(samples: np.ndarray, poses: np.ndarray, kind: int) -> tuple[Vector, Vector, Vector]:
    """The step by least squares, its information, and the variance left."""
    first, weights = 3 * _SOURCES[kind], _SEEN if kind == 1 else _ROBUST
    n = gy = gx = full(0.0)
    for view in range(len(samples)):
        w = floats(samples[view, weights], 0)
        n, gy, gx = (
            n + w,
            gy + w * floats(samples[view, first + 1], 0),
            gx + w * floats(samples[view, first + 2], 0),
        )
    share, own = full(1.0) / n, floats(samples[0, first], 0)
    gy, gx = gy * share, gx * share
    g = z = gg = gz = zz = full(0.0)
    for view in range(1, len(samples)):
        w, slope = floats(samples[view, weights], 0), gy * poses[view, 0] + gx * poses[view, 1]
        change = floats(samples[view, first], 0) - own
        wg, wz = w * slope, w * change
        g, z, gg, gz, zz = g + wg, z + wz, gg + wg * slope, gz + wg * change, zz + wz * change
    gg, gz, zz = max(gg - g * g * share, 0), gz - g * z * share, zz - z * z * share
    step = min(max(gz / (gg + 1e-3), -1.5), 1.5)
    left = (max(zz - step * (gz * 2 - step * gg), 0) + (0.2 if kind == 2 else 0.05)) / max(n - 2, 0.3)
    return step, gg / left, left


@bare_kernel
def _measure(
    stack: Stack,
    estimate: np.ndarray,
    top: int,
    samples: np.ndarray,
    found: np.ndarray,
) -> None:
    width = estimate.shape[1]
    for y in range(found.shape[1]):
        for x in range(0, width, FLOATS):
            at = y * width + x
            for view in range(len(samples)):
                _look(stack, view, top + y + RIM, x + PAD, floats(estimate[top], at), samples[view])
            _weigh_views(samples)
            for kind in range(KINDS):
                step, information, left = _fit(samples, stack.poses, kind)
                store(found[kind], at, step)
                store(found[KINDS + kind], at, min(information, _MOST_INFORMATION))
                store(found[2 * KINDS + kind], at, log(step * 8 + sqrt(step * step * 64 + 1)) * 0.5)
                store(found[3 * KINDS + kind], at, log(information + 0.01) * 0.25)
                store(found[4 * KINDS + kind], at, log(left) * 0.25)
