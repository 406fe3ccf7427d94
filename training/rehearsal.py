"""``python -m training.rehearsal`` lists the kernels that `lfseg.rehearsal` compiles ahead.

It uses each tool on a tiny scene, and notes every kernel that is called, with the types of its arguments.
"""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.np.numpy_support import as_dtype

import lfseg
from lfseg.rehearsal import KERNELS

_GRID, _SIZE, _SQUARE = (5, 5), (96, 128), np.s_[32:64, 48:80]


def listed():
    """The lines of the list. A kernel is noted at its first call, so this needs a new process."""
    lines, compile_or_load = [], Dispatcher.compile

    def noting(kernel, signature):
        if kernel.stats.cache_path and signature not in kernel.signatures:  # an `inline` one has no cache
            name = f"{kernel.__module__}:{kernel.__name__}"
            lines.append(json.dumps([act, name, list(map(described, signature))]) + "\n")
        return compile_or_load(kernel, signature)

    with mock.patch.object(Dispatcher, "compile", noting), mock.patch.dict(os.environ, LFSEG_THREADS="1"):
        for act in ACTS:
            ACTS[act]()
    return lines


def described(kind):
    """A type as `lfseg.rehearsal.type_of` reads it."""
    if isinstance(kind, types.Array):
        return {
            "dtype": np.lib.format.dtype_to_descr(as_dtype(kind.dtype)),
            "axes": kind.ndim,
            "readonly": not kind.mutable,
        }
    if isinstance(kind, types.BaseTuple):
        named = getattr(kind, "instance_class", tuple)
        return {"tuple": f"{named.__module__}:{named.__name__}", "of": list(map(described, kind))}
    return str(kind)


def _views():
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


def _mask():
    mask = np.zeros(_SIZE, bool)
    mask[_SQUARE] = True
    return mask


def _project():
    return lfseg.Project(lfseg.LightField(_views()))


def _segment():
    np.asarray(lfseg.segment(_views()).labels(20))


def _objects():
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


def _effects():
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


def _inputs():
    from lfseg.capture.lenslets.resampling import resample
    from lfseg.depth.glow import brightest_focus
    from lfseg.depth.pyramid import Pyramid
    from lfseg.source import Lattice

    pyramid = Pyramid(_project().field, (2, 2))
    brightest_focus(pyramid, (0, 2))
    pyramid.parents(1)
    resample(_views()[0, 0], Lattice((3, 3), (5.5, 0), (0, 5.5)))
    np.asarray(lfseg.samples.sample(_GRID, _SIZE).views)


def _tracking():
    from lfseg.sequence.tracking.moment import Moment
    from lfseg.sequence.tracking.tracker import Tracker

    scene = lfseg.build_scene(_views())
    moment = Moment(scene.field, scene.depth(), np.zeros(_SIZE, np.float32), float(scene.step))
    Tracker().step(moment, _mask(), [1])[0].step(moment, _mask())


#: In the order in which a user needs them.
ACTS = {
    "segment": _segment,
    "objects": _objects,
    "effects": _effects,
    "inputs": _inputs,
    "tracking": _tracking,
}

if __name__ == "__main__":
    Path(*sys.argv[1:] or [KERNELS]).write_text("".join(listed()), newline="\n")
