from itertools import combinations

import numpy as np
import pytest
from app_model.types import OperatingSystem
from napari.utils.key_bindings import coerce_keybinding
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QLineEdit
from skimage.color import deltaE_ciede2000, rgb2lab

from lfseg.edits.catalogue import make_entry
from lfseg.plugin import editing
from lfseg.plugin.canvas.orientation import Orientation
from lfseg.plugin.interaction.controls import KEYS
from lfseg.plugin.widgets.tabs import objects as objects_module
from lfseg.plugin.widgets.tabs.object_list import NAME, NUMBER
from lfseg.plugin.widgets.tabs.objects import ObjectsWidget
from lfseg.plugin.widgets.tabs.regions import LevelWidget

A, B, C = (2, 2, 20, 20), (2, 2, 70, 100), (2, 2, 20, 100)


@pytest.fixture
def window(window, scene):
    window.open(scene.field)
    return window


def region(window, *rays):
    labels = np.asarray(window.document.layers["regions"].data)
    return np.isin(labels, [labels[ray] for ray in rays])


def objects(window):
    return np.asarray(window.document.layers["objects"].data)


def cell(table, line, column):
    return table.visualItemRect(table.item(line, column)).center()


def type_in(table, line, column, text):
    for click in (QTest.mouseClick, QTest.mouseDClick):
        click(table.viewport(), Qt.MouseButton.LeftButton, pos=cell(table, line, column))
    editor = next(each for each in table.findChildren(QLineEdit) if each.isVisible())
    QTest.keyClicks(editor, text)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    QTest.qWait(10)


def test_a_click_selects_and_modifiers_add_and_remove(window):
    window.click(A)
    window.click(B, "Shift")
    np.testing.assert_array_equal(objects(window), region(window, A, B))
    window.click(C)
    np.testing.assert_array_equal(objects(window), region(window, A, B) + 2 * region(window, C))
    window.click(A)
    assert window.document.chosen == [1]
    window.click(A, "Control")
    np.testing.assert_array_equal(objects(window), region(window, B) + 2 * region(window, C))


def test_a_drag_with_shift_collects_in_one_step_and_one_without_pans(window):
    window.drag([A, (2, 2, 20, 60), C], "Shift")
    np.testing.assert_array_equal(objects(window), region(window, *[(2, 2, 20, x) for x in range(20, 101)]))
    window.key("Ctrl+Z")
    centre = window.viewer.scene.camera.center
    window.drag([A, (2, 2, 20, 25), (2, 2, 20, 30)])
    assert not objects(window).any()
    assert window.viewer.scene.camera.center != centre


def test_a_click_outside_the_picture_picks_nothing(window):
    window.click((2, 2, 20, -2))
    assert not objects(window).any()


@pytest.mark.parametrize(
    ("key", "ray"), [("H", (2, 4, 48, 30)), ("J", (0, 2, 30, 64)), ("K", (0, 3, 48, 64))]
)
def test_picking_works_in_each_orientation(window, key, ray):
    window.hover((2, 2, 48, 64))
    window.key(key)
    assert window.bench.turntable.orientation is not Orientation.VIEW
    window.click(ray)
    np.testing.assert_array_equal(objects(window), region(window, ray))


def test_keys_grow_and_shrink_and_the_level_leaves_objects_alone(window):
    window.click(A)
    first = objects(window)
    window.key("G")
    assert objects(window).sum() > first.sum()
    assert (objects(window) >= first).all()
    window.key("Shift+G")
    window.part(LevelWidget).number.value = 12
    window.key(".")
    assert len(np.unique(window.document.layers["regions"].data)) == 15
    np.testing.assert_array_equal(objects(window), first)
    window.click(B, "Shift")
    np.testing.assert_array_equal(objects(window), first | region(window, B))


