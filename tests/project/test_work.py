"""Whatever a user does, in whatever order, no work goes unless they were asked."""

import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

import lfseg
from lfseg import InputError, OutputError, Project
from lfseg.cli.main import main
from lfseg.project import Autosave
from lfseg.project.captures import load, next_capture
from lfseg.project.container import read_manifest
from lfseg.project.swapping import lost_by_swap, swap_near_and_far

CAMERA = {"baseline": 0.01, "focal_length": 100, "focus": 1}
GRID, SIZE, CAPTURES = (3, 3), (32, 40), 3
PATCH = np.pad(np.ones((10, 12), bool), ((4, 18), (4, 24)))


@pytest.fixture(scope="module")
def views():
    return np.asarray(lfseg.samples.render_scene(8, grid=GRID, size=SIZE, objects=3, disparity=(-1, 1)).views)


@pytest.fixture
def folder(views, tmp_path):
    for at in range(CAPTURES):
        np.save(tmp_path / f"s{at}.npy", np.roll(views, at, 3))
    return tmp_path


def blank():
    labels = {name: np.zeros(GRID + SIZE, np.int32) for name in ("objects", "scribbles")}
    return labels | {
        "names": {},
        "classes": {},
        "click": None,
        "depth": None,
        "scale": None,
        "swapped": False,
    }


def held(project):
    """A project's work, as plain values."""
    return {
        "objects": np.array(project.objects),
        "scribbles": np.array(project.scribbles),
        "names": {n: entry.name for n, entry in project.catalogue.items() if entry.name != f"Object {n}"},
        "classes": dict(project.class_of),
        "click": project.clicked and project.clicked.prompts.inside[0],
        "depth": project.work.depth and np.array(project.disparity),
        "scale": project.field.depth_scale,
        "swapped": project.work.swapped,
    }


class Session:
    """A user at a folder, and a plain model of what each capture must hold."""

    EDITS = ("paint", "scribble", "click", "name", "classify", "correct", "load_depth", "calibrate", "swap")
    OTHERS = ("undo", "step", "step", "reopen", "kill", "second_process", "segment")

    def __init__(self, folder, rng):
        self.folder, self.rng, self.place = folder, rng, 0
        self.models = [blank() for _ in range(CAPTURES)]
        self.open(load(self.source))

    @property
    def source(self):
        return self.folder / f"s{self.place}.npy"

    @property
    def model(self):
        return self.models[self.place]

    def open(self, project):
        self.project, self.autosave, self.past = project, Autosave(project), []
        while self.autosave.offered():
            self.autosave.restore()

    def act(self, name):
        before, work = deepcopy(self.model), self.project.work
        getattr(self, name)()
        if name in self.EDITS and self.project.work is not work:
            self.past.append(before)
        np.testing.assert_equal(held(self.project), self.model, name)
        flip = -1 if self.model["swapped"] else 1
        assert np.array_equal(self.project.field.views, np.load(self.source)[::flip, ::flip])

    def ray(self):
        return tuple(self.rng.integers(0, GRID + SIZE).tolist())

    def paint(self):
        view, label = self.ray()[:2], int(self.rng.integers(1, 4))
        self.project.paint(PATCH, label, view, carry=False)
        self.model["objects"][view][PATCH] = label

    def scribble(self):
        ray = self.ray()
        self.project.scribbles[ray] = self.model["scribbles"][ray] = 2
        self.project.end_stroke()
        self.model["click"] = None

    def click(self):
        self.model["click"] = self.ray()
        self.project.click([self.model["click"]], 4, model=False)

    def name(self):
        self.model["names"][1] = f"thing {self.rng.random()}"
        self.project.describe(1, self.model["names"][1])

    def classify(self):
        self.model["classes"][5] = str(self.rng.choice(["cup", "plate", "fork"]))
        with self.project.one_step():
            self.project.describe(5)
            self.project.classify(5, self.model["classes"][5])

    def correct(self):
        self.model["depth"] = np.array(self.project.refill_depth(PATCH))

    def load_depth(self):
        self.model["depth"] = np.full(GRID + SIZE, self.rng.random(), np.float32)
        self.project.use_disparity(self.model["depth"])

    def calibrate(self):
        baseline = self.rng.integers(1, 99) / 64
        self.project.calibrate(baseline=baseline, focal_length=64, focus=1)
        self.model["scale"] = (64 * baseline,) * 2

    def swap(self):
        model, click = self.model, self.model["click"]
        if lost_by_swap(self.project):  # so the user is asked
            model["depth"] = None
        swap_near_and_far(self.project)
        model |= {name: model[name][::-1, ::-1] for name in ("objects", "scribbles")}
        model |= {
            "swapped": not model["swapped"],
            "click": click and (2 - click[0], 2 - click[1], *click[2:]),
        }

    def undo(self):
        if self.past:
            assert self.project.undo()
            self.models[self.place] = self.past.pop()

    def step(self):
        by = 1 if self.place == 0 else -1 if self.place == CAPTURES - 1 else int(self.rng.choice([-1, 1]))
        if self.model["click"]:
            self.model.update(objects=np.array(self.project.proposed()), click=None)
        following = next_capture(self.project, by)
        self.autosave.close()
        self.place += by
        self.open(following)

    def reopen(self):
        self.autosave.close()
        self.open(load(self.source))

    def kill(self):
        """The system frees a dead process's locks, and nothing else happens."""
        self.autosave.write()
        for lock in self.autosave._held.values():
            lock.release()
        self.open(load(self.source))

    def second_process(self):
        """The camera is given at the command line, while the project is open with other work unsaved."""
        self.project.save(saved := self.source.with_suffix(".lfseg"))
        self.name()
        baseline = self.rng.integers(100, 999) / 64
        assert not main(["calibrate", str(saved), f"--baseline={baseline}", "--focal-length=64", "--focus=1"])
        self.model["scale"] = (64 * baseline,) * 2
        with pytest.raises(OutputError, match="from elsewhere"):
            self.project.save()
        self.reopen()

    def segment(self):
        self.autosave.close()
        saved = self.source.with_suffix(".lfseg")
        output = saved if self.rng.random() < 0.5 else self.folder
        balance = f"--balance={self.rng.random()}"
        assert not main(["segment", str(self.source), "-o", str(output), "--overwrite", balance])
        self.open(load(self.source))


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_actions_loses_work(folder, seed):
    session = Session(folder, rng := np.random.default_rng(seed))
    for name in rng.permutation(3 * (Session.EDITS + Session.OTHERS)):
        session.act(name)
    for place in range(CAPTURES):
        session.autosave.close()
        session.place = place
        session.open(load(session.source))
        np.testing.assert_equal(held(session.project), session.model)


