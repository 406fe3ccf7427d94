import sys

import pytest

from lfseg.cli.commands import view
from lfseg.cli.main import main


def test_a_missing_napari_is_one_message(monkeypatch, capsys):
    monkeypatch.setattr(view, "find_spec", lambda _: None)
    assert main(["view"]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "napari-lfseg[gui]" in message


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("broken", [False, True])
def test_a_missing_or_broken_display_is_one_message(monkeypatch, capsys, broken):
    pytest.importorskip("napari")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    if broken:
        monkeypatch.setenv("DISPLAY", "unused")
        monkeypatch.setenv("QT_QPA_PLATFORM", "no-such-platform")
    assert main(["view"]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "display" in message
