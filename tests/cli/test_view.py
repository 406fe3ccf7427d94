import sys

import numba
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


def test_the_wait_before_the_window_says_that_it_compiles(monkeypatch, capsys):
    launch = pytest.importorskip("lfseg.plugin.widgets.launch")

    def function():
        return 1

    function.__module__ = "lfseg.kernel"
    shown = []
    monkeypatch.setattr(view, "_check_display", lambda: None)
    monkeypatch.setattr(view, "open_project", lambda *_, **__: numba.njit(function)())
    monkeypatch.setattr(launch, "show", shown.append)
    assert main(["view", "scene"]) == 0
    assert shown == [1] and "Compiling" in capsys.readouterr().err
