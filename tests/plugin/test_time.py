import dask.array as da
import numpy as np
import pytest

import lfseg
from lfseg.samples import render_moving_scene


@pytest.fixture(scope="module")
def fields():
    return list(render_moving_scene(5, frames=5, grid=(3, 3), size=(64, 80), objects=2, speed=2))


@pytest.fixture
def video(window, fields):
    window.bench.model = False
    list(window.bench.open(lfseg.Sequence.open(fields)[0]))
    window.settle()
    yield window
    window.bench.model = None


def slide(window, frame):
    window.viewer.dims.set_current_step(0, frame)
    window.settle()


def controls(window):
    from lfseg.plugin.widgets.tabs.time import TimeWidget

    return window.part(TimeWidget)


def test_a_click_is_tracked_corrected_undone_saved_and_opened_again(video, fields, tmp_path):
    from lfseg.plugin import files
    from lfseg.plugin.interaction.tools import Tool
    from lfseg.plugin.widgets.tabs.toolbox import ToolsWidget

    views, sequence = video.document.layers["views"], video.document.sequence
    assert isinstance(views.data, da.Array) and views.data.shape == (5, 3, 3, 64, 80, 3)
    assert video.viewer.dims.axis_labels[0] == "time" and np.array_equal(
        views.data[3, 0, 2], fields[3].views[0, 2]
    )

    slide(video, 2)
    truth = np.stack([field.true_labels == 3 for field in fields])
    inside = np.argwhere(truth[2, 1, 1])
    video.click((1, 1, *inside[np.abs(inside - inside.mean(0)).sum(1).argmin()]))
    assert video.document.pending
    slide(video, 4)  # which keeps the preview in its own frame
    assert (
        video.document.frame == 4
        and sequence.corrected == [2]
        and not video.project.objects.snapshot().chunks
    )
    sequence[2].import_labels(truth[2])
    video.press(controls(video).track)
    found = np.asarray(sequence.objects) == 1
    ious = (found & truth).sum((1, 2, 3, 4)) / (found | truth).sum((1, 2, 3, 4))
    assert ious.min() > 0.75
    assert np.array_equal(video.document.layers["objects"].data[1, 1], found[4, 1, 1])

    video.key("Ctrl+Z")
    assert not np.asarray(video.document.layers["objects"].data).any() and sequence.objects[2].any()
    video.key("Ctrl+Shift+Z")
    video.key("H")
    video.key("Q")
    video.press(video.part(ToolsWidget).tools[Tool.BRUSH])
    video.drag([(1, 1, 5, 5), (1, 1, 5, 12)])
    assert video.document.frame == 4 and sequence.corrected == [2, 4]

    files.save(video.bench, video.document, tmp_path / "a.lfseg")
    video.settle()
    video.viewer.layers.clear()
    video.viewer.open(tmp_path / "a.lfseg", plugin="napari-lfseg")
    video.settle()
    assert np.array_equal(video.document.sequence.objects, sequence.objects)


def test_tracking_gives_way_to_other_work_and_goes_on_after_cancel(video, fields, monkeypatch):
    from lfseg.plugin import timing
    from lfseg.sequence import waves

    bench, sequence, step, order = video.bench, video.document.sequence, waves._Leg._step, []
    video.project.import_labels(fields[0].true_labels == 3)

    def watched(leg, index, progress):
        step(leg, index, progress)
        order.append(index)
        if index == 1:
            bench.jobs.after(lambda: order.append("other"), video.document)
        if index == 3:
            bench.jobs.cancel()

    monkeypatch.setattr(waves._Leg, "_step", watched)
    timing.track(bench, video.document)
    video.settle()
    assert order == [1, "other", 2, 3] and controls(video).track.text == "Go on tracking"
    video.key("T")
    assert order[4:] == [4] and sequence.objects[4].any()
    video.key("Ctrl+Z")
    assert not sequence.objects[1:].any() and sequence.objects[0].any()


def test_unsaved_work_on_a_video_is_offered_back(video, fields):
    from lfseg.plugin import files

    slide(video, 3)
    video.project.paint(fields[3].true_labels == 2, carry=False)
    video.viewer.layers.clear()
    video.settle()
    assert not controls(video).native.isVisible()
    list(video.bench.open(lfseg.Sequence.open(fields)[0]))
    video.settle()
    assert video.document.offer and controls(video).native.isVisible()
    files.answer_offer(video.bench, video.document, restore=True)
    video.settle()
    assert np.array_equal(video.document.sequence.objects[3], fields[3].true_labels == 2)
