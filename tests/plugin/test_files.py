"""The reader, the writers, Import, Depth's files, and autosave."""

import zipfile
from fnmatch import fnmatch
from pathlib import Path

import dask.array as da
import napari
import npe2
import numpy as np
import pytest
import skimage.data
import tifffile
from imageio.v3 import imread
from npe2 import PluginManifest
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QComboBox, QDialog, QMenu, QPlainTextEdit, QPushButton

import lfseg
from lfseg.lightfield import DepthScale
from lfseg.plugin import NAME, files, reader, writers
from lfseg.plugin.widgets import exporting
from lfseg.plugin.widgets import source as source_module
from lfseg.plugin.widgets.importing import ImportWidget
from lfseg.plugin.widgets.preview import Readings
from lfseg.plugin.widgets.section import ask_save
from lfseg.plugin.widgets.source import SourceWidget
from lfseg.plugin.widgets.tabs import depth as depth_module
from lfseg.plugin.widgets.tabs.captures import CapturesWidget
from lfseg.plugin.widgets.tabs.depth import DepthWidget


def test_every_command_of_the_manifest_exists_and_every_widget_opens_and_closes(window, scene):
    manifest = PluginManifest.from_distribution(NAME)
    manifest.validate_imports()
    window.open(scene.field)
    for entry in manifest.contributions.widgets[1:]:
        dock, widget = window.viewer.window.add_plugin_dock_widget(NAME, entry.display_name)
        assert widget.bench is window.bench
        window.viewer.window.remove_dock_widget(dock)
        widget.native.deleteLater()
    window.settle()
    window.click((2, 2, 48, 64))
    window.key("H")
    assert not window.messages
    window.viewer.window.resize(*window.SIZE)


@pytest.mark.parametrize("grey", [False, True])
def test_the_reader_gives_a_dask_layer_with_named_axes(window, scene, tmp_path, grey):
    views = scene.views[..., 0] * np.uint16(257) if grey else scene.views
    np.save(tmp_path / "scene.npy", views)
    ((data, settings, kind),) = reader.get_reader(str(tmp_path / "scene.npy"))(str(tmp_path / "scene.npy"))
    assert (kind, settings["rgb"], settings["axis_labels"]) == ("image", not grey, ("row", "col", "y", "x"))
    assert settings["contrast_limits"] == (0, 65535 if grey else 255)
    assert isinstance(data, da.Array)
    for key in (np.s_[...], np.s_[1, :, 5], np.s_[::-1, 2, 3:9:2], np.s_[[0, 2]]):
        np.testing.assert_array_equal(data[key], views[key])
        np.testing.assert_array_equal(data[key][1].compute(), views[key][1])
    assert reader.get_reader(str(tmp_path / "notes.txt")) is None


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent")  # older PySide takes nothing but a QPoint
def test_a_folder_dropped_on_the_panel_opens_and_says_what_was_inferred(window, scene, tmp_path):
    lfseg.io.write_views(tmp_path / "flipped", scene.views[::-1])
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(tmp_path / "flipped"))])
    for kind, at in ((QDragEnterEvent, QPoint(5, 5)), (QDropEvent, QPointF(5, 5))):
        keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(window.panel.native, kind(at, Qt.DropAction.CopyAction, mime, *keys))
    window.settle()
    np.testing.assert_array_equal(window.document.layers["views"].data, scene.views)
    about = window.part(SourceWidget).about
    assert "rows flipped" in about.value
    assert "--" not in about.value + about.tooltip


def test_a_refusal_names_the_options_of_import_which_then_opens_on_that_file(window, scene, tmp_path):
    np.savez(tmp_path / "two.npz", a=scene.views, b=scene.views)
    files.open_path(window.bench, tmp_path / "two.npz")
    window.settle()
    with pytest.raises(lfseg.FormatError) as raised:
        reader.read(tmp_path / "two.npz")
    assert window.messages == [str(raised.value)]
    assert window.messages[0].endswith("the option “key”. See Open > With options.")
    window.choose(window.part(SourceWidget).open, "With options")
    dialog = window.panel.native.findChild(QDialog)
    assert "the option “key”" in dialog.findChild(QPlainTextEdit).toPlainText()
    dialog.close()