def test_swap_is_one_step_that_brings_back_depth_and_distances(views):
    project = Project(views)
    project.refill_depth(PATCH)
    project.calibrate([((1, 1, 5, 5), 2)], **CAMERA)
    before, hierarchy = project.work, project.segment()
    assert lost_by_swap(project) == ["your corrections of depth", "the distances that you gave for points"]
    swap_near_and_far(project)
    assert project.disparity is None and project.field.depth_scale is None
    assert project.undo() and project.work is before and project.hierarchy is hierarchy
    assert np.array_equal(project.field.views, views) and project.field.depth_scale


@pytest.mark.parametrize("job", ["estimate_depth", "click", "import_labels"])
def test_a_result_that_a_swap_overtook_is_not_taken(views, job):
    project = Project(views)
    project.segment()
    call = {
        "estimate_depth": project.estimate_depth,
        "click": lambda progress: project.click([(0, 0, 9, 9)], model=False, progress=progress),
        "import_labels": lambda progress: project.import_labels(PATCH, (0, 0), progress=progress),
    }[job]
    with pytest.raises(InputError, match="swapped meanwhile"):
        call(progress=lambda *_: project.work.swapped or swap_near_and_far(project))
    assert project.work.edits.is_empty and project.disparity is None


def test_new_depth_that_the_command_is_asked_for_names_what_it_replaces(folder, capsys):
    project = load(folder / "s0.npy")
    project.refill_depth(PATCH)
    next_capture(project)
    words = ["segment", str(folder / "s0.npy"), "-o", str(project.path), "--cue", "defocus"]
    assert main(words) == 1 and Project.open(project.path).work.depth
    assert not main([*words, "-o", str(folder), "--overwrite"])  # a batch replaces nothing, and says so
    assert "keeps its depth" in capsys.readouterr().out
    assert not main([*words, "--overwrite"]) and "replaces your corrections" in capsys.readouterr().err


def test_a_swap_outlasts_segmenting_from_a_copy_of_the_project(folder):
    project = swap_near_and_far(load(folder / "s0.npy"))
    project.paint(PATCH, carry=False)
    next_capture(project)
    for source in shutil.copytree(project.path, folder / "copy.lfseg"), folder / "s0.npy":
        assert not main(["segment", str(source), "-o", str(project.path), "--overwrite"])
        np.testing.assert_equal(held(Project.open(project.path)), held(project))


def test_a_batch_gives_a_swapped_capture_the_depth_that_it_asks_for(folder):
    next_capture(swap_near_and_far(load(source := folder / "s0.npy")))
    assert not main(["segment", str(source), "-o", str(folder), "--overwrite", "--range", "-2", "2"])
    assert load(source).work.swapped and load(source).settings["depth"]["disparity_range"] == [-2, 2]


def test_taking_work_over_drops_no_depth_or_camera_that_it_lacks(folder, views):
    old, new = load(folder / "s0.npy"), Project(views)
    old.new_object("cup")
    next_capture(old)
    new.use_disparity(np.full(SIZE, 0.5, np.float32))
    new.calibrate(**CAMERA)
    new.take_work(old.path)
    assert new.catalogue[1].name == "cup" and new.work.camera and new.work.depth


@pytest.mark.parametrize("old", [1, 2, 3])
def test_the_work_of_an_old_project_is_guarded_and_saved_whole(tmp_path, old):
    path = shutil.copytree(Path(__file__).with_name(f"version-{old}.lfseg"), tmp_path / "a.lfseg")
    project = Project.open(path)
    assert not project.unsaved
    with pytest.raises(OutputError, match="with work in it"):
        Project(project.field).save(path)
    project.describe(40)
    project.save()
    assert read_manifest(path)["version"] == 3
    np.testing.assert_equal(held(Project.open(path)), held(project))


def test_the_swap_corrections_and_autosave_of_version_2_come_back(tmp_path, monkeypatch):
    stored = shutil.copytree(Path(__file__).with_name("version-2-swapped"), tmp_path / "old")
    monkeypatch.setenv("LFSEG_STATE", str(stored))
    project = Project.open(stored / "a.lfseg")
    assert project.work.described() == ["your corrections of depth", "your choice of near and far"]
    corrected = project.work.depth
    Autosave(project).restore()
    assert project.catalogue[3].name == "unsaved" and project.work.depth is corrected
