import json
import shutil

import numpy as np
import pytest

pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="the renderer needs g++")

from lfseg.depth.stages import WEIGHTS  # noqa: E402
from lfseg.labelling.clicks.choice import MERITS, Traits  # noqa: E402
from lfseg.labelling.coarse.claims import NETWORKS  # noqa: E402
from lfseg.regions.graph.affinity import NETWORK  # noqa: E402
from training import captures, monotone  # noqa: E402
from training.__main__ import main  # noqa: E402


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(captures, "CACHE", tmp_path_factory.getbasetemp() / "rooms")


@pytest.mark.parametrize(
    ("part", "shipped"), [("depth", [WEIGHTS]), ("regions", [NETWORK]), ("scribbles", NETWORKS)]
)
def test_a_tiny_run_gives_weights_like_the_shipped_ones_and_the_same_again(part, shipped, tmp_path):
    for run in "ab":
        main([part, "--seed", "3", "--tiny", str(tmp_path / run)])
    for path in shipped:
        old, new, again = (
            dict(np.load(each / path.name)) for each in (path.parent, tmp_path / "a", tmp_path / "b")
        )
        assert {name: each.shape for name, each in new.items()} == {
            name: each.shape for name, each in old.items()
        }
        assert all(
            np.isfinite(each).all() and np.array_equal(each, again[name]) for name, each in new.items()
        )


def test_a_tiny_run_gives_merits_for_clicks(tmp_path):
    pytest.importorskip("safetensors")
    main(["clicks", "--tiny", str(tmp_path)])
    merits = json.loads((tmp_path / MERITS.name).read_text())
    assert any(Traits(**merits["lone"])) and any(Traits(**merits["more"])) and np.isfinite(merits["least"])


def test_a_rooms_views_move_by_its_true_disparity():
    field = captures.captured_room(0, 96, textures=2)
    (y, x), (row, col), errors = np.indices(field.size), field.centre, {}
    for sign in -1, 0, 1:
        there = np.rint(x - sign * field.true_disparity).clip(0, 95).astype(int)
        errors[sign] = np.abs(np.float32(field.views[row, col + 1][y, there]) - field.views[row, col]).mean()
    assert errors[1] < 0.9 * min(errors[0], errors[-1])


def test_the_odds_never_fall_with_an_input_that_may_only_raise_them():
    inputs = np.random.default_rng(0).normal(size=(500, 2))
    first, last = monotone.train(inputs, inputs.sum(1) < 0, np.ones(500), [8], np.array([1, 0]), 100)

    def odds(values):
        return np.maximum(values @ first[:, :-1].T + first[:, -1], 0) @ last[0, :-1]

    assert (odds(inputs + np.array([1, 0])) >= odds(inputs) - 1e-6).all()
    assert odds(inputs + np.array([0, 1])).mean() < odds(inputs).mean()
