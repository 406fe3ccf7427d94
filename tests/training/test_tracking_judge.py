import numpy as np
import pytest

torch = pytest.importorskip("torch")

from lfseg.sequence.tracking import judge  # noqa: E402
from lfseg.sequence.tracking.cues import CUES  # noqa: E402
from training import tracking  # noqa: E402


def test_a_tiny_run_learns_a_judge_that_the_tracker_can_load(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(judge, "NETWORK", path := tmp_path / "judge.npz")
    monkeypatch.setattr(judge, "_layers", judge._layers.__wrapped__)
    clip = list(tracking.clip(tracking.FIRST_SEED + 3, 2))
    trained = tracking.train([clip], 15, path, rounds=2)
    assert float(capsys.readouterr().out.split()[-1]) > 0.3
    for example in tracking.examples(clip, None)[0]:
        cues = np.float32(example[:CUES])
        with torch.no_grad():
            assert np.allclose(judge.judged(cues), trained(torch.from_numpy(cues)[None])[0, 0], atol=1e-3)
        assert ((judge.judged(cues) > 0) == example[CUES]).mean() > 0.85
