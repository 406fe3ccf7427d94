"""Getting the pretrained model, and doing without it."""

import http.server
import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lfseg
from lfseg.edits.prompts import Mark
from lfseg.labelling.clicks import model
from lfseg.labelling.clicks.choice import enlarged
from lfseg.labelling.clicks.evidence import iou

TINY = np.random.default_rng(0).integers(0, 255, (3, 3, 32, 32, 3), np.uint8)


@pytest.fixture(scope="module")
def folder():
    pytest.importorskip("safetensors")
    return model.obtain(model.DEFAULT)


def python(code, **variables):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on this machine, with an empty cache. Its `weights` says how it answers for that file."""
    pytest.importorskip("huggingface_hub")

    class Hub(http.server.BaseHTTPRequestHandler):
        weights, asked, released = "whole", set(), threading.Event()

        def log_message(self, *_):
            pass

        def do_HEAD(self):
            self.asked.update(re.findall("/resolve/(.*)/", self.path))
            self.send_response(200)
            self.send_header("ETag", f'"{len(self.path):032}"')
            self.send_header("X-Repo-Commit", self.path.split("/")[-2])
            self.send_header("X-Xet-Hash", 64 * "a")
            self.send_header("X-Xet-Refresh-Route", f"{address}/token")
            self.send_header("Content-Length", 3_000_000)
            self.end_headers()

        def do_GET(self):
            how = self.weights if "safetensors" in self.path else "whole"
            if how == "forbidden":
                return self.send_error(403)
            self.do_HEAD()
            self.wfile.write(bytes({"whole": 3_000_000, "stalls": 1_500_000, "drops": 50}[how]))
            if how == "stalls":
                self.released.wait(60)
                self.wfile.write(bytes(100_000))

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    address = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    settings = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_DISABLE_XET": False, "HF_HUB_OFFLINE": False}
    settings |= {"HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}"}
    for name, value in (settings | {"ENDPOINT": address, "DOWNLOAD_CHUNK_SIZE": 100_000}).items():
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
    monkeypatch.setattr("huggingface_hub.file_download.time.sleep", lambda _: None)
    yield Hub
    Hub.released.set()
    for thread in threading.enumerate():
        if thread.name.endswith("(download)"):
            thread.join()
    server.shutdown()


def test_the_masks_are_those_of_the_published_model(folder, scene):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    ours, theirs = model.load(model.DEFAULT), transformers.Sam2Model.from_pretrained(folder)
    picture, scale = scene.views[2, 2], 1024 / np.array([128, 96])
    pixels = torch.nn.functional.interpolate(
        torch.tensor(picture).permute(2, 0, 1)[None] / 255, 1024, mode="bilinear"
    )
    spread, mean = torch.tensor([[0.229, 0.224, 0.225], [0.485, 0.456, 0.406]])[..., None, None]
    encoding, maps, earlier = (
        ours.encode(picture, full=True),
        theirs.get_image_embeddings((pixels - mean) / spread),
        None,
    )
    for marks in [Mark(40, 60, 1)], [Mark(10, 20, 2), Mark(80, 100, 3), Mark(5, 5, 0)]:
        found = ours.decode(encoding, marks, earlier)
        with torch.no_grad():
            expected = theirs(
                input_points=torch.tensor((np.array(marks)[:, 1::-1] + 0.5) * scale - 0.5).float()[
                    None, None
                ],
                input_labels=torch.tensor([[[mark.kind for mark in marks]]]),
                input_masks=None if earlier is None else torch.tensor(earlier)[None, None],
                image_embeddings=maps,
            )
        assert np.allclose(found.logits[1:], expected.pred_masks[0, 0], atol=0.01)
        assert np.allclose(found.scores[1:], expected.iou_scores[0, 0], atol=1e-3)
        earlier = found.logits[1]


def test_a_small_picture_is_studied_at_a_lesser_size(folder):
    y, x = np.ogrid[:300, :200]
    ball = np.hypot(y - 210, x - 60) < 40
    network = model.load(model.DEFAULT)
    encoding = network.encode(np.where(ball[..., None], np.uint8([200, 60, 40]), np.uint8([70, 110, 120])))
    logits = network.decode(encoding, [Mark(210, 60, 1)]).logits[0]
    assert logits.shape == (224, 224) and iou(enlarged(logits, ball.shape) > 0, ball) > 0.97


@pytest.mark.skipif(sys.platform != "linux", reason="only there does a variable name the cache")
def test_a_model_is_converted_once_by_two_processes_and_again_if_that_is_damaged(folder, tmp_path):
    code = (
        "import sys; from lfseg.labelling.clicks import model; model.load(model.DEFAULT); "
        "print(sorted({'onnx', 'torch', 'transformers'} & sys.modules.keys()))"
    )
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda _: python(code, XDG_CACHE_HOME=tmp_path, HF_HUB_CACHE=folder.parents[2]), "ab")
    assert sorted(run.stdout for run in runs) == ["['onnx']\n", "[]\n"]
    (weights,) = tmp_path.rglob("encoder.weights")
    os.truncate(weights, 1000)
    assert python(code, XDG_CACHE_HOME=tmp_path, HF_HUB_CACHE=folder.parents[2]).stdout == "['onnx']\n"


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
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


def test_the_default_is_downloaded_at_its_pinned_revision(hub):
    assert model.obtain(model.DEFAULT, lambda *_: None) == model.local_folder(model.DEFAULT)
    assert [len(revision) for revision in hub.asked] == [40]


def test_the_first_use_reports_the_download_which_can_be_cancelled(hub):
    hub.weights, stages = "stalls", []

    def cancel_at_half(stage, fraction):
        stages.append((stage, threading.get_ident()))
        if fraction >= 0.5:
            raise lfseg.Cancelled

    with pytest.raises(lfseg.Cancelled):
        model.obtain(model.DEFAULT, cancel_at_half)
    assert set(stages) == {(f"Downloading {model.DEFAULT} (3 MB)", threading.get_ident())}
    assert model.local_folder(model.DEFAULT) is None


@pytest.mark.parametrize("how", ["drops", "forbidden"])
def test_a_download_that_fails_says_what_to_do(hub, how):
    hub.weights = how
    with pytest.raises(lfseg.ModelError, match="LFSEG_MODEL"):
        model.obtain(model.DEFAULT, lambda *_: None)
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
