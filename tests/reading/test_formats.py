import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image, ImageOps, PngImagePlugin

import lfseg
from lfseg import FormatError
from lfseg.reading import files

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)


def loaded(path):
    entry = files.choose(path, files.open_file(path), "")
    values = files.load(path, entry)
    assert values.shape == entry.shape
    return values


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["RGB.png", "P.png", "RGB.tif", "L.tif", "P.tif", "RGB.webp", "RGB.jpg"])
def test_a_picture_is_turned_as_viewers_show_it(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PICTURE).convert(name.split(".")[0]).save(tmp_path / name, exif=exif, lossless=True)
    with (tmp_path / name).open("rb") as file, Image.open(file) as image:
        shown = ImageOps.exif_transpose(image).convert("L" if name[0] == "L" else "RGB")
    np.testing.assert_array_equal(loaded(tmp_path / name), shown)


def test_each_page_of_a_tiff_is_turned(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", [PICTURE] * 2, extratags=[(274, "H", 1, 6, False)])
    np.testing.assert_array_equal(loaded(tmp_path / "a.tif")[1], np.rot90(PICTURE, -1))


@pytest.mark.parametrize("packed", [False, True])
def test_a_png_may_hold_any_amount_of_text(tmp_path, packed):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "x" * 9_000_000, zip=packed)
    Image.fromarray(PICTURE[..., 0]).convert("P").save(tmp_path / "a.png", pnginfo=text)
    np.testing.assert_array_equal(loaded(tmp_path / "a.png")[..., 0], PICTURE[..., 0])
    np.testing.assert_array_equal(lfseg.io.read_labels(tmp_path / "a.png"), PICTURE[..., 0])


def test_an_hdf5_file_that_is_open_elsewhere_is_read(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["LF"] = PICTURE
        file.flush()
        np.testing.assert_array_equal(loaded(tmp_path / "a.h5"), PICTURE)
    script = "import h5py, sys; file = h5py.File(sys.argv[1], 'a'); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", script, tmp_path / "a.h5"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        np.testing.assert_array_equal(loaded(tmp_path / "a.h5"), PICTURE)


def test_an_unknown_hdf5_filter_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("LF", (2, 2, 8, 8), "u1", compression=32123, allow_unknown_filter=True)
    with pytest.raises(FormatError, match="filter 32123"):
        lfseg.read(tmp_path / "a.h5")


@pytest.mark.parametrize(("name", "shape"), [("a.MPO", (2, 6, 9, 3)), ("phone.jpg", (6, 9, 3))])
def test_only_a_stereo_file_has_views_in_its_further_frames(tmp_path, name, shape):
    image = Image.fromarray(PICTURE)
    image.save(tmp_path / name, "MPO", save_all=True, append_images=[image])
    assert loaded(tmp_path / name).shape == shape


def save_7_3(path, variables):
    def put(group, name, value):
        if isinstance(value, dict):
            inner = group.create_group(name)
            for field, each in value.items():
                put(inner, field, each)
        elif isinstance(value, str):
            group[name] = np.array([[ord(letter)] for letter in value], np.uint16)
            group[name].attrs["MATLAB_class"] = np.bytes_("char")
        elif (value := np.atleast_2d(value)).dtype == object:
            kept = group.file.require_group("#refs#")
            references = np.array([put(kept, f"{name}{at}", each).ref for at, each in enumerate(value.flat)])
            group.create_dataset(name, data=references.reshape(value.shape).T, dtype=h5py.ref_dtype)
        else:
            group[name] = value.T
        return group[name]

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)


@pytest.mark.parametrize("save", [scipy.io.savemat, save_7_3])
def test_a_cell_holds_views(tmp_path, save):
    views = PICTURE // np.arange(1, 7, dtype=np.uint8).reshape(2, 3, 1, 1, 1)
    cell = np.empty((2, 3), object)
    for at in np.ndindex(2, 3):
        cell[at] = views[at]
    save(tmp_path / "a.mat", {"images": cell, "title": "a desk"})
    np.testing.assert_array_equal(lfseg.read(tmp_path / "a.mat", order="as-stored").views, views)


@pytest.mark.parametrize("save", [scipy.io.savemat, save_7_3])
@pytest.mark.parametrize(
    ("tasks", "gamma", "linear"),
    [
        ("ColourCorrect", 0.65, False),
        (np.array(["Rectify", "ColourCorrect"], object), 0.65, False),
        ("Rectify", 0.65, True),
        ("ColourCorrect", 1.0, True),
    ],
)
def test_lftoolbox_records_whether_its_light_is_linear(tmp_path, save, tasks, gamma, linear):
    views = np.full((2, 2, 8, 8, 4), 999, np.uint16)
    save(tmp_path / "a.mat", {"LF": views, "DecodeOptions": {"OptionalTasks": tasks, "Gamma": gamma}})
    assert files.open_file(tmp_path / "a.mat").arrays["LF"].linear is linear


def test_a_lytro_focal_stack_is_told_from_a_raw_file(data):
    with pytest.raises(FormatError, match="focal stack"):
        lfseg.read(data / "lytro_stack")
