import json

import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg import io, metrics
from lfseg.cli.main import main


@pytest.fixture(scope="module")
def folder(scene, tmp_path_factory):
    """The scene as views, its truth, and a segmented project with objects 2 and 3."""
    folder = tmp_path_factory.mktemp("effects")
    io.write_views(folder / "views.npy", scene.field)
    io.write_labels(folder / "truth.npy", scene.labels)
    io.write_labels(folder / "mask.png", (scene.labels[2, 2] == 2) * np.uint8(255))
    io.write_disparity(folder / "depth.npy", scene.disparity)
    project = lfseg.Project(scene.field)
    project.segment()
    project.import_labels(np.where(np.isin(scene.labels, (2, 3)), scene.labels, 0))
    project.save(folder / "work.lfseg")
    project.import_labels(scene.labels)
    project.save(folder / "full.lfseg")
    return folder


@pytest.fixture
def run(folder, tmp_path, monkeypatch, capsys):
    """Run a command line in the folder, with OUT standing for a fresh one: its status, output and errors."""
    monkeypatch.chdir(folder)
    return lambda line: (
        main([word.replace("OUT", str(tmp_path)) for word in line.split()]),
        *capsys.readouterr(),
    )


def picture(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_flatten_writes_all_views_a_picture_or_an_animation(run, scene, tmp_path):
    for output in ("all.npy", "one.png", "corner.png --view 0 1", "loop.gif"):
        assert (
            run(f"flatten views.npy --labels truth.npy --disparity depth.npy --spatial 2 -o OUT/{output}")[0]
            == 0
        )
    expected = lfseg.flatten(
        lfseg.read("views.npy"), scene.labels, spatial=2, disparity=scene.disparity
    ).views
    np.testing.assert_array_equal(np.load(tmp_path / "all.npy"), expected)
    np.testing.assert_array_equal(picture(tmp_path / "one.png"), expected[2, 2])
    np.testing.assert_array_equal(picture(tmp_path / "corner.png"), expected[0, 1])
    with Image.open(tmp_path / "loop.gif") as loop:
        assert loop.n_frames > 4


@pytest.mark.parametrize(("option", "objects"), [("", [2, 3]), ("--objects 3", [3]), ("--no-mask", [])])
def test_a_projects_objects_guide_a_sketch(run, scene, tmp_path, option, objects):
    assert run(f"sketch work.lfseg --regions 30 --style abstraction {option} -o OUT/a.png")[0] == 0
    project = lfseg.Project.open("work.lfseg")
    mask = np.isin(scene.labels, objects) if objects else None
    labels = project.hierarchy.labels(30)
    expected = lfseg.sketch(project.field, labels, mask, style="abstraction", disparity=project.disparity)
    np.testing.assert_array_equal(picture(tmp_path / "a.png"), expected.views[2, 2])


def test_refocus_finds_the_masks_focus(run, scene, tmp_path):
    status, printed, _ = run("refocus views.npy --mask mask.png --blur 3 -o OUT/a.png")
    mask = scene.labels[2, 2] == 2
    assert status == 0
    assert float(printed.split()[-1][:-1]) == pytest.approx(np.median(scene.disparity[2, 2][mask]), abs=0.1)
    assert np.median(picture(tmp_path / "a.png")[mask] == scene.views[2, 2][mask]) == 1


def test_refocus_at_a_pixel_and_past_objects(run, scene, tmp_path):
    np.save(tmp_path / "wire.npy", wire := np.indices(scene.labels.shape)[3] % 40 == 20)
    line = "refocus work.lfseg --disparity depth.npy --at 2 2 --see-past -o OUT/a.png"
    status, _, error = run(line)
    assert status == 1 and "never see behind" in error and not (tmp_path / "a.png").exists()
    assert run(f"{line} --mask OUT/wire.npy")[0] == 0
    expected = lfseg.refocus(scene.field, scene.disparity[2, 2, 2, 2], without=wire)
    np.testing.assert_array_equal(picture(tmp_path / "a.png"), expected)


def test_a_cut_out_of_one_view_is_one_picture(run, scene, tmp_path):
    assert run("export work.lfseg cutouts --objects 2 --view 0 3 --exposure 1 -o OUT/a.png")[0] == 0
    alpha = lfseg.matte(scene.field, scene.labels == 2, lfseg.Project.open("work.lfseg").scene)
    colours = lfseg.effects.for_display(scene.field, alpha.foreground[0, 3], 1)
    np.testing.assert_array_equal(
        picture(tmp_path / "a.png"), np.dstack([colours, np.rint(255 * alpha[0, 3])])
    )


@pytest.mark.parametrize(
    "line",
    [
        "export work.lfseg parallax",
        "sketch work.lfseg",
        "refocus work.lfseg --blur 2",
        "refocus work.lfseg --objects 2 --see-past --focus -12",
        "refocus work.lfseg --pull-objects 2 3",
        "refocus full.lfseg --pull -1 1",
    ],
)
def test_films_have_the_length_and_rate_that_were_asked_for(run, tmp_path, line):
    assert run(f"{line} --seconds 0.5 --fps 8 --exposure 0.5 -o OUT/a.webp")[0] == 0
    with Image.open(tmp_path / "a.webp") as film:
        film.load()
        assert (film.n_frames, film.info["duration"]) == (4, 125)


def test_a_stack_keeps_no_object_sharp_unless_it_is_named(run, scene, tmp_path):
    assert run("refocus work.lfseg --stack 3 --pull -1 1 -o OUT/a.tif")[0] == 0
    with Image.open(tmp_path / "a.tif") as stack:
        assert stack.n_frames == 3
        np.testing.assert_array_equal(stack, lfseg.refocus(scene.field, -1))


def test_sixteen_bits_are_kept(run, tmp_path):
    np.save(tmp_path / "deep.npy", np.full((3, 3, 8, 8), 40_001, np.uint16))
    assert run("refocus OUT/deep.npy --focus 0 -o OUT/a.png")[0] == 0
    assert (picture(tmp_path / "a.png") == 40_001).all()
    assert run("refocus OUT/deep.npy --focus 0 --exposure -6.6 -o OUT/a.jpg")[0] == 0
    np.testing.assert_allclose(picture(tmp_path / "a.jpg"), 40_001 / 257 / 8, atol=1)


def test_evaluate_scores_files(run, scene):
    status, printed, _ = run("evaluate --labels truth.npy --true-labels mask.png --json")
    scores = json.loads(printed)
    assert (status, scores["achievable_accuracy"], scores["boundary_recall"]) == (0, 1, 1)
    assert scores["view_similarity"] == metrics.view_similarity(scene.labels)
    assert run("evaluate --disparity depth.npy --true-disparity depth.npy")[1].split()[:3] == [
        "Bad",
        "pixels",
        "0.000",
    ]


def test_evaluate_compares_with_our_regions_on_equal_terms(run, scene, tmp_path):
    blocks = np.arange(96)[:, None] // 16 * 8 + np.arange(128) // 16
    np.save(tmp_path / "centre.npy", blocks)
    np.save(
        tmp_path / "all.npy",
        np.stack([np.roll(blocks, 16 * k, 1) for k in range(25)]).reshape(scene.labels.shape),
    )
    centre = json.loads(run("evaluate work.lfseg --labels OUT/centre.npy --compare --json")[1])
    ours = lfseg.Project.open("work.lfseg").hierarchy.labels(48)[2, 2]
    assert centre["lfseg"]["achievable_accuracy"] == metrics.achievable_accuracy(ours, scene.labels)
    assert centre["given"]["regions"] == 48 and centre["given"].keys() == centre["lfseg"].keys()
    renumbered = json.loads(run("evaluate work.lfseg --labels OUT/all.npy --json")[1])
    alone = np.mean([metrics.achievable_accuracy(blocks, scene.labels[view]) for view in np.ndindex(5, 5)])
    assert (
        renumbered["achievable_accuracy"] < renumbered["achievable_accuracy_per_view"] == pytest.approx(alone)
    )
    table = run("evaluate views.npy --true-labels truth.npy --labels OUT/all.npy --compare")[1].splitlines()
    assert table[0].split() == ["given", "lfseg"]


def test_evaluate_scores_what_a_run_over_many_has_written(run, tmp_path):
    for seed in (1, 2):  # with the same name, so that only the run's records tell which result is whose
        run(f"sample --seed {seed} --grid 3 --size 48x64 -o OUT/{seed}/views")
    assert run("propagate OUT/1/views OUT/2/views -o OUT/carried")[0] == 0
    status, printed, _ = run("evaluate OUT/1/views OUT/2/views --labels OUT/carried --json")
    right = [
        (
            np.load(tmp_path / f"carried/{seed}_views.npy")
            == np.load(tmp_path / f"{seed}/views/gt_labels.npy")
        ).mean()
        for seed in (1, 2)
    ]
    scores = json.loads(printed)
    assert [each["accuracy"] for each in scores["scenes"].values()] == pytest.approx(right)
    assert (status, scores["mean"]["accuracy"]) == (0, pytest.approx(np.mean(right)))
    status, printed, errors = run("evaluate OUT/1/views views.npy OUT/2/views --labels OUT/carried")
    assert status == 1 and "no result" in errors and len(printed.splitlines()) == 4
    assert "belongs to" in run("evaluate OUT/1/views OUT/2/views --labels OUT/carried/1_views.npy")[2]


def test_evaluate_scores_a_project_against_its_own_truth(run, scene):
    project = lfseg.Project.open("work.lfseg")
    scores = json.loads(run("evaluate work.lfseg --regions 20 --border 5 --json")[1])
    assert len(scores) == 12 and "accuracy" not in scores
    assert scores["achievable_accuracy"] == metrics.achievable_accuracy(
        project.hierarchy.labels(20), scene.labels
    )
    assert scores["bad_pixels"] == metrics.bad_pixels(project.disparity, scene.disparity, border=5)
    assert json.loads(run("evaluate full.lfseg --objects --json")[1])["undersegmentation_error"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("flatten views.npy -o truth.npy", "exists"),
        ("flatten views.npy --labels truth.npy -o truth.npy --overwrite", "would replace the input"),
        ("flatten views.npy --by-objects -o OUT/a.png", "no objects"),
        ("flatten work.lfseg --view 9 9 -o OUT/a.png", "outside"),
        ("sketch work.lfseg --objects 7 -o OUT/a.png", "no object 7"),
        ("refocus full.lfseg -o OUT/a.png", "fill the picture"),
        ("refocus views.npy --see-past -o OUT/a.png", "nothing to see past"),
        ("refocus work.lfseg --at 96 0 -o OUT/a.png", "outside"),
        ("refocus work.lfseg --pull 0 1 -o OUT/a.png", "a film is"),
        ("refocus work.lfseg --pull-objects 2 9 -o OUT/a.gif", "no object 9"),
        ("refocus work.lfseg --stack 0 -o OUT/a.tif", "number of planes"),
        ("refocus work.lfseg --stack -o OUT/a.png", "is a .tif"),
        ("flatten work.lfseg --fps 10 -o OUT/a.png", "for a film"),
        ("evaluate", "nothing to score"),
        ("evaluate views.npy --compare", "to compare with"),
        ("evaluate --disparity depth.npy", "no true disparity"),
    ],
)
def test_an_error_is_one_message(run, tmp_path, line, cause):
    status, _, errors = run(line)
    assert status == 1 and cause in errors and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("flatten work.lfseg --regions 9999999 -o OUT/a.png", "number of regions"),
        ("evaluate work.lfseg --regions 9999999", "number of regions"),
        ("evaluate work.lfseg --labels truth.npy --objects", "do not apply"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(run, line, cause):
    status, _, errors = run(line)
    assert status == 1 and cause in errors
