"""The Click tool, in a real window."""

import sys
import threading

import numpy as np
import pytest

from lfseg.core.masks import bounds
from lfseg.labelling.clicks import model
from lfseg.labelling.clicks.choice import middle
from lfseg.labelling.clicks.evidence import iou
from lfseg.plugin.widgets.tabs.toolbox import ToolsWidget

CENTRE = (2, 2)


@pytest.fixture
def masks(scene):
    labels = np.asarray(scene.labels)
    return sorted((labels == label for label in np.unique(labels)[1:]), key=lambda mask: -mask.sum())


@pytest.fixture
def opened(window, scene):
    window.bench.model = None
    window.open(scene.field, segment=False)
    return window


def on(mask):
    return (*CENTRE, *middle(mask[CENTRE]))


def shown(window, role):
    return np.asarray(window.document.layers[role].data) * window.document.layers[role].visible


def test_click_correct_keep_and_box(opened, masks, monkeypatch):
    pytest.importorskip("safetensors")

    window, (first, second, third) = opened, masks[:3]
    model.obtain(model.DEFAULT)
    window.key("A")
    monkeypatch.setattr("lfseg.labelling.clicks.network.Network.encode", None)  # the view is ready
    window.click(on(first))
    assert iou(shown(window, "preview") == 1, first) > 0.9 and not shown(window, "objects").any()
    window.click(on(second), "Shift")
    assert shown(window, "preview")[on(second)] == 1
    window.key("Ctrl+Z")
    assert iou(shown(window, "preview") == 1, first) > 0.9
    window.press(window.part(ToolsWidget).keep)
    assert iou(shown(window, "objects") == 1, first) > 0.9 and not shown(window, "preview").any()

    (rows, cols), centre = bounds(second[CENTRE]), window.viewer.scene.camera.center
    window.drag([(*CENTRE, rows.stop, cols.stop), on(second), (*CENTRE, rows.start, cols.start)])
    window.key("W")
    assert iou(shown(window, "objects") == 2, second) > 0.85 and window.viewer.scene.camera.center == centre

    window.click(on(first))
    window.click(on(third), "Shift")
    window.key("W")
    assert iou(shown(window, "objects") == 1, first | third) > 0.85
    window.click(on(first), "Control")
    assert shown(window, "preview")[on(first)] == window.document.cleared
    window.key("W")
    assert iou(shown(window, "objects") == 1, third) > 0.8 and list(window.project.catalogue) == [1, 2]

    window.drag([(*CENTRE, 40, 40), (*CENTRE, 45, 50), (*CENTRE, 50, 60)], "Shift")
    assert np.allclose(np.subtract(centre, window.viewer.scene.camera.center), (0, 10, 20), atol=1)
    window.press(window.part(ToolsWidget).find)
    assert shown(window, "objects")[on(first)] > 2


def test_without_the_extra_it_works_and_says_once_what_that_adds(opened, masks, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    for key in "A", "Shift+A", "A":
        opened.key(key)
    opened.click(on(masks[0]))
    assert iou(shown(opened, "preview") == 1, masks[0]) > 0.8
    assert [model.INSTALL in message for message in opened.messages] == [True]


def test_a_look_at_depth_and_the_cloud_leaves_the_tool_and_the_picture(opened, masks, monkeypatch):
    from lfseg.plugin.widgets.tabs.depth import DepthWidget
    from lfseg.plugin.widgets.tabs.space import SpaceWidget

    monkeypatch.setattr(model, "is_installed", lambda: False)
    opened.bench.model = False
    opened.key("A")
    opened.panel.tabs.setCurrentIndex(1)
    opened.press(opened.part(DepthWidget).show_disparity)
    opened.panel.tabs.setCurrentIndex(3)
    opened.press(opened.part(SpaceWidget).solid)
    opened.panel.tabs.setCurrentIndex(0)
    opened.settle()
    assert opened.document.layers["views"].visible and not opened.document.layers["disparity"].visible
    opened.click(on(masks[0]))
    assert shown(opened, "preview")[on(masks[0])] == 1


def test_nothing_is_downloaded_unasked(opened, masks, monkeypatch):
    pytest.importorskip("safetensors")
    questions = []
    monkeypatch.setattr(model, "local_folder", lambda name: None)
    monkeypatch.setattr(model, "download_size", lambda name: "156 MB")
    monkeypatch.setattr(model, "_fetch", None)
    monkeypatch.setattr(opened.bench, "confirm", questions.append)
    opened.key("A")
    opened.click(on(masks[0]))
    assert len(questions) == 1 and "156 MB" in questions[0] and not opened.messages
    assert shown(opened, "preview")[on(masks[0])] == 1


def test_new_keeps_the_clicked_object(opened, masks, monkeypatch):
    monkeypatch.setattr(model, "is_installed", lambda: False)
    opened.key("A")
    opened.click(on(masks[0]))
    opened.key("N")
    opened.click(on(masks[1]))
    assert shown(opened, "objects")[on(masks[0])] == 1 and shown(opened, "preview")[on(masks[1])] == 2


@pytest.mark.parametrize("key", "WN")
def test_clicks_and_keys_that_do_not_wait_for_the_preview_lose_nothing(opened, masks, monkeypatch, key):
    monkeypatch.setattr(model, "is_installed", lambda: False)
    opened.bench.model = False
    opened.key("A")
    slow = threading.Event()
    opened.bench.jobs.run("Working", lambda _: slow.wait(20))
    with monkeypatch.context() as hurry:
        hurry.setattr(opened, "settle", lambda: None)
        for mask in masks[:3]:
            opened.click(on(mask))
            opened.key(key)
    slow.set()
    opened.settle()
    assert [shown(opened, "objects")[on(mask)] for mask in masks[:3]] == [1, 2, 3] and not opened.messages
