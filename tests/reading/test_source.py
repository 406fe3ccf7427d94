"""A Source is a plain value that says all, and its map takes results to the files and back."""

import dataclasses
import json
import zipfile

import numpy as np
import psutil
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial.transform import Rotation

import lfseg
from lfseg import Source, io
from lfseg.reading import archives, arranging, single_image
from lfseg.samples import render_scene


def save(folder, views, **options):
    folder.mkdir(exist_ok=True)
    for row, col in np.ndindex(views.shape[:2]):
        Image.fromarray(views[row, col]).save(folder / f"{row}_{col}.png", compress_level=0, **options)
    return folder


def overlap(found, truth):
    return np.mean(
        [
            ((found == k) & (truth == k)).sum() / ((found == k) | (truth == k)).sum()
            for k in np.unique(truth)[1:]
        ]
    )


@pytest.fixture(scope="module")
def burst(tmp_path_factory):
    """The folder of five photos that are each turned by a degree or so, the photos, and their labels."""
    scene = render_scene(8, grid=(1, 5), size=(160, 208), objects=4, disparity=(1, 7))
    lens, rng = np.array([[208, 0, 79.5], [0, 208, 103.5], [0, 0, 1]]), np.random.default_rng(8)
    photos, labels = np.array(scene.views), np.array(scene.labels)
    for col in (0, 1, 3, 4):
        turn = lens @ Rotation.from_rotvec(rng.normal(size=3), degrees=True).as_matrix() @ np.linalg.inv(lens)
        at = np.tensordot(turn, [*np.indices((160, 208)), np.ones((160, 208))], 1)
        for plane, order in [(labels[0, col], 0), *((photos[0, col, ..., k], 1) for k in range(3))]:
            plane[:] = ndimage.map_coordinates(plane.copy(), at[:2] / at[2], order=order, mode="nearest")
    return save(tmp_path_factory.mktemp("burst"), photos), photos, labels


