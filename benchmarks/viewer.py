"""The viewer's speed, in a real window. On Linux with no display, run it under ``xvfb-run``."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

import lfseg
from benchmarks.common import SEEDS, table
from benchmarks.speed import empty_cache
from lfseg.samples import render_scene

LOOKING = 3  # seconds


class Window:
    """napari with the panel."""

    def __init__(self):
        import napari
        from qtpy.QtWidgets import QOpenGLWidget

        from lfseg.plugin.widgets.launch import ensure_panel

        self.viewer = napari.Viewer()
        self.viewer.window.resize(1366, 700)
        self.bench = ensure_panel(self.viewer)
        self.bench.eager = False  # so that each figure holds only what it names
        self.panel = next(iter(self.viewer.window.dock_widgets.values()))
        self.canvas = self.panel.native.window().findChild(QOpenGLWidget)
        self.wait()

    def wait(self, until=None):
        """Run the event loop until the jobs have ended, and give its longest pause in milliseconds."""
        from qtpy.QtCore import QEventLoop, QTimer

        loop, timer, beats = QEventLoop(), QTimer(), [time.perf_counter()]

        def beat():
            beats.append(time.perf_counter())
            if until() if until else not self.bench.jobs.busy:
                loop.quit()

        timer.timeout.connect(beat)
        timer.start(2)
        loop.exec()
        timer.stop()
        return 1000 * np.diff(beats).max()

    def milliseconds(self, step, values):
        """The median time of a step. The window is drawn between steps, which is not counted."""
        times = []
        for value in values:
            start = time.perf_counter()
            step(value)
            times.append(time.perf_counter() - start)
            self.wait()
        return 1000 * statistics.median(times)

    def open(self, project):
        self.bench.jobs.run("Opening", lambda _: project, self.bench.open)
        self.wait()
        return self.bench.current

    def clear(self):
        self.viewer.layers.clear()
        self.wait()


def slider_steps(window):
    """Level, view and EPI steps, with the views, the regions and an object on the canvas."""
    from lfseg.plugin.canvas.orientation import Orientation
    from lfseg.plugin.widgets.tabs.regions import LevelWidget

    document, dims = window.bench.current, window.viewer.dims
    level, views = window.panel.parts[LevelWidget], document.layers["views"]
    rows = []
    for style in ("mean colours", "random colours", "contours"):
        level.style.value = style
        step = window.milliseconds(lambda tick: setattr(level.slider, "value", tick), range(250, 550, 15))
        rows.append((f"A step of the level, as {style}", step))
    level.number.value = 200
    cols, height = document.field.shape[1:3]
    rows.append(
        ("A step of the view", window.milliseconds(lambda col: dims.set_current_step(1, col), range(cols)))
    )
    dims.set_current_step(0, 1)  # at the large size, only the centre's row and column are made beforehand
    step = window.milliseconds(lambda col: dims.set_current_step(1, col), range(cols))
    rows.append(("A step of the view, in an outer row", step))
    window.bench.turntable.turn(Orientation.HORIZONTAL, views)
    lines = range(height // 2 + 1, height // 2 + 16)
    rows.append(("A step of the EPI", window.milliseconds(lambda y: dims.set_current_step(2, y), lines)))
    window.bench.turntable.turn(Orientation.VIEW, views)
    window.bench.turntable.go_to(views, (*document.field.centre, 0, 0))
    return rows


def napari_alone(window, views):
    """A step of the view with three plain numpy layers: what napari takes with no part of lfseg."""
    from lfseg.plugin.workbench import Workbench

    viewer, labels = window.viewer, np.ones(views.shape[:4], np.uint8)
    with mock.patch.object(Workbench, "take_up"):
        viewer.add_image(views, rgb=True, projection_mode="none")
    for _ in range(2):
        viewer.add_labels(labels)
    step = window.milliseconds(lambda col: viewer.dims.set_current_step(1, col), range(views.shape[1]))
    window.clear()
    return step


def edits(window):
    from lfseg.plugin import editing

    bench, document = window.bench, window.bench.current
    points = np.random.default_rng(0).uniform(0.1, 0.7, (9, 2)) * document.field.size
    rays = [(*document.field.centre, int(y), int(x)) for y, x in points]
    pick = window.milliseconds(lambda ray: editing.click(bench, document, ray), rays)
    layer, strokes = document.layers["objects"], []
    for ray in rays:
        with layer.block_history():  # as napari's brush does, from press to release
            for step in range(0, document.field.size[1] // 5, 3):
                layer.paint((*ray[:3], ray[3] + step), 99)
            start = time.perf_counter()
        strokes.append(1000 * (time.perf_counter() - start))
        window.wait()
    return [("A pick", pick, 50), ("A stroke, carried to all views", statistics.median(strokes), 50)]


def cancel_wait(window, views):
    """The longest time from Cancel until the worker is free, over several moments of a job."""
    from lfseg.plugin import results

    waits = []
    for share in (0.05, 0.2, 0.35, 0.5, 0.65):
        results.segment(window.bench, window.open(lfseg.Project(views)))
        window.wait(lambda share=share: (job := window.bench.jobs.shown) is None or job.fraction >= share)
        start = time.perf_counter()
        window.bench.jobs.cancel()
        window.bench.jobs.wait()
        waits.append(1000 * (time.perf_counter() - start))
        window.clear()
    return max(waits)


def measure(window, views, folder, slider_target, with_jobs):
    from lfseg.plugin import results

    results.segment(window.bench, window.open(lfseg.Project(views)))
    window.canvas.setUpdatesEnabled(False)
    freeze = window.wait()
    window.canvas.setUpdatesEnabled(True)
    rows = edits(window)
    rows += [(*row, slider_target) for row in slider_steps(window)]
    rows.append(("The longest freeze during Segment", freeze, 200))
    path = Path(tempfile.mkdtemp(dir=folder), "saved.lfseg")
    window.bench.current.project.save(path)
    window.clear()
    start = time.perf_counter()
    window.viewer.open(path, plugin="napari-lfseg")
    window.wait(lambda: True)
    rows.append(("Opening the saved project, drawn", 1000 * (time.perf_counter() - start), 1000))
    window.wait()
    rows += [(f"{what}, reopened", step, slider_target) for what, step in slider_steps(window)[2:]]
    window.clear()
    rows.append(("For scale, a step of the view of three numpy layers", napari_alone(window, views), ""))
    if with_jobs:
        rows.append(("The longest wait after Cancel", cancel_wait(window, views), 200))
    return rows


def first_clicks(window, folder):
    """From the first click on a capture until its preview shows, once the user has looked for a while."""
    from lfseg.plugin import clicking, files

    def look(seconds):
        until = time.perf_counter() + seconds
        window.wait(lambda: time.perf_counter() > until)

    def click():
        document, start = bench.current, time.perf_counter()
        ray = (*document.field.centre, *(side // 2 for side in document.field.size))
        bench.jobs.after(lambda: clicking.click(bench, document, ray, "new"), document)
        window.wait(lambda: document.preview is not None and document.layers["preview"].visible)
        return 1000 * (time.perf_counter() - start)

    bench, captures = window.bench, Path(tempfile.mkdtemp(dir=folder))
    views = render_scene(SEEDS[0], grid=(9, 9), size=(376, 540)).views  # as a Lytro camera's
    for at in range(2):
        np.save(captures / f"{at}.npy", np.roll(views, 40 * at, 3))
    bench.eager = True
    files.open_path(bench, captures / "0.npy")
    window.wait(lambda: bench.current)
    look(LOOKING)
    rows = [("The first click after opening", click(), 200)]
    window.wait()
    files.prepare_next(bench)
    bench.ahead.wait()  # the user works on meanwhile
    first, start = bench.current, time.perf_counter()
    files.step(bench, first, 1)
    window.wait(lambda: bench.current not in (first, None))
    rows.append(("Next, with saving", 1000 * (time.perf_counter() - start), ""))
    look(LOOKING)
    rows.append(("The first click after Next", click(), 200))
    bench.eager = False
    window.clear()
    return rows


def compile_ahead(folder):
    """The seconds from opening the panel, on an empty cache, until every tool is compiled."""
    from lfseg import rehearsal
    from lfseg.core.threads import thread_count

    start = time.perf_counter()
    with mock.patch.dict(os.environ, empty_cache(folder)):
        assert not any(process.wait() for process in rehearsal.start(thread_count()))
    return time.perf_counter() - start


def run(quick: bool = False) -> None:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        print("\nThe viewer's benchmark needs a display. Run it under xvfb-run.")
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LFSEG_STATE"] = folder  # so that no autosave is left behind
        rows = [("Until no tool waits for the compiler", compile_ahead(folder), 30)]
        table("The viewer after installing", ["What", "Seconds", "Target"], rows)
        window = Window()
        measure(
            window, render_scene(SEEDS[0], grid=(3, 3), size=(64, 64)).views, folder, 0, False
        )  # compiles
        title = f"Clicks at 9x9x376x540, {LOOKING} s after the capture appears"
        table(title, ["What", "Milliseconds", "Target"], first_clicks(window, folder))
        for grid, side, slider_target in [(9, 512, 10), (17, 1024, 30)][: 1 if quick else 2]:
            views = render_scene(SEEDS[0], grid=(grid, grid), size=(side, side)).views
            rows = measure(window, views, folder, slider_target, with_jobs=side == 512)
            title = f"The viewer at {grid}x{grid}x{side}x{side}, drawing excluded"
            table(title, ["What", "Milliseconds", "Target"], rows)
        window.viewer.close()
