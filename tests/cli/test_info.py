import json

import numpy as np
import pytest

from lfseg.cli.main import main


@pytest.fixture
def flipped(tmp_path, scene):
    np.save(tmp_path / "a.npy", scene.views[::-1])
    return str(tmp_path / "a.npy")


def test_info_says_what_was_inferred(flipped, capsys):
    assert main(["info", flipped]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "5x5 views" in text
    assert "rows flipped" in text and "--order as-stored" in text


def test_json_follows_the_options(flipped, scene, capsys):
    assert main(["info", flipped, "--json", "--central", "3", "--crop", "0,0,96,120", "--grid", "5X5"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["grid"], facts["size"], facts["dtype"]) == ([3, 3], [96, 120], "uint8")
    assert facts["order"] == "flip-rows"
    low, high = facts["disparity_range"]
    assert low < np.median(scene.disparity) < high


def test_an_error_is_one_line(tmp_path, capsys):
    assert main(["info", str(tmp_path)]) == 1
    assert capsys.readouterr().err == f"lfseg: The folder {tmp_path} is empty.\n"
