import sys

import numba
import pytest

from lfseg import plugin
from lfseg.cli import terminal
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

    function.__module__ = "lfseg.core.kernels"
    shown = []
    monkeypatch.setattr(terminal, "_NOTICEABLE", 0)
    monkeypatch.setattr(view, "_check_display", lambda: None)
    monkeypatch.setattr("lfseg.sequence.opening.load", lambda *_: numba.njit(function)())
    monkeypatch.setattr("lfseg.plugin.ahead.head_start", lambda project: None)
    monkeypatch.setattr(launch, "show", shown.append)
    assert main(["view", "scene"]) == 0
    assert shown == [1] and capsys.readouterr().err.count("Compiling") == 1


@pytest.mark.parametrize("old", ["0.6.6", "0.8.0", "0.9.1rc1"])
def test_an_old_napari_is_one_message_that_names_the_version_needed(monkeypatch, capsys, old):
    pytest.importorskip("napari")
    monkeypatch.setattr(plugin, "version", lambda _: old)
    assert main(["view"]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert old in message and "napari>=0.10" in message
