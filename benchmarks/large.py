"""A gantry-sized light field, 17x17x1024x1024, beside one of the usual size. It takes a few minutes."""

import itertools
import math
import tempfile
from pathlib import Path

import numpy as np

import lfseg
from benchmarks.common import SEEDS, cluttered, seconds, table
from benchmarks.speed import process


def browse(array):
    """The median milliseconds of a step through views and through EPIs, and the worst of either."""
    rows, cols, height, _ = array.shape[:4]
    keys = (
        [(rows // 2, col) for col in range(cols)],
        [(1, slice(None), y) for y in range(0, height, 8)],
    )
    times = [[1e3 * seconds(lambda key=key: array[key], 1, warm=False) for key in steps] for steps in keys]
    return *map(np.median, times), max(itertools.chain(*times))


def run(quick=False):
    shapes = [(5, 5, 128, 128), (9, 9, 256, 256)] if quick else [(9, 9, 512, 512), (17, 17, 1024, 1024)]
    whole, steps = [], []
    for shape in shapes:
        title = "x".join(map(str, shape))
        with tempfile.TemporaryDirectory() as name:
            views, path = Path(name, "views"), Path(name, "a.lfseg")
            lfseg.io.write_views(views, cluttered(SEEDS[0], grid=shape[:2], size=shape[2:]).field)
            time, peak = min(process("segment", views, "-o", path, "--overwrite") for _ in range(2))
            opening = seconds(lambda path=path: lfseg.Project.open(path))
            whole.append([title, time, 1e9 * time / math.prod(shape), peak, opening])
            project = lfseg.Project.open(path)
            steps.append([title, "views", *browse(project.field.views)])
            steps.append([title, "regions", *browse(project.hierarchy.labels(200))])
    header = ["Size", "Seconds", "ns a ray", "Peak GB", "Opening the project, s"]
    table("`lfseg segment`, from PNGs to project", header, whole)
    table("Browsing a saved project, ms", ["Size", "Layer", "View step", "EPI step", "Worst"], steps)
