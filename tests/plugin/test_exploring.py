import dask.array as da
import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QScrollArea

import lfseg
from lfseg.core.notes import Note
from lfseg.plugin.canvas.epis import epi_picture
from lfseg.plugin.canvas.orientation import Orientation
from lfseg.plugin.interaction.tools import Tool
from lfseg.plugin.widgets.source import SourceWidget
from lfseg.plugin.widgets.tabs.explore import ExploreWidget
from lfseg.plugin.widgets.tabs.regions import LevelWidget
from lfseg.plugin.widgets.tabs.toolbox import ToolsWidget


@pytest.mark.parametrize("orientation", list(Orientation))
def test_a_button_turns_through_the_last_click_and_all_layers_line_up(window, scene, orientation):
    window.open(scene.field)
    ray = (2, 2, 30, 100)
    window.click(ray)
    early = window.viewer.add_labels(np.array(scene.labels))
    window.press(window.part(ExploreWidget).turns[orientation])
    late = window.viewer.add_labels(np.array(scene.labels))
    dims = window.viewer.dims
    assert dims.order == orientation.value
    assert dims.nsteps == scene.labels.shape
    assert [dims.current_step[axis] for axis in dims.not_displayed] == [
        ray[axis] for axis in dims.not_displayed
    ]
    assert len({tuple(layer.data_to_world(ray)) for layer in window.viewer.layers}) == 1
    window.key("Q")
    assert dims.current_step[:2] == (2, 2)
    assert list(early.scale) == list(late.scale) == [1, 1, 1, 1]


def test_a_key_turns_through_the_pointer_and_back(window, scene):
    window.open(scene.field, segment=False)
    window.hover((2, 2, 20, 31))
    window.hover((2, 2, 20, 30))
    window.key("J")
    assert window.viewer.dims.current_step[1::2] == (2, 30)
    window.hover((4, 2, 50, 30))
    window.key("J")
    assert window.bench.turntable.orientation is Orientation.VIEW
    assert window.bench.view == (4, 2)


def test_the_grid_picks_the_view(window, scene):
    window.open(scene.field, segment=False)
    grid = window.part(ExploreWidget).grid
    QTest.mouseClick(grid, Qt.MouseButton.LeftButton, pos=QPoint(grid.width() - 2, 2))
    assert window.viewer.dims.current_step[:2] == (0, 4)


def test_a_strip_is_the_epi_with_its_labels(window, scene):
    window.open(scene.field)
    ray = (2, 2, 30, 100)
    window.click(ray)
    for vertical, key in ((False, np.s_[2, :, 30]), (True, np.s_[:, 2, :, 100])):
        plain = epi_picture(scene.field, ray, vertical, 999).picture
        marked = epi_picture(scene.field, ray, vertical, 999, [window.document.layers["objects"]]).picture
        np.testing.assert_array_equal(plain, scene.views[key])
        np.testing.assert_array_equal((plain != marked).any(axis=2), window.project.objects[key] > 0)
    strip = window.part(ExploreWidget).strips[0]
    assert not strip.isVisible()
    window.press(window.part(ExploreWidget).unfold)
    before = strip.grab().toImage()
    window.hover((2, 2, 70, 10))
    assert strip.grab().toImage() != before
    window.press(window.part(ExploreWidget).unfold)


@pytest.mark.parametrize(
    "form", ["colour", "grey", "dask", "five axes", "flat stack", "flat grey dask stack"]
)
def test_a_layer_of_the_users_own_is_segmented(window, scene, form):
    views = scene.views[1:4, :4]
    data, options = {
        "colour": (views, {"scale": (1, 1, 0.5, 0.5), "translate": (0, 0, 7, 9)}),
        "grey": (views[..., 1] * np.uint16(257), {}),
        "dask": (da.from_array(views), {}),
        "five axes": (views, {"rgb": False}),
        "flat stack": (views.reshape(12, 96, 128, 3), {}),
        "flat grey dask stack": (da.from_array(views.reshape(12, 96, 128, 3)[..., 1]), {}),
    }[form]
    window.viewer.add_image(data, name="mine", **options)
    window.settle()
    source = window.part(SourceWidget)
    if "stack" in form:
        assert (source.rows.value, source.cols.value) == (3, 4)
    if "stack" in form or form == "five axes":
        window.press(source.fold)
    window.press(window.part(ToolsWidget).tools[Tool.PICK])
    window.click((1, 2, 48, 64))
    assert window.project.objects[1, 2, 48, 64] == 1
    assert window.viewer.dims.nsteps == (3, 4, 96, 128)


def test_two_light_fields_keep_their_own_work(window, scene):
    window.open(scene.field)
    first = window.document
    window.click((2, 2, 20, 20))
    window.open(scene.views[1:3, 1:4, :64])
    second = window.document
    window.click((1, 1, 40, 100))
    assert list(first.layers) == ["views"] and not first.layers["views"].visible
    assert window.viewer.dims.nsteps == (2, 3, 64, 128)
    window.viewer.layers.selection.active = first.layers["views"]
    window.settle()
    assert window.document is first and len(window.viewer.layers) == 7
    assert window.viewer.dims.nsteps == (5, 5, 96, 128)
    shown = [role for role, layer in first.layers.items() if layer.visible]
    assert shown == ["views", "contours", "objects", "guides"]
    assert (first.project.objects[2, 2, 20, 20], first.project.objects[1, 1, 40, 100]) == (1, 0)
    window.viewer.layers.remove(first.layers["views"])
    window.settle()
    assert window.document is second
    assert set(window.viewer.layers) == set(second.layers.values())
    assert second.layers["objects"].visible


