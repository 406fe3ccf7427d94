import numpy as np

from lfseg.plugin import editing
from lfseg.plugin.widgets.tabs.depth import DepthWidget


def open_tab(window, scene, depth):
    window.open(scene.field, segment=False)
    window.project.use_disparity(depth)
    window.panel.tabs.setCurrentIndex(1)
    window.bench.refresh(window.document)
    tab = window.part(DepthWidget)
    window.press(tab.show_disparity)
    return tab


def test_the_selected_object_becomes_a_plane_and_that_is_undone(window, scene):
    noisy = scene.disparity[2, 2] + np.random.default_rng(0).normal(0, 0.1, (96, 128)).astype(np.float32)
    tab, backdrop = open_tab(window, scene, noisy), scene.labels[2, 2] == 1
    assert not tab.plane.enabled
    window.project.import_labels(scene.labels)
    editing.choose(window.bench, window.document, [1])
    window.press(tab.plane)
    shown = window.document.layers["disparity"]
    assert shown.visible and np.abs(shown.data[2, 2] - scene.disparity[2, 2])[backdrop].max() < 0.03
    window.press(tab.undo)
    assert np.array_equal(shown.data[2, 2], noisy) and not window.messages


def test_the_brush_fills_each_stroke_and_the_pointer_reads_depth(window, scene):
    depth = np.full((96, 128), 0.25, np.float32)
    depth[40:43, 50:56] = depth[70:73, 20:26] = 1.5
    tab = open_tab(window, scene, depth)
    window.hover((2, 2, 41, 53))
    assert tab.reading.value == "Disparity 1.500, confidence 100%" and tab.bar.value == 1.5
    window.press(tab.brush)
    window.drag([(2, 2, 41, x) for x in (49, 53, 57)])
    assert tab.brush.native.isChecked() and window.document.marks.is_empty
    window.drag([(2, 2, 71, x) for x in (19, 23, 27)])
    np.testing.assert_allclose(window.project.disparity, 0.25, atol=0.01)
    window.key("Ctrl+Z")
    assert window.project.disparity[2, 2, 71, 23] == 1.5 and window.project.disparity[2, 2, 41, 53] < 0.3
    window.press(tab.brush)
    assert "marks" not in window.document.layers and not window.messages