def test_import_opens_on_the_capture_whose_project_is_shown(window, scene, tmp_path):
    np.save(tmp_path / "a.npy", scene.views[:2, :2])
    lfseg.Project(lfseg.read(tmp_path / "a.npy")).save(tmp_path / "a.lfseg")
    files.open_path(window.bench, tmp_path / "a.npy")
    window.settle()
    window.choose(window.part(SourceWidget).open, "With options")
    dialog = window.panel.native.findChild(QDialog)
    assert "views of" in dialog.findChild(QPlainTextEdit).toPlainText()
    dialog.close()


def test_import_previews_and_takes_overrides(window, scene, tmp_path):
    np.save(tmp_path / "scene.npy", scene.views)
    widget = ImportWidget(window.bench)
    widget.set_path(tmp_path / "missing")
    window.settle()
    assert "missing" in widget.about.toPlainText()
    assert not widget.add.enabled
    widget.settings["central"].value = "3"
    widget.steps[3].value = widget.steps[4].value = True  # flip rows, flip cols
    widget.set_path(tmp_path / "scene.npy")
    window.settle()
    assert [(each.height(), each.width()) for each in widget.preview.images] == [(96, 128), (3, 128), (96, 3)]
    widget.add.native.click()
    window.settle()
    np.testing.assert_array_equal(window.document.layers["views"].data, scene.views[3:0:-1, 3:0:-1])


def test_the_readings_that_fit_are_shown_as_pictures_to_choose_from(window, tmp_path):
    views = lfseg.samples.render_scene(8, (2, 2), (96, 128), objects=4, disparity=(1, 6)).views
    lfseg.io.write_image(tmp_path / "strip.png", np.hstack(views.reshape(4, 96, 128, 3)))
    files.open_path(window.bench, tmp_path / "strip.png")
    window.settle()
    (readings,) = window.main.findChildren(Readings)
    buttons, dialog = {each.text(): each for each in readings.buttons}, readings.window()
    assert len(buttons) == 2 and not any(each.icon().isNull() for each in buttons.values())
    assert not window.messages
    buttons["A mosaic of 1x4 tiles"].click()
    window.settle()
    next(each for each in dialog.findChildren(QPushButton) if each.text() == "Open").click()
    window.settle()
    assert window.document.field.shape == (1, 4, 96, 128)


def test_naparis_reader_declines_what_is_plainly_no_light_field(scene, tmp_path):
    for name in ("empty", "photos", "views"):
        (tmp_path / name).mkdir()
    for at, name in enumerate(("astronaut", "coffee", "chelsea", "rocket")):
        lfseg.io.write_image(tmp_path / f"photos/{at}.png", getattr(skimage.data, name)()[:200, :200])
        lfseg.io.write_image(tmp_path / f"views/{at}.png", scene.views[2, at])
    with zipfile.ZipFile(tmp_path / "rois.zip", "w") as archive:
        archive.writestr("0001.roi", "Iout")
    for name in ("empty", "photos", "rois.zip"):
        assert reader.get_reader(str(tmp_path / name)) is None
    assert reader.get_reader(str(tmp_path / "views"))
    (tmp_path / "views/2.png").write_bytes((tmp_path / "views/2.png").read_bytes()[:99])
    with pytest.raises(lfseg.FormatError, match=r"2\.png is cut off"):
        reader.get_reader(str(tmp_path / "views"))(str(tmp_path / "views"))
    patterns = (
        npe2.PluginManifest.from_file(Path(reader.__file__).with_name("napari.yaml"))
        .contributions.readers[0]
        .filename_patterns
    )
    assert any(fnmatch("light_field.png", pattern) for pattern in patterns)


