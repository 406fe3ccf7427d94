import csv
import gc
import json
import subprocess
import sys
from types import SimpleNamespace

import h5py
import imagecodecs
import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg.cli.main import main


@pytest.fixture
def rig(clip, estimates, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip.rig(tmp_path / "rig")
    (tmp_path / "first.png").write_bytes(imagecodecs.png_encode(clip.labels[0, 0, 1]))
    return ["rig", "--order", "as-stored", "--labels", "first.png"]


def test_a_rig_is_tracked_saved_and_exported(rig, clip, tmp_path):
    assert main(["track", *rig, "--no-model", "-o", "rig.lfseg"]) == 0
    for what, name in (
        ("objects", "a.npy"),
        ("objects", "a.h5"),
        ("objects", "masks"),
        ("objects", "a.webp"),
    ):
        assert main(["export", "rig.lfseg", what, "-o", name]) == 0
    labels = np.load("a.npy")
    assert labels.shape == (8, 1, 3, 80, 96) and clip.iou(labels) > 0.85
    with h5py.File("a.h5") as file:
        assert np.array_equal(file["labels"], labels)
    assert np.array_equal(lfseg.io.read_labels("masks/objects_000005"), labels[5])
    with Image.open("a.webp") as film:
        assert film.n_frames == 8
        tint = np.abs(np.asarray(film.convert("RGB"), int) - clip.views[0, 0, 1]).mean(2)
        assert tint[labels[0, 0, 1] > 0].mean() > 3 * tint[labels[0, 0, 1] == 0].mean()

    assert main(["export", "rig.lfseg", "table", "-o", "a.csv"]) == 0
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    path = [(float(row["centroid_y"]), float(row["centroid_x"])) for row in rows if row["object"] == "4"]
    assert np.allclose(path, [np.argwhere(each[0, 1] == 4).mean(0) for each in clip.labels], atol=1)

    assert main(["export", "rig.lfseg", "disparity", "-o", "d.npy"]) == 0
    assert np.median(np.abs(np.load("d.npy")[6] - clip.fields[6].true_disparity)) < 0.01
    assert main(["export", "rig.lfseg", "objects", "--frame", "3", "-o", "b.npy"]) == 0
    assert np.array_equal(np.load("b.npy"), labels[3])

    assert main(["dataset", ".", "-o", "set", "--views", "centre", "--val", "0"]) == 0
    found = json.loads((tmp_path / "set/train.json").read_text())
    assert [image["frame"] for image in found["images"]] == list(range(8))
    assert {each["attributes"]["track_id"] for each in found["annotations"]} == {2, 3, 4}


def test_a_run_whose_output_failed_is_not_made_again(rig, clip, estimates, monkeypatch, state_folder):
    words = ["track", *rig, "--no-model", "-o", "a.npy"]
    with monkeypatch.context() as patch:
        patch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
        assert main(words) == 1
    gc.collect()
    estimates.clear()
    assert main(words) == 0 and estimates == [0] and clip.iou(np.load("a.npy")) > 0.85
    assert not list(state_folder.rglob("sequence.json"))


def test_a_run_over_captures_keeps_a_sequence_of_the_same_name(rig, clip, capsys):
    clip.labelled().save("a.lfseg")
    np.save("a.npy", clip.views[0])
    assert main(["segment", "a.npy", "none.npy", "-o", ".", "--overwrite"]) == 1
    assert "is a saved sequence" in capsys.readouterr().err and lfseg.Sequence.open("a.lfseg").objects.any()


def test_a_film_shows_the_view_that_is_asked_for_also_after_a_swap(rig, clip):
    sequence = lfseg.Sequence.open("rig", order="as-stored")
    sequence[0].history.swap()
    lfseg.io.write_sequence("a.webp", sequence, view=(0, 0))
    with Image.open("a.webp") as film:
        film.seek(5)
        assert np.abs(np.asarray(film.convert("RGB"), int) - clip.views[5, 0]).mean((1, 2, 3)).argmin() == 0


def test_a_training_set_warns_of_objects_that_were_not_tracked(clip, estimates):
    warnings = lfseg.io.TrainingSet({"rig": clip.labelled()}).warnings
    assert any("not tracked" in each and "rig" in each for each in warnings)


def test_a_saved_sequence_is_tracked_on_in_its_place(rig, clip):
    sequence = clip.labelled(3)
    sequence.save("a.lfseg")
    assert main(["track", "a.lfseg", "--no-model", "-o", "a.lfseg"]) == 0
    assert clip.iou(lfseg.Sequence.open("a.lfseg").objects) > 0.85


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["propagate", "-o", "out/"], "use lfseg track"),
        (["track", "-o", "a.pfm"], "the forms for a sequence's objects"),
        (["track", "-o", "a.npy", "--start", "8"], "from 0 to 7"),
        (["track", "-o", "rig/cam0", "--overwrite"], "would replace the input"),
    ],
)
def test_a_refusal_comes_before_the_work(rig, estimates, capsys, words, message):
    assert main([words[0], *rig, *words[1:]]) == 1
    assert message in capsys.readouterr().err and not estimates


def test_a_killed_run_goes_on_where_it_was(rig, clip, estimates):
    script = """if True:
        import os, sys
        from lfseg.cli.main import main
        from lfseg.sequence import waves

        waves._CHECKPOINT, step = 0, waves._Leg._step
        waves._Leg._step = lambda leg, at, *rest: os._exit(9) if at == 3 else step(leg, at, *rest)
        main(sys.argv[1:])"""
    np.save("first.npy", clip.labels[0])
    words = ["track", *rig[:-1], "first.npy", "--no-model", "-o", "a.npy"]
    assert subprocess.run([sys.executable, "-c", script, *words], check=False).returncode == 9
    assert main(words) == 0
    assert estimates == [3, 4, 5, 6, 7] and np.load("a.npy").any((1, 2, 3, 4)).all()
