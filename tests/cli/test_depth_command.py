import subprocess
import sys

import numpy as np
import pytest

import lfseg
from lfseg.cli.main import COMMANDS, main


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "sample"
    assert run("sample", "-o", path, "--grid", "5x5", "--size", "96x128") == 0
    return path


def test_the_sample_reads_back_with_its_truth(folder):
    field, scene = lfseg.read(folder), lfseg.samples.sample((5, 5), (96, 128))
    np.testing.assert_array_equal(field.views, scene.views)
    np.testing.assert_array_equal(field.true_labels, scene.labels)
    np.testing.assert_array_equal(field.true_disparity, scene.disparity)


def test_depth_is_the_librarys(folder, tmp_path):
    expected = lfseg.estimate_disparity(lfseg.read(folder))
    assert run("depth", folder, "-o", tmp_path / "d.npy", "--confidence", tmp_path / "c.npy") == 0
    np.testing.assert_array_equal(np.load(tmp_path / "d.npy"), expected)
    np.testing.assert_array_equal(np.load(tmp_path / "c.npy"), expected.confidence)
    assert run("depth", folder, "-o", tmp_path / "d.pfm") == 0
    np.testing.assert_array_equal(lfseg.io.read_disparity(tmp_path / "d.pfm"), expected[2, 2])


def test_range_view_and_refinement(folder, tmp_path):
    assert (
        run("depth", folder, "-o", tmp_path / "d.npy", "--range", -1, 1, "--view", 0, 4, "--refine", 50) == 0
    )
    disparity = np.load(tmp_path / "d.npy")
    assert disparity.shape == (96, 128)
    assert np.abs(disparity).max() < 1.3


def test_many_inputs(folder, tmp_path):
    np.save(tmp_path / "other.npy", lfseg.read(folder).views[1:4, 1:4])
    assert run("depth", folder, tmp_path / "other.npy", "-o", tmp_path / "out") == 0
    assert np.load(tmp_path / "out/sample.npy").shape == (5, 5, 96, 128)
    assert np.load(tmp_path / "out/other.npy").shape == (3, 3, 96, 128)


@pytest.mark.parametrize(("words", "cause"), [(["--metres"], "camera"), (["--view", 5, 0], "outside")])
def test_an_error_is_one_message_and_no_output(folder, tmp_path, capsys, words, cause):
    assert run("depth", folder, "-o", tmp_path / "d.npy", *words) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_no_help_imports_the_numeric_stack():
    script = "import sys, lfseg.cli.main as m; m.make_parser(); print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
    assert {"view", "segment", "export"} <= set(COMMANDS)


def test_projects_and_readers_load_no_part_of_scipy_before_it_is_used():
    script = (
        "import sys, lfseg.project, lfseg.reading.reader; "
        "print([name for name in ('ndimage', 'sparse', 'spatial', 'fft') if f'scipy.{name}' in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
