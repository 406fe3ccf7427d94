import json

import numpy as np
import pytest
from PIL import Image

import lfseg
from lfseg import OutputError, io
from lfseg.core.lazy import PerView
from lfseg.lightfield import DepthScale

FORMS = ["a.npy", "a.tif", "a.H5", "a.png", "folder"]
RNG = np.random.default_rng(0)


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("shape", [(3, 4, 9, 11), (1, 3, 5, 3), (1, 1, 6, 7), (9, 11)])
@pytest.mark.parametrize(("dtype", "top"), [(np.uint8, 255), (np.int64, 65535), (bool, 1)])
def test_labels_read_back_equal(tmp_path, name, shape, dtype, top):
    labels = RNG.integers(0, top + 1, shape).astype(dtype)
    lazy = PerView(shape, dtype, lambda row, col: labels[row, col]) if len(shape) == 4 else labels
    io.write_labels(tmp_path / name, lazy)
    found = io.read_labels(tmp_path / name)
    assert found.shape == shape
    np.testing.assert_array_equal(found, labels)


@pytest.mark.parametrize("name", FORMS)
def test_more_labels_than_a_png_holds_are_never_wrapped(tmp_path, name):
    labels = np.arange(65_000, 66_200, dtype=np.uint32).reshape(2, 2, 15, 20)
    if name in ("a.png", "folder"):
        with pytest.raises(OutputError, match="65,535"):
            io.write_labels(tmp_path / name, labels)
        assert names(tmp_path) == []
    else:
        io.write_labels(tmp_path / name, labels)
        np.testing.assert_array_equal(io.read_labels(tmp_path / name), labels)


@pytest.mark.parametrize("name", [*FORMS, "a.pfm"])
def test_disparity_reads_back_and_states_its_unit(tmp_path, name):
    disparity = RNG.normal(size=(9, 11) if name == "a.pfm" else (2, 3, 9, 11)).astype(np.float32)
    disparity[..., 0, 0] = np.nan
    io.write_disparity(tmp_path / name, disparity)
    np.testing.assert_allclose(io.read_disparity(tmp_path / name), disparity, atol=1e-4 * (name == "a.png"))
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"pixels per step" in written
    assert b"larger is nearer" in written


