"""What scripts and the console do to a project or its layers."""

import numpy as np

from lfseg.plugin import outside_changes


def catch_up(window):
    outside_changes.catch_up(window.bench)
    window.settle()


def test_work_on_the_project_shows_by_itself(window, scene, qtbot):
    window.open(scene.field, segment=False)
    project = window.viewer.layers[0].metadata["lfseg"].project
    project.pick((2, 2, 48, 64), label=3)
    layers = window.document.layers
    qtbot.waitUntil(lambda: "objects" in layers, timeout=60_000)
    assert layers["objects"].get_value((2, 2, 48, 64)) == 3
    assert layers["objects"].visible and "disparity" in layers


def test_a_direct_write_is_one_step_and_leaves_the_next_fill_to_be_carried(window, scene):
    window.open(scene.field)
    layer = window.document.layers["objects"]
    layer.data[2, 2, 40:50, 60:70] = 4
    catch_up(window)
    assert window.project.objects.counts() == {4: 100}
    layer.fill((2, 2, 45, 65), 5)
    window.settle()
    assert (window.project.objects[0, 0] == 5).any()
    window.key("Ctrl+Z")
    assert window.project.objects.counts() == {4: 100}


def test_an_array_assigned_to_the_objects_is_an_edit(window, scene):
    window.open(scene.field)
    window.click((2, 2, 48, 64))
    layer, before = window.document.layers["objects"], np.asarray(window.project.objects)
    labels = np.where(scene.labels > 1, scene.labels, 0)
    layer.data = labels
    np.testing.assert_array_equal(window.project.objects, labels)
    layer.paint((2, 2, 10, 10), 9)
    assert window.project.objects[2, 2, 10, 10] == 9
    for _ in range(2):
        window.key("Ctrl+Z")
    layer.data = labels[:2]
    np.testing.assert_array_equal(layer.data, before)
    assert len(window.messages) == 1 and "shape" in window.messages[0]


def test_a_layer_of_results_with_other_data_is_the_users_own(window, scene):
    window.open(scene.field)
    layer = window.document.layers["regions"]
    layer.data = labels = scene.labels.copy()
    window.key(".")
    assert layer.data is labels and layer.editable
    assert layer not in window.document.layers.values()
