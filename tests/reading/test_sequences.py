"""A sequence is one Source with many frames, and what a microscope's file says of its axes is believed."""

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import lfseg
from lfseg import FormatError, InputError, io
from lfseg.samples import render_scene


def filmed(path, frames):
    av = pytest.importorskip("av")
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264rgb", 25, options={"crf": "0", "preset": "ultrafast", "g": "3"})
        codec = stream.codec_context
        (codec.height, codec.width), codec.pix_fmt = frames[0].shape[:2], "rgb24"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame))))
        container.mux(stream.encode())
    return path


def saved(path, picture):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(picture).save(path, compress_level=0)


@pytest.fixture(scope="module")
def takes(scene):
    """``(frames, rows, cols, H, W, 3)``."""
    return np.stack([np.roll(scene.views[1:4, 1:4], 3 * frame, 3) for frame in range(7)])


@pytest.fixture(scope="module")
def raw():
    """Four frames of round 9x9 lenslets, as a microscope takes them."""
    views = render_scene(8, grid=(9, 9), size=(40, 48), objects=4, disparity=(-1, 1)).views
    disc = np.clip(5 - np.hypot(*(np.indices((9, 9)) - 4)), 0, 1)
    image = (views.mean(-1) * disc[..., None, None]).transpose(2, 0, 3, 1).reshape(360, 432)
    return (100 + np.random.default_rng(0).poisson(8 * image, (4, 360, 432))).astype(np.uint16)


def lenslets(image):
    return image.reshape(40, 9, 48, 9).transpose(1, 3, 0, 2)


@pytest.mark.parametrize("kind", ["pictures", "film of mosaics"])
def test_a_video_that_fades_in_has_the_grid_and_order_of_its_later_frames(tmp_path, takes, kind):
    stored, path = takes[:3, ::-1] * np.uint8([0, 1, 1]).reshape(3, 1, 1, 1, 1, 1), tmp_path
    for frame, camera in np.ndindex(3, 9) if kind == "pictures" else ():
        saved(path / f"cam{camera}/{frame:03}.png", stored[frame, *divmod(camera, 3)])
    if kind != "pictures":
        path = filmed(path / "rig.mkv", stored.transpose(0, 1, 3, 2, 4, 5).reshape(3, 288, 384, 3))
    source = lfseg.inspect(path)
    assert (source.frame, source.grid, str(source.order)) == (0, (3, 3), "flip-rows")
    assert not lfseg.read(path).views.any()


@pytest.mark.parametrize("kind", ["pictures", "films", "film of mosaics", "mosaics"])
def test_frames_are_read_in_any_order_with_what_was_found_once(tmp_path, takes, kind, monkeypatch):
    stored, path, options = takes[:, ::-1], tmp_path / "rig", {}
    mosaics = stored.transpose(0, 1, 3, 2, 4, 5).reshape(7, 288, 384, 3)
    path.mkdir()
    for camera, at in enumerate(np.ndindex(3, 3) if kind in ("pictures", "films") else ()):
        if kind == "films":
            filmed(path / f"cam{camera}.mp4", stored[:, *at])
        for frame in range(7 * (kind == "pictures")):
            saved(path / f"cam{camera}/{frame:03}.png", stored[frame, *at])
    if kind == "film of mosaics":
        path = filmed(tmp_path / "rig.mkv", mosaics)
    for frame in range(7 * (kind == "mosaics")):
        saved(path / f"shot_{frame}.png", mosaics[frame])
        options = {"layout": "mosaic"}
    source = lfseg.inspect(path, **options)
    assert (len(source), source.at(4).name, str(source.order)) == (7, "rig@4", "flip-rows")
    np.testing.assert_array_equal(lfseg.read(f"{path}@5", **options).views, takes[5])
    frames = io.Frames(source)
    positions = frames[0].positions
    monkeypatch.delattr("lfseg.geometry.tracking.Tracker.follow")
    for frame in (1, 2, 6, 5, 4, 3, 3, 0, -1):
        np.testing.assert_array_equal(frames[frame].views, takes[frame])
        assert frames[frame].positions is positions
    np.testing.assert_array_equal(lfseg.read(source.at(2)).views, takes[2])
    assert len(list(frames)) == 7


def test_a_camera_that_dropped_a_frame_is_missing_only_there(tmp_path, takes):
    for frame, row, col in np.ndindex(3, 3, 3):
        if (frame, row, col) != (1, 0, 1):
            saved(tmp_path / f"frame{frame + 5}_cam{3 * row + col}.png", takes[frame, row, col])
    frames = io.Frames(lfseg.inspect(tmp_path))
    assert frames.source.numbers == (5, 6, 7)
    assert [np.argwhere(~field.cameras.usable).tolist() for field in frames] == [[], [[0, 1]], []]
    np.testing.assert_array_equal(frames[1].views[1:], takes[1, 1:])