@pytest.mark.parametrize("suffix", [".npy", ".h5", ".tif"])
def test_layers_export_through_naparis_writers(window, scene, tmp_path, suffix):
    window.open(scene.field)
    window.click((2, 2, 48, 64))
    readers = {"views": lambda path: lfseg.read(path).views, "disparity": lfseg.io.read_disparity}
    for role in ("views", "disparity", "regions", "objects"):
        layer = window.document.layers[role]
        (path,) = layer.save(str(tmp_path / f"{role}{suffix}"), plugin=NAME)
        np.testing.assert_array_equal(readers.get(role, lfseg.io.read_labels)(path), layer.data)


def test_save_all_layers_writes_the_project_and_other_tiffs_stay_plain(window, scene, tmp_path):
    window.open(scene.field)
    window.click((2, 2, 48, 64))
    window.viewer.layers.save(str(tmp_path / "all.lfseg"))
    np.testing.assert_array_equal(lfseg.Project.open(tmp_path / "all.lfseg").objects, window.project.objects)
    stack = np.arange(2 * 5 * 6 * 7, dtype=np.uint16).reshape(2, 5, 6, 7)
    napari.layers.Image(stack).save(str(tmp_path / "stack.tif"), plugin=NAME)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "stack.tif"), stack)


def test_a_refocused_layer_saves_as_a_picture_and_other_pictures_stay_plain(window, scene, tmp_path):
    window.open(scene.field, segment=False)
    picture = scene.views[0, 1]
    window.bench.show_result(window.document, "refocus", picture)
    for name, layer in {
        "ours": window.document.layers["refocus"],
        "other": napari.layers.Image(picture),
    }.items():
        (path,) = layer.save(str(tmp_path / f"{name}.png"), plugin=NAME)
        np.testing.assert_array_equal(imread(path), picture)
        (path,) = layer.save(str(tmp_path / f"{name}.jpg"), plugin=NAME)
        assert imread(path).shape == picture.shape


def test_a_project_saved_with_no_suffix_gets_one(scene, tmp_path):
    writers.write_project(str(tmp_path / "work"), [(scene.views, {}, "image")])
    np.testing.assert_array_equal(lfseg.Project.open(tmp_path / "work.lfseg").field.views, scene.views)


def test_opening_a_light_field_brings_back_a_panel_that_was_closed(window, scene, tmp_path):
    np.save(tmp_path / "scene.npy", scene.views)
    window.viewer.window.remove_dock_widget(window.dock)
    window.panel.native.deleteLater()
    window.settle()
    try:
        window.viewer.open(tmp_path / "scene.npy", plugin=NAME)
        assert len(window.viewer.window.dock_widgets) == 1
    finally:
        window.add_panel()


def test_depth_takes_a_range_or_a_map_and_shows_confidence_and_metres(window, scene, tmp_path, monkeypatch):
    scale = DepthScale(10, 5)
    window.open(lfseg.LightField(scene.views, depth_scale=scale), segment=False)
    window.panel.tabs.setCurrentIndex(1)
    widget, layers = window.part(DepthWidget), window.document.layers
    widget.automatic.value, widget.low.value, widget.high.value = False, -2.5, 2.5
    window.press(widget.estimate)
    widget.automatic.value = True
    assert tuple(window.project.settings["depth"]["disparity_range"]) == (-2.5, 2.5)
    assert layers["disparity"].visible
    window.press(widget.show_confidence)
    assert layers["confidence"].visible and not layers["disparity"].visible

    np.save(tmp_path / "true.npy", scene.disparity[2, 2])
    monkeypatch.setattr(depth_module, "ask_open", lambda *_: tmp_path / "true.npy")
    window.press(widget.load)
    np.testing.assert_allclose(layers["disparity"].data[2, 2], scene.disparity[2, 2], atol=1e-5)
    widget.metres.value = True
    np.testing.assert_allclose(layers["disparity"].data[2, 2], scale.metres(scene.disparity[2, 2]), atol=1e-4)
    bundles = window.project.scene
    window.press(widget.refine)
    assert window.project.scene is not bundles
    assert not window.messages