def test_the_panel_fits_a_laptop_without_scrolling(window, scene):
    window.open(scene.field)
    for tab in range(window.panel.tabs.count()):
        window.panel.tabs.setCurrentIndex(tab)
        window.settle()
        page = window.panel.tabs.currentWidget()
        assert isinstance(page, QScrollArea)
        assert page.verticalScrollBar().maximum() == page.horizontalScrollBar().maximum() == 0
    assert window.main.height() <= 700
    assert window.canvas.width() >= 640


def test_the_layers_follow_the_views_and_new_pixels_start_afresh(window, scene):
    views = window.viewer.add_image(scene.views)
    window.press(window.part(ToolsWidget).tools[Tool.PICK])
    views.scale, views.translate = (1, 1, 2, 2), (0, 0, 5, 6)
    window.key("H")
    assert len({tuple(layer.data_to_world((1, 2, 3, 4))) for layer in window.viewer.layers}) == 1
    views.data = scene.views[1:4, 1:4]
    window.settle()
    assert list(window.viewer.layers) == [views]
    assert window.document.field.grid == (3, 3)


def test_keys_reach_the_canvas_after_a_box_of_the_panel_was_used(window, scene):
    window.open(scene.field)
    level = window.part(LevelWidget)
    for box in (level.number, level.style):
        window.viewer.mouse_over_canvas = False
        box.native.setFocus()
        assert window.main.focusWidget() is box.native
        window.viewer.mouse_over_canvas = True
        assert window.main.focusWidget() is window.canvas


@pytest.mark.parametrize(("key", "across"), [("H", 0), ("J", 1)])
@pytest.mark.parametrize("zoom", [1, 3])
def test_an_epi_fills_the_canvas_beside_a_larger_grid_and_in_a_close_up(window, scene, key, across, zoom):
    window.open(np.zeros((17, 17, 8, 8), np.uint8), segment=False)
    window.open(scene.views[1:4, 1:4], segment=False)
    camera, views = window.viewer.scene.camera, window.document.layers["views"]
    camera.zoom *= zoom
    window.key(key)
    assert 0.75 < 3 * views.scale[1 - across] * camera.zoom / window.viewer.canvas.size[across] <= 1
    assert window.viewer.dims.nsteps == (3, 3, 96, 128)


@pytest.mark.parametrize("work", ["camera", "loaded", "corrections", "distances"])
def test_swap_keeps_a_described_camera_and_asks_before_it_drops_work(window, scene, monkeypatch, work):
    doubt = Note("doubt", "Near and far may be swapped.", "order", "flip-rows,flip-cols")
    window.open(lfseg.LightField(scene.views, source=lfseg.Source.of_array(scene.views.shape).noting(doubt)))
    old, swap, questions = window.project, window.part(SourceWidget).swap, []
    old.calibrate([((2, 2, 48, 64), 2)] * (work == "distances"), baseline=0.01, focal_length=200, focus=1)
    if work == "loaded":
        old.use_disparity(scene.disparity)
    elif work == "corrections":
        old.pick((2, 2, 48, 64))
        old.fit_depth(1)
    before, scale = old.work, old.field.depth_scale
    monkeypatch.setattr(window.bench, "confirm", questions.append)
    window.press(swap)
    if work != "camera":
        assert old.work is before and len(questions) == 1 and work in questions.pop()
        monkeypatch.setattr(window.bench, "confirm", lambda question: True)
        window.press(swap)
    assert old.work.swapped and not questions and not window.messages
    assert window.project.field.depth_scale == (None if work == "distances" else scale)
    window.key("Ctrl+Z")
    assert old.work is before and old.field.depth_scale == scale and old.disparity is not None
    np.testing.assert_array_equal(window.document.layers["views"].data, scene.views)


@pytest.mark.parametrize("rows", [5, 4, 1])
def test_swap_reverses_depth_and_keeps_the_work(window, scene, rows):
    views = scene.views[:rows, ::-1][::-1]
    doubt = Note("doubt", "Near and far may be swapped.", "order", "flip-rows,flip-cols")
    window.open(lfseg.LightField(views, source=lfseg.Source.of_array(views.shape).noting(doubt)))
    source, centre = window.part(SourceWidget), window.document.field.centre
    window.click((*centre, 48, 64))
    window.key("N")
    window.key("S")
    window.drag([(*centre, 10, 10), (*centre, 10, 20)])
    old = window.project.work.edits
    window.press(source.swap)
    new = window.project
    assert len(window.bench.documents) == 1 and window.viewer.layers[0].name == new.field.name
    np.testing.assert_array_equal(window.document.layers["views"].data, scene.views[:rows])
    for name in ("objects", "scribbles"):
        np.testing.assert_array_equal(window.document.layers[name].data, getattr(old, name)[::-1, ::-1])
    centre = new.field.centre
    assert np.median(np.abs(new.disparity[centre] - scene.disparity[centre])) < 0.2
    assert new.catalogue == old.catalogue and source.swap.native.isVisible() and not window.messages
    while new.undo():
        pass
    assert new.objects.is_empty and np.array_equal(new.field.views, views)
