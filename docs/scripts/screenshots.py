"""Make the pictures of the tutorial and the README, by using the viewer on the sample.

It needs the extra ``model``. Run it from the top of the repository. With no display:

    xvfb-run -a -s "-screen 0 1400x900x24" python docs/scripts/screenshots.py
"""

import os
import tempfile
from pathlib import Path

import napari
import numpy as np
from PIL import Image, ImageDraw
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QOpenGLWidget
from scipy import ndimage

import lfseg
from lfseg.plugin import classing, clicking, editing
from lfseg.plugin.canvas.orientation import Orientation
from lfseg.plugin.interaction import tools
from lfseg.plugin.widgets.launch import ensure_panel
from lfseg.plugin.widgets.tabs.depth import DepthWidget
from lfseg.plugin.widgets.tabs.regions import LevelWidget

IMAGES = Path(__file__).parents[1] / "images"
# In the sample's centre view, as (y, x): a point on the ball and on the fence, and a box round the tree.
BALL, FENCE, TREE = (400, 252), (470, 414), ((160, 15), (350, 168))
#: The mouse pointer as ``(x, y)`` corners, since Qt leaves it out of a picture.
POINTER = 1.6 * np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])


class User:
    def __init__(self):
        self.scene = lfseg.samples.sample()
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1366, 700)
        self.bench = ensure_panel(self.viewer)
        self.bench.confirm = lambda question: True  # to downloading the model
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

    def shoot(self, name, whole=False, pointer=None):
        """Save the window, or else just the canvas and the panel, with the mouse at a point of the view."""
        self.settle()
        window = self.panel.native.window()
        with tempfile.TemporaryDirectory() as folder:
            window.grab().save(f"{folder}/window.png")
            picture = Image.open(f"{folder}/window.png").convert("RGB")
        canvas, camera = window.findChild(QOpenGLWidget), self.viewer.scene.camera
        corner = canvas.mapTo(window, canvas.rect().topLeft())
        if pointer is not None:
            y, x = np.subtract(pointer, camera.center[1:]) * camera.zoom + np.divide(
                self.viewer.canvas.size, 2
            )
            corners = np.add(POINTER, (corner.x() + x, corner.y() + y))
            ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), "white", "black", 2)
        if not whole:
            picture = picture.crop((corner.x(), corner.y(), picture.width, picture.height - 24))
        picture.save(IMAGES / f"{name}.webp", quality=92 if whole else 80, method=6)

    def ray(self, point):
        return (*self.scene.field.centre, *point)

    def thing(self, point):
        truth = self.scene.labels[self.scene.field.centre]
        return truth == truth[point]

    def click(self, point):
        self.bench.turntable.go_to(self.document.layers["views"], self.ray(point))
        clicking.click(self.bench, self.document, self.ray(point), "new")
        self.settle()

    def classify(self, name):
        classing.choose(self.bench, self.document, name)
        self.settle()

    def pick(self, point, name):
        """Click a thing, and drag with Shift over its other regions."""
        bench, document = self.bench, self.document
        editing.click(bench, document, self.ray(point))
        regions = document.labels()[document.field.centre]
        share = np.bincount(regions.ravel(), self.thing(point).ravel()) / np.bincount(regions.ravel()).clip(1)
        rays = [self.ray(np.argwhere(regions == region)[0]) for region in np.flatnonzero(share > 0.5)]
        editing.pick(bench, document, rays, "add")
        self.classify(name)

    def scribble(self, *points):
        tools.use(self.bench, self.document, tools.Tool.SCRIBBLE)
        layer = self.document.layers["scribbles"]
        with layer.block_history():
            for point in ndimage.zoom(np.array(points, float), (40, 1), order=1):
                layer.paint(self.ray(point), layer.selected_label)
        self.settle()


def main():
    user = User()
    bench, document, views = user.bench, user.document, user.document.layers["views"]
    level = user.panel.parts[LevelWidget]
    user.click(BALL)
    user.shoot("workbench", whole=True, pointer=np.add(BALL, 6))
    user.classify("toy")
    clicking.box(bench, document, [user.ray(corner) for corner in TREE])
    user.settle()
    user.classify("plant")

    bench.turntable.go_to(views, user.ray(BALL))
    bench.turntable.turn(Orientation.HORIZONTAL, views)
    user.shoot("tutorial-epi")
    bench.turntable.turn(Orientation.VIEW, views)

    tools.use(bench, document, tools.Tool.PICK)
    level.style.value, level.number.value = "random colours", 40
    user.shoot("tutorial-regions")
    level.style.value, level.number.value = "contours", 100
    user.pick(FENCE, "fence")

    editing.new_object(bench, document)
    document.project.describe(document.label, colour="#20f0d0")
    user.scribble((95, 295), (110, 395), (170, 345))
    user.shoot("tutorial-scribbles")
    user.classify("toy")

    tools.use(bench, document, tools.Tool.PICK)
    user.panel.tabs.setCurrentIndex(1)
    user.panel.parts[DepthWidget].show_disparity.native.click()
    user.shoot("tutorial-depth")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state:
        os.environ["LFSEG_STATE"] = state  # so that this neither offers nor leaves unsaved work
        main()
