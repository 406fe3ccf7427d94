"""Clicking, classing and going through a folder, in a real window."""

import weakref

import numpy as np
import pytest
from napari.layers import Labels
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

import lfseg
from lfseg import Project
from lfseg.core.notes import Note
from lfseg.labelling.clicks import model
from lfseg.labelling.clicks.choice import middle
from lfseg.plugin import files
from lfseg.plugin.canvas import guides
from lfseg.plugin.widgets.tabs.captures import CapturesWidget
from lfseg.plugin.widgets.tabs.classes import ClassesWidget
from lfseg.plugin.widgets.tabs.depth import DepthWidget
from lfseg.plugin.widgets.tabs.object_list import CLASS
from lfseg.plugin.widgets.tabs.objects import ObjectsWidget
from lfseg.plugin.widgets.tabs.toolbox import ToolsWidget


@pytest.fixture
def rays(scene):
    """One inside each of the largest objects, in the centre of the 3x3 captures."""
    labels = np.asarray(scene.labels[2, 2])
    return [(1, 1, *middle(labels == label)) for label in 2 + np.argsort(-np.bincount(labels.ravel())[2:])]


@pytest.fixture
def window(window, scene, tmp_path, monkeypatch):
    """On the first of two captures, as it opens for a user who has no model."""
    for name, views in ("a", scene.views[1:4, 1:4]), ("b", scene.views[:3, :3]):
        np.save(tmp_path / f"{name}.npy", views)
    monkeypatch.setattr(model, "is_installed", lambda: False)
    window.bench.model, window.bench.eager = None, True
    files.open_path(window.bench, tmp_path / "a.npy")
    window.settle()
    return window


def type_class(window, name):
    box = window.part(ClassesWidget).box
    QTest.mouseClick(box.lineEdit(), Qt.MouseButton.LeftButton)
    QTest.keyClicks(box, name)
    QTest.keyClick(box, Qt.Key.Key_Return)
    window.settle()


def test_a_class_that_was_mistyped_goes_when_it_is_mended(window, rays):
    window.click(rays[0])
    for name in "cpu", "cup", "":
        type_class(window, name)
    assert window.project.classes == ("cup",) and window.project.class_of == {1: "cup"}


def test_a_class_is_removed_from_the_list_and_its_objects(window, rays):
    for ray, name in zip(rays, ("cup", "plate"), strict=False):
        window.click(ray)
        type_class(window, name)
    part, asked = window.part(ClassesWidget), []
    window.bench.confirm = lambda question: not asked.append(question)
    (menu := part.remover.native.menu()).aboutToShow.emit()
    menu.actions()[0].trigger()
    window.settle()
    assert "1 object will have no class" in asked[0] and part.buttons[0].text() == "1 plate"
    assert window.project.classes == ("plate",) and window.project.class_of == {2: "plate"}
    window.project.undo()
    assert window.project.class_of == {1: "cup", 2: "plate"}


def test_a_click_and_a_key_make_a_classed_object(window, rays):
    assert window.project.hierarchy and "With the model" in window.part(ToolsWidget).hint.value
    for ray, name in zip(rays, ("cup", "plate"), strict=False):
        window.click(ray)
        type_class(window, name)
    window.click(rays[2])
    window.key("1")
    assert [window.project.objects[ray] for ray in rays[:3]] == [1, 2, 3]
    assert window.project.class_of == {1: "cup", 2: "plate", 3: "cup"} and not window.messages

    window.key("C")
    colours = window.document.layers["objects"].colormap.map(np.arange(1, 4))
    assert (colours[0] == colours[2]).all() and (colours[0] != colours[1]).any()
    window.key("0")
    window.click(rays[0])
    window.key("0")
    window.key("U")
    window.key("2")
    assert window.project.class_of == dict.fromkeys((1, 2, 3), "plate")


def test_new_objects_take_the_current_class_and_the_next_click_keeps_them(window, rays):
    type_class(window, "cup")
    for ray in rays[0], rays[0], rays[1]:
        window.click(ray)
    assert window.project.class_of == {1: "cup"} and window.project.clicked.label == 2
    window.key("P")
    window.key("Shift+A")
    assert window.project.class_of == {1: "cup", 2: "cup"}
    window.key("Ctrl+Z")
    assert list(window.project.catalogue) == [1]


