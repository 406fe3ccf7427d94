import json
import shutil

import numpy as np
import pytest

import lfseg
from lfseg import Project

pytest.importorskip("napari")
from napari.layers import Points
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QComboBox, QInputDialog

from lfseg.plugin import files, results
from lfseg.plugin.widgets import exporting
from lfseg.plugin.widgets.dataset import DatasetDialog
from lfseg.plugin.widgets.tabs.captures import CapturesWidget
from lfseg.plugin.widgets.tabs.object_list import CLASS
from lfseg.plugin.widgets.tabs.objects import ObjectsWidget
from lfseg.plugin.widgets.tabs.space import SpaceWidget


def type_class(window, line, text):
    table = window.part(ObjectsWidget).list
    table.editItem(table.item(line, CLASS))
    box = table.findChild(QComboBox)
    offered = [box.itemText(at) for at in range(1, box.count())]
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    window.settle()
    return offered


def test_next_and_previous_save_as_they_go_and_keep_the_classes(window, scene, tmp_path):
    np.save(tmp_path / "a2.npy", scene.views[1:4, 1:4])
    np.save(tmp_path / "a10.npy", scene.views[:3, :3])
    (tmp_path / "a3.npy").write_text("cut off")
    files.open_path(window.bench, tmp_path / "a2.npy")
    window.settle()
    results.segment(window.bench, window.document)
    window.settle()
    part = window.part(CapturesWidget)
    assert part.status.value == "1 of 3, 100% unlabelled" and not part.previous.enabled
    window.project.paint(np.indices(scene.field.size)[0] < 24, 1, carry=False)
    window.bench.refresh(window.document)
    assert type_class(window, 0, "cup") == [] and part.status.value == "1 of 3, 75% unlabelled"

    window.bench.eager = True
    window.press(part.following)
    assert [each.field.name for each in window.bench.documents] == ["a10"]
    assert "a3.npy" in window.messages[0] and window.project.hierarchy is not None
    window.click((1, 1, 50, 50))
    assert type_class(window, 0, "plate") == ["cup"]
    window.press(part.previous)
    assert window.project.class_of == {1: "cup"} and window.project.classes == ("cup", "plate")
    assert Project.open(tmp_path / "a10.lfseg").class_of == {1: "plate"}
    assert json.loads((tmp_path / "classes.json").read_text()) == ["cup", "plate"]


def test_two_presses_lead_from_the_last_capture_to_a_set_with_its_unsaved_work(window, scene, tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", scene.views[1:4, 1:4])
    first = Project(lfseg.read(tmp_path / "a.npy"))
    first.import_labels(scene.labels[1:4, 1:4] == 2)
    first.classify(1, "<b>cup")
    first.save(tmp_path / "a.lfseg")
    files.open_path(window.bench, tmp_path / "b.npy")
    window.settle()
    window.project.paint(np.eye(96, 128), 3, carry=False)
    window.press(window.part(CapturesWidget).training_set)
    (dialog,) = (each for each in QApplication.allWidgets() if isinstance(each, DatasetDialog))
    assert "<b>cup" in dialog.summary.text() and "Object 3 of b" in dialog.summary.text()
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    window.settle()
    sides = [json.loads((tmp_path / f"training-set/{side}.json").read_text()) for side in ("train", "val")]
    assert sorted(len(side["annotations"]) for side in sides) == [1, 9]
    window.main.activateWindow()


def test_two_clicks_give_metres(window, scene, monkeypatch):
    window.open(scene.field, segment=False)
    window.project.use_disparity(scene.disparity[2, 2])
    window.panel.tabs.setCurrentIndex(3)
    depth, answers = window.project.scene.depth(), iter([(2.0, True), (0, False), (5.0, True)])
    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: next(answers))
    near = np.argwhere(scene.labels[2, 2] == scene.labels[2, 2].flat[depth.argmax()]).mean(axis=0).astype(int)
    rays = [(2, 2, *near), (2, 2, 5, 5), (2, 2, 5, 5)]
    window.press(window.part(SpaceWidget).aim)
    for ray in rays:
        window.click(ray)
    shown = window.document.layers["disparity"].data
    assert [shown[ray] for ray in rays] == pytest.approx([2, 5, 5], rel=0.02)
    assert window.bench.on_click is None and not window.project.catalogue


def test_the_panel_takes_a_baseline_in_millimetres(window, scene):
    window.open(scene.field, segment=False)
    window.panel.tabs.setCurrentIndex(3)
    part = window.part(SpaceWidget)
    for box, value in zip(part.numbers.values(), (50, 18, 36, 2), strict=True):
        box.value = value
    window.press(part.use)
    assert window.project.field.depth_scale == pytest.approx((3.2, 1.6))


@pytest.mark.parametrize("leave", ["button", "napari", "layer"])
def test_the_cloud_comes_and_goes_in_the_3d_view(window, scene, leave):
    window.open(scene.field)
    window.panel.tabs.setCurrentIndex(3)
    part, viewer = window.part(SpaceWidget), window.viewer
    before = [(layer, layer.visible) for layer in viewer.layers], viewer.dims.point
    window.press(part.solid)
    (cloud,) = (layer for layer in viewer.layers if layer.visible)
    assert isinstance(cloud, Points) and viewer.dims.ndisplay == 3 and len(cloud.data) > 96 * 128
    if leave == "button":
        window.press(part.solid)
    elif leave == "napari":
        viewer.dims.ndisplay = 2
    else:
        viewer.layers.remove(cloud)
    window.settle()
    assert ([(layer, layer.visible) for layer in viewer.layers], viewer.dims.point) == before
    assert viewer.dims.ndisplay == 2 and not part.solid.native.isChecked()


def test_a_quilt_replaces_no_file_that_the_dialog_did_not_ask_about(window, scene, tmp_path, monkeypatch):
    window.open(scene.field, segment=False)
    monkeypatch.setattr(exporting, "ask_save", lambda *_: tmp_path / "a.png")
    window.choose(window.part(CapturesWidget).export.button, "Views in one quilt")
    (quilt,) = tmp_path.iterdir()
    assert np.array_equal(lfseg.read(quilt).views[0], scene.views[2])
    shutil.copy(__file__, quilt)
    window.choose(window.part(CapturesWidget).export.button, "Views in one quilt")
    assert "exists" in window.messages[-1] and quilt.read_bytes().startswith(b"import")