@pytest.mark.parametrize("kind", ["folder", "array", "mosaic", "lenslet", "burst"])
def test_a_source_survives_json_and_is_read_without_a_guess(tmp_path, scene, burst, monkeypatch, kind):
    views, path = scene.views[1:4, 1:4][::-1], tmp_path / "a.npy"
    if kind in ("folder", "burst"):
        path = save(tmp_path, views) if kind == "folder" else burst[0]
    elif kind == "array":
        np.save(path, np.moveaxis(views, 4, 2))
    else:
        image = views.transpose((0, 2, 1, 3, 4) if kind == "mosaic" else (2, 0, 3, 1, 4))
        np.save(path, np.pad(image.reshape(288, 384, 3), ((0, 2), (0, 1), (0, 0)), "edge"))
    options = {"crop": (2, 4, 80, 100), "shrink": 2} | (
        {"grid": (3, 3)} if kind in ("mosaic", "lenslet") else {}
    )
    source, field = lfseg.inspect(path, **options), lfseg.read(path, **options)
    assert source == field.source and source.shape == field.shape and len({source, field.source}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        source.shrink = 1
    text = json.dumps(source.to_json())
    again = dataclasses.replace(Source.from_json(json.loads(text)), path=path)
    assert (again, again.notes) == (source, source.notes) and str(path.parent) not in text
    monkeypatch.delattr("lfseg.geometry.tracking.Tracker.follow")
    monkeypatch.delattr(arranging, "rectified")
    monkeypatch.delattr(single_image, "infer_layout")
    np.testing.assert_array_equal(lfseg.read(again).views, field.views)
    with pytest.raises(lfseg.InputError, match="takes no options"):
        lfseg.read(source, shrink=2)


def test_a_source_notices_that_its_files_changed(tmp_path, scene):
    np.save(tmp_path / "a.npy", scene.views)
    source = lfseg.inspect(tmp_path / "a.npy", order="as-stored")
    np.save(tmp_path / "a.npy", scene.views[:, :, :50])
    with pytest.raises(lfseg.FormatError, match="not as they were found"):
        lfseg.read(source)


@pytest.mark.parametrize("seed", range(12))
def test_maps_go_out_on_the_files_and_come_back(tmp_path, seed):
    """Each pixel of the files holds its own number, so the views themselves show where a map belongs."""
    rng = np.random.default_rng(seed)
    stored = np.arange(4 * 5 * 21 * 26, dtype=np.float32).reshape(4, 5, 21, 26) + 1
    np.save(tmp_path / "a.npy", stored[..., None])
    steps = [step for step in ("snake-rows", "transpose", "flip-rows", "flip-cols") if rng.random() < 0.5]
    central, crop, shrink = rng.choice([None, 2, 3]), [None, (3, 2, 16, 19)][seed % 2], seed % 3 + 1
    order = ",".join(steps) or "as-stored"
    source = lfseg.inspect(tmp_path / "a.npy", order=order, central=central, crop=crop, shrink=shrink)
    assert source.swapped().swapped() == source
    assert np.array_equal(source.swapped().views, source.views[::-1, ::-1])
    field = lfseg.read(source)
    values = field.views[..., 0]
    assert np.abs(io.from_files(stored, field) - values).max() <= 27 * (shrink == 2) / 2
    np.testing.assert_allclose(io.from_files(stored, field, "matte"), values)
    out = np.asarray(io.to_files(values, field, "depth"))
    assert np.isfinite(out[0, 0]).sum() == np.prod(source.area[2:])
    kept = stored.reshape(20, 21, 26)[np.sort(source.views, axis=None)].reshape(out.shape)
    assert np.nanmax(np.abs(out - kept)) <= 27 * (shrink - 1) * 1.5
    np.testing.assert_array_equal(io.to_files(values, field, "disparity"), out * shrink)
    for kind in ("labels", "disparity"):
        np.testing.assert_allclose(io.from_files(io.to_files(values, field, kind), field, kind), values, 1e-6)


@pytest.mark.parametrize("tag", range(1, 9))
def test_names_and_orientation_tags_lie_on_the_grid_of_the_files(tmp_path, scene, tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    views = scene.views[:2, :3, :40, :50]
    stored = np.array([[io.as_stored(view, tag) for view in row] for row in views])
    field = lfseg.read(save(tmp_path, stored, exif=exif), order="transpose,flip-rows")
    np.testing.assert_array_equal(io.to_files(field.views, field), views)
    assert field.source.names.tolist() == [[f"{row}_{col}.png" for col in range(3)] for row in range(2)]
    assert field.source.orientations.tolist() == [[tag] * 3] * 2
    if tag > 4:  # a map from a tool that ignores the tags
        np.testing.assert_array_equal(io.from_files(stored, field), field.views)


@pytest.mark.parametrize("ending", [".png", ".png.png"])
def test_masks_that_are_named_after_the_photos_find_them(tmp_path, burst, ending):
    field = lfseg.read(burst[0], frames=[4, 2, 1])
    for col in range(5):
        Image.fromarray(np.full((160, 208), col + 1, np.uint8)).save(tmp_path / f"0_{col}{ending}")
    assert io.read_labels(tmp_path, field=field)[0, :, 9, 9].tolist() == [
        [5, 3, 2][at] for at in field.source.views[0]
    ]
    assert [io.view_named(field, tmp_path / f"0_{col}{ending}") for col in (1, 3)] == [(0, 2), None]


@pytest.mark.parametrize(("col", "options"), [(0, {}), (2, {}), (3, {"shrink": 2})])
def test_a_mask_on_any_photo_of_a_burst_reaches_the_others(tmp_path, burst, col, options):
    folder, _, labels = burst
    field = lfseg.read(folder, **options)
    assert field.source.warps
    Image.fromarray(labels[0, col].astype(np.uint8)).save(tmp_path / "mask.png")
    view = io.view_from_input(field, (0, col))
    carried = lfseg.propagate_labels(field, io.read_labels(tmp_path / "mask.png", view, field), view=view)
    assert overlap(np.asarray(io.to_files(carried, field)), labels) > (0.85 if options else 0.9)


def test_labels_may_lie_on_the_photos_of_a_burst_or_on_its_rectified_views(tmp_path, burst):
    field = lfseg.read(burst[0])
    own = np.asarray(io.from_files(burst[2], field))
    for saved in burst[2], own:
        np.save(tmp_path / "all.npy", saved)
        np.save(tmp_path / "one.npy", saved[0, 0])
        np.testing.assert_array_equal(io.read_labels(tmp_path / "all.npy", field=field), own)
        np.testing.assert_array_equal(io.read_labels(tmp_path / "one.npy", (0, 0), field), own[0, 0])


@pytest.mark.parametrize("on_file", [True, False])
def test_strokes_on_a_copy_of_a_photo_or_of_its_rectified_view(tmp_path, burst, on_file):
    field = lfseg.read(burst[0])
    picture, marks = (
        Image.fromarray(burst[1][0, 0] if on_file else field.views[0, 0]),
        Image.new("L", (208, 160)),
    )
    for label, (ink, line) in enumerate([("blue", (20, 30, 180, 50)), ("red", (40, 140, 150, 90))], 1):
        ImageDraw.Draw(picture).line(line, ink, 7)
        ImageDraw.Draw(marks).line(line, label, 7)
    picture.save(tmp_path / "a.png")
    wanted = io.from_files(np.array(marks), field, view=(0, 0)) if on_file else np.array(marks)
    for view in ((0, 0), field.views[0, 0]):
        assert overlap(io.read_labels(tmp_path / "a.png", view, field), wanted) > 0.9


def test_no_array_of_a_zip_is_mapped_when_its_folder_goes(tmp_path, scene, monkeypatch):
    np.save(tmp_path / "a.npy", scene.views)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.npy", "inside.npy")
    held, cleanup = [], archives.tempfile.TemporaryDirectory.cleanup

    def watched(folder):
        process = psutil.Process()
        held.append(
            [each.path for each in process.memory_maps() + process.open_files() if "inside" in each.path]
        )
        cleanup(folder)

    if not hasattr(psutil.Process, "memory_maps"):
        pytest.skip("this system does not list a process's maps")
    monkeypatch.setattr(archives.tempfile.TemporaryDirectory, "cleanup", watched)
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.zip").views, scene.views)
    assert held == [[]]


@pytest.mark.parametrize("kind", ["ideal", "moving"])
def test_aligned_views_keep_their_pixels(tmp_path, kind):
    size, objects = ((128, 160), 2) if kind == "ideal" else ((192, 256), 5)
    views = np.array(render_scene(9, grid=(5, 5), size=size, objects=objects, disparity=(-1, 1)).views)
    thing = ndimage.zoom(np.random.default_rng(0).integers(0, 255, (8, 8, 3)), (4, 4, 1), order=1)
    for turn, view in enumerate(np.ndindex(5, 5) if kind == "moving" else ()):
        views[view][60:92, 10 + 2 * turn : 42 + 2 * turn] = thing
    np.save(tmp_path / "a.npy", views)
    assert not lfseg.inspect(tmp_path / "a.npy").warps


@pytest.mark.parametrize(("pitch", "vignetting"), [(17, 1), (20, -1)])
def test_rectified_lenslets_keep_their_pixels_though_their_light_drifts(tmp_path, scene, pitch, vignetting):
    row, col, y, x = np.ogrid[:pitch, :pitch, -1:1:48j, -1:1:64j]
    off = np.hypot(row - (pitch - 1) / 2 - vignetting * y, col - (pitch - 1) / 2 - vignetting * x)
    views = np.uint16(100 + 50 * np.clip(pitch / 2 - 1 - off, 0, 1) * scene.views[2, 2, ::2, ::2].mean(-1))
    np.save(tmp_path / "a.npy", views.transpose(2, 0, 3, 1).reshape(48 * pitch, -1))
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.npy", order="as-stored").views[..., 0], views)


@pytest.mark.parametrize("filtered", [True, False])
def test_views_under_a_bayer_filter_are_averaged_to_grey(tmp_path, scene, filtered):
    grey = 4 * scene.views[1:4, 1:4].mean(-1, keepdims=True)
    gains = np.tile([[0.5, 1], [1, 0.6]] if filtered else [[1, 1], [1, 1]], (48, 64))[..., None]
    np.save(tmp_path / "a.npy", raw := np.uint16(grey * gains))
    field = lfseg.read(tmp_path / "a.npy")
    assert field.source.bayer == filtered == ("Bayer" in str(field.notes))
    assert np.median(np.abs(field.views / grey - gains.mean())) < 0.02
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.npy", channels=0).views, raw)


def test_a_name_does_not_overrule_the_pixels(tmp_path, scene):
    io.write_image(tmp_path / "rectified.png", np.vstack([np.hstack(row) for row in scene.views]))
    np.testing.assert_array_equal(lfseg.read(tmp_path / "rectified.png").views, scene.views)


@pytest.mark.parametrize("seed", [3, 6])
def test_lenses_that_each_see_one_band_leave_near_and_far_in_doubt(tmp_path, seed):
    positions = np.array([[(-0.5, -1), (-0.5, 1), (0, 0), (0.5, 1), (0.5, -1)]])
    views = render_scene(seed, (1, 5), (160, 208), objects=4, disparity=(1, 6), positions=positions).views
    np.save(tmp_path / "a.npy", views[0, range(5), ..., [2, 1, 0, 0, 1]])
    assert "near and far" in lfseg.read(tmp_path / "a.npy").metadata["doubt"]
