import os
from pathlib import Path

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Windows would take the focus from each other, so one process opens them all."""
    for item in items:
        if item.path.parent.name == "plugin" or item.path.name == "test_view.py":
            item.add_marker(pytest.mark.xdist_group("windows"))


@pytest.fixture(scope="session")
def data():
    """The folder of real light fields."""
    folder = os.environ.get("LFSEG_DATA")
    if not folder:
        pytest.skip("LFSEG_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def scene():
    """A small rendered scene of 5x5x96x128 with four objects. It is shared, so do not write to it."""
    from lfseg.samples import render_scene

    return render_scene(1, grid=(5, 5), size=(96, 128), objects=4, kind="flat")


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Keep autosaves out of the user's own folder."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("LFSEG_STATE", str(folder))
    return folder