@pytest.mark.parametrize("name", ["a.pfm", "a.npy", "folder"])
def test_metres_are_never_taken_for_disparity(tmp_path, scene, name):
    field = lfseg.LightField(scene.views, depth_scale=DepthScale(20, 5))
    io.write_disparity(tmp_path / name, scene.disparity[2, 2], depth_scale=field.depth_scale)
    np.testing.assert_allclose(io.read_disparity(tmp_path / name, field), scene.disparity[2, 2], atol=1e-5)
    with pytest.raises(lfseg.FormatError, match="metres"):
        io.read_disparity(tmp_path / name)


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("shape", [(3, 4, 9, 11, 3), (3, 3, 9, 11, 1), (1, 5, 9, 11, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_views_read_back_equal(tmp_path, name, shape, dtype):
    field = lfseg.LightField((RNG.random(shape) * 255).astype(dtype), linear=True)
    if (name, dtype) == ("a.png", np.float32):
        with pytest.raises(OutputError, match="float32"):
            io.write_views(tmp_path / name, field)
        return
    io.write_views(tmp_path / name, field)
    found = lfseg.read(tmp_path / name)
    np.testing.assert_array_equal(found.views, field.views, strict=True)
    assert found.linear


@pytest.mark.parametrize("name", FORMS)
def test_nothing_is_replaced_unasked_or_by_a_failed_write(tmp_path, scene, name):
    def broken(row, col):
        if row == 4:
            raise OSError(28, "No space left on device")
        return scene.labels[0, 0]

    failing = PerView(scene.labels.shape, scene.labels.dtype, broken)
    with pytest.raises(OutputError, match="No space"):
        io.write_labels(tmp_path / "deep" / name, failing)
    assert names(tmp_path) == []
    io.write_labels(tmp_path / name, scene.labels)
    before = names(tmp_path)
    with pytest.raises(OutputError, match="exists"):
        io.write_labels(tmp_path / name, scene.labels + 1)
    with pytest.raises(OutputError, match="No space"):
        io.write_labels(tmp_path / name, failing, overwrite=True)
    assert names(tmp_path) == before
    np.testing.assert_array_equal(io.read_labels(tmp_path / name), scene.labels)


def test_overwriting_a_folder_removes_only_the_earlier_export(tmp_path, scene):
    io.write_labels(tmp_path, scene.labels)
    for name in ("thesis.txt", "labels_09_09.png"):
        (tmp_path / name).write_text("mine")
    io.write_labels(tmp_path, scene.labels[:1, :2], overwrite=True)
    kept = ["labels.lfseg.json", "labels_00_00.png", "labels_00_01.png", "labels_09_09.png", "thesis.txt"]
    assert names(tmp_path) == kept
    assert list(json.loads((tmp_path / kept[0]).read_text())["files"]) == kept[1:3]
    np.testing.assert_array_equal(io.read_labels(tmp_path), scene.labels[:1, :2])


def test_the_order_of_exported_views_is_inferred_again_once_they_are_renamed(tmp_path, scene):
    io.write_views(tmp_path / "a", scene.field)
    (tmp_path / "b").mkdir()
    (tmp_path / "a/views.lfseg.json").rename(tmp_path / "b/views.lfseg.json")
    for row, col in np.ndindex(5, 5):
        (tmp_path / f"a/view_{row:02}_{col:02}.png").rename(tmp_path / f"b/view_{4 - row:02}_{col:02}.png")
    np.testing.assert_array_equal(lfseg.read(tmp_path / "b").views, scene.views)


def test_a_file_never_replaces_a_folder(tmp_path, scene):
    (tmp_path / "a.npy" / "work").mkdir(parents=True)
    with pytest.raises(OutputError, match="is a folder"):
        io.write_labels(tmp_path / "a.npy", scene.labels, overwrite=True)
    assert names(tmp_path) == ["a.npy", "a.npy/work"]


def test_confidence_is_never_taken_for_disparity(tmp_path):
    confidence = RNG.random((2, 2, 5, 6), np.float32)
    io.write_confidence(tmp_path / "a.npy", confidence)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), confidence)
    with pytest.raises(lfseg.FormatError, match="holds confidence"):
        io.read_disparity(tmp_path / "a.npy")


def test_an_unknown_suffix_is_refused(tmp_path, scene):
    with pytest.raises(OutputError, match=r"\.npy"):
        io.write_labels(tmp_path / "a.jpg", scene.labels)


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.BMP"])
def test_a_float_picture_is_written_in_8_bits(tmp_path, scene, name):
    io.write_image(tmp_path / name, scene.views[0, 0] / 255)
    np.testing.assert_array_equal(Image.open(tmp_path / name), scene.views[0, 0])


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
@pytest.mark.parametrize("rows", [1, 5])
def test_an_animation_loops_through_the_views(tmp_path, scene, name, rows):
    io.write_animation(tmp_path / name, scene.views[:rows])
    with Image.open(tmp_path / name) as image:
        assert image.n_frames >= 8
        assert image.info["loop"] == 0
        errors = np.abs(np.asarray(image.convert("RGB"), int) - scene.views[:rows]).mean(axis=(2, 3, 4))
    assert np.unravel_index(errors.argmin(), errors.shape) == (rows // 2, 4)


@pytest.mark.parametrize("rows", [1, 5])
def test_the_overview_draws_contours_only_between_regions(scene, rows):
    views, labels = np.zeros_like(scene.views[:rows]), scene.labels[:rows]
    drawn = [(io.overview(views, each) == (255, 221, 0)).all(axis=2) for each in (labels, labels * 0)]
    assert drawn[0][:290].any()
    assert drawn[0][-70:].any()
    assert not drawn[1].any()
    assert io.overview(views, labels, scene.disparity[:rows]).shape[1] == 2 * drawn[0].shape[1]


@pytest.mark.parametrize("radius", [0, 1, 4, 9])
def test_a_choke_takes_the_least_alpha_within_a_disc(radius):
    from scipy.ndimage import grey_erosion

    from lfseg.writing.cutouts import _eroded

    alpha, steps = np.random.default_rng(radius).random((23, 31), np.float32), np.arange(-radius, radius + 1)
    disc = np.hypot(steps[:, None], steps) <= radius
    assert np.array_equal(_eroded(alpha, radius), grey_erosion(alpha, footprint=disc))
