import gc
import threading
import weakref

import numpy as np
import pytest

import lfseg
from lfseg import Cancelled, FormatError, InputError, OutputError, Project

RAY = (0, 4, 40, 60)


def region(project, ray, level):
    labels = np.asarray(project.hierarchy.labels(level))
    return labels == labels[tuple(ray)]


def objects(project):
    return np.array(project.objects)


def cancel_after(calls):
    def progress(stage, fraction):
        nonlocal calls
        calls -= 1
        if calls < 0:
            raise Cancelled

    return progress


def test_a_pick_computes_what_is_missing_and_keeps_it(scene):
    project = Project(scene.views[1:4, 1:4, :40, :40, 0])
    assert project.disparity is None and project.hierarchy is None and not project.modified
    project.pick((0, 1, 20, 20), regions=10, label=300_000)
    hierarchy = project.hierarchy
    assert np.array_equal(project.objects, 300_000 * region(project, (0, 1, 20, 20), 10))
    assert project.segment() is hierarchy and project.modified
    assert project.disparity.shape == project.objects.shape == (3, 3, 40, 40)


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_edits_matches_a_dense_array_forwards_and_backwards(project, seed):
    rng = np.random.default_rng(seed)
    shape = project.field.shape
    states = [np.zeros(shape, np.int32)]
    project.describe(1), project.describe(2), project.describe(3)
    for _ in range(25):
        state, label = states[-1].copy(), int(rng.integers(1, 4))
        ray, level = rng.integers(0, shape), int(rng.choice([1, 3, 20, 500]))
        kind = rng.choice(["add", "remove", "replace", "paint", "assign", "merge", "import"])
        if kind == "paint":
            mask = rng.random(shape[2:]) < 0.1
            project.paint(mask, label - 1, view=ray[:2], carry=False)
            state[ray[0], ray[1], mask] = label - 1
        elif kind == "assign":
            key = (ray[0], slice(None), ray[2], slice(ray[3], None, -2))
            project.objects[key] = state[key] = state[key] % 3 + 1
            project.end_stroke(carry=False)
        elif kind == "import":
            layer = label * (rng.random(shape) < 0.01)
            project.import_labels(layer)
            state = np.where(layer, layer, state)
        elif kind == "merge":
            project.merge([label], label % 3 + 1)
            state[state == label] = label % 3 + 1
            states.append(state)
            project.describe(label)
        else:
            project.pick(ray, level, label, mode=kind)
            inside = region(project, ray, level)
            state[(state == label) & {"add": False, "remove": inside, "replace": True}[kind]] = 0
            state[inside & (kind != "remove")] = label
        states.append(state)
        assert np.array_equal(project.objects[:, ray[1], :, ray[3]], state[:, ray[1], :, ray[3]])
    for state in reversed(states):
        assert np.array_equal(project.objects, state)
        assert project.undo()
    for state in states:
        assert project.redo()
        assert np.array_equal(project.objects, state)
    assert not project.redo()
    values, counts = np.unique(states[-1][states[-1] > 0], return_counts=True)
    assert project.objects.counts() == dict(zip(values, counts, strict=True))
    assert np.array_equal(project.objects.mask([1, 3]), np.isin(states[-1], [1, 3]))


def test_the_oldest_steps_go_when_the_history_is_too_large(monkeypatch):
    monkeypatch.setattr("lfseg.project.history.MAX_BYTES", 300)
    project = Project(np.zeros((1, 1, 10, 10)))
    for ray in range(0, 20, 2):
        project.paint_rays([ray], 1, carry=False)
        project.objects.counts()
    assert [project.undo() for _ in range(3)] == [True, True, False]
    assert project.objects.counts() == {1: 8}


def test_a_drag_is_one_step(project):
    rays = [(2, 2, 10, x) for x in range(0, 128, 8)]
    project.pick(rays[:2], 50, 1)
    assert project.extend_pick(rays[2:]) and not project.extend_pick(rays[5])
    assert np.array_equal(project.objects, np.any([region(project, ray, 50) for ray in rays], axis=0))
    assert project.undo() and project.objects.is_empty and not project.can_undo and not project.catalogue


def test_growing_goes_through_every_ancestor_and_shrinking_comes_back(project):
    project.pick((2, 2, 5, 5), 4, label=2)
    other = objects(project)
    project.pick(RAY, 30, label=1)
    seen = [objects(project)]
    while project.grow():
        seen.append(objects(project))
    ancestors = {int(region(project, RAY, level).sum()) for level in range(1, 31)}
    assert [(state == 1).sum() for state in seen] == sorted(ancestors)
    for state in reversed(seen[:-1]):
        assert project.shrink()
        assert np.array_equal(project.objects, state)
    assert np.array_equal(project.objects, np.where(region(project, RAY, 30), 1, other))
    assert project.shrink()
    assert 0 < project.objects.counts()[1] < (seen[0] == 1).sum() and project.objects[RAY] == 1


