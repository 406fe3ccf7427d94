import gc
import pickle
import weakref

import numpy as np
import pytest

from lfseg import Cancelled, FormatError, InputError, OutputError, Project, Sequence
from lfseg.sequence import SequenceAutosave

pytestmark = pytest.mark.usefixtures("estimates")
PATCH = np.pad(np.ones((10, 10), bool), ((2, 68), (2, 84)))


def stop_at(frame):
    def progress(stage, fraction):
        if stage == f"Tracking frame {frame}":
            raise Cancelled

    return progress


@pytest.fixture
def tracked(clip):
    sequence = clip.labelled()
    sequence.track(start=0, model=False)
    return sequence


@pytest.mark.parametrize("start", [0, 4, 7])
def test_objects_reach_all_frames_and_views(clip, start):
    sequence, fractions = clip.labelled(start), []
    sequence.track(start=start, model=False, progress=lambda stage, fraction: fractions.append(fraction))
    assert clip.iou(sequence.objects) > 0.85
    assert np.array_equal(sequence[start].objects, clip.labels[start])
    assert np.array_equal(sequence[2].objects, sequence.objects[2]) and sequence.corrected == [start]
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_a_labelled_backdrop_is_followed_too(clip):
    sequence = Sequence.open(clip.views)
    sequence[0].import_labels(clip.fields[0].true_labels)
    sequence.track(model=False)
    assert (sequence.objects[7] == clip.fields[7].true_labels).mean() > 0.97


def test_a_correction_is_kept_and_improves_the_frames_around_it(clip):
    sequence, wrong = Sequence.open(clip.fields), np.where(clip.labels[0] == 4, 0, clip.labels[0])
    wrong[:, :, PATCH] = 4
    sequence[0].import_labels(wrong)
    sequence.track(model=False)
    before = np.asarray(sequence.objects)
    sequence[5].paint(before[5] == 4, 0)
    sequence[5].paint(clip.labels[5] == 4, 4)
    made = np.asarray(sequence[5].objects)
    sequence.track(model=False)
    assert np.array_equal(sequence.objects[5] == 4, made == 4) and np.array_equal(sequence.objects[0], wrong)
    for frame in (4, 6, 7):
        assert clip.iou(before, frame, [4]) < 0.1 < 0.8 < clip.iou(sequence.objects, frame, [4])


def test_an_object_that_is_added_later_reaches_corrected_frames_and_leaves_the_others(clip):
    sequence = Sequence.open(clip.fields)
    for frame in (0, 5):
        sequence[frame].import_labels(4 * (clip.labels[frame] == 4))
    sequence.track(model=False)
    sequence[2].import_labels(3 * (clip.labels[2] == 3))
    sequence.track(model=False)
    assert clip.iou(sequence.objects, numbers=(3, 4)) > 0.85
    assert np.array_equal(sequence.objects[5] == 4, clip.labels[5] == 4)


def test_an_object_that_is_erased_is_gone_from_there_on(tracked):
    tracked[4].paint(tracked.objects[4] == 3, 0)
    tracked.track(model=False)
    assert [(tracked.objects[frame] == 3).any() for frame in range(8)] == 4 * [True] + 4 * [False]


def test_tracking_is_one_step_of_undo_from_any_frame(tracked, clip):
    whole = np.asarray(tracked.objects)
    tracked[6].paint(PATCH, 9, carry=False)
    assert tracked[1].undo() and np.array_equal(tracked.objects, whole) and 9 not in tracked[0].catalogue
    assert tracked[3].undo() and not tracked.objects[1:].any()
    assert np.array_equal(tracked[0].objects, clip.labels[0])
    assert tracked.redo() and np.array_equal(tracked.objects, whole)
    assert tracked.redo() and tracked[6].objects[0, 1, 5, 5] == 9 and not tracked.redo()


