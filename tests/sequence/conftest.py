import imagecodecs
import numpy as np
import pytest

from lfseg import Sequence
from lfseg.project.results import Depth
from lfseg.samples import render_moving_scene
from lfseg.scene import build_scene


class Clip:
    """Eight small frames with three objects, numbered from 2."""

    def __init__(self):
        self.fields = list(render_moving_scene(5, frames=8, grid=(1, 3), size=(80, 96), objects=3, speed=2))
        self.views = np.stack([field.views for field in self.fields])
        self.labels = np.stack([field.true_labels * (field.true_labels > 1) for field in self.fields])

    def labelled(self, start=0):
        sequence = Sequence.open(self.fields)
        sequence[start].import_labels(self.labels[start])
        return sequence

    def iou(self, labels, frames=slice(None), numbers=(2, 3, 4)):
        found, true = np.asarray(labels[frames]), self.labels[frames]
        return np.mean(
            [((found == k) & (true == k)).sum() / ((found == k) | (true == k)).sum() for k in numbers]
        )

    def rig(self, folder):
        for time, _, col in np.ndindex(self.views.shape[:3]):
            (folder / f"cam{col}").mkdir(parents=True, exist_ok=True)
            (folder / f"cam{col}/{time:04}.png").write_bytes(imagecodecs.png_encode(self.views[time, 0, col]))
        return folder


@pytest.fixture(scope="session")
def clip():
    return Clip()


@pytest.fixture
def estimates(clip, monkeypatch):
    """Puts the clip's true depth in the place of matching, and lists the frames that were asked for."""
    asked = []

    def estimated(field, progress, settings=None):
        picture = field.picture(0, 1)
        asked.append(
            next(time for time, views in enumerate(clip.views) if np.array_equal(views[0, 1], picture))
        )
        scene = build_scene(field, clip.fields[asked[-1]].true_disparity[0, 1], progress)
        scene.outlined[field.centre] = np.zeros((2, *field.size), np.uint8)
        return Depth(scene, settings or {})

    monkeypatch.setattr(Depth, "estimated", estimated)
    return asked