def test_only_the_last_edit_of_the_present_hierarchy_can_grow(project):
    assert not project.grow()
    project.pick(RAY, 30)
    project.objects[0, 0, 0, 0] = 5
    assert not project.grow()
    project.undo()
    project.describe(1, "cup")
    assert project.grow()
    project.segment(balance=2.0)
    assert not project.grow()


def test_a_stroke_is_carried_to_the_same_object_in_all_views(project, scene):
    truth = np.asarray(scene.labels)
    thing = np.argsort(np.bincount(truth.ravel()))[-2]
    mask = truth[1, 3] == thing
    project.paint(mask, label=2, view=(1, 3))
    painted = objects(project) == 2
    assert np.array_equal(painted[1, 3], mask)
    assert (painted & (truth == thing)).sum() / (painted | (truth == thing)).sum() > 0.9
    project.paint(mask, label=0, view=(1, 3))
    assert project.objects.is_empty


def test_the_dabs_of_a_brush_in_an_epi_are_carried_and_undone_as_one(project):
    mask = np.zeros(project.field.shape, bool)
    for x in range(30, 60, 5):
        box = np.s_[2:3, 1:3, 40:41, x : x + 8]
        project.objects[box] = np.full((1, 2, 1, 8), 4)
        mask[box] = True
    assert np.array_equal(project.objects, 4 * mask)
    project.end_stroke()
    by_brush = objects(project)
    assert by_brush.any(axis=(2, 3)).all() and list(project.catalogue) == [4]
    assert project.undo() and project.objects.is_empty and not project.can_undo
    project.paint(mask, 4)
    assert np.array_equal(project.objects, by_brush)


def test_an_edit_that_changes_nothing_is_no_step(project):
    project.objects[1, 1] = 0
    project.end_stroke()
    project.paint(np.zeros(project.field.size), 1)
    project.clear_scribbles()
    project.delete()
    assert not project.can_undo and not project.undo()


def test_objects_are_renamed_renumbered_and_deleted(project):
    project.pick(RAY, 20, project.new_object("cup"))
    project.pick((2, 2, 90, 5), 20, project.new_object())
    before, colour = objects(project), project.catalogue[2].colour
    project.describe(1, colour="#AABBCC")
    project.renumber(1, 7), project.renumber(2, 9)
    assert project.catalogue == {7: ("cup", "#aabbcc"), 9: ("Object 9", colour)}
    assert np.array_equal(project.objects, np.array([0, 7, 9])[before])
    project.delete(7)
    assert list(project.catalogue) == list(project.objects.counts()) == [9]
    project.undo()
    assert project.catalogue[7].name == "cup" and project.new_object() == 10


def test_the_list_of_objects_is_reused(project, scene, tmp_path):
    project.describe(12, "Straßenschild <b>", "#102030")
    project.save_catalogue(tmp_path / "list.json")
    other = Project(scene.field)
    other.describe(3, "own")
    other.load_catalogue(tmp_path / "list.json")
    assert list(other.catalogue) == [3, 12] and other.catalogue[12] == project.catalogue[12]
    with pytest.raises(OutputError):
        other.save_catalogue(tmp_path / "list.json")
    for text in (
        "{",
        "{}",
        '[{"number": 0}]',
        '[{"number": 1, "colour": 5}]',
        '[{"number": 1}, {"number": 1}]',
    ):
        (tmp_path / "bad.json").write_text(text)
        with pytest.raises(FormatError, match=r"bad\.json"):
            other.load_catalogue(tmp_path / "bad.json")


def test_labels_of_one_view_are_propagated_as_they_are_taken_in(project, scene):
    centre = np.asarray(scene.labels[2, 2])
    project.import_labels(centre)
    assert np.array_equal(project.objects, lfseg.propagate_labels(scene.field, centre, project.disparity))
    assert list(project.catalogue) == np.unique(centre).tolist()


