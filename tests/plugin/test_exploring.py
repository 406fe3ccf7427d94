import dask.array as da
import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QScrollArea

from lfseg.plugin.canvas.epis import epi_picture
from lfseg.plugin.canvas.orientation import Orientation
from lfseg.plugin.widgets.source import SourceWidget
from lfseg.plugin.widgets.tabs.explore import ExploreWidget
from lfseg.plugin.widgets.tabs.regions import LevelWidget, SegmentationWidget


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
    before = strip.grab().toImage()
    window.hover((2, 2, 70, 10))
    assert strip.grab().toImage() != before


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
    window.press(window.part(SegmentationWidget).run)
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
    assert not any(layer.visible for layer in first.layers.values())
    window.viewer.layers.selection.active = first.layers["objects"]
    assert window.document is first
    assert [role for role, layer in first.layers.items() if layer.visible] == ["views", "contours", "objects"]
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
    window.press(window.part(SegmentationWidget).run)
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
