import json
import zipfile

import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image

import lfseg
from lfseg import FormatError, LimitError
from lfseg.cli.main import main
from lfseg.project.dataset import run_dataset
from lfseg.samples import render_scene

CORNERS = [
    ["top_left", "Top", "topRight"],
    ["left", "center", "right"],
    ["bottom-left", "bottom", "bottomright"],
]


def save(folder, pictures):
    for name, picture in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / f"{name}.png", compress_level=0)
    return folder


def warnings(field):
    return [note.kind for note in field.notes if note.is_warning]


@pytest.fixture
def views(scene):
    return scene.views[1:4, 1:4]


@pytest.mark.parametrize(
    "name",
    [
        lambda row, col: f"y{row - 1}x{col - 1}",
        lambda row, col: f"{row - 1}_{col - 1:+}",
        lambda row, col: f"view-{row - 1}-{col - 1}",
        lambda row, col: f"cam-{row * 3 + col}",
        lambda row, col: f"y{(row - 1) / 3:.2f}_x{col / 2:g}",
        lambda row, col: f"y={row * 12.5:.0f}mm x={col * 12.5 - 20:.0f}mm",
        lambda row, col: f"lf_{row + 1}.{col + 1}",
        lambda row, col: f"out_0{row}_0{col}_-{381 - row * 8 + col / 7:.4f}_{col * 9 + row / 3:.4f}_",
        lambda row, col: f"row{row}/{col}",
        lambda row, col: f"cam{row * 3 + col:02}/image",
        lambda row, col: f"Camera {row * 3 + col}/IMG_{(row * 3 + col) * 3571 % 1000}",
        lambda row, col: f"{row}_{col}/rgb",
        lambda row, col: f"rig_{CORNERS[row][col]}",
        lambda row, col: f"{CORNERS[row][col]}/photo",
    ],
)
def test_names_and_folders_give_the_grid(tmp_path, views, name):
    field = lfseg.read(save(tmp_path, {name(*at): views[at] for at in np.ndindex(3, 3)}))
    np.testing.assert_array_equal(field.views, views)
    assert warnings(field) == []


@pytest.mark.parametrize(
    "name",
    [
        "take_{frame:05}_{camera:02}",
        "{camera}_{frame:03}",
        "cam{camera}_frame{frame}",
        "{frame}_{row}_{col}",
        "r{row}_c{col}_{frame}",
        "cam{camera}/{frame:04}",
        "frame{frame}/{row}_{col}",
        "{frame:03}/{camera}",
        "{camera:02}/{frame}",
        "{position}_{frame}",
    ],
)
def test_frames_of_a_rig_open_one_at_a_time(tmp_path, views, name):
    takes = {frame: views + np.uint8(frame) * (views < 200) for frame in range(4, 8)}
    pictures = {
        name.format(frame=frame, camera=3 * row + col, row=row, col=col, position=CORNERS[row][col]): take[
            row, col
        ]
        for frame, take in takes.items()
        for row, col in np.ndindex(3, 3)
    }
    folder = save(tmp_path / "rig", pictures)
    field = lfseg.read(folder)
    np.testing.assert_array_equal(field.views, takes[4])
    assert warnings(field) == ["left_out"]
    np.testing.assert_array_equal(lfseg.read(folder, frame=6).views, takes[6])
    paths = lfseg.io.rig_frames(folder)
    assert [path.name for path in paths] == ["rig@4", "rig@5", "rig@6", "rig@7"]
    np.testing.assert_array_equal(lfseg.read(tmp_path / "rig@7").views, takes[7])


def test_a_grid_that_is_not_square_is_no_series_of_frames(tmp_path, scene):
    save(tmp_path, {f"{row:03}_{col}": scene.views[row, col] for row, col in np.ndindex(3, 5)})
    assert (lfseg.read(tmp_path).grid, lfseg.io.rig_frames(tmp_path)) == ((3, 5), {})


ROWS, COLS = np.indices((5, 5)) - 2
GAPS = {
    "cross": (ROWS == 0) | (COLS == 0),
    "star": (ROWS * COLS == 0) | (abs(ROWS) == abs(COLS)),
    "first": 5 * ROWS + COLS > -12,
    "last": 5 * ROWS + COLS < 12,
    "middle": (ROWS != 0) | (COLS != 0),
    "hexagon": ((abs(ROWS) == 2) & (abs(COLS) == 1)) | ((ROWS == 0) & (COLS % 2 == 0)),
}