def test_scribbles_give_a_preview_and_commit_spares_other_objects(project, scene, strokes):
    project.paint(np.indices(strokes.shape)[0] % 6 == 3, label=99, carry=False)
    before = objects(project)
    preview = np.asarray(project.scribble(strokes))
    assert (preview == scene.labels).mean() > 0.95
    assert np.array_equal(project.objects, before) and np.array_equal(project.scribbles[2, 2], strokes)
    project.commit()
    assert np.array_equal(project.objects, np.where(before, before, preview))
    assert project.scribbles.is_empty and project.preview is None
    project.undo()
    assert np.array_equal(project.objects, before) and np.array_equal(project.preview, preview)
    project.commit([2])
    assert np.array_equal(project.objects, np.where(before, before, 2 * (preview == 2)))


def test_a_stroke_on_an_object_corrects_it_and_no_other(project, scene, strokes):
    truth = np.asarray(scene.labels)
    project.import_labels(np.where(truth == 3, 9, 8))
    project.objects[0, 0] = 7
    project.scribble(np.where(strokes == 2, 2, 8 * (strokes == 1)))
    proposed = np.asarray(project.proposed())
    project.commit()
    after = objects(project)
    assert np.array_equal(after, proposed) and (after[0, 0] == 7).all()
    after, truth = after[1:], truth[1:]
    assert (after[truth == 2] == 2).mean() > 0.9 and (after[truth == 1] == 8).mean() > 0.9
    assert (after[truth == 3] == 9).all()


@pytest.mark.parametrize("own_strokes", [False, True])
def test_a_background_stroke_takes_from_an_object_only_what_it_marks(project, scene, strokes, own_strokes):
    truth = np.asarray(scene.labels)
    project.import_labels(8 * np.isin(truth, [2, 3]))
    project.scribble(np.choose(strokes.clip(0, 4), [0, 255, 255, 8 * own_strokes, 0]))
    project.commit([8] if own_strokes else [])
    after = objects(project)
    assert (after[truth == 2] == 0).mean() > 0.9 and (after[truth == 3] == 8).mean() > 0.9


def test_a_class_list_is_read_in_any_spelling(project, tmp_path):
    items = '[{"Number": 1, "Name": "Tasse ä", "color": "#FF8000"}, {"number": 2, "COLOUR": "#000001"}]'
    (tmp_path / "a.json").write_text(items, "utf-8-sig")
    project.load_catalogue(tmp_path / "a.json")
    assert project.catalogue == {1: ("Tasse ä", "#ff8000"), 2: ("Object 2", "#000001")}


def test_a_further_scribble_adds_to_the_others_and_outdates_the_preview(project, strokes):
    project.scribble(strokes)
    project.scribbles[0, 0, 0, 2:4] = 50
    assert project.preview is None
    assert project.update_preview()[0, 0, 0, 2:4].tolist() == [50, 50]
    further = np.zeros_like(strokes)
    further[50, 50:60] = 60
    assert (project.scribble(further, view=(4, 4))[4, 4, 50, 50:60] == 60).all()
    assert project.scribbles.counts().keys() == {*np.unique(strokes)[1:], 50, 60}


@pytest.mark.parametrize(
    ("change", "scribbled"),
    [
        (lambda p: p.renumber(1, 7), [7, 2, 3]),
        (lambda p: p.renumber(3, 7), [1, 2, 7]),
        (lambda p: p.merge([1, 3], into=2), [2, 2, 2]),
        (lambda p: p.delete(1), [0, 2, 3]),
    ],
)
def test_pending_scribbles_follow_their_object(project, change, scribbled):
    project.describe(1, "cup")
    project.scribbles[2, 2, 5, :3] = 1, 2, 3
    with pytest.raises(InputError, match="object 2 already"):
        project.renumber(1, 2)
    change(project)
    assert project.scribbles[2, 2, 5, :3].tolist() == scribbled
    project.undo()
    assert project.scribbles[2, 2, 5, :3].tolist() == [1, 2, 3]


def test_recomputing_keeps_objects_and_scribbles(project, scene, strokes):
    project.pick(RAY, 20)
    expected = region(project, RAY, 20)
    project.scribble(strokes)
    own = np.array(scene.disparity)
    project.use_disparity(own)
    own[:] = 0
    assert np.array_equal(project.disparity, scene.disparity) and project.hierarchy is None
    hierarchy = project.segment(compactness=0.5)
    assert project.segment(graph="bundles") is hierarchy
    project.estimate_depth(disparity_range=(-3, 3))
    assert project.settings == {"depth": {"disparity_range": (-3, 3)}, "regions": {"compactness": 0.5}}
    assert np.array_equal(project.objects, expected) and np.array_equal(project.scribbles[2, 2], strokes)


