"""From a folder to an exported mask and a reopened project, with real mouse and key events."""

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QSlider

import lfseg
from lfseg.plugin.canvas.orientation import Orientation
from lfseg.plugin.interaction.tools import Tool
from lfseg.plugin.widgets import exporting
from lfseg.plugin.widgets.source import SourceWidget
from lfseg.plugin.widgets.tabs.captures import CapturesWidget
from lfseg.plugin.widgets.tabs.regions import LevelWidget
from lfseg.plugin.widgets.tabs.toolbox import ToolsWidget


def test_open_segment_slide_pick_paint_undo_export_save_and_reopen(window, scene, tmp_path, monkeypatch):
    lfseg.io.write_views(tmp_path / "in/views", scene.views)
    (views,) = window.viewer.open(tmp_path / "in/views", plugin="napari-lfseg")
    window.settle()
    assert window.viewer.dims.axis_labels == ("row", "col", "y", "x")
    assert window.viewer.dims.current_step[:2] == (2, 2)
    np.testing.assert_array_equal(views.data, scene.views)

    window.press(window.part(ToolsWidget).tools[Tool.PICK])
    regions, objects = window.document.layers["regions"], window.document.layers["objects"]
    assert len(np.unique(regions.data)) == 200

    level = window.part(LevelWidget)
    slider = level.slider.native.findChild(QSlider)
    QTest.mouseClick(slider, Qt.MouseButton.LeftButton, pos=QPoint(slider.width() // 3, slider.height() // 2))
    count = level.number.value
    assert 1 < count < 200
    np.testing.assert_array_equal(regions.data, window.project.hierarchy.labels(count))

    ray = (2, 2, 48, 64)
    window.click(ray)
    picked = np.asarray(regions.data) == regions.data[ray]
    np.testing.assert_array_equal(objects.data, picked)

    window.key("H")
    assert window.bench.turntable.orientation is Orientation.HORIZONTAL
    assert window.viewer.dims.current_step[::2] == (2, 48)
    window.key("N")
    window.press(window.part(ToolsWidget).tools[Tool.BRUSH])
    objects.brush_size = 3
    window.drag([(2, 1, 48, 20), (2, 1, 48, 25), (2, 1, 48, 30)])
    painted = np.asarray(objects.data)
    assert (painted[2, 1, 48, 20:31] == 2).all()
    assert (painted == 2).any(axis=(2, 3)).all(), "the stroke reaches every view"

    window.key("Ctrl+Z")
    np.testing.assert_array_equal(objects.data, picked)
    window.key("Ctrl+Shift+Z")
    np.testing.assert_array_equal(objects.data, painted)

    monkeypatch.setattr(exporting, "ask_save", lambda *_: tmp_path / "mask")
    window.choose(window.part(CapturesWidget).export.button, "Mask")
    np.testing.assert_array_equal(lfseg.io.read_labels(tmp_path / "mask"), 255 * (painted == 2))

    window.press(window.part(SourceWidget).save)
    window.viewer.layers.clear()
    window.settle()
    window.viewer.open(tmp_path / "in/views", plugin="napari-lfseg")
    window.settle()
    assert list(window.project.catalogue) == [1, 2]
    assert window.document.offer is None
    assert level.number.value == count
    np.testing.assert_array_equal(window.document.layers["objects"].data, painted)
    assert [message.split()[0] for message in window.messages] == ["Exported", "Saved"]
