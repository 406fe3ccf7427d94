"""Each feature through the library, the command and the viewer, at its usual size and at ten times that.

A cell gives CPU seconds, and the megabytes by which memory rose; for a command, its whole peak. The viewer's
rows need a display, such as that of ``xvfb-run``. Still scenes are given their true depth.
"""

import ctypes
import gc
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import lfseg
from benchmarks.common import table
from benchmarks.real.measures import middle_line
from lfseg import io
from lfseg.project import Autosave, captures
from lfseg.samples import render_moving_scene, render_scene
from lfseg.writing.exports import KINDS, Request, Target, export

SEED = 104
TEN = 10**0.5  # times the side


def measured(job):
    """The cost of a function, or of the ``lfseg`` command with some words."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # which would keep freed memory, and hide the next rise
        ctypes.CDLL(None).malloc_trim(0)
    start, ended, used = sum(os.times()[2:4]) + time.process_time(), threading.Event(), [0]
    if callable(job):
        process = psutil.Process()
        before = process.memory_info().rss
    else:
        words = [sys.executable, "-m", "lfseg", *map(str, job)]
        process, before = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0

    def watch():
        with suppress(psutil.NoSuchProcess):
            while not ended.wait(0.02):
                used.append(process.memory_info().rss - before)

    (watcher := threading.Thread(target=watch)).start()
    try:
        job() if callable(job) else _finish(process)
    finally:
        ended.set()
        watcher.join()
    return f"{sum(os.times()[2:4]) + time.process_time() - start:.2f} ({max(used) / 1e6:.0f})"


def _finish(process):
    if process.wait():
        raise RuntimeError(f"{process.args} failed")


def in_viewer(window, action, *arguments):
    """A job that does something to the current light field, and waits for all that follows from it."""
    return lambda: (action(window.bench, window.bench.current, *arguments), window.wait())


def write_views(folder, views, name="view_{}_{}.png"):
    for view in np.ndindex(views.shape[:2]):
        (file := folder / name.format(*view)).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(views[view]).save(file, compress_level=1)


def still(folder, window, zoom=1.0, objects=6):
    """One capture of 5x5 views, which at the usual size are 376x540 as a Lytro camera's."""
    scene = render_scene(SEED, (5, 5), (round(376 * zoom), round(540 * zoom)), objects)
    labels, path = scene.labels[2, 2] * (scene.labels[2, 2] > 1), folder / "a.lfseg"
    write_views(folder / "a", scene.views)
    (folder / "masks").mkdir()
    for number in np.unique(labels)[1:]:
        Image.fromarray(labels == number).save(folder / f"masks/{number}.png")
    yield "`inspect`", partial(lfseg.inspect, folder / "a")
    yield "`lfseg info`", ["info", folder / "a"]
    project = lfseg.Project(lfseg.read(folder / "a"))
    project.use_disparity(scene.disparity[2, 2])
    np.asarray(project.scene.index)

    def take(name):
        project.import_labels(io.read_labels(folder / name, field=project.field))

    def exporting(what, name, project=project, **options):
        return partial(export, KINDS[what], Request(project), Target(folder / name, **options))

    yield "Labels from masks", partial(take, "masks")
    number, autosave = int(np.bincount(labels.ravel())[1:].argmax() + 1), Autosave(project)
    project.classify(project.catalogue, "thing")
    yield "Autosave", autosave.write
    yield "Save", partial(project.save, path)
    yield "Save after an edit", lambda: (project.describe(number, "first"), project.save())
    yield "Open", partial(lfseg.Project.open, path)

    def brush():
        for step in range(50):
            project.objects[2, 2, 20:30, step : step + 10] = number
        project.end_stroke()
        project.objects[2, 2]

    yield "A stroke of 50 dabs", brush
    project.undo()
    yield "Review", project.review
    yield "Contact sheet", exporting("review", "sheet.png")
    yield "`lfseg export review`", ["export", path, "review", "-o", folder / "sheet2.png"]
    yield "Table", exporting("table", "a.csv")
    yield "COCO", exporting("coco", "a.json")
    yield "Labels from COCO", partial(take, "a.json")
    words = "propagate", path, "--labels", folder / "a.json", "-o", folder / "a.npy"
    yield "`lfseg propagate`, from COCO", words
    for form in "coco", "yolo":
        found = io.TrainingSet({"a": project})
        yield f"Training set, {form}", partial(found.write, folder / form, form)
    yield "`lfseg dataset --format yolo`", ["dataset", path, "--format", "yolo", "-o", folder / "set"]
    yield "A cut-out", exporting("cutouts", "one.png", view=(0, 0))
    soft = {"choke": 2.5 * zoom, "feather": 3 * zoom}
    yield "A cut-out, choked and feathered", exporting("cutouts", "soft.png", view=(0, 0), **soft)
    words = "--view", 0, 0, "--choke", soft["choke"], "--feather", soft["feather"]
    yield "`lfseg export cutouts`, the same", ["export", path, "cutouts", *words, "-o", folder / "soft2.png"]
    half = lfseg.Project(lfseg.read(folder / "a", shrink=2))
    half.use_disparity(scene.disparity[2, 2, 1::2, 1::2] / 2)
    half.import_labels(labels[1::2, 1::2])
    yield "Masks on files twice the size", exporting("mask", "on-files", half)
    yield "A cut-out on such a file", exporting("cutouts", "on-file.png", half, view=(0, 0))
    if window:
        from lfseg.plugin import editing, files
        from lfseg.plugin.widgets.review import next_doubt
        from lfseg.plugin.widgets.tabs.effects import EffectsWidget

        yield "Viewer: open", lambda: (files.open_path(window.bench, path), window.wait())
        yield "Viewer: review and sheet", in_viewer(window, next_doubt)
        yield "Viewer: the next doubt", in_viewer(window, next_doubt)
        masks = partial(io.read_labels, folder / "masks", field=project.field)
        yield "Viewer: labels from masks", in_viewer(window, editing.take_labels, masks)
        effects = window.panel.parts[EffectsWidget]
        window.bench.current.chosen = list(project.catalogue)
        effects.effect.value, effects.controls.choke.value = "cut-out", 1
        window.wait()
        choke = partial(setattr, effects.controls.choke, "value", soft["choke"])
        yield "Viewer: a cut-out's new choke", lambda: (choke(), window.wait())
        window.bench.current.project.new_object()
        yield "Viewer: autosave", in_viewer(window, lambda bench, _: files.autosave(bench))
        yield "Viewer: save", in_viewer(window, files.save)
        window.clear()


