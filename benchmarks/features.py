"""Each feature through the library and the command, on views of the usual size and ten times as large."""

import tempfile
from pathlib import Path

import numpy as np

import lfseg
from benchmarks.common import seconds, table
from benchmarks.real.measures import middle_line
from benchmarks.speed import process
from lfseg.samples import render_scene


def timed(grid, side, folder):
    scene = render_scene(103, (grid, grid), (side, side), 7)
    project, labels = lfseg.Project(scene.views), scene.labels[scene.field.centre]
    label, centre, path = 2 + np.bincount(labels.ravel())[2:].argmax(), scene.field.centre, folder / "a.lfseg"
    stroke = np.uint8(middle_line(labels == label))
    jobs = {
        "Depth and regions": project.segment,
        "A scribble, to one view": lambda: project.scribble(stroke)[centre],
        "Keep": project.commit,
        "Fill holes": lambda: project.tidy(1, "fill_holes"),
        "A plane": lambda: project.fit_depth(1),
        "A smooth surface": lambda: project.fit_depth(1, "smooth"),
        "A matte of one view": lambda: lfseg.matte(project.field, labels == label, project.disparity)[centre],
        "Save": lambda: project.save(path, overwrite=True),
    }
    for what, name in (("coco", "a.json"), ("table", "a.csv"), ("cloud", "a.ply"), ("cutouts", "cut")):
        words = "export", path, what, "-o", folder / name, "--overwrite"
        jobs[f"`lfseg export {what}`"] = lambda words=words: process(*words)
    for form in "coco", "yolo":
        words = "dataset", folder, "--format", form, "-o", folder / "set", "--overwrite"
        jobs[f"`lfseg dataset --format {form}`"] = lambda words=words: process(*words)
    return {name: seconds(job, 1, warm=False) for name, job in jobs.items()}


def run(quick=False):
    sizes = [(3, 128), (9, 512), (9, 1620)][: 2 if quick else 3]
    with tempfile.TemporaryDirectory() as name:
        timed(*sizes[0], Path(name))  # compiles
        columns = [timed(*size, Path(name)) for size in sizes]
    header = ["Seconds", *(f"{grid}x{grid}x{side}x{side}" for grid, side in sizes)]
    table("Features by size", header, [[what, *(each[what] for each in columns)] for what in columns[0]])