def test_a_class_typed_in_the_list_does_not_join_the_next_object_to_it(window, rays):
    window.click(rays[0])
    window.key("W")
    table = window.part(ObjectsWidget).list
    cell = table.visualItemRect(table.item(0, CLASS)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    table.item(0, CLASS).setText("cup")
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    window.click(rays[1])
    window.key("W")
    assert [window.project.objects[ray] for ray in rays[:2]] == [1, 2]


def test_the_canvas_shows_clicks_preview_and_selection(window, rays):
    layer = window.document.layers["guides"]
    assert not layer.visible
    window.click(rays[0])
    window.click(rays[1], "Control")
    assert [layer.data[ray] for ray in rays[:2]] == [guides.INSIDE, guides.OUTSIDE] and layer.visible
    assert window.project.preview[0, 0][layer.data[0, 0] == guides.STRIPE].mean() == 1
    window.key("W")
    assert set(np.unique(layer.data[1, 1])) == {0, guides.PALE, guides.DARK}
    assert window.project.objects[1, 1][layer.data[1, 1] == guides.PALE].all()
    window.key("Esc")
    assert not layer.visible and list(window.project.catalogue) == [1]


def test_the_keys_for_saving_deleting_and_the_centre(window, rays, tmp_path):
    window.click(rays[0])
    window.click(rays[1])
    window.click(rays[0])
    window.key("Del")
    assert list(window.project.objects.counts()) == [2] and "objects" in window.document.layers
    window.key("Ctrl+S")
    assert list(Project.open(tmp_path / "a.lfseg").catalogue) == [2] and len(window.messages) == 1
    window.viewer.dims.set_current_step(0, 0)
    window.key("H")
    window.key("Home")
    assert window.viewer.dims.order == (0, 1, 2, 3) and window.bench.view == (1, 1)


@pytest.mark.parametrize("tool", "AS")
def test_next_keeps_a_preview_and_the_display_and_finds_the_capture_ready(window, rays, tmp_path, tool):
    window.key(tool)
    window.drag([rays[0]] if tool == "A" else [rays[0], np.add(rays[0], (0, 0, 0, 3))])
    files.prepare_next(window.bench)
    window.bench.ahead.wait()
    window.bench.eager = False
    window.press(window.part(CapturesWidget).following)
    assert Project.open(tmp_path / "a.lfseg").objects[rays[0]] == 1
    assert window.project.field.name == "b" and window.project.hierarchy
    assert window.document.clicks and not window.document.shows_level


def test_a_prepared_capture_gives_way_to_work_that_was_saved_for_it_meanwhile(window, rays, tmp_path):
    window.click(rays[0])
    files.prepare_next(window.bench)
    window.bench.ahead.wait()
    other = Project(lfseg.read(tmp_path / "b.npy"))
    other.new_object("from elsewhere")
    other.save(tmp_path / "b.lfseg")
    window.key("PgDown")
    assert window.project.catalogue[1].name == "from elsewhere"


def test_another_light_field_has_its_own_range_and_moves_no_button(window, scene):
    depth, button = window.part(DepthWidget), window.part(ToolsWidget).find.native
    depth.automatic.value, depth.low.value, depth.high.value = False, -7, 9
    place, window.bench.eager = button.mapToGlobal(QPoint()), False
    notes = [Note("doubt", "Near and far may be swapped.", "order", "flip-rows,flip-cols")]
    notes += [Note("doubt", "Much is unsure. " * 20)]
    field = lfseg.LightField(scene.views, source=lfseg.Source.of_array(scene.views.shape).noting(*notes))
    window.open(field, segment=False)
    assert depth.automatic.value and depth.low.value != -7 and button.mapToGlobal(QPoint()) == place


def test_a_multiscale_layer_is_taken_in_at_its_finest_level(window, scene):
    labels = np.asarray(scene.labels[1:4, 1:4])
    window.viewer.add_layer(Labels([labels, labels[..., ::2, ::2]], multiscale=True, name="own"))
    window.choose(window.part(ObjectsWidget).more, "Take in the layer own")
    assert np.array_equal(window.project.objects, labels)


@pytest.mark.parametrize("grey", [False, True])
def test_next_fits_the_layers_to_a_capture_of_another_shape(window, scene, rays, tmp_path, grey):
    views = scene.views[:, :4, :60, :70, 0] if grey else scene.views[:, :4, :60, :70]
    np.save(tmp_path / "b.npy", views)
    window.bench.ahead.forget()
    window.click(rays[0])
    first = weakref.ref(window.project)
    window.key("PgDown")
    assert window.viewer.dims.nsteps == (5, 4, 60, 70) and window.bench.view == (2, 2)
    assert np.array_equal(window.document.layers["views"].data, views) and first() is None
    assert not window.document.layers["preview"].visible and "(b)" in window.document.layers["objects"].name
    window.key("P")
    window.drag([(2, 2, 30, 30), (2, 2, 30, 40)])
    assert window.project.objects[2, 2, 30, 35] == 1
    window.key("Ctrl+Z")
    assert window.project.objects.is_empty
    window.key("PgUp")
    assert window.document.layers["objects"].data[rays[0]] == 1 and not window.messages


def test_estimating_depth_anew_says_that_it_replaces_corrections(window):
    window.project.refill_depth(np.tri(*window.project.field.size, -60, dtype=bool))
    corrected = window.project.work.depth
    window.panel.tabs.setCurrentIndex(1)
    window.press(window.part(DepthWidget).estimate)
    assert "loaded or corrected" in window.messages[-1]
    window.press(window.part(DepthWidget).undo)
    assert window.project.work.depth is corrected
