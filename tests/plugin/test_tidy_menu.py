import numpy as np

from lfseg.plugin import editing
from lfseg.plugin.widgets.tabs.objects import ObjectsWidget


def test_the_menu_tidies_the_selected_object_in_all_views_and_that_is_undone(window, scene):
    window.open(scene.field)
    tab, wanted = window.part(ObjectsWidget), scene.labels == scene.labels.max()
    assert not tab.tidy.enabled
    specked = wanted.copy()
    specked[:, :, :2, :2] = True
    window.project.import_labels(specked)
    editing.choose(window.bench, window.document, [1])
    window.choose(tab.tidy, "Remove islands")
    shown = window.document.layers["objects"]
    assert not np.asarray(shown.data[:, :, :2, :2]).any() and not window.messages
    window.key("Ctrl+Z")
    assert np.array_equal(shown.data, specked)
    window.press(tab.new)
    window.choose(tab.tidy, "Give it all")
    assert np.array_equal(shown.data, 2 - specked)
    window.choose(tab.tidy, "Fill holes")
    assert len(window.messages) == 1
    window.messages.clear()