def tools(folder, window, zoom=1.0):
    """Scribbles, tidying and corrections of depth, on 5x5 views of 376x540."""
    scene = render_scene(SEED, (5, 5), (round(376 * zoom), round(540 * zoom)), 6)
    project, labels = lfseg.Project(scene.views), scene.labels[2, 2]
    project.use_disparity(scene.disparity[2, 2])
    project.segment()
    stroke = np.uint8(middle_line(labels == 2 + np.bincount(labels.ravel())[2:].argmax()))
    yield "A scribble, to one view", lambda: project.scribble(stroke)[2, 2]
    yield "Keep", lambda: (project.commit(), project.objects.counts())
    for how in "fill_holes", "snap":
        yield f"Tidy: {how}", lambda how=how: (project.tidy(1, how), project.objects.counts())
    for shape in "plane", "smooth":
        yield f"Fit depth: {shape}", partial(project.fit_depth, 1, shape)


def wide(folder, window, zoom=1.0):
    """A rig of 5x5 views of 160x224, with disparities of up to 12 pixels a step."""
    size = round(160 * zoom), round(224 * zoom)
    scene = render_scene(SEED, (5, 5), size, 8, disparity=(-12, 12))
    project = lfseg.Project(lfseg.LightField(scene.views, cameras=scene.field.cameras))
    yield "Depth with the outer views", project.estimate_depth
    yield "Labels carried to all views", partial(project.import_labels, scene.labels[2, 2])