def test_all_frames_share_the_list_of_objects_and_the_camera(tracked):
    held = tracked[7]
    tracked[2].describe(3, "comb")
    tracked[3].classify(3, "tool")
    tracked[4].calibrate(baseline=0.1, focal_length=100, focus=2)
    assert (held.catalogue[3].name, held.class_of, held.classes) == ("comb", {3: "tool"}, ("tool",))
    assert held.field.depth_scale and tracked[1].new_object() == 5 and held.new_object() == 6
    before = np.asarray(tracked.objects)
    tracked[5].merge([2, 3], into=3)
    tracked[1].delete(4)
    tracked[0].renumber(3, 4)
    assert np.array_equal(tracked.objects, 4 * np.isin(before, (2, 3))) and held.catalogue[4].name == "comb"
    assert all(held.undo() for _ in range(3)) and np.array_equal(tracked.objects, before)


def test_an_object_that_was_just_made_is_deleted_from_any_frame(clip):
    sequence = Sequence.open(clip.fields)
    sequence[0].paint(PATCH, 5, carry=False)
    sequence[3].delete(5)
    assert not sequence.objects.any() and not sequence.is_due


def test_a_swap_turns_every_frame(tracked, clip):
    before = np.asarray(tracked.objects)
    tracked[3].history.swap()
    assert np.array_equal(tracked.objects, before[:, :, ::-1])
    assert np.array_equal(tracked[6].field.views, clip.views[6, :, ::-1])
    assert tracked.undo() and np.array_equal(tracked[6].field.views, clip.views[6])


def test_few_frames_stay_in_memory_and_no_edit_goes_with_them(clip):
    sequence, held = Sequence.open(clip.views), []
    gc.disable()
    try:
        for time, frame in enumerate(sequence):
            frame.paint(PATCH, time + 1)
            held.append(weakref.ref(frame.history))
        assert sum(each() is not None for each in held) <= 3
    finally:
        gc.enable()
    assert sequence.objects[:, 0, 1, 5, 5].tolist() == list(range(1, 9))
    assert isinstance(pickle.loads(pickle.dumps(sequence[2])), Project)


def test_a_cancelled_run_goes_on_where_it_stopped_to_the_same_result(tracked, clip, estimates, tmp_path):
    sequence = clip.labelled()
    with pytest.raises(Cancelled):
        sequence.track(model=False, progress=stop_at(4))
    assert sequence.is_cut_short and sequence.objects[3].any() and not sequence.objects[4].any()
    sequence.save(tmp_path / "a.lfseg")
    sequence, stages = Sequence.open(tmp_path / "a.lfseg"), set()
    sequence.track(start=0, model=False, progress=lambda stage, _: stages.add(stage))
    assert "Tracking frame 4" in stages and "Tracking frame 3" not in stages and not sequence.is_cut_short
    assert np.array_equal(sequence.objects, tracked.objects)


@pytest.mark.parametrize("same", [True, False])
def test_another_session_takes_up_the_same_run_and_no_other(clip, estimates, state_folder, same):
    sequence = clip.labelled()
    with pytest.raises(Cancelled):
        sequence.track(model=False, progress=stop_at(5))
    sequence.store.close()
    sequence = clip.labelled()
    if not same:
        sequence[0].paint(PATCH, 9, carry=False)
    estimates.clear()
    sequence.track(model=False)
    assert estimates == list(range(5 * same, 8)) and clip.iou(sequence.objects) > 0.85
    sequence.store.close()
    assert bool(list(state_folder.rglob("steady-*"))) != same


def test_a_saved_sequence_opens_with_all_its_work(tracked, clip, estimates, tmp_path):
    tracked[3].scribble(7 * PATCH)
    tracked[4].refill_depth(PATCH)
    tracked[5].classify(2, "cup")
    assert tracked.unsaved
    tracked.save(tmp_path / "a.lfseg")
    estimates.clear()
    again = Sequence.open((tmp_path / "a.lfseg").rename(tmp_path / "b.lfseg"))
    assert not tracked.unsaved and not again.unsaved and again[0].class_of == {2: "cup"}
    assert clip.iou(again.objects) > 0.85 and again[3].scribbles[0, 1, 5, 5] == 7
    assert np.array_equal(again[4].disparity, tracked[4].disparity) and again[4].work.depth
    assert again[6].disparity is not None and np.array_equal(again[6].field.views, clip.views[6])
    assert not estimates


