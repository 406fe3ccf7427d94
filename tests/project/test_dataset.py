import importlib
import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from lfseg import LightFieldError, Project
from lfseg.cli.companions import find
from lfseg.cli.main import main
from lfseg.project.dataset import records, run_dataset
from lfseg.project.dataset.records import content_digest, name_outputs


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the job on some names under `tmp_path`, and give the status of each output."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    job = importlib.import_module("jobs").scale

    def run(*names, factor=2, **options):
        sources = [tmp_path / name for name in names]
        outcomes = run_dataset(job, sources, tmp_path / "out", ".npy", {"factor": factor}, **options)
        return {outcome.output.stem: outcome.status for outcome in outcomes}

    return run


def write(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, values)
    return path


def test_names_never_collide(tmp_path):
    names = [
        "a/lf.h5",
        "b/lf.h5",
        "x/a/LF.h5",
        "c/one.h5",
        "c/one.mat",
        "two.h5",
        "b_lf.h5",
        "d/x.y.h5",
        "d/x_y.h5",
    ]
    outputs = name_outputs([tmp_path / name for name in names], tmp_path / "out", ".lfseg")
    stems = [output.stem for output in outputs.values()]
    assert len({stem.lower() for stem in stems}) == len(names)
    assert stems[2:6] == ["x_a_LF", "one_h5", "one_mat", "two"]


def test_a_later_run_keeps_the_names_of_an_earlier_one(run, tmp_path):
    write(tmp_path / "a/lf.npy", [1]), write(tmp_path / "b/lf.npy", [5])
    assert run("a/lf.npy") == {"lf": "done"}
    assert run("b/lf.npy") == {"b_lf": "done"}
    assert run("b/lf.npy", "a/lf.npy", "b/../a/lf.npy") == {"b_lf": "skipped", "lf": "skipped"}
    assert np.load(tmp_path / "out/lf.npy") == 2 and np.load(tmp_path / "out/b_lf.npy") == 10


def test_an_item_is_skipped_only_while_input_and_settings_are_unchanged(run, tmp_path):
    source, labels = write(tmp_path / "a.npy", [1]), write(tmp_path / "labels.npy", [1])
    assert [run("a.npy")["a"] for _ in range(2)] == ["done", "skipped"]
    then = source.stat()
    os.utime(write(source, [3]), ns=(then.st_atime_ns, then.st_mtime_ns))
    assert run("a.npy") == {"a": "done"} and np.load(tmp_path / "out/a.npy") == 6
    assert run("a.npy", factor=3) == {"a": "done"}
    (tmp_path / "out/a.npy").unlink()
    assert run("a.npy", factor=3) == {"a": "done"}
    assert [run("a.npy", beside=lambda _: [labels])["a"] for _ in range(2)] == ["done", "skipped"]
    write(labels, [2])
    assert run("a.npy", beside=lambda _: [labels]) == {"a": "done"}


def test_outputs_inside_an_input_folder_do_not_change_it(tmp_path):
    write(tmp_path / "views/0.npy", [1])
    before = content_digest(tmp_path, tmp_path / "out")
    write(tmp_path / "out/a.npy", [1]), write(tmp_path / "a.lfseg/b.npy", [1])
    assert content_digest(tmp_path, tmp_path / "out") == before
    (tmp_path / "views/0.npy").rename(tmp_path / "views/1.npy")
    assert content_digest(tmp_path, tmp_path / "out") != before


def test_what_a_run_did_not_make_is_not_replaced_unasked(run, tmp_path):
    write(tmp_path / "a.npy", [1])
    output = write(tmp_path / "out/a.npy", [7, 7])
    assert run("a.npy") == {"a": "failed"}
    assert run("a.npy", overwrite=True) == {"a": "done"}
    write(output, [8, 8])
    assert run("a.npy") == {"a": "kept"} and run("a.npy", factor=5) == {"a": "failed"}
    assert np.load(output).tolist() == [8, 8]
    write(tmp_path / "out/b.npy", [9])
    assert run("out/b.npy", overwrite=True) == {"b": "failed"}


def test_a_bad_input_keeps_its_last_output_and_stops_nothing(run, tmp_path):
    write(tmp_path / "a.npy", [1]), write(tmp_path / "c.npy", [1])
    run("a.npy")
    (tmp_path / "a.npy").write_text("not an array")
    assert run("a.npy", "b.npy", "c.npy") == {"a": "failed", "b": "failed", "c": "done"}
    assert np.load(tmp_path / "out/a.npy") == 2 and not (tmp_path / "out/b.npy").exists()


def test_earlier_results_are_looked_up_with_one_reading_of_the_records(run, tmp_path, monkeypatch):
    sources = [write(tmp_path / f"{number}.npy", [number]) for number in range(9)]
    run(*sources)
    read, original = [], records.read_record
    monkeypatch.setattr(records, "read_record", lambda path: read.append(path) or original(path))
    assert [np.load(find(str(tmp_path / "out"), source)).item() for source in sources] == list(
        range(0, 18, 2)
    )
    assert len(read) == 9


def test_the_loss_of_the_scheduler_is_one_error(run, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:

        def close_once_submitted():
            while not cluster.scheduler.tasks:
                time.sleep(0.02)
            cluster.close()

        closer = threading.Thread(target=close_once_submitted, daemon=True)
        closer.start()
        with pytest.raises(LightFieldError, match="has stopped"):
            run("a.npy", scheduler=cluster.scheduler_address)
        closer.join()


def test_a_cluster_outlives_a_worker_and_gives_the_results_of_a_local_run(run, scene, tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    names = ["a.npy", "fatal.npy", "c.npy"]
    for number, name in enumerate(names):
        write(tmp_path / name, [number])
    fields = [
        str(write(tmp_path / f"{name}/lf.npy", scene.views[1:4, 1:4, top : top + 40]))
        for name, top in (("x", 0), ("y", 40))
    ]
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        address = cluster.scheduler_address
        assert run(*names, scheduler=address) == {"a": "done", "fatal": "done", "c": "done"}
        assert main(["segment", *fields, "missing", "-o", str(tmp_path / "far"), "--scheduler", address]) == 1
    assert (tmp_path / "fatal.died").exists() and np.load(tmp_path / "out/fatal.npy") == 2
    assert "missing does not exist" in capsys.readouterr().err

    assert main(["segment", *fields, "-o", str(tmp_path / "near")]) == 0
    for name in "x_lf.lfseg", "y_lf.lfseg":
        far, near = Project.open(tmp_path / "far" / name), Project.open(tmp_path / "near" / name)
        assert np.array_equal(far.disparity, near.disparity)
        assert np.array_equal(far.hierarchy.labels(50), near.hierarchy.labels(50))
    assert main(["segment", *fields, "-o", str(tmp_path / "far")]) == 0
    assert capsys.readouterr().out.endswith("2 skipped\n")


def test_the_labels_that_the_reader_finds_beside_a_file_are_part_of_the_input(run, tmp_path):
    write(tmp_path / "lf.npy", [1]).rename(tmp_path / "lf.h5")
    statuses = [run("lf.h5")["lf"]]
    for name, text in ("Labels.h5", "a"), ("Labels.h5", "b"), ("notes.txt", "c"):
        (tmp_path / name).write_text(text)
        statuses.append(run("lf.h5")["lf"])
    assert statuses == ["done", "done", "done", "skipped"]
