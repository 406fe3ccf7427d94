from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import loadmat

import lfseg
from lfseg import io

FORMS = [("lenslet", "a.png"), ("mosaic", "a.png"), ("lenslet", "a.tif"), (None, "a.mat")]


@pytest.mark.parametrize(("layout", "name"), FORMS)
def test_converted_views_read_back_equal_and_lie_as_others_expect(call, saved, project, layout, name):
    assert call("export", saved, "views", "-o", name, *(["--as", layout] if layout else [])) == 0
    again, stored = lfseg.read(name), np.asarray(project.field.views)[::-1]
    assert np.array_equal(again.views, project.field.views)
    assert np.array_equal(again.missing, project.field.missing)
    if layout == "lenslet":
        assert np.array_equal(np.array(Image.open(name))[3::5, 1::5], stored[3, 1])
    elif layout == "mosaic":
        assert np.array_equal(Image.open(name).crop((128, 288, 256, 384)), stored[3, 1])
    else:
        assert np.array_equal(loadmat(name)["LF"], stored)


@pytest.mark.parametrize(("layout", "name"), [*FORMS, ("quilt", "a.png"), ("quilt", "a.tif")])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((9, 8, 10, 12, 3), "u2"), ((1, 7, 9, 5, 1), "u1"), ((2, 6, 8, 8, 4), "u2"), ((2, 2, 9, 9, 7), "f4")],
)
def test_views_of_any_kind_read_back_equal(tmp_path, layout, name, shape, dtype):
    views = (np.random.default_rng(0).random(shape) * 250).astype(dtype)
    field = lfseg.LightField(views, channels=range(shape[4]))
    if dtype == "f4" and name == "a.png":
        with pytest.raises(lfseg.OutputError, match=r"\.tif"):
            io.write_views(tmp_path / name, field, layout=layout)
        return
    io.write_views(tmp_path / name, field, layout=layout)
    again = lfseg.read(*tmp_path.iterdir())
    assert np.array_equal(again.views, views[shape[0] // 2][None] if layout == "quilt" else views)
    assert again.views.dtype == dtype and not again.linear


@pytest.mark.parametrize("name", ["a.png", "a.mat", "folder"])
def test_an_order_that_was_given_comes_back(call, scene, name):
    np.save("in.npy", scene.views[:3])
    assert call("export", "in.npy", "views", "--order", "transpose,snake-rows", "-o", name) == 0
    assert np.array_equal(lfseg.read(name).views, lfseg.read("in.npy", order="transpose,snake-rows").views)


@pytest.mark.parametrize("central", [2, 3, 4])
def test_the_middle_of_a_snake_reads_back_equal(call, scene, central):
    np.save("in.npy", scene.views)
    assert (
        call("export", "in.npy", "views", "--order", "snake-cols", "--central", central, "-o", "a.png") == 0
    )
    assert np.array_equal(
        lfseg.read("a.png").views, lfseg.read("in.npy", order="snake-cols", central=central).views
    )


def test_a_quilt_is_named_for_its_tiles_and_runs_from_the_bottom_left(call, scene):
    views = scene.views.reshape(1, 25, 96, 128, 3)[:, :6]
    io.write_views("row.npy", lfseg.LightField(views))
    assert call("export", "row.npy", "views", "--as", "quilt", "-o", "a.png") == 0
    quilt = np.array(Image.open("a_qs2x3a1.3333.png"))
    assert np.array_equal(quilt[-96:, 128:], views[0, 1]) and np.array_equal(quilt[:96, :128], views[0, 4])
    assert call("export", "row.npy", "views", "--as", "quilt", "-o", "b_qs3x2.png") == 0
    assert Image.open("b_qs3x2.png").size == (384, 192)
    assert call("export", "row.npy", "views", "--as", "quilt", "-o", "a.png") == 1


@pytest.mark.parametrize("count", [7, 13, 17, 22, 47])
@pytest.mark.parametrize("size", [(18, 32), (32, 18)])
def test_a_quilt_of_any_number_of_views_is_near_square_and_reads_back(tmp_path, count, size):
    views = np.random.default_rng(0).integers(0, 255, (1, count, *size, 3), np.uint8)
    io.write_views(tmp_path / "a.png", lfseg.LightField(views), layout="quilt")
    (path,) = tmp_path.iterdir()
    quilt = np.array(Image.open(path))
    assert max(quilt.shape[:2]) <= 2 * min(quilt.shape[:2])
    assert np.array_equal(quilt[: size[0], -size[1] :], views[0, -1])
    assert np.array_equal(lfseg.read(path).views, views)


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
@pytest.mark.parametrize(("channels", "dtype"), [(5, "u2"), (3, "u2"), (3, "f4")])
def test_one_view_keeps_its_values_and_channels(call, scene, name, channels, dtype):
    views = np.tile(scene.views[:2, :2], 2)[..., :channels].astype(dtype) * 4
    np.save("in.npy", views)
    assert call("export", "in.npy", "views", "--view", 1, 0, "-o", name) == 0
    written = (tifffile.imread if name == "a.tif" else np.load)(name)
    assert written.dtype == dtype and np.array_equal(written, views[1, 0])


def test_metres_without_a_camera_say_how_to_give_one(call, saved, capsys):
    assert call("export", saved, "disparity", "--metres", "-o", "a.tif") == 1
    assert "--baseline" in capsys.readouterr().err


def test_depth_lies_to_the_right_of_colour_and_is_white_where_near(call, saved, scene):
    assert call("export", saved, "rgbd", "-o", "a.png") == 0
    colour, depth = np.hsplit(np.array(Image.open("a.png")), 2)
    assert np.array_equal(colour, scene.views[2, 2])
    assert np.corrcoef(depth[..., 0].ravel(), scene.disparity[2, 2].ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    "line",
    [
        "views --as lenslet -o folder",
        "views --as mosaic --view 0 0 -o a.png",
        "views --as quilt -o a_qs8x6.png",
        "objects --as mosaic -o a.png",
        "coco -o a.npy",
        "cloud --objects 99 -o a.ply",
        "cloud --baseline 0.1 -o a.ply",
    ],
)
def test_what_cannot_be_written_is_refused(call, saved, line):
    assert call("export", saved, *line.split()) == 1 and not any(Path().iterdir())
