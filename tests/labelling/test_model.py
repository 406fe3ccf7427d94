"""Getting the pretrained model, and doing without it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lfseg
from lfseg.labelling.clicks import model

TINY = np.random.default_rng(0).integers(0, 255, (3, 3, 32, 32, 3), np.uint8)


@pytest.fixture(scope="module")
def folder():
    pytest.importorskip("transformers")
    return model.obtain(model.DEFAULT)


def python(code, **variables):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_no_other_feature_imports_torch():
    code = "import sys, lfseg; lfseg.Project, lfseg.find_objects; print('torch' in sys.modules)"
    assert python(code).stdout == "False\n"


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    project = lfseg.Project(TINY)
    for call in (lambda: project.click([(1, 1, 5, 5)]), lambda: lfseg.find_objects(TINY)):
        with pytest.raises(lfseg.ModelError, match=r'pip install "napari-lfseg\[model\]"'):
            call()
    assert project.scene is None
    assert project.click([(1, 1, 5, 5)], model=False)[1, 1, 5, 5] == 1


def test_offline_the_command_says_what_to_do(folder, tmp_path):
    np.save(tmp_path / "a.npy", TINY)
    words = ["find", str(tmp_path / "a.npy"), "-o", str(tmp_path / "b.npy")]
    code = f"import sys; from lfseg.cli.main import main; sys.exit(main({words!r}))"
    result = python(code, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty"))
    assert result.returncode == 1 and "LFSEG_MODEL" in result.stderr and "Traceback" not in result.stderr


def test_the_first_use_reports_the_download_which_can_be_cancelled(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
    stages = []

    def cancel_once_begun(stage, fraction):
        stages.append(stage)
        if fraction > 0:
            raise lfseg.Cancelled

    with pytest.raises(lfseg.Cancelled):
        model.obtain(model.DEFAULT, cancel_once_begun)
    assert set(stages) == {f"Downloading {model.DEFAULT} (156 MB)"}
    assert model.local_folder(model.DEFAULT) is None


def test_a_model_that_is_here_needs_no_network(folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    monkeypatch.setenv("LFSEG_MODEL", str(folder))
    assert model.obtain(model.DEFAULT) == folder and model.obtain(model.model_name()) == folder.resolve()


@pytest.mark.parametrize(
    ("weights", "kind", "cause"),
    [
        ("pytorch_model.bin", "sam2", "has no model.safetensors"),
        ("model.safetensors", "bert", "of the kind 'bert'"),
        ("model.safetensors", "sam2", "Cannot load"),
    ],
)
def test_a_folder_that_is_no_such_model_is_refused(folder, tmp_path, weights, kind, cause):
    settings = json.loads((folder / "config.json").read_bytes()) | {"model_type": kind}
    (tmp_path / "config.json").write_text(json.dumps(settings))
    (tmp_path / weights).write_bytes(b"damaged")
    with pytest.raises(lfseg.ModelError, match=cause):
        lfseg.find_objects(TINY, model=tmp_path)


def test_a_folder_that_is_not_there_is_named(folder, tmp_path):
    with pytest.raises(lfseg.ModelError, match="neither a folder nor a name"):
        lfseg.find_objects(TINY, model=Path(tmp_path, "no", "such"))
