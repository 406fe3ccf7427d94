import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.transform import warp

import lfseg
from lfseg.cli.main import main
from lfseg.core.errors import FormatError, InputError, LimitError
from lfseg.geometry.parallax import fit_positions
from lfseg.geometry.tracking import Tracker
from lfseg.reading.formats import film

av = pytest.importorskip("av")

SIZE = (160, 208)
LENS = np.array([[200, 0, 103.5], [0, 200, 79.5], [0, 0, 1]])


def photograph(moves, turns):
    """Cards before a wall, through a pinhole that moves by ``(x, y, z)`` and turns by degrees about each."""
    cards = [(6, np.tile(skimage.data.immunohistochemistry(), (1, 2, 1)), (-400, -170))]
    cards += [
        (4, skimage.data.astronaut()[90:170, 150:230], (15, 15)),
        (3, skimage.data.coffee()[40:110, 170:250], (110, 35)),
    ]
    cards += [(2.5, skimage.data.chelsea()[90:150, 130:210], (55, 85))]
    frames = np.zeros((len(moves), *SIZE, 3), np.float32)
    for distance, card, (x, y) in cards:
        card = np.dstack([card, np.ones(card.shape[:2])]).astype(np.float32)
        for frame, move, turn in zip(frames, moves, turns, strict=True):
            pose = Rotation.from_rotvec(turn, degrees=True).as_matrix() @ (
                np.eye(3) - np.outer(move, (0, 0, 1 / distance))
            )
            place = LENS @ pose @ np.linalg.inv(LENS) @ [[1, 0, x], [0, 1, y], [0, 0, 1]]
            seen = warp(card, np.linalg.inv(place), output_shape=SIZE, clip=False)
            frame[:] = frame * (1 - seen[..., 3:]) + seen[..., :3]
    return frames.round().astype(np.uint8)


def path(count, step, turn=(0, 0, 0), shake=1.0):
    """Moves and turns that grow evenly but for some shake, and are zero in the middle."""
    rng, times = np.random.default_rng(0), np.arange(count)[:, None] - count // 2
    jolts = shake * rng.uniform(-1, 1, (2, count, 3)) * (times != 0)
    return times * step + jolts[0] * np.linalg.norm(step) * (0.3, 0.2, 0), times * turn + jolts[1]


def filmed(file, frames, rotation=0, **options):
    with av.open(str(file), "w", options=options) as container:
        stream = container.add_stream("libx264rgb", 30, options={"crf": "0", "preset": "ultrafast"})
        codec = stream.codec_context
        (codec.height, codec.width), codec.pix_fmt = frames.shape[1:3], "rgb24"
        stream.set_display_rotation(rotation)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame))))
        container.mux(stream.encode())
    return file


def saved(folder, frames):
    for k, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"IMG_{k + 1:04}.png", compress_level=1)
    return folder


def worst_miss(field):
    """The pixels by which points miss the places that pure parallax gives them, in the worst view."""
    views = np.array([view for view in np.ndindex(field.grid) if view != field.centre])
    return fit_positions(Tracker(field.picture, field.centre).follow(views)).errors().max()


def kinds(field):
    return {note.kind for note in field.notes}


@pytest.fixture(scope="module")
def shaken():
    return photograph(*path(25, (0.015, 0, 0)))


@pytest.fixture(scope="module")
def steady():
    return photograph(*path(9, (0.04, 0, 0), shake=0))