def test_unsaved_work_is_offered_back(window, scene):
    window.open(scene.field)
    window.click((2, 2, 48, 64))
    work = np.asarray(window.project.objects)
    files.autosave(window.bench)
    window.viewer.layers.clear()
    window.settle()
    window.open(scene.field, segment=False)
    source = window.part(SourceWidget)
    window.press(source.restore)
    np.testing.assert_array_equal(window.document.layers["objects"].data, work)
    assert not source.restore.native.isVisible()


def test_the_file_menu_opens_and_saves(window, scene, tmp_path, monkeypatch):
    lfseg.io.write_views(tmp_path / "in/views", scene.field)
    monkeypatch.setattr(source_module, "ask_folder", lambda *_: tmp_path / "in/views")
    for title in ("Open Light Field Folder", "Save Light Field Project"):
        window.viewer.window.file_menu.aboutToShow.emit()
        entries = window.viewer.window.file_menu.findChildren(QMenu)
        next(each for menu in entries for each in menu.actions() if each.text().startswith(title)).trigger()
        window.settle()
    np.testing.assert_array_equal(lfseg.Project.open(tmp_path / "in/views.lfseg").field.views, scene.views)


def test_exports_hold_what_their_entries_say(window, scene, tmp_path, monkeypatch):
    window.open(scene.field)
    button = window.part(CapturesWidget).export.button
    monkeypatch.setattr(exporting, "ask_save", lambda *_: tmp_path / "out.npy")
    for ray in ((2, 2, 20, 20), (2, 2, 70, 100)):
        window.click(ray)
    objects = np.asarray(window.project.objects)
    for entry, expected in {
        "Mask of Object 2": 255 * (objects == 2),
        "Mask of all": 255 * (objects > 0),
        "All objects": objects,
        "Regions": window.project.hierarchy.labels(200),
        "Disparity": window.project.disparity,
        "Views": scene.views,
    }.items():
        window.choose(button, entry)
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)
    window.choose(button, "Cut-outs")
    alpha = lfseg.matte(scene.field, objects == 2, window.project.scene)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy")[..., 3], np.rint(255 * alpha))
    window.key("N")
    window.choose(button, "Mask of Object 3")
    assert "empty" in window.messages[-1]


def test_the_panel_and_naparis_writers_export_in_the_order_of_the_input(window, scene, tmp_path, monkeypatch):
    np.save(tmp_path / "flipped.npy", scene.views[::-1])
    window.open(lfseg.read(tmp_path / "flipped.npy"))
    window.click((2, 2, 48, 64))
    monkeypatch.setattr(exporting, "ask_save", lambda *_: tmp_path / "panel.npy")
    window.choose(window.part(CapturesWidget).export.button, "All objects")
    window.document.layers["objects"].save(str(tmp_path / "layer.npy"), plugin=NAME)
    for name in "panel.npy", "layer.npy":
        np.testing.assert_array_equal(np.load(tmp_path / name), window.project.objects[::-1])


def test_the_save_dialog_adds_the_suffix_of_the_chosen_format(window, tmp_path):
    def answer():
        dialog = QApplication.activeModalWidget()
        formats = dialog.findChild(QComboBox, "fileTypeCombo")
        QTest.keyClicks(formats, "T")
        dialog.accept()

    QTimer.singleShot(0, answer)  # in the dialog's own event loop
    assert (
        ask_save("Export", str(tmp_path / "mask"), f"{exporting.FOLDER};;{exporting.ARRAYS}")
        == tmp_path / "mask.tif"
    )


def test_save_does_not_replace_what_another_window_has_saved(window, scene, tmp_path):
    window.open(scene.field)
    window.project.save(tmp_path / "shared.lfseg")
    other = lfseg.Project.open(tmp_path / "shared.lfseg")
    other.pick((2, 2, 20, 20), label=5)
    other.save()
    window.click((2, 2, 48, 64))
    window.press(window.part(SourceWidget).save)
    assert len(window.messages) == 1
    assert list(lfseg.Project.open(tmp_path / "shared.lfseg").catalogue) == [5]
