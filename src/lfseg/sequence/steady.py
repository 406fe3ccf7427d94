"""Each frame's depth, kept on disk, and averaged with its neighbour's where the picture has not changed."""

import hashlib
import json
import math
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy import ndimage

from lfseg.core.levels import noise_of, sample
from lfseg.core.masks import grown
from lfseg.core.progress import Progress
from lfseg.lightfield import LightField, View
from lfseg.project.container import plain
from lfseg.project.results import Depth, Settings
from lfseg.scene import Points, Scene
from lfseg.scene.gathering import assembled
from lfseg.scene.lifting import lift
from lfseg.scene.points import Sight
from lfseg.scene.scene import edge_step
from lfseg.sequence.store import Store
from lfseg.sequence.tracking.moment import THIRDS

_Arrays: TypeAlias = dict[str, np.ndarray]

_FRAMES = 12  # the most that are averaged, so that slow changes come through
_WINDOW = 5  # pixels over which a change is measured
_CHANGE = 2.0  # how many times the noise a change is


class Depths:
    """Estimates the depth of frames, with one set of options for all."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self.settings = store, settings

    def piece(self, index: int, swapped: bool, settings: Settings | None = None) -> str:
        text = json.dumps(
            [swapped, self.settings if settings is None else settings], sort_keys=True, default=plain
        )
        return f"steady-{hashlib.sha256(text.encode()).hexdigest()[:8]}-{index}"

    def has(self, index: int, swapped: bool) -> bool:
        return self._store.find(self.piece(index, swapped)) is not None

    def estimated(
        self, index: int, field: LightField, swapped: bool, progress: Progress, settings: Settings | None
    ) -> Depth:
        """A frame's depth. Other `settings` than the last hold for all frames from now on."""
        settings = self.settings if settings is None else settings
        own, *beside = (self.piece(at, swapped, settings) for at in (index, index - 1, index + 1))
        if self._store.find(own):
            stored = self._read(own, field.size)
        else:
            stored = _stored(Depth.estimated(field, progress, settings).scene)
            if last := next(filter(self._store.find, beside[not index :]), None):
                stored |= _steadied(stored, self._read(last, field.size))
            self._store.write(own, partial(_write, stored))
        self.settings = settings
        return Depth(_scene(field, stored), settings)

    def _read(self, name: str, shape: tuple[int, int]) -> _Arrays:
        with self._store.reading(name) as file, np.load(file) as stored:
            if stored["disparity"].shape != shape:
                raise ValueError("its depth is of other frames")
            return dict(stored)


def _steadied(new: _Arrays, last: _Arrays) -> _Arrays:
    """The running mean of the disparity, over as many frames as each pixel has been still."""
    change = new["grey"].astype(np.float32) - last["grey"]
    change = ndimage.uniform_filter(np.abs(change - np.median(change[::4, ::4])), _WINDOW)
    noise = min(np.quantile(change[::2, ::2], 0.25), 3 * noise_of(sample(new["grey"][..., None])))
    counts = np.where(grown(change > _CHANGE * noise + 0.5, 1), 1, np.minimum(last["counts"] + 1, _FRAMES))
    disparity = new["disparity"] / counts + last["disparity"].astype(np.float32) * (1 - 1 / counts)
    return {"disparity": disparity.astype(np.float16), "counts": counts.astype(np.uint8)}


def _stored(scene: Scene) -> _Arrays:
    """The centre's maps in 7 bytes a pixel, and what only outer views see."""
    field, pixels = scene.field, math.prod(scene.field.size)
    return {
        **{f"outer {name}": each[pixels:] for name, each in scene.points._asdict().items()},
        **{f"own {row} {col}": each.astype(np.int32) for (row, col), each in scene.own.items()},
        **{f"outlines {row} {col}": each for (row, col), each in scene.outlined.items()},
        "disparity": scene.depth().astype(np.float16),
        "confidence": np.rint(255 * scene.points.confidence.take(scene.shown())).astype(np.uint8),
        "grey": (field.picture(*field.centre) @ THIRDS).astype(np.uint8),
        "counts": np.ones(field.size, np.uint8),
    }


def _scene(field: LightField, stored: _Arrays) -> Scene:
    def by_view(kind: str) -> dict[View, np.ndarray]:
        names = [name for name in stored if name.startswith(kind)]
        return {field.check_view(map(int, name.split()[1:])): stored[name] for name in names}

    maps = stored["disparity"].astype(np.float32), stored["confidence"] / np.float32(255)
    steps = maps[0] / edge_step(field, maps[0])
    points = lift(Sight.of(field, field.centre), maps, steps, np.arange(steps.size))
    points = points.joined(Points(*(stored[f"outer {name}"] for name in Points._fields)))
    scene = assembled(field, points, by_view("own"))
    scene.outlined.update(by_view("outlines"))
    return scene


def _write(arrays: dict[str, Any], file: Path) -> None:
    with file.open("wb") as stream:
        np.savez(stream, **arrays)
