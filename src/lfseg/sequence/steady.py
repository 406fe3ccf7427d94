"""Each frame's depth, kept on disk, and averaged with its neighbour's where the picture has not changed."""

import hashlib
import json
import math
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy import ndimage

from lfseg.core.lazy import PerView
from lfseg.core.levels import noise_of, sample
from lfseg.core.masks import grown
from lfseg.core.progress import Progress
from lfseg.lightfield import LightField
from lfseg.project.container import plain
from lfseg.project.results import Depth, Settings
from lfseg.scene import Points, Scene
from lfseg.scene.lifting import lift
from lfseg.scene.points import Sight
from lfseg.scene.projection import render
from lfseg.scene.scene import as_bytes, edge_step
from lfseg.sequence.store import Store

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
            stored = self._read(own)
        else:
            stored = _stored(Depth.estimated(field, progress, settings).scene)
            if last := next(filter(self._store.find, beside[not index :]), None):
                stored |= _steadied(stored, self._read(last))
            self._store.write(own, partial(_write, stored))
        self.settings = settings
        return Depth(_scene(field, stored), settings)

    def _read(self, name: str) -> _Arrays:
        with self._store.reading(name) as file, np.load(file) as stored:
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
    """The centre's maps in 7 bytes a pixel, and the points that only outer views see, with their rays."""
    field, pixels = scene.field, math.prod(scene.field.size)
    rays = [
        (turn, own, shown.take(own))
        for turn, shown in enumerate(map(scene.shown, scene.views))
        for own in [np.flatnonzero(shown >= pixels)]
    ]
    return {f"outer {name}": each[pixels:] for name, each in scene.points._asdict().items()} | {
        "references": scene.references,
        "rays": np.hstack([np.broadcast_arrays(*each) for each in rays], dtype=np.int32),
        "disparity": scene.depth().astype(np.float16),
        "confidence": np.rint(255 * scene.points.confidence.take(scene.shown())).astype(np.uint8),
        "outlines": as_bytes(scene.outlines()),
        "grey": (field.picture(*field.centre).sum(2) // 3).astype(np.uint8),
        "counts": np.ones(field.size, np.uint8),
    }


def _scene(field: LightField, stored: _Arrays) -> Scene:
    disparity, confidence = stored["disparity"].astype(np.float32), stored["confidence"] / np.float32(255)
    step, references = edge_step(field, disparity), [field.check_view(view) for view in stored["references"]]
    centre = np.arange(disparity.size, dtype=np.int32)
    points = lift(
        Sight.of(field, field.centre), (disparity, confidence), disparity / step, np.arange(centre.size)
    )
    points = points.joined(Points(*(stored[f"outer {name}"] for name in Points._fields)))
    turns, pixels, own = stored["rays"]

    def make(row: int, col: int) -> np.ndarray:
        if (row, col) == field.centre:
            return centre.reshape(field.size)
        index = render(points, Sight.of(field, (row, col)), step)
        if (row, col) in references:
            here = turns == references.index((row, col))
            index.put(pixels[here], own[here].clip(0, len(points.y) - 1))
        return index

    outlined = {field.centre: stored["outlines"]}
    return Scene(field, points, PerView(field.shape, np.int32, make), np.array(references), outlined)


def _write(arrays: dict[str, Any], file: Path) -> None:
    with file.open("wb") as stream:
        np.savez(stream, **arrays)