def test_regions_keep_their_colours_and_can_show_their_means(window, scene):
    level, layer = window.part(LevelWidget), window.document.layers["regions"]
    contours = window.document.layers["contours"]
    assert contours.visible and not layer.visible
    labels = layer.data[2, 2]
    edges = (labels[:-1, :-1] != labels[1:, :-1]) | (labels[:-1, :-1] != labels[:-1, 1:])
    np.testing.assert_array_equal(contours.data[2, 2][:-1, :-1] == 1, edges)
    assert contours.data[2, 2][:, 1:][labels[:, 1:] != labels[:, :-1]].all()
    assert contours.get_color(1)[:3].mean() > 0.9 > 0.1 > contours.get_color(2)[:3].mean()
    level.style.value = "random colours"
    colours = layer.colormap.map(np.arange(1, 21))
    level.number.value = 1000
    assert layer.visible and not contours.visible
    np.testing.assert_array_equal(layer.colormap.map(np.arange(1, 21)), colours)
    level.style.value = "mean colours"
    for level.number.value in (1, 5000):
        shown = 255 * layer.colormap.map(layer.data[2, 2])[..., :3]
        expected = scene.views.mean(axis=(0, 1, 2, 3)) if level.number.value == 1 else scene.views[2, 2]
        assert np.abs(shown - expected).mean() < 6


def test_the_list_renames_renumbers_merges_and_deletes(window):
    widget = window.part(ObjectsWidget)
    for ray in (A, B, C):
        window.click(ray)
    type_in(widget.list, 0, NAME, "<b>cup</b>")
    type_in(widget.list, 2, NUMBER, "70000")
    type_in(widget.list, 1, NUMBER, "1")
    assert "already" in window.messages.pop()
    assert [widget.list.item(line, NUMBER).text() for line in range(3)] == ["1", "2", "70000"]
    assert window.project.catalogue[1].name == widget.list.item(0, NAME).text() == "<b>cup</b>"
    assert objects(window)[C] == 70000

    for line, keys in ((0, Qt.KeyboardModifier.NoModifier), (1, Qt.KeyboardModifier.ControlModifier)):
        QTest.mouseClick(
            widget.list.viewport(), Qt.MouseButton.LeftButton, keys, cell(widget.list, line, NAME)
        )
    window.press(widget.merge)
    np.testing.assert_array_equal(objects(window) == 1, region(window, A, B))
    window.press(widget.delete)
    np.testing.assert_array_equal(objects(window), 70000 * region(window, C))


def test_the_list_serves_the_next_light_field(window, scene, tmp_path, monkeypatch):
    widget = window.part(ObjectsWidget)
    window.project.describe(7, "car", "#102030")
    for dialog in ("ask_save", "ask_open"):
        monkeypatch.setattr(objects_module, dialog, lambda *_: tmp_path / "classes.json")
    window.choose(widget.more, "Save the list")
    window.open(scene.views[1:4, 1:4])
    window.choose(widget.more, "Load a list")
    QTest.mouseClick(widget.list.viewport(), Qt.MouseButton.LeftButton, pos=cell(widget.list, 0, NAME))
    window.click((1, 1, 20, 20))
    assert dict(window.project.catalogue) == {7: ("car", "#102030")}
    assert objects(window)[1, 1, 20, 20] == 7
    np.testing.assert_allclose(
        255 * window.document.layers["objects"].get_color(7)[:3], (16, 32, 48), atol=0.5
    )


def test_clicks_go_on_adding_to_the_object_chosen_in_the_list(window):
    table, other = window.part(ObjectsWidget).list, (2, 2, 70, 20)
    window.click(A)
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell(table, 0, NAME))
    window.click(B)
    window.click(C)
    np.testing.assert_array_equal(objects(window), region(window, A, B, C))
    window.key("N")
    window.click(C)
    window.click(A)
    assert window.document.chosen == [1]
    np.testing.assert_array_equal(objects(window), region(window, A, B) + 2 * region(window, C))
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.viewport().rect().bottomLeft())
    window.click(other)
    assert objects(window)[other] == 3


def test_the_first_objects_colours_are_far_apart():
    colours = [list(bytes.fromhex(make_entry(number).colour[1:])) for number in range(1, 19)]
    assert min(deltaE_ciede2000(*pair) for pair in combinations(rgb2lab(np.array(colours) / 255), 2)) >= 20


def test_undo_is_bound_to_the_command_key_on_macos(monkeypatch):
    monkeypatch.setattr(OperatingSystem, "is_mac", True)
    keys = [key for key, action in KEYS.items() if action in (editing.undo, editing.redo)]
    assert [str(coerce_keybinding(key)) for key in keys] == ["Meta+Z", "Shift+Meta+Z"]
