import math
import os
import subprocess
import sys

import numba
import numpy as np

import lfseg
from lfseg.core.logarithms import log, rough_exp2, rough_log2

SCRIPT = """
import sys, numpy, lfseg
tree = lfseg.segment(numpy.load(sys.argv[1]))
numpy.savez(sys.argv[2], index=tree.index, leaves=tree.leaves, parents=tree.parents)
"""


def test_the_plainest_processor_gives_the_same_ids(scene, tmp_path):
    np.save(tmp_path / "views.npy", scene.views)
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", [])),
    }
    command = [sys.executable, "-c", SCRIPT, tmp_path / "views.npy", tmp_path / "tree.npz"]
    subprocess.run(command, env=os.environ | plain, check=True)
    tree = lfseg.segment(scene.views)
    with np.load(tmp_path / "tree.npz") as there:
        for name, array in there.items():
            assert np.array_equal(array, getattr(tree, name)), name


def test_logarithms_from_arithmetic_are_near_the_true_ones():
    values, compiled = np.geomspace(1e-30, 1e30, 1001), numba.njit(lambda value: log(value))
    assert max(abs(compiled(value) - math.log(value)) for value in values) < 1e-9
    assert np.abs(rough_log2(values) - np.log2(values)).max() < 0.087
    np.testing.assert_allclose(rough_exp2(rough_log2(values)), values, 1e-5)