@pytest.mark.parametrize("pattern", GAPS)
@pytest.mark.parametrize("name", ["lf_{row}_{col}", "1{row}0{col}", "input_Cam{index:03}", "{turn}"])
def test_a_grid_with_gaps_opens_and_says_what_is_missing(tmp_path, scene, pattern, name):
    there = GAPS[pattern]
    places = np.argwhere(there)
    pictures = {
        name.format(row=row, col=col, index=5 * row + col, turn=turn): scene.views[row, col]
        for turn, (row, col) in enumerate(places)
    }
    field = lfseg.read(save(tmp_path, pictures))
    np.testing.assert_array_equal(field.views[~field.missing], scene.views[there])
    np.testing.assert_array_equal(field.missing[field.missing.sum(1) < 5], ~there[there.any(1)])
    assert "missing" in warnings(field)
    found = lfseg.estimate_view_disparity(field)
    assert (np.abs(found - scene.disparity[(1, 2) if pattern == "middle" else (2, 2)]) > 0.2).mean() < 0.08


def test_a_folder_of_captures_is_not_taken_for_the_largest(tmp_path, scene):
    for name, views in ("desk", scene.views[:3, :3]), ("garden", scene.views):
        lfseg.io.write_views(tmp_path / name, views)
    with pytest.raises(FormatError, match="no single light field, but desk, garden"):
        lfseg.read(tmp_path)


def test_missing_views_get_no_labels(tmp_path, scene):
    there = GAPS["cross"]
    project = lfseg.Project(scene.views * there[..., None, None, None])
    project.pick((2, 2, 48, 48), 5)
    project.save(tmp_path / "a.lfseg")
    for each in (project, lfseg.Project.open(tmp_path / "a.lfseg")):
        np.testing.assert_array_equal(each.hierarchy.labels(5).any(axis=(2, 3)), there)
        np.testing.assert_array_equal(each.objects.any(axis=(2, 3)), there)


def test_the_command_marks_missing_views_in_the_order_of_the_files(tmp_path, scene):
    save(
        tmp_path / "in",
        {f"{4 - row}_{col}": scene.views[row, col] for row, col in np.argwhere(GAPS["first"])},
    )
    for kind in ("labels", "disparity", "views"):
        assert main(["export", str(tmp_path / "in"), kind, "-o", str(tmp_path / f"{kind}.npy")]) == 0
        assert json.loads((tmp_path / f"{kind}.npy.json").read_text())["lfseg"]["missing"] == [[4, 0]]
    assert np.argwhere(~np.load(tmp_path / "labels.npy").any(axis=(2, 3))).tolist() == [[4, 0]]


def test_frames_run_as_a_dataset(tmp_path, views):
    pictures = {f"cam{camera}/{frame}": views[1, camera] + frame for camera, frame in np.ndindex(3, 2)}
    rig = save(tmp_path / "rig.1", pictures)

    def run():
        return {each.output.name: each.status for each in run_dataset(copy, [rig], tmp_path / "out", ".npy")}

    assert run() == {"rig.1@0.npy": "done", "rig.1@1.npy": "done"}
    np.testing.assert_array_equal(np.load(tmp_path / "out/rig.1@1.npy"), views[1:2] + 1)
    save(rig, {"cam0/1": views[1, 0]})
    assert run() == {"rig.1@0.npy": "skipped", "rig.1@1.npy": "done"}
    assert main(["depth", str(rig), "-o", str(tmp_path / "depth")]) == 0
    assert sorted(file.name for file in (tmp_path / "depth").glob("*.npy")) == list(run())


def copy(source, output, progress):
    np.save(output, lfseg.read(source).views)


def test_a_stated_grid_shows_a_lost_row_and_keeps_its_centre(tmp_path, scene):
    save(tmp_path / "desk_5x5", {f"{at}": scene.views[divmod(at, 5)] for at in range(5, 25)})
    np.testing.assert_array_equal(lfseg.read(tmp_path / "desk_5x5").missing, ROWS == -2)