@pytest.mark.parametrize(("name", "rotation"), [("a.mp4", 0), ("A.MOV", 90), ("a.mkv", 0), ("a.mp4", 180)])
def test_a_film_opens_upright_and_rectified_to_its_middle_view(tmp_path, shaken, name, rotation):
    file = filmed(tmp_path / name, np.rot90(shaken, -rotation // 90, (1, 2)), rotation)
    field = lfseg.read(file)
    assert field.shape == (1, 17, *SIZE)
    np.testing.assert_array_equal(field.views[0, 8], shaken[field.metadata["frames"][0][8]])
    assert worst_miss(field) < 0.2 < 0.4 < worst_miss(lfseg.read(file, rectify=False))


def test_a_film_from_right_to_left_has_near_things_near(tmp_path, shaken):
    field = lfseg.read(filmed(tmp_path / "a.mp4", shaken[::-1]))
    disparity = lfseg.estimate_disparity(field)[field.centre]
    wall, back, middle, front = (
        np.median(disparity[y : y + 20, x : x + 20]) for y, x in ((125, 165), (30, 35), (50, 150), (110, 80))
    )
    # Disparity is linear in the inverse of distance.
    np.testing.assert_allclose(np.subtract((back, middle), wall) / (front - wall), (5 / 14, 5 / 7), atol=0.05)
    assert front > wall
    assert not field.metadata["doubt"]


def test_rectified_input_is_unchanged(tmp_path, steady):
    for source in (saved(tmp_path, steady), filmed(tmp_path / "a.mp4", steady)):
        field = lfseg.read(source)
        np.testing.assert_array_equal(field.views[0], steady)
        assert "rectified" not in kinds(field)


def test_blurred_frames_and_a_pause_are_passed_over(tmp_path, shaken):
    frames = np.concatenate([shaken[[0] * 12], shaken])
    frames[13::2] = ndimage.uniform_filter1d(frames[13::2], 4, axis=2)
    (chosen,) = lfseg.read(filmed(tmp_path / "a.mp4", frames), frames=7).metadata["frames"]
    assert sum(number <= 12 for number in chosen) <= 1
    assert not any(number % 2 for number in chosen if number > 12)


def test_stretch_and_frames_overrule_the_choice(tmp_path, shaken, capsys):
    file = filmed(tmp_path / "a.mp4", shaken)
    for source in (file, saved(tmp_path, shaken)):
        (chosen,) = lfseg.read(source, stretch=(4, 16), frames=5).metadata["frames"]
        assert len(chosen) == 5
        assert 4 <= chosen[0] <= 6 < 14 <= chosen[-1] <= 16
        assert lfseg.read(source, frames=[2, 11, 20]).metadata["frames"] == [[2, 11, 20]]
    main(["info", str(file), "--frames", "3,9,15"])
    assert "from 3 to 15, with 9 in the middle" in " ".join(capsys.readouterr().out.split())
    for options in (
        {"stretch": (9, 3)},
        {"stretch": (0, 25)},
        {"frames": 1},
        {"frames": [3]},
        {"frames": [1, 99]},
    ):
        with pytest.raises(InputError, match=next(iter(options))):
            lfseg.read(file, **options)


@pytest.mark.parametrize(
    ("step", "turn"), [((0.04, 0, 0), (0, 0, 0)), ((0.04, 0, 0.012), (0, 0, 0)), ((0.05, 0, 0), (0, 1, 0))]
)
def test_a_burst_on_a_straight_slanted_or_curved_path(tmp_path, step, turn):
    field = lfseg.read(saved(tmp_path, photograph(*path(8, step, turn))))
    assert field.grid == (1, 8)
    assert "rectified" in kinds(field)
    assert worst_miss(field) < 0.2


def test_a_burst_that_leaves_its_middle_photo_behind_is_cut_short(tmp_path):
    field = lfseg.read(saved(tmp_path, photograph(*path(31, (0.4, 0, 0)))))
    assert 3 <= field.grid[1] < 31
    assert "left_out" in kinds(field)


@pytest.mark.parametrize("degrees", [0, 0.3, -0.3])
def test_a_stereo_pair_is_rectified_if_one_camera_is_rolled(tmp_path, degrees):
    pair = photograph([(-0.1, 0, 0), (0, 0, 0)], [(0, 0, degrees), (0, 0, 0)])
    field = lfseg.read(saved(tmp_path, pair))
    assert bool(field.source.warps) == bool(degrees)
    assert worst_miss(field) < 0.1


def test_a_rig_finds_its_grid_and_its_uneven_positions(tmp_path):
    rng = np.random.default_rng(1)
    positions = np.indices((3, 3)).reshape(2, 9).T - 1 + rng.uniform(-0.2, 0.2, (9, 2))
    positions -= positions[4]
    turns = rng.uniform(-2, 2, (9, 3)) * (np.arange(9) != 4)[:, None]
    field = lfseg.read(
        saved(tmp_path, photograph(np.pad(0.15 * positions[:, ::-1], ((0, 0), (0, 1))), turns))
    )
    assert field.grid == (3, 3)
    found = field.positions.reshape(9, 2)
    np.testing.assert_allclose(found * np.abs(positions).sum() / np.abs(found).sum(), positions, atol=0.05)


@pytest.mark.parametrize(
    ("step", "turn", "cause"),
    [((0, 0, 0), (0, 1.2, 0), "pans on the spot"), ((0, 0, 0.04), (0, 0, 0), "moves forward")],
)
def test_a_pan_or_a_walk_forward_is_refused_with_its_cause(tmp_path, step, turn, cause):
    frames = photograph(*path(13, step, turn))
    for source in (saved(tmp_path, frames), filmed(tmp_path / "a.mp4", frames)):
        with pytest.raises(FormatError, match=cause):
            lfseg.read(source)
    assert np.array_equal(np.sort(lfseg.read(tmp_path, rectify=False).views, None), np.sort(frames, None))


def test_a_long_pan_is_not_taken_for_a_walk(tmp_path):
    frames = photograph(*path(45, (0, 0, 0), (0, 1, 0), shake=0.3))
    with pytest.raises(FormatError, match="pans on the spot"):
        lfseg.read(filmed(tmp_path / "a.mp4", frames))


def test_a_still_blank_or_single_frame_film_is_refused(tmp_path, steady):
    for frames, cause in (
        (steady[[0] * 8], "stands still"),
        (0 * steady, "blank"),
        (steady[:1], "two frames"),
    ):
        with pytest.raises(FormatError, match=cause):
            lfseg.read(filmed(tmp_path / "a.mp4", frames))


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})]
)
def test_a_cut_off_film_is_refused(tmp_path, shaken, name, options):
    whole = filmed(tmp_path / name, shaken, **options).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(FormatError, match="cut off"):
        lfseg.read(tmp_path / name)


def test_a_film_past_the_limit_or_without_the_extra_is_refused(tmp_path, steady, monkeypatch):
    file = filmed(tmp_path / "a.mp4", steady)
    monkeypatch.setattr(film, "MAX_FRAMES", 8)
    with pytest.raises(LimitError, match="over 8 frames"):
        lfseg.read(file)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(FormatError, match=r"napari-lfseg\[video\]"):
        lfseg.read(file)


def test_real_captures(data):
    field = lfseg.read(data / "video/good_input.mp4")
    assert field.shape == (1, 17, 850, 478)
    assert np.abs(field.offsets).max() < 1
    assert "rectified" in kinds(lfseg.read(data / "linear_1xN/Banana"))
    for name in ("camera_array/Dolls", "middlebury/Books", "plenopticam/desk_crop", "mit_synthetic/Dice"):
        assert "rectified" not in kinds(lfseg.read(data / name))
