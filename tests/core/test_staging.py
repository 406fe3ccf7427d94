import subprocess
import sys

import pytest

import lfseg
from lfseg import OutputError
from lfseg.core.staging import atomic

KILLED_WRITES = """
import itertools, os, signal, sys
from pathlib import Path
import filelock
from lfseg.core.staging import atomic

for step in itertools.count():
    folder = Path(sys.argv[1], str(step), "out")
    folder.mkdir(parents=True)
    for name in "a", "b", "c", *sys.argv[2:]:
        (folder / name).write_text("old")
    if not os.fork():
        steps = itertools.count()

        def hook(event, _):
            if event in ("os.rename", "os.remove", "os.mkdir") and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)
        with atomic(folder, overwrite=True) as staged:
            staged.mkdir()
            for name in "abc":
                (staged / name).write_text("new")
        os._exit(0)
    if not os.wait()[1]:
        break
"""


def write(folder, text, names="abc", **options):
    with atomic(folder, **options) as staged:
        staged.mkdir()
        for name in names:
            (staged / name).write_text(text)


@pytest.mark.skipif(sys.platform != "linux", reason="each try is a fork, and folders are exchanged")
@pytest.mark.parametrize("others", [[], ["mine"]])
def test_a_kill_at_any_step_leaves_no_file_missing_and_the_next_write_no_draft(tmp_path, others):
    subprocess.run([sys.executable, "-c", KILLED_WRITES, tmp_path, *others], check=True)
    states = set()
    for trial in tmp_path.iterdir():
        states.add(state := frozenset((trial / "out" / name).read_text() for name in "abc"))
        if len(state) > 1:
            write(trial / "out", "other", "d", overwrite=True)  # which mends nothing
            for read in lfseg.read, lfseg.io.read_labels, lfseg.io.read_disparity:
                with pytest.raises(lfseg.FormatError, match="cut short"):
                    read(trial / "out")
            (trial / "out/d").unlink()
        write(trial / "out", "again", overwrite=True)
        assert sorted(path.name for path in trial.rglob("*")) == ["a", "b", "c", *others, "out"]
    assert states >= {frozenset(["old"]), frozenset(["new"])} and (others or len(states) == 2)


def test_a_draft_in_use_is_left_alone_and_is_short_and_no_more_private_than_its_folder(tmp_path):
    (tmp_path / "usual").mkdir()
    with atomic(tmp_path / "a") as first:
        first.write_text("a")
        write(tmp_path / "b", "b")
        assert first.parent.stat().st_mode == (tmp_path / "usual").stat().st_mode
        assert len(str(first)) - len(str(tmp_path / "a")) <= 16
    assert (tmp_path / "a").read_text() == "a"


def test_a_move_that_fails_takes_back_the_earlier_ones(tmp_path):
    write(tmp_path, "old", "abm")
    (tmp_path / "z.json").mkdir()
    with pytest.raises(OutputError):
        write(tmp_path, "new", ["a", "b", "c", "z.json"], overwrite=True)
    assert {path.name: path.is_dir() or path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        "abm", "old"
    ) | {"z.json": True}


@pytest.mark.parametrize("name", ["a.h5", "a.npy", "a.tif", "a.png"])
def test_a_full_disk_is_one_error_and_no_crash(tmp_path, name):
    pytest.importorskip("resource")
    code = """
import resource, sys, numpy, lfseg
views = numpy.random.default_rng(0).integers(0, 255, (3, 3, 96, 128, 3), "u1")
for limit in 100, 5000, 100_000, views.nbytes // 3 - 1000:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for write, array in (lfseg.io.write_views, views), (lfseg.io.write_labels, views[..., 0]):
        try:
            write(sys.argv[1], array)
        except lfseg.OutputError:
            print("refused")
"""
    ended = subprocess.run(
        [sys.executable, "-B", "-c", code, tmp_path / name], capture_output=True, text=True
    )
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "refused\n" * 8, "")
    assert not list(tmp_path.iterdir())


def test_every_other_writer_leaves_the_earlier_result_on_a_full_disk(tmp_path):
    pytest.importorskip("resource")
    pytest.importorskip("av")
    code = """
import resource, numpy, lfseg
from functools import partial
from pathlib import Path
from lfseg import io
from lfseg.writing.exports import KINDS, Request, Target, export

views = numpy.random.default_rng(0).integers(0, 255, (2, 2, 48, 64, 3), "u1")
project = lfseg.Project(lfseg.LightField(views, cameras=lfseg.geometry.Cameras.ideal((2, 2))))
project.use_disparity(numpy.zeros((48, 64), "f4"))
project.import_labels(views[..., 0] // 64)
writers = {f"a.{form}": partial(io.write_image, picture=views[0, 0]) for form in ("jpg", "webp", "bmp")}
writers |= {f"b.{form}": partial(io.write_animation, field=views, fps=2) for form in ("gif", "webp", "mp4")}
writers |= {"c.tif": partial(io.write_focal_stack, field=views, start=0, end=1, planes=2)}
writers |= {"set": io.TrainingSet({"a": project}).write}
for name in "coco.json", "table.csv", "cloud.ply", "disparity.pfm", "views.mat", "views", "catalogue.json":
    writers[name] = lambda path, **how: export(KINDS[path.stem], Request(project), Target(path, **how))


def held():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


for name, write in writers.items():
    write(Path(name), overwrite=True)
    before = held()
    size = max(len(data) for file, data in before.items() if file.parts[0] == name)
    for limit in size // 2, size - 1:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        try:
            write(Path(name), overwrite=True)
        except lfseg.OutputError:
            assert held() == before, name
        else:
            print(name, "gave no error")
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
"""
    ended = subprocess.run([sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")