@pytest.mark.parametrize("name", ["{side}/{frame:04}", "{side}_{frame}", "{frame}_{side}"])
def test_a_stereo_rig(tmp_path, views, name):
    sides = {"left": views[1, 0], "right": views[1, 2]}
    save(tmp_path, {name.format(side=side, frame=frame): sides[side] for side in sides for frame in range(3)})
    np.testing.assert_array_equal(lfseg.read(tmp_path, frame=2).views, views[1:2, ::2])


def test_numbered_scenes_are_no_rig(tmp_path, views):
    save(tmp_path, {f"collection_{n}/{row}_{col}": views[row, col] for n, row, col in np.ndindex(2, 3, 3)})
    with pytest.raises(FormatError, match="no single light field"):
        lfseg.read(tmp_path)


def test_black_views_of_an_array_are_missing(tmp_path, scene):
    np.save(tmp_path / "a.npy", scene.views * GAPS["star"][..., None, None, None])
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.npy").missing, ~GAPS["star"])


def test_pictures_that_look_like_views_are_not_left_out_in_silence(tmp_path, views):
    pictures = {f"view_{row}_{col}": views[row, col] for row, col in np.ndindex(3, 3)}
    save(tmp_path, pictures | {"view_1_1 (2)": views[1, 1], "mask_1": views[1, 1], "logo2": views[1, 1, :9]})
    (note,) = [note for note in lfseg.read(tmp_path).notes if note.is_warning]
    assert (note.kind, note.text[-19:]) == ("left_out", ": view_1_1 (2).png.")


def test_a_zip_of_a_folder_opens_with_its_truth(tmp_path, scene, views):
    folder = save(tmp_path / "a", {f"{row}_{col}": views[row, col] for row, col in np.ndindex(3, 3)})
    for row, col in np.ndindex(3, 3):
        np.save(folder / f"{row}_{col}_label.npy", scene.labels[row + 1, col + 1])
    with zipfile.ZipFile(tmp_path / "desk.ZIP", "w") as archive:
        archive.writestr("__MACOSX/._0_0.png", "junk")
        for file in folder.iterdir():
            archive.write(file, f"set\\desk\\{file.name}")
    field = lfseg.read(tmp_path / "desk.ZIP")
    np.testing.assert_array_equal(field.views, views)
    np.testing.assert_array_equal(field.true_labels, scene.labels[1:4, 1:4])
    assert (field.name, field.source.paths) == ("desk", [tmp_path / "desk.ZIP"])


@pytest.mark.parametrize(
    ("name", "size", "error", "cause"),
    [
        ("../0.png", 4, FormatError, "outside itself"),
        ("/0.png", 4, FormatError, "outside itself"),
        ("a\\..\\..\\0.png", 4, FormatError, "outside itself"),
        ("0.png", 1 << 30, LimitError, "would unpack to 1.1 GB"),
        ("0.png", 4, FormatError, r"a.zip.0\.png is not a picture"),
    ],
)
def test_a_bad_zip_is_refused_with_the_cause(tmp_path, name, size, error, cause):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, "junk")
        archive.filelist[0].file_size = size
    with pytest.raises(error, match=cause):
        lfseg.read(tmp_path / "a.zip")


@pytest.mark.parametrize("names", [("lfr", "lfg", "lfb"), ("R", "G", "B"), ("red_lf", "green_lf", "blue_lf")])
def test_an_array_for_each_colour(tmp_path, views, names):
    scipy.io.savemat(tmp_path / "a.mat", dict(zip(names, np.moveaxis(views, 4, 0), strict=True)))
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.mat").views, views)


def stains(scene, count):
    grey = scene.views.mean(-1)
    return np.stack([10 * grey * (scene.labels != k if k else 1) for k in range(count)], -1).astype(np.uint16)


@pytest.mark.parametrize("count", [1, 2, 4, 6])
@pytest.mark.parametrize("axes", ["rcyxk", "rckyx", "nyxk", "nkyx", "1nyxk"])
def test_any_number_of_channels_on_any_usual_axes(tmp_path, scene, count, axes):
    views = stains(scene, count)
    array = np.moveaxis(views, 4, 2) if "ky" in axes else views
    array = array.reshape(*[1] * ("1" in axes), 25, *array.shape[2:]) if "n" in axes else array
    np.save(tmp_path / "a.npy", array)
    field = lfseg.read(tmp_path / "a.npy")
    np.testing.assert_array_equal(field.views, views)
    assert field.weights is None


