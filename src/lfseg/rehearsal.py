"""Compile ahead: use each tool on a tiny scene, which leaves its kernels in numba's cache on disk.

This runs in processes of its own, at the lowest priority. A thread would gain nothing, since numba compiles
under one lock, and could not be ended at once. Nothing waits for them: a kernel that is not in the cache yet
is compiled where it is needed.
"""

import atexit
import subprocess
import sys
from contextlib import suppress
from functools import cache

import numpy as np
import psutil

import lfseg
from lfseg.core.compiling import sparing_the_collector
from lfseg.core.kernels import can_cache

_GRID, _SIZE, _SQUARE = (5, 5), (96, 128), np.s_[32:64, 48:80]
_LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)


@cache
def start(cores: int, *acts: str) -> list[psutil.Popen]:
    """Share some of the `ACTS`, or all, among `cores`. They end with this process at the latest."""
    acts, processes = acts or tuple(ACTS), []
    with suppress(OSError, psutil.Error):  # such as a limit on processes
        for first in range(min(cores, len(acts)) if can_cache() else 0):
            process = psutil.Popen(
                [sys.executable, "-P", "-m", __name__, *acts[first::cores]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            processes.append(process)
            atexit.register(_end, process)
            process.nice(_LOWEST_PRIORITY)
    return processes


def _end(process: psutil.Popen) -> None:
    with suppress(psutil.Error):
        process.kill()


def _views() -> np.ndarray:
    """A square before a wall. They are not rendered, as that would be one more kernel."""
    wall, square = (
        np.random.default_rng(0).integers(0, 128, (2, 48, 64, 3), np.uint8).repeat(2, 1).repeat(2, 2)
    )
    views = np.tile(wall, (*_GRID, 1, 1, 1))
    for row, col in np.ndindex(_GRID):
        shift = 4 - 2 * row, 4 - 2 * col
        np.copyto(
            views[row, col],
            np.roll(square + 100, shift, (0, 1)),
            where=np.roll(_mask(), shift, (0, 1))[..., None],
        )
    return views


def _mask() -> np.ndarray:
    mask = np.zeros(_SIZE, bool)
    mask[_SQUARE] = True
    return mask


def _scene() -> "lfseg.Scene":
    """One with true cameras and depth, taken unchecked, so that no act needs the kernels of `_depth`."""
    from lfseg.geometry.cameras import Cameras
    from lfseg.scene.gathering import gather

    field = lfseg.LightField(_views(), cameras=Cameras.ideal(_GRID))
    scene = gather(field, {field.centre: (np.float32(2) * _mask(), np.ones(_SIZE, np.float32))}.get)
    scene.outlined[field.centre] = np.zeros((2, *_SIZE), np.uint8)
    return scene


def _project() -> "lfseg.Project":
    scene = _scene()
    project = lfseg.Project(scene.field)
    project.use_disparity(scene.disparity)
    return project


def _depth() -> None:
    lfseg.estimate_view_disparity(_views())


def _regions() -> None:
    scene = _scene()
    np.asarray(lfseg.segment(scene.field, scene).labels(20))


def _objects() -> None:
    from lfseg.labelling.clicks.evidence import Evidence

    project, mask = _project(), _mask()
    project.pick((0, 0, 0, 0), regions=20)
    project.grow()
    project.paint(mask, label=2)
    np.asarray(project.scribble(3 * mask + 4 * np.roll(mask, 40, 1)))
    project.commit()
    np.asarray(project.click([(2, 2, 48, 64)], label=5, model=False))
    Evidence.of(project.analysis.depth().scene, project.segment(), (0, 0), np.s_[:, :]).measure(mask)
    project.import_labels(6 * mask)
    project.tidy(6, "snap")
    project.fit_depth(6, "smooth")
    np.asarray(project.objects)


def _effects() -> None:
    from lfseg.effects.viewpoints import MovingCamera

    project, mask = _project(), _mask()
    field, disparity = project.field, project.analysis.depth().disparity
    lfseg.refocus(field, 0.5, mask=mask, blur=2, disparity=disparity)
    lfseg.effects.Refocuser(field, without=mask, disparity=disparity).render(0.5)
    np.asarray(lfseg.matte(field, mask, disparity))
    labels = lfseg.propagate_labels(field, 1 + mask, disparity)
    np.asarray(lfseg.sketch(field, labels, mask, disparity=disparity).views)
    MovingCamera(field, lambda view: field.picture(*view), project.scene)(np.zeros(2))
    np.asarray(lfseg.refine_disparity(disparity, labels))


def _inputs() -> None:
    from lfseg.capture.lenslets.resampling import resample
    from lfseg.depth.glow import brightest_focus
    from lfseg.depth.pyramid import Pyramid
    from lfseg.source import Lattice

    pyramid = Pyramid(_scene().field, (2, 2))
    brightest_focus(pyramid, (0, 2))
    pyramid.parents(1)
    resample(_views()[0, 0], Lattice((3, 3), (5.5, 0), (0, 5.5)))
    np.asarray(lfseg.samples.sample(_GRID, _SIZE).views)


def _tracking() -> None:
    from lfseg.sequence.tracking.moment import Moment
    from lfseg.sequence.tracking.tracker import Tracker

    scene = _scene()
    moment = Moment(scene.field, scene.depth(), np.zeros(_SIZE, np.float32), float(scene.step))
    Tracker().step(moment, _mask(), [1])[0].step(moment, _mask())


#: In the order in which a user needs them.
ACTS = {
    "depth": _depth,
    "regions": _regions,
    "objects": _objects,
    "effects": _effects,
    "inputs": _inputs,
    "tracking": _tracking,
}

if __name__ == "__main__":
    with sparing_the_collector():
        for act in sys.argv[1:]:
            ACTS[act]()
