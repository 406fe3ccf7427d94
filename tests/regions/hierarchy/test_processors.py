import math
import os
import subprocess
import sys

import numba
import numpy as np

import lfseg
from lfseg.core.logarithms import log, rough_exp2, rough_log2

# The network's results depend on the processor, so both sides start from the same depth and outlines.
SCRIPT = """
import sys, numpy, lfseg
from lfseg.geometry import Cameras
from lfseg.scene.gathering import gather
given = numpy.load(sys.argv[1])
field = lfseg.LightField(given["views"], cameras=Cameras.ideal((5, 5)))
scene = gather(field, {(2, 2): (given["disparity"], given["confidence"])}.get)
scene.outlined[2, 2] = given["outlines"]
tree = lfseg.segment(field, scene)
numpy.savez(sys.argv[2], index=tree.index, leaves=tree.leaves, parents=tree.parents)
"""


def test_the_plainest_processor_gives_the_same_ids(scene, tmp_path, monkeypatch):
    found = lfseg.build_scene(scene.field)
    maps = {
        "disparity": found.depth(),
        "confidence": found.confidence[2, 2],
        "outlines": found.outlined[2, 2],
    }
    np.savez(tmp_path / "given.npz", views=scene.views, **maps)
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", [])),
    }
    command = [sys.executable, "-c", SCRIPT, tmp_path / "given.npz", tmp_path / "there.npz"]
    subprocess.run(command, env=os.environ | plain, check=True)
    monkeypatch.setattr(sys, "argv", ["", tmp_path / "given.npz", tmp_path / "here.npz"])
    exec(SCRIPT, {})
    with np.load(tmp_path / "there.npz") as there, np.load(tmp_path / "here.npz") as here:
        for name, array in there.items():
            assert np.array_equal(array, here[name]), name


def test_logarithms_from_arithmetic_are_near_the_true_ones():
    values, compiled = np.geomspace(1e-30, 1e30, 1001), numba.njit(lambda value: log(value))
    assert max(abs(compiled(value) - math.log(value)) for value in values) < 1e-9
    assert np.abs(rough_log2(values) - np.log2(values)).max() < 0.087
    np.testing.assert_allclose(rough_exp2(rough_log2(values)), values, 1e-5)
