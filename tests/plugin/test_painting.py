import numpy as np
import pytest
from scipy import ndimage

import lfseg
from lfseg.plugin.interaction.tools import Tool
from lfseg.plugin.widgets.tabs import objects as objects_module
from lfseg.plugin.widgets.tabs.depth import DepthWidget
from lfseg.plugin.widgets.tabs.objects import ObjectsWidget
from lfseg.plugin.widgets.tabs.regions import SegmentationWidget
from lfseg.plugin.widgets.tabs.toolbox import ToolsWidget


def inside(scene, label):
    """A short stroke well inside a true object, in the centre view."""
    depth = ndimage.distance_transform_edt(np.pad(scene.labels[2, 2] == label, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    reach = int(depth.max() * 0.6)
    return [(2, 2, int(y), int(x) + step) for step in (-reach, 0, reach)]


def largest_object(scene):
    return 2 + np.bincount(scene.labels[2, 2].ravel())[2:].argmax()


def use(window, tool):
    window.press(window.part(ToolsWidget).tools[tool])
    return window.viewer.layers.selection.active


def views_with(window, label):
    return int((np.asarray(window.project.objects) == label).any(axis=(2, 3)).sum())


def test_each_of_naparis_tools_is_carried_and_is_one_step(window, scene):
    window.open(scene.field, segment=False)
    layer = use(window, Tool.BRUSH)
    states = [np.asarray(layer.data)]

    def made(label, views):
        window.settle()
        assert views_with(window, label) == views
        states.append(np.asarray(layer.data))

    window.drag([(2, 2, 30, 30), (2, 2, 30, 50)])
    made(1, 25)
    layer.paint_polygon([(2, 2, 60, 60), (2, 2, 60, 90), (2, 2, 85, 90)], 2)
    made(2, 25)
    layer.selected_label = 3
    window.key("F")
    window.click((2, 2, 65, 85))
    made(3, 25)
    window.key("E")
    layer.brush_size = 40
    window.drag([(2, 2, 30, 30), (2, 2, 30, 50)])
    assert (np.asarray(layer.data) == 1).sum() < 0.02 * (states[1] == 1).sum()
    for state in reversed(states):
        window.key("Ctrl+Z")
        np.testing.assert_array_equal(layer.data, state)


def test_a_switch_keeps_a_stroke_in_its_view(window, scene):
    window.open(scene.field)
    use(window, Tool.BRUSH)
    window.part(ToolsWidget).carry.value = False
    window.drag([(2, 2, 30, 30), (2, 2, 30, 50)])
    assert views_with(window, 1) == 1


def test_scribbles_give_a_preview_that_one_key_keeps_beside_other_objects(window, scene):
    window.open(scene.field)
    label = largest_object(scene)
    stroke = inside(scene, label)
    window.click(stroke[1])
    before = np.asarray(window.project.objects)
    window.key("N")
    window.key("S")
    window.drag(stroke)
    assert (np.asarray(window.document.layers["preview"].data) == 2).any()
    window.key("Shift+S")
    for other in set(np.unique(scene.labels[2, 2])) - {label}:
        window.drag(inside(scene, other))
    preview = np.asarray(window.document.layers["preview"].data)
    after = np.where(preview, preview, before) * (preview != window.document.background)
    assert ((after > 0) == (scene.labels == label)).mean() > 0.97
    np.testing.assert_array_equal(window.project.objects, before)

    window.key("W")
    np.testing.assert_array_equal(window.project.objects, after)
    assert not window.document.layers["preview"].visible
    assert list(window.project.catalogue) == [1, 2]
    window.key("Ctrl+Z")
    np.testing.assert_array_equal(window.project.objects, before)
    np.testing.assert_array_equal(window.document.layers["preview"].data, preview)
    assert not window.messages


def test_computing_again_keeps_objects_and_scribbles(window, scene):
    window.open(scene.field)
    window.click((2, 2, 48, 64))
    window.key("S")
    window.drag([(2, 2, 10, 10), (2, 2, 10, 20)])
    layers, hierarchy = window.document.layers, window.project.hierarchy
    before = [np.asarray(layers[role].data) for role in ("objects", "scribbles")]
    segmentation = window.part(SegmentationWidget)
    use(window, Tool.PICK)
    window.press(segmentation.unfold)
    segmentation.weights["balance"].value = 3
    window.press(segmentation.run)
    window.press(segmentation.unfold)
    assert window.project.hierarchy is not hierarchy
    window.panel.tabs.setCurrentIndex(1)
    window.press(window.part(DepthWidget).estimate)
    assert window.project.settings["regions"]["balance"] == 3
    np.testing.assert_array_equal(layers["regions"].data, window.project.hierarchy.labels(200))
    np.testing.assert_array_equal([layers[role].data for role in ("objects", "scribbles")], before)


def test_a_level_goes_to_an_ordinary_layer_and_comes_back_as_objects(window, scene):
    window.open(scene.field)
    more = window.part(ObjectsWidget).more
    window.document.regions = 6
    window.choose(more, "Copy the regions")
    copy = window.viewer.layers[-1]
    assert isinstance(copy.data, np.ndarray)
    copy.paint((2, 2, 5, 5), 9)
    assert window.project.objects.is_empty
    window.choose(more, "Take in the layer")
    np.testing.assert_array_equal(window.document.layers["objects"].data, copy.data)
    assert window.part(ObjectsWidget).list.rowCount() == 7


@pytest.mark.parametrize("source", ["file", "layer"])
def test_the_labels_of_one_view_are_taken_in_for_all(window, scene, source, tmp_path, monkeypatch):
    window.open(scene.field)
    if source == "file":
        lfseg.io.write_labels(tmp_path / "centre.png", scene.labels[2, 2])
        monkeypatch.setattr(objects_module, "ask_open", lambda *_: tmp_path / "centre.png")
    else:
        window.viewer.add_labels(np.array(scene.labels[2, 2]))
    window.choose(
        window.part(ObjectsWidget).more, {"file": "Take in labels", "layer": "Take in the layer"}[source]
    )
    assert (np.asarray(window.project.objects) == scene.labels).mean() > 0.97


def test_the_background_and_the_scribbles_layers_go_when_they_are_not_used(window, scene):
    window.open(scene.field)
    before = list(window.viewer.layers)
    for tool in Tool.SCRIBBLE, Tool.BACKGROUND, Tool.PICK:
        use(window, tool)
    assert not window.project.catalogue and list(window.viewer.layers) == before


def test_the_first_scribble_lists_its_object_so_that_new_starts_another(window, scene):
    window.open(scene.field)
    window.key("S")
    window.drag([(2, 2, 10, 10), (2, 2, 10, 20)])
    assert window.part(ObjectsWidget).list.rowCount() == 1
    window.key("Ctrl+Z")
    assert window.project.history.edits.is_empty
    window.key("Ctrl+Shift+Z")
    window.key("N")
    window.drag([(2, 2, 48, 60), (2, 2, 48, 70)])
    assert list(window.project.catalogue) == list(window.project.scribbles.counts()) == [1, 2]