def test_channels_can_be_chosen_from_a_tiff_for_each_view(tmp_path, scene):
    views = stains(scene, 5)[1:4, 1:4]
    for row, col in np.ndindex(3, 3):
        tifffile.imwrite(tmp_path / f"{row}_{col}.tif", np.moveaxis(views[row, col], 2, 0), imagej=True)
    np.testing.assert_array_equal(lfseg.read(tmp_path, channels=(3, 0)).views, views[..., [3, 0]])
    with pytest.raises(lfseg.InputError, match="0 to 4"):
        lfseg.read(tmp_path, channels=5)


def test_basiclfsr_keeps_its_mosaic_transposed(tmp_path, scene):
    import h5py

    grey = (scene.views[..., 1] / 255).astype(np.float32)
    mosaic = grey.transpose(0, 2, 1, 3).reshape(480, 640).T
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["Hr_SAI_y"], file["Lr_SAI_y"], file["Sr_SAI_cbcr"] = mosaic, mosaic[::2, ::2], [mosaic, mosaic]
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.h5").views[..., 0], grey)


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.h5", "a.png", "folder"])
@pytest.mark.parametrize("shape", [(33, 33, 27, 28, 1), (12, 12, 3, 3, 2), (2, 1, 9, 40, 4), (2, 2, 5, 8, 7)])
def test_our_own_views_state_their_axes(tmp_path, name, shape):
    if (name == "a.png" and shape[4] > 4) or (name == "folder" and shape[0] > 12):
        return pytest.skip("a PNG has at most four channels, and a thousand files are slow")
    views = np.random.default_rng(0).integers(9, 999, shape, np.uint16)
    views[..., -1] |= 1023 * (shape[4] == 4)
    lfseg.io.write_views(tmp_path / name, lfseg.LightField(views, channels=range(shape[4])))
    np.testing.assert_array_equal(lfseg.read(tmp_path / name).views, views)


def test_the_ids_of_each_view_are_read_and_a_disparity_of_the_wrong_sign_is_turned(tmp_path, scene, views):
    labels = scene.labels[1:4, 1:4].astype(np.uint8)
    for index, at in enumerate(np.ndindex(3, 3)):
        ids = labels[at].repeat(2, 0).repeat(2, 1)
        save(tmp_path, {f"input_Cam{index:03}": views[at], f"objectids_highres_Cam{index:03}": ids})
    for sign in (1, -1):
        np.save(tmp_path / "gt_disparity.npy", sign * scene.disparity[2, 2])
        field = lfseg.read(tmp_path)
        np.testing.assert_array_equal(field.true_labels, labels)
        np.testing.assert_array_equal(field.true_disparity, scene.disparity[2, 2])
        assert len(warnings(field)) == (sign < 0)


@pytest.mark.parametrize(
    "name",
    ["IMG_20240301_12{1:02d}{2:02d}.png", "2024-03-01 at 12.{1:02d}.{2:02d}.png", "pi{0:02d}/capture.png"],
)
def test_views_named_by_their_time_or_their_computer(tmp_path, name):
    views = render_scene(4, (3, 3), (48, 64), objects=5).views
    for at, second in enumerate([50, 52, 54, 58, 60, 62, 70, 72, 74]):
        path = tmp_path / name.format(at, *divmod(second, 60))
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(views[divmod(at, 3)]).save(path)
    np.testing.assert_array_equal(lfseg.read(tmp_path).views, views)


@pytest.mark.parametrize(("level", "noise"), [(4, 3), (16, 1.5)])
def test_a_dead_camera_that_gives_noise_is_missing_and_a_dim_one_is_not(level, noise):
    views = render_scene(4, (3, 3), (96, 128), objects=5).views.copy()
    views[0, 1] = np.random.default_rng(0).normal(level, noise, views.shape[2:]).clip(0)
    views[2, 2] //= 8
    assert np.argwhere(lfseg.LightField(views).missing).tolist() == [[0, 1]]
