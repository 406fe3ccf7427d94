"""Compile ahead: use each tool on a tiny scene, which leaves its kernels in numba's cache on disk.

This runs in processes of its own, at the lowest priority. A thread would hold the GIL and the compiler's lock
against the window and the user's jobs, and could not be ended at once.
"""

import atexit
import subprocess
import sys
from functools import cache

import numpy as np
import psutil

import lfseg
from lfseg.core.threads import thread_count
from lfseg.effects.viewpoints import MovingCamera

_GRID, _SIZE = (5, 5), (96, 128)
_LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)


@cache
def start() -> list[subprocess.Popen]:
    """Share the `ACTS` among the cores. They end with this process at the latest."""
    count = min(thread_count(), len(ACTS))
    processes = [
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(first), str(count)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        for first in range(count)
    ]
    for process in processes:
        atexit.register(process.kill)
    return processes


def _scene() -> tuple[lfseg.Project, np.ndarray]:
    """A project with true depth, so that no act waits for the kernels of another, and a mask."""
    scene = lfseg.samples.sample(_GRID, _SIZE)
    project, centre = lfseg.Project(scene.field), scene.field.centre
    project.use_disparity(np.array(scene.disparity[centre]))
    return project, scene.labels[centre] == scene.labels[centre].max()


def _depth() -> None:
    """Noise and a shifted view bring in what only real captures need."""
    views = np.array(lfseg.samples.sample(_GRID, _SIZE).views)
    views[0, 0] = np.roll(views[0, 0], 2, axis=0)
    noisy = (views + np.random.default_rng(0).normal(0, 8, views.shape)).clip(0, 255).astype(np.uint8)
    for each in (views, noisy):
        np.asarray(lfseg.estimate_disparity(each))


def _objects() -> None:
    project, mask = _scene()
    project.pick((0, 0, 0, 0), regions=20)
    project.grow()
    project.paint(mask, label=2)
    np.asarray(project.scribble(3 * mask))
    project.commit()
    project.click([(0, 0, 0, 0)], label=5, model=False)
    project.import_labels(4 * mask)
    np.asarray(project.objects)


def _effects() -> None:
    project, mask = _scene()
    field, disparity = project.field, project.analysis.depth().disparity
    lfseg.refocus(field, 0.5, mask=mask, blur=2, disparity=disparity)
    lfseg.refocus(field, 0.5, without=mask, disparity=disparity)
    labels = lfseg.propagate_labels(field, 1 + mask, disparity)
    np.asarray(lfseg.sketch(field, labels, mask, disparity=disparity).views)
    MovingCamera(field, lambda view: field.picture(*view), project.scene)(np.zeros(2))
    np.asarray(lfseg.refine_disparity(disparity, labels))
    project.import_labels(mask)
    project.fit_depth(1, "smooth")


#: In the order in which a user needs them.
ACTS = (_depth, _objects, _effects)

if __name__ == "__main__":
    psutil.Process().nice(_LOWEST_PRIORITY)
    for act in ACTS[int(sys.argv[1]) :: int(sys.argv[2])]:
        act()
