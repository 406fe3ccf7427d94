import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

import lfseg
from lfseg import FormatError, InputError, LightField, OutputError, io
from lfseg.effects import Refocuser, for_display
from lfseg.effects.viewpoints import MovingCamera
from lfseg.geometry import Cameras


def played(path):
    """The frames of a film, and its length in seconds."""
    if path.suffix.lower() == ".mp4":
        with pytest.importorskip("av").open(path) as film:
            return np.array([each.to_ndarray(format="rgb24") for each in film.decode()]), film.duration / 1e6
    with Image.open(path) as film:
        frames = [
            (np.array(each.convert("RGB")), each.info["duration"]) for each in ImageSequence.Iterator(film)
        ]
    return np.array([pixels for pixels, _ in frames]), sum(time for _, time in frames) / 1000


def apart(a, b):
    return np.abs(np.asarray(a, float) - b).mean()


@pytest.mark.parametrize("name", ["a.MP4", "a.webp", "a.gif"])
def test_a_loop_has_its_length_and_rate_and_starts_at_the_right(tmp_path, scene, name):
    if name == "a.MP4":
        pytest.importorskip("av")
    views = scene.views[:, :, :95, :127]
    io.write_animation(
        tmp_path / name, views, disparity=scene.disparity[2, 2, :95, :127], seconds=0.8, fps=30
    )
    frames, seconds = played(tmp_path / name)
    assert len(frames) == 24 and seconds == pytest.approx(0.8, abs=0.005)
    for frame, view in ((0, (2, 4)), (6, (4, 2)), (12, (2, 0))):
        errors = np.abs(views - frames[frame, :95, :127].astype(int)).mean(axis=(2, 3, 4))
        assert np.unravel_index(errors.argmin(), errors.shape) == view


def test_a_camera_between_views_sees_what_one_there_would(scene):
    sparse = LightField(scene.views[::2, ::2], 2 * Cameras.ideal((3, 3)).positions)
    depth = lfseg.build_scene(sparse, scene.disparity[::2, ::2])
    gliding, stepping = (MovingCamera(sparse, lambda at: sparse.picture(*at), each) for each in (depth, None))
    between, truth = np.array([1.0, -1.0]), scene.views[3, 1]
    assert apart(gliding(between), truth) < 0.5 * apart(stepping(between), truth)
    assert apart(gliding(np.array([2.0, 0.0])), scene.views[4, 2]) < 0.5


def test_a_loop_passes_over_missing_views(tmp_path):
    views = np.random.default_rng(0).integers(150, 250, (3, 3, 16, 16), np.uint8)
    views[0, 1] = views[1, 2] = 0
    field = LightField(views, Cameras.ideal((3, 3)).positions, missing=[[0, 1], [1, 2]])
    for disparity in (None, np.zeros((16, 16))):
        io.write_animation(tmp_path / "a.gif", field, disparity=disparity, overwrite=True)
        assert played(tmp_path / "a.gif")[0].mean(axis=(1, 2, 3)).min() > 180


def test_a_pull_goes_from_one_object_to_the_other(tmp_path, scene):
    refocuser, masks = (
        Refocuser(scene.field, disparity=scene.disparity),
        (scene.labels == 1, scene.labels == 5),
    )
    io.write_focus_pull(tmp_path / "a.gif", refocuser, *masks, seconds=0.5, fps=10)
    frames, seconds = played(tmp_path / "a.gif")
    far, near = (refocuser.render(np.median(scene.disparity[mask])) for mask in masks)
    lead = [apart(frame, far) - apart(frame, near) for frame in frames]
    assert seconds == 0.5 and len(lead) == 5 and lead == sorted(lead) and lead[0] < 0 < lead[-1]


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_a_stack_has_a_page_for_each_focus_at_the_depth_of_its_input(tmp_path, scene, scale):
    field = LightField(scene.views * scale, cameras=scene.field.cameras)
    focuses = io.write_focal_stack(tmp_path / "a.tif", field, -1, 1, planes=5)
    assert focuses.tolist() == [-1, -0.5, 0, 0.5, 1]
    pages = imagecodecs.tiff_decode((tmp_path / "a.tif").read_bytes(), index=None)  # libtiff
    assert pages.dtype == scale.dtype
    np.testing.assert_array_equal(pages, [lfseg.refocus(field, focus) for focus in focuses])
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.shaped_metadata[0]["lfseg"]["focus"] == focuses.tolist()
    with pytest.raises(FormatError, match="refocused pictures"):
        lfseg.read(tmp_path / "a.tif")


def test_a_stack_spans_the_scene_by_default(tmp_path, scene):
    focuses = io.write_focal_stack(tmp_path / "a.tif", Refocuser(scene.field, disparity=scene.disparity))
    np.testing.assert_allclose(focuses[[0, -1]], np.percentile(scene.disparity[2, 2], [1, 99]))


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(("dtype", "white"), [("u2", 65535), ("u2", 4095), ("f4", 1)])
def test_pictures_keep_16_bits_and_a_stop_doubles_the_light(dtype, white, linear):
    ramp = (np.linspace(0, white, 4096).reshape(1, 1, 64, 64)).astype(dtype)
    field = LightField(ramp, linear=linear)
    plain, bright = (for_display(field, ramp[0, 0], stops) for stops in (0, 1))
    assert plain.dtype == np.uint16 and len(np.unique(plain)) == 4096 and plain.max() == 65535
    assert (bright[20, 0] / plain[20, 0]) ** 2.2 == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize(
    ("name", "options", "error", "cause"),
    [
        ("a.avi", {}, OutputError, "a film is"),
        ("a.mp4", {}, OutputError, "extra 'video'"),
        ("a.gif", {"fps": 60}, InputError, "1 to 50"),
        ("a.webp", {"seconds": 0}, InputError, "2 frames"),
        ("a.webp", {"exposure": np.nan}, InputError, "exposure"),
    ],
)
def test_a_film_that_cannot_be_is_refused(tmp_path, scene, monkeypatch, name, options, error, cause):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(error, match=cause):
        io.write_animation(tmp_path / name, scene.field, **options)
    assert not list(tmp_path.iterdir())
