"""Make the pictures of the tutorial and the README, by using the viewer on the sample.

Run it from the top of the repository. With no display:

    xvfb-run -a -s "-screen 0 1400x900x24" python docs/scripts/screenshots.py
"""

import os
import tempfile
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QOpenGLWidget
from scipy import ndimage

import lfseg
from lfseg.plugin import clicking, editing, results
from lfseg.plugin.canvas.orientation import Orientation
from lfseg.plugin.interaction import tools
from lfseg.plugin.widgets.launch import ensure_panel
from lfseg.plugin.widgets.tabs.depth import DepthWidget
from lfseg.plugin.widgets.tabs.regions import LevelWidget

IMAGES = Path(__file__).parents[1] / "images"
# A point (y, x) on each thing in the sample's centre view.
BALL, TREE, FENCE = (420, 250), (230, 90), (470, 414)


class User:
    def __init__(self):
        self.scene = lfseg.samples.sample()
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1366, 700)
        self.bench = ensure_panel(self.viewer)
        self.panel = next(iter(self.viewer.window.dock_widgets.values()))
        self.bench.jobs.run("Opening", lambda _: lfseg.Project(self.scene.field), self.bench.open)
        self.settle()
        self.document = self.bench.current

    def settle(self):
        while True:
            loop = QEventLoop()
            QTimer.singleShot(250, loop.quit)
            loop.exec()
            if not self.bench.jobs.busy:
                return

    def shoot(self, name, whole=False):
        """Save the window, or else just the canvas and the panel."""
        self.settle()
        window = self.panel.native.window()
        with tempfile.TemporaryDirectory() as folder:
            window.grab().save(f"{folder}/window.png")
            picture = Image.open(f"{folder}/window.png").convert("RGB")
        if not whole:
            canvas = window.findChild(QOpenGLWidget)
            corner = canvas.mapTo(window, canvas.rect().topLeft())
            picture = picture.crop((corner.x(), corner.y(), picture.width, picture.height - 24))
        picture.save(IMAGES / f"{name}.webp", quality=92 if whole else 80, method=6)

    def ray(self, point):
        return (*self.scene.field.centre, *point)

    def thing(self, point):
        truth = self.scene.labels[self.scene.field.centre]
        return truth == truth[point]

    def click(self, point, name):
        clicking.click(self.bench, self.document, self.ray(point), "new")
        self.settle()
        editing.commit(self.bench, self.document)
        self.settle()
        self.document.project.describe(self.document.label, name)

    def pick(self, point, name):
        """Click a thing, and drag with Shift over its other regions."""
        bench, document = self.bench, self.document
        editing.click(bench, document, self.ray(point))
        regions = document.labels()[document.field.centre]
        share = np.bincount(regions.ravel(), self.thing(point).ravel()) / np.bincount(regions.ravel()).clip(1)
        rays = [self.ray(np.argwhere(regions == region)[0]) for region in np.flatnonzero(share > 0.5)]
        editing.pick(bench, document, rays, "add")
        document.project.describe(document.label, name)

    def scribble(self, tool, *points):
        tools.use(self.bench, self.document, tool)
        layer = self.document.layers["scribbles"]
        with layer.block_history():
            for point in ndimage.zoom(np.array(points, float), (40, 1), order=1):
                layer.paint(self.ray(point), layer.selected_label)
        self.settle()


def main():
    user = User()
    bench, document, views = user.bench, user.document, user.document.layers["views"]
    level = user.panel.parts[LevelWidget]
    bench.turntable.go_to(views, user.ray(BALL))
    bench.turntable.turn(Orientation.HORIZONTAL, views)
    user.shoot("tutorial-epi")
    bench.turntable.turn(Orientation.VIEW, views)

    results.segment(bench, document)
    user.settle()
    level.style.value, level.number.value = "random colours", 40
    user.shoot("tutorial-regions")

    level.style.value, level.number.value = "contours", 100
    user.click(BALL, "ball")
    document.project.describe(document.label, colour="#ff30d0")
    user.click(TREE, "tree")
    user.pick(FENCE, "fence")
    bench.refresh(document)
    bench.turntable.go_to(views, user.ray((400, 310)))
    user.shoot("workbench", whole=True)

    editing.new_object(bench, document)
    document.project.describe(document.label, "balloon", "#20f0d0")
    user.scribble(tools.Tool.SCRIBBLE, (95, 295), (110, 395), (170, 345))
    user.scribble(tools.Tool.BACKGROUND, (40, 240), (240, 260), (330, 380), (320, 220), (400, 150), (400, 50))
    user.shoot("tutorial-scribbles")
    editing.commit(bench, document)
    user.settle()

    tools.use(bench, document, tools.Tool.PICK)
    user.panel.tabs.setCurrentIndex(1)
    user.panel.parts[DepthWidget].show_disparity.native.click()
    user.shoot("tutorial-depth")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state:
        os.environ["LFSEG_STATE"] = state  # so that this neither offers nor leaves unsaved work
        main()
