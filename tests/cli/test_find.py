import numpy as np
import pytest

from lfseg.cli.main import main
from lfseg.labelling.clicks.evidence import iou
from lfseg.project.captures import load, next_capture

pytest.importorskip("safetensors")


def test_a_dataset_gets_its_objects_in_all_views_once(scene, tmp_path, capsys):
    np.save(tmp_path / "good.npy", scene.views)
    (tmp_path / "bad.npy").write_text("no array")
    words = ["find", str(tmp_path / "good.npy"), str(tmp_path / "bad.npy"), "-o", str(tmp_path / "out")]
    assert main(words) == 1 and "1 done, 1 failed" in capsys.readouterr().out
    found, true = np.load(tmp_path / "out/good.npy"), np.asarray(scene.labels)
    assert np.array_equal(np.unique(found), np.arange(found.max() + 1))
    for label in np.unique(true)[1:]:
        assert max(iou(found == number, true == label) for number in range(1, found.max() + 1)) > 0.8
    assert main(words) == 1 and "1 skipped" in capsys.readouterr().out


def test_a_folder_gets_projects_to_review_and_keeps_the_objects_that_it_has(scene, tmp_path, capsys):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", scene.views[1:4, 1:4])
    (tmp_path / "photo.png").touch()
    first = load(tmp_path / "a.npy")
    first.paint(np.eye(96, 128), 7, carry=False)
    first.save(tmp_path / "a.lfseg")
    assert main(["find", str(tmp_path)]) == 0 and "1 done, 1 kept" in capsys.readouterr().out
    first = load(tmp_path / "a.npy")
    second = next_capture(first)
    assert list(first.catalogue) == [7] and len(second.catalogue) >= 4 and second.hierarchy is not None
