import numpy as np
import pytest

from lfseg.cli.main import main
from lfseg.labelling.clicks.evidence import iou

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
