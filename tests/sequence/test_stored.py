from pathlib import Path

import numpy as np
import pytest

from lfseg import Sequence


def test_a_sequence_of_version_3_opens():
    sequence = Sequence.open(Path(__file__).with_name("version-3") / "rig.lfseg")
    expected = np.load(Path(__file__).with_name("version-3.npz"))
    assert len(sequence) == 3 and not sequence.unsaved
    for time, frame in enumerate(sequence[:]):
        assert np.array_equal(frame.field.views, expected["views"][time])
        assert np.array_equal(frame.objects, expected["objects"][time])
        assert np.allclose(frame.disparity, expected["disparity"][time], atol=1e-3)
        assert frame.catalogue[1].name == "ball" and frame.class_of == {1: "toy"}
        assert frame.field.depth_scale.metres(np.zeros(1)) == pytest.approx(2)
        assert ("your corrections of depth" in frame.work.described()) == (time == 1)