def test_undo_outlasts_a_save_and_a_save_replaces_no_other_work(tracked, tmp_path):
    path, whole = tmp_path / "a.lfseg", np.asarray(tracked.objects)
    tracked.save(path)
    one, other = Sequence.open(path), Sequence.open(path)
    one[2].paint(PATCH, 9, carry=False)
    one.save()
    assert one.undo() and one.unsaved and np.array_equal(one.objects, whole)
    other[1].describe(2, "cup")
    with pytest.raises(OutputError, match="saved from elsewhere"):
        other.save()
    with pytest.raises(OutputError, match="not a sequence"):
        other.save(tmp_path, overwrite=True)
    with pytest.raises(FormatError, match="is a sequence"):
        Project.open(path)
    other.save(tmp_path / "b.lfseg")  # with the pieces that the other session has dropped
    assert np.array_equal(Sequence.open(tmp_path / "b.lfseg").objects, whole)


def test_autosave_writes_corrected_depth_once(tracked):
    tracked[4].refill_depth(PATCH)
    for number in 7, 8:
        tracked[4].describe(number)
        tracked.keep()
    assert len(list(tracked.store.scratch.glob("depth-*"))) == 1


def test_frames_of_files_are_not_copied_and_are_missed_by_name(clip, tmp_path):
    sequence = Sequence.open(clip.rig(tmp_path / "day/rig"), order="as-stored")
    sequence[0].paint(PATCH, carry=False)
    sequence.save(tmp_path / "day/rig.lfseg")
    moved = (tmp_path / "day").rename(tmp_path / "moved")
    again = Sequence.open(moved / "rig.lfseg")
    assert len(list(moved.glob("rig.lfseg/views-*"))) == 1 and again[0].objects[0, 1, 5, 5] == 1
    assert np.array_equal(again[6].field.views, clip.views[6]) and again.name == "rig"
    (moved / "rig").rename(tmp_path / "other")
    with pytest.raises(FormatError, match="which is gone"):
        Sequence.open(moved / "rig.lfseg")


def test_unsaved_work_is_offered_to_the_next_session_only(tracked, clip):
    autosave = SequenceAutosave(tracked)
    tracked[2].paint(PATCH, 9, carry=False)
    autosave.write()
    whole, again = np.asarray(tracked.objects), Sequence.open(clip.fields)
    assert SequenceAutosave(again).offered() is None
    autosave.close()
    SequenceAutosave(again).restore()
    assert np.array_equal(again.objects, whole) and again.unsaved
    assert SequenceAutosave(again).offered() is None


def test_review_leads_to_the_frame_in_which_an_object_vanished(clip, monkeypatch):
    sequence = clip.labelled()
    sequence[5].use_disparity(np.full((80, 96), -3, np.float32))
    sequence.track(model=False)
    assert sequence.review()[0].frame in (5, 6)
    assert [doubt.score for doubt in sequence.review()] == sorted(
        (d.score for d in sequence.review()), reverse=True
    )


def test_what_is_no_sequence_or_has_nothing_to_track_is_refused(clip):
    for bad in (clip.views[0, 0, 0], [], 7):
        with pytest.raises(InputError, match="A sequence is"):
            Sequence.open(bad)
    with pytest.raises(InputError, match="Frame 1 has shape"):
        Sequence.open([clip.views[0], clip.views[1, :, :2]])
    with pytest.raises(InputError, match="No frame has objects"):
        Sequence.open(clip.views).track(model=False)
    for start, message in ((3, "Frame 3 has no objects"), (8, "from 0 to 7")):
        with pytest.raises(InputError, match=message):
            clip.labelled().track(start, model=False)
