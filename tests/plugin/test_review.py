import numpy as np

from lfseg.plugin import editing
from lfseg.samples import render_scene


def test_one_key_goes_from_doubt_to_doubt_and_the_sheet_follows(window):
    from qtpy.QtCore import Qt
    from qtpy.QtTest import QTest

    made = render_scene(2, (5, 5), (96, 128), objects=3, kind="flat", disparity=(-1, 1))
    window.open(made.field, segment=False)
    window.key("R")
    assert "no objects" in window.messages[-1]
    project = window.project
    project.use_disparity(made.disparity)
    project.import_labels(made.labels * (made.labels > 1))
    project.paint(made.labels[4, 1] == 3, 0, view=(4, 1), carry=False)
    project.paint((made.labels[1, 4] == 2) & (np.indices((96, 128))[0] % 16 < 4), 0, view=(1, 4), carry=False)
    editing.edited(window.bench, window.document)

    window.key("R")
    sheet = window.viewer.window.dock_widgets["Review"]
    assert (window.bench.view, window.document.label) == ((4, 1), 3)
    window.key("R")
    assert (window.bench.view, window.document.label) == ((1, 4), 2)
    assert [tile.view for tile in sheet.tiles[:3]] == [(2, 2), (1, 4), (0, 0)]
    assert window.main.height() == window.SIZE[1]
    middle = sheet.list.visualItemRect(sheet.list.item(2)).center()
    QTest.mouseClick(sheet.list.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    assert window.bench.view == (0, 0)

    project.undo()
    editing.edited(window.bench, window.document)
    window.key("R")
    assert "last doubt" in sheet.status.value and (1, 4) not in [tile.view for tile in sheet.tiles]
    window.viewer.window.remove_dock_widget(sheet.native)