def video(folder, window, zoom=1.0, objects=3, frames=6):
    """A rig of 2x3 cameras with 6 frames of 144x192. Tracking has no model, and finds depth ready."""
    size, rig, path = (round(144 * zoom), round(192 * zoom)), folder / "rig", folder / "rig.lfseg"
    scene = render_moving_scene(SEED, frames, (2, 3), size, objects, 2 * zoom)
    for index, field in enumerate(scene):
        write_views(rig, field.views, f"cam_{{}}_{{}}/{index:05}.png")
    yield "Open", partial(lfseg.Sequence.open, rig, order="as-stored")
    sequence = lfseg.Sequence.open(rig, order="as-stored")
    yield "Depth", sequence.estimate_depth
    sequence[0].import_labels((labels := scene[0].true_labels[scene[0].centre]) * (labels > 1))
    sequence.save(untracked := folder / "untracked.lfseg")
    yield "Track", partial(sequence.track, model=False)
    yield "`lfseg track`", ["track", untracked, "--no-model", "-o", folder / "tracked.lfseg"]
    yield "Save", partial(sequence.save, path)
    sequence = lfseg.Sequence.open(path)
    for what, name in ("Labels", "a.npy"), ("Folders", "folders"), ("Paths", "a.csv"), ("Film", "a.mp4"):
        yield what, partial(io.write_sequence, folder / name, sequence)
    yield "Training set, centre", lambda: io.TrainingSet.of(path).write(folder / "set", views="centre")
    if window:
        from lfseg.plugin import files, timing

        files.open_path(window.bench, untracked)
        window.wait()
        yield "Viewer: Track", in_viewer(window, timing.track)
        yield "Viewer: a step in time", in_viewer(window, timing.go_to_frame, frames // 2)
        window.clear()


def folder_of(folder, window, count=30):
    """A folder of 30 labelled captures of 3x3x64x96."""
    scene = render_scene(SEED, (3, 3), (64, 96), 4)
    write_views(folder / "c0", scene.views)
    project = lfseg.Project(lfseg.read(folder / "c0"))
    project.import_labels(scene.labels)
    project.save(folder / "c0.lfseg")
    for number in range(1, count):
        for suffix in "", ".lfseg":
            shutil.copytree(folder / f"c0{suffix}", folder / f"c{number}{suffix}")
    yield "Open one", partial(captures.load, folder / "c1")
    (project := captures.load(folder / "c1")).new_object()
    yield "Next, with saving", partial(captures.next_capture, project)
    yield "Training set", lambda: io.TrainingSet.of(folder).write(folder / "set")
    if window:
        from lfseg.plugin import files

        files.open_path(window.bench, folder / "c3")
        window.wait()
        window.bench.current.project.new_object()
        yield "Viewer: Next, with saving", in_viewer(window, files.step, 1)
        window.clear()


#: For each kind of input, its larger forms.
CASES = {
    still: {"pixels": {"zoom": TEN}, "objects": {"objects": 60}},
    tools: {"pixels": {"zoom": TEN}},
    wide: {"pixels": {"zoom": TEN}},
    video: {"pixels": {"zoom": TEN}, "objects": {"objects": 30}, "frames": {"frames": 60}},
    folder_of: {"captures": {"count": 300}},
}


def column(case, window, **options):
    with tempfile.TemporaryDirectory() as name:
        return {what: measured(job) for what, job in case(Path(name), window, **options)}


def run(quick=False):
    with tempfile.TemporaryDirectory() as state:
        os.environ["LFSEG_STATE"], window = state, None
        if sys.platform != "linux" or os.environ.get("DISPLAY"):
            from benchmarks.viewer import Window

            window = Window()
            window.bench.model = False
        for case, larger in CASES.items():
            column(case, window, **{"count": 5} if case is folder_of else {"zoom": 0.4})  # compiles
            sizes = {"Usual": {}} | {f"10x {name}": each for name, each in larger.items() if not quick}
            columns = [column(case, window, **options) for options in sizes.values()]
            rows = [[what, *(each[what] for each in columns)] for what in columns[0]]
            table(case.__doc__, ["CPU seconds (MB)", *sizes], rows)
