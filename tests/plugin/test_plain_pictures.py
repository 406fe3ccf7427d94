import numpy as np

import lfseg
from lfseg.plugin.widgets.source import SourceWidget


def test_a_plain_picture_of_lenslets_opens_in_one_click_and_marks_its_black_views(window, scene, tmp_path):
    views = scene.views.copy()
    views[0, 0] = 0
    lfseg.io.write_image(tmp_path / "raw.tif", views.transpose(2, 0, 3, 1, 4).reshape(480, 640, 3))
    window.viewer.open(tmp_path / "raw.tif", plugin="napari")
    window.settle()
    window.press(window.part(SourceWidget).fold)
    np.testing.assert_array_equal(window.document.field.views, views)
    assert not window.viewer.text_overlay.visible
    window.viewer.dims.set_point((0, 1), (0, 0))
    assert window.viewer.text_overlay.visible
    assert "Missing" in window.viewer.text_overlay.text
