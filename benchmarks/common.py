"""What the benchmarks share: timing, the yardstick, scenes and tables."""

import os
import statistics
import time
from pathlib import Path

import numpy as np

from lfseg.samples import render_scene

#: Scenes from these seeds are for reporting. Tune on lower ones only.
SEEDS = (100, 101, 102)


def seconds(work, repeats=3, warm=True):
    """The median wall time of ``work()``, after one call that compiles and is not counted."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def yardstick(views, every_view=False):
    """Seconds for SLIC on each view in turn; scaled up from the centre row unless `every_view`."""
    from skimage.segmentation import slic

    stack = views.reshape(-1, *views.shape[2:])
    timed = stack if every_view else views[len(views) // 2]
    slic(timed[0], 200)
    return seconds(lambda: [slic(view, 200) for view in timed], 1, warm=False) * len(stack) / len(timed)


def cluttered(seed, **options):
    """A scene of 22 objects with combs, rings and rods, a third of them painted like the backdrop."""
    return render_scene(seed, objects=22, kind="cluttered", **options)


def data(name):
    """A real light field's path under ``LFSEG_DATA``, or None if it is not there."""
    folder = os.environ.get("LFSEG_DATA")
    return Path(folder, name) if folder and Path(folder, name).exists() else None


def table(title, header, rows):
    """Print a Markdown table, with numbers to three significant figures, and return it."""

    def cell(value):
        if isinstance(value, float | np.floating):
            return np.format_float_positional(value, 3, unique=False, fractional=False, trim="-")
        return str(value)

    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)
    print(f"\n### {title}\n\n{text}", flush=True)
    return text