def test_a_change_of_depth_is_one_undo_step_among_the_edits(project, scene):
    first = project.results
    project.pick(RAY, 20)
    project.use_disparity(scene.disparity[2, 2], confidence=np.full(scene.field.size, 0.5))
    assert project.scene.confidence[2, 2, 9, 9] == 0.5
    second = project.segment()
    project.pick(RAY, 30, label=2)
    assert project.undo() and project.hierarchy is second
    assert project.undo() and project.results is first and list(project.catalogue) == [1]
    assert project.redo() and project.hierarchy is second
    assert project.redo() and list(project.catalogue) == [1, 2] and not project.can_redo


def test_the_options_that_a_project_compares_have_the_defaults_of_segment():
    assert (
        lfseg.regions.hierarchy.Options()._asdict() | {"objects": None, "progress": None}
        == lfseg.segment.__kwdefaults__
    )


@pytest.mark.parametrize("job", ["segment", "estimate_depth", "scribble", "import_labels"])
def test_a_cancelled_job_changes_nothing(scene, strokes, job):
    args = [strokes[:48, :48]] if job in ("scribble", "import_labels") else []
    views, calls = scene.views[1:4, 1:4, :48, :48], []
    getattr(Project(views), job)(*args, progress=lambda stage, fraction: calls.append(fraction))
    project = Project(views)
    for last in 0, len(calls) // 2, len(calls) - 1:
        with pytest.raises(Cancelled):
            getattr(project, job)(*args, progress=cancel_after(last))
        assert not project.modified and not project.can_undo and project.preview is None


def test_edits_made_during_a_job_are_kept(project, strokes):
    started, edited = threading.Event(), threading.Event()

    def progress(stage, fraction):
        started.set()
        assert edited.wait(30)

    worker = threading.Thread(target=project.scribble, args=[strokes], kwargs={"progress": progress})
    worker.start()
    assert started.wait(30)
    project.pick(RAY, 20, 8)
    project.paint_rays([1000], 9)
    project.scribbles[0, 0, 0, 0] = 77
    edited.set()
    worker.join()
    assert project.objects.counts().keys() == {8, 9}
    assert project.scribbles[0, 0, 0, 0] == 77 and np.array_equal(project.scribbles[2, 2], strokes)
    assert project.preview is None


def test_a_dropped_project_frees_its_light_field(scene):
    project = Project(scene.views[:2, :2, :32, :32].copy())
    project.pick((0, 0, 3, 3), 5)
    field = weakref.ref(project.field)
    del project
    gc.collect()
    assert field() is None


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda p: p.pick((0, 0, -1, 0)), "outside"),
        (lambda p: p.pick((5, 0, 0, 0)), "outside"),
        (lambda p: p.pick((1, 2, 3)), "four whole numbers"),
        (lambda p: p.pick((1, 2, 3.5, 4)), "four whole numbers"),
        (lambda p: p.pick(RAY, regions=0), "number of regions"),
        (lambda p: p.pick(RAY, label=-1), "number"),
        (lambda p: p.pick(RAY, label=2**31), "number"),
        (lambda p: p.pick(RAY, mode="toggle"), "mode"),
        (lambda p: p.paint(np.ones((3, 3))), "shape"),
        (lambda p: p.paint(np.ones(p.field.size), view=(9, 9)), "outside"),
        (lambda p: p.paint_rays([10**9], 1), "inside"),
        (lambda p: p.import_labels(np.full(p.field.size, -3)), "from 0"),
        (lambda p: p.import_labels(np.full(p.field.shape, 0.5)), "whole"),
        (lambda p: p.scribble(np.zeros(p.field.size)), "no scribbles"),
        (lambda p: p.commit(), "no scribbles"),
        (lambda p: p.delete(4), "no object 4"),
        (lambda p: p.describe(1, colour="red"), "colour"),
        (lambda p: p.save(), "give a path"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(project, call, cause):
    with pytest.raises(InputError, match=cause):
        call(project)
    assert not project.can_undo


@pytest.mark.parametrize(("call", "known"), [("segment", "compactness"), ("estimate_depth", "cue")])
def test_an_unknown_option_is_refused_before_any_work(scene, call, known):
    stages = []
    with pytest.raises(InputError, match=f"'unknown'.*{known}"):
        getattr(Project(scene.field), call)(unknown=1, progress=lambda stage, _: stages.append(stage))
    assert not stages


@pytest.mark.parametrize("option", [{"balance": -1}, {"graph": "ray"}, {"affinity": None}])
def test_a_bad_value_is_refused_before_depth(scene, option):
    stages = []
    with pytest.raises(InputError, match=next(iter(option))):
        Project(scene.field).segment(**option, progress=lambda stage, _: stages.append(stage))
    assert not stages