def test_as_many_frames_as_cameras(tmp_path, takes):
    for frame, camera in np.ndindex(9, 9):
        saved(tmp_path / f"{frame:02}_{camera:02}.png", takes[0, *divmod(camera, 3)])
    source = lfseg.inspect(tmp_path)
    assert (len(source), source.grid) == (9, (3, 3))


def test_films_of_unequal_length_are_named(tmp_path, takes):
    for name, col, length in (("left", 0, 7), ("middle", 1, 5), ("right", 2, 7)):
        filmed(tmp_path / f"{name}.mp4", takes[:length, 1, col])
    with pytest.raises(
        FormatError, match=r"middle\.mp4 has 5 frames.*7 in left\.mp4, right\.mp4.*--stretch 0,4"
    ):
        lfseg.inspect(tmp_path)
    source = lfseg.inspect(tmp_path, stretch=(1, 4))
    assert source.numbers == (1, 2, 3, 4)
    np.testing.assert_array_equal(lfseg.read(source.at(3)).views, takes[4, 1:2])
    with pytest.raises(InputError, match="0 to 3"):
        source.at(4)


def test_a_film_of_quilts_is_known_by_its_name(tmp_path, scene):
    quilt = np.vstack([np.hstack(scene.views[2, 2:4]), np.hstack(scene.views[2, :2])])
    source = lfseg.inspect(filmed(tmp_path / "a_qs2x2a1.33.mp4", [quilt] * 3))
    assert len(source) == 3
    np.testing.assert_array_equal(lfseg.read(source.at(2)).views, scene.views[2:3, :4])


def written(path, array, axes, flavour):
    """As each kind of program states the axes, and a pixel of 0.5 micrometres."""
    if flavour == "zarr":
        shape = [array.shape[axes.index(name)] if name in axes else 1 for name in "TCZYX"]
        group = zarr.open_group(path := path / "a.zarr", mode="w")
        group.create_array("0", data=array.reshape(shape))
        level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1, 500, 500]}]}
        named = [{"name": name, "unit": "nanometer"} for name in "tczyx"]
        group.attrs["ome"] = {"multiscales": [{"axes": named, "datasets": [level]}]}
        return path
    if flavour == "imagej":
        options = {"imagej": True, "resolution": (2, 2), "metadata": {"axes": axes, "unit": "micron"}}
    else:
        stated = {"axes": axes, "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        options = {"ome": True, "metadata": stated, "compression": "zlib", "photometric": "minisblack"}
    tifffile.imwrite(path / "a.tif", array, **options)
    return path / "a.tif"


@pytest.mark.parametrize("flavour", ["imagej", "ome", "zarr"])
def test_stated_axes_decide_between_time_channels_and_slices(tmp_path, raw, flavour):
    def inspect(axes, **options):
        array = raw.reshape(2, 2, 360, 432) if len(axes) == 4 else raw
        return lfseg.inspect(written(tmp_path, array, axes, flavour), order="as-stored", **options)

    series = inspect("TYX")
    assert (len(series), series.pixel_size, inspect("TYX", shrink=2).pixel_size) == (4, (4.5, 4.5), (9, 9))
    np.testing.assert_array_equal(io.Frames(series)[3].views[..., 0], lenslets(raw[3]))
    np.testing.assert_array_equal(lfseg.read(inspect("CYX")).views[..., 2], lenslets(raw[2]))
    np.testing.assert_array_equal(lfseg.read(inspect("TCYX").at(1)).views[..., 1], lenslets(raw[3]))
    with pytest.raises(FormatError, match=r"volume of 4 slices.*--grid"):
        inspect("ZYX")
    for axes in ("ZYX", "TYX", "TZYX", "TCYX"):
        views = lfseg.read(inspect(axes, grid=(2, 2), rectify=False)).views
        np.testing.assert_array_equal(views[..., 0], raw.reshape(2, 2, 360, 432))


def test_numbered_raw_images_are_not_taken_for_views(tmp_path, raw):
    for frame, image in enumerate(raw):
        tifffile.imwrite(tmp_path / f"t{10 * frame:03}.tif", image)
    with pytest.raises(FormatError, match=r"no single light field.*--layout lenslet"):
        lfseg.read(tmp_path)
    field = lfseg.read(tmp_path, "lenslet", frame=20, order="as-stored")
    np.testing.assert_array_equal(field.views[..., 0], lenslets(raw[2]))


def test_a_real_stereo_sequence_keeps_its_pixels(data):
    source = lfseg.inspect(data / "video/street")
    assert (len(source), source.shape, source.warps) == (16, (1, 2, 376, 1241), ())
    assert source.at(3).names.tolist() == [["image_l/000003.png", "image_r/000003.png"]]
    assert not any(source.order)
