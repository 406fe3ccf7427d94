"""The speed of a project: edits, undo, saving, opening, slider steps and export."""

import itertools
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import SEEDS, seconds, table
from lfseg import Project, io
from lfseg.project import Autosave
from lfseg.samples import render_scene
from lfseg.writing.exports import KINDS, Request, Target, export

SIZES = {"3x3x64x64": ((3, 3), (64, 64)), "9x9x512x512": ((9, 9), (512, 512))}
LEVEL = 200
EXPORTS = (
    *("objects objects", "classes classes", "coco a.json", "table a.csv", "cloud a.ply", "rgbd a.png"),
    *("views views", "views a.mat", "views a.png lenslet", "views a.png mosaic", "views a.png quilt"),
)


def edits(project):
    """Each edit is timed with the view that shows it, and then again with all views brought up to date."""
    height, width = project.field.size
    ray, shown = (*project.field.centre, height // 2, width // 2), (0, 0)
    y, x = np.indices(project.field.size)
    brush, half = np.abs(y - x) < 5, y < height // 2
    labels = itertools.count(1)
    for name, edit in {
        "Pick at 200 regions": lambda: project.pick(ray, LEVEL, next(labels)),
        "Pick at 2 regions": lambda: project.pick(ray, 2, next(labels)),
        "Carried stroke, a diagonal 9 px wide": lambda: project.paint(brush, next(labels)),
        "Carried stroke, half the view": lambda: project.paint(half, next(labels)),
    }.items():
        yield f"{name}, with one view read", seconds(lambda edit=edit: (edit(), project.objects[shown]), 5)
        project.objects.snapshot().all_runs()
        yield (
            f"{name}, with all views worked out",
            seconds(lambda edit=edit: (edit(), project.objects.snapshot().all_runs()), 5),
        )
    yield "Undo, with one view read", seconds(lambda: (project.undo(), project.objects[shown]), 5)


def steps(path):
    """Each step reads the views, disparity, regions and objects of a project just opened."""
    rows, cols, height, width = Project.open(path).field.shape
    keys = {
        "View step": [np.s_[row, row * cols // rows] for row in range(rows)],
        "Horizontal EPI jump": [np.s_[row, :, row * height // rows] for row in range(rows)],
        "Vertical EPI jump": [np.s_[:, col, :, col * width // cols] for col in range(cols)],
        "Horizontal EPI step": [np.s_[rows // 2, :, y] for y in range(20)],
        "Vertical EPI step": [np.s_[:, cols // 2, :, x] for x in range(20)],
    }
    for name, each in keys.items():
        project, turns = Project.open(path), iter(each)
        layers = project.field.views, project.disparity, project.hierarchy.labels(LEVEL), project.objects

        def step(layers=layers, turns=turns):
            key = next(turns)
            return [layer[key] for layer in layers]

        yield name, seconds(step, len(each) - 1)
    levels = itertools.count(LEVEL)
    yield "Level step", seconds(lambda: project.hierarchy.labels(next(levels))[0, 0], 9)


def exports(path, folder):
    """Each opens the project afresh, as the command does."""
    for line in EXPORTS:
        what, name, *layout = line.split()

        def write(what=what, name=name, layout=layout):
            target = Target(folder / name, overwrite=True, layout=next(iter(layout), None))
            export(KINDS[what], Request(Project.open(path)), target)

        yield f"Open and export: {line}", seconds(write, 1)


def timings(field, folder):
    """The name and the seconds of each action, with files under `folder`."""
    project, names = Project(field), (folder / f"{number}.lfseg" for number in itertools.count())
    for view in np.ndindex(field.grid):
        project.segment().index[view]
    yield from edits(project)
    yield "Save all", seconds(lambda: project.save(next(names)))
    yield "Pick and save again", seconds(lambda: (project.pick((0, 0, 9, 9), 9, 1), project.save()))
    autosave = Autosave(project)
    yield "Pick and autosave", seconds(lambda: (project.pick((0, 0, 9, 9), 9, 2), autosave.write()))
    project.save()
    autosave.close()
    yield "Open", seconds(lambda: Project.open(project.path))
    yield from steps(project.path)

    def export_level():
        io.write_labels(
            folder / "labels.npy", Project.open(project.path).hierarchy.labels(LEVEL), overwrite=True
        )

    yield "Open and export one level as .npy", seconds(export_level)
    project.import_labels(project.hierarchy.labels(20))
    project.save()
    yield from exports(project.path, folder)


def run(quick: bool = False) -> None:
    sizes, columns = list(SIZES)[: 1 if quick else None], []
    for size in sizes:
        field = render_scene(SEEDS[0], *SIZES[size], objects=10, kind="mixed").field
        with tempfile.TemporaryDirectory() as folder:
            columns.append(dict(timings(field, Path(folder))))
    rows = [[name, *(1000 * column[name] for column in columns)] for name in columns[0]]
    table("Projects, in milliseconds", ["Action", *sizes], rows)
