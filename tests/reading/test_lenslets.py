import imagecodecs
import numpy as np
import pytest
import tifffile

import lfseg
from lfseg.reading.reader import lenslets_of
from lfseg.samples import render_scene

SIDE = 40  # lenslets
SLOPE = 0.2  # lenslets that the scene moves by for each pixel under one


def texture(y, x):
    waves = np.random.default_rng(0).uniform(-0.7, 0.7, (12, 3))
    return 1000 + 90 * sum(np.sin(down * y + across * x + 9 * phase) for down, across, phase in waves)


def sensor(pitch, degrees=0.0, hexagonal=False, offset=2.3 + 4.1j):
    """A plane under round lenslets: the image, its white frame, and a lenslet's middle."""
    y, x = np.indices((int(SIDE * pitch),) * 2)
    middle = SIDE * pitch / 2 * (1 + 1j) + offset
    place = (x + 1j * y - middle) * np.exp(-1j * np.radians(degrees)) / pitch
    down = np.exp(1j * np.pi / 3) if hexagonal else 1j
    rows = np.floor(place.imag / down.imag) + np.arange(2)[:, None, None]
    near = rows * down + np.rint((place - rows * down).real)
    lenslet = np.take_along_axis(near, np.abs(near - place).argmin(0)[None], 0)[0]
    under = (place - lenslet) * pitch
    white = np.clip(0.47 * pitch + 0.5 - np.abs(under), 0, 1) * (1 - np.abs(under / pitch) ** 2)
    seen = lenslet + SLOPE * under
    return white * texture(seen.imag, seen.real), white, (middle.imag, middle.real)


def saved(path, image):
    tifffile.imwrite(path, np.uint16(image + 0.5))
    return path


@pytest.mark.parametrize(
    ("pitch", "degrees", "hexagonal"),
    [
        (8.4, 2, False),
        (12.0, -1, False),
        (16.9, 0, False),
        (34.6, 0.3, False),
        (10.1, 0.4, True),
        (14.3, 89, True),
    ],
)
def test_a_raw_image_gives_its_lattice_and_its_disparity(tmp_path, pitch, degrees, hexagonal):
    image, _, middle = sensor(pitch, degrees, hexagonal)
    field = lfseg.read(saved(tmp_path / "raw.tif", image), order="as-stored")
    origin, *basis = np.array(field.source.lattice[:3])
    np.testing.assert_allclose(np.hypot(*np.transpose(basis)), pitch, atol=0.01)
    steps = (middle - origin) @ np.linalg.inv(basis)
    np.testing.assert_allclose(steps, np.rint(steps), atol=0.2 / pitch)
    assert field.grid == (round(pitch),) * 2 and min(field.size) >= SIDE - 4
    expected = SLOPE * pitch / round(pitch) / (np.sqrt(0.75) if hexagonal else 1)
    assert np.median(lfseg.estimate_view_disparity(field)) == pytest.approx(expected, abs=0.02)
    np.testing.assert_allclose(field.positions[field.centre[0] - 1, field.centre[1] - 1], -1, atol=0.05)
    assert (lenslets_of(field.source) == (255, 60, 60)).all(2).any()


def test_frames_beside_the_image_or_named_take_out_dust_and_glow(tmp_path):
    image, white, _ = sensor(11.3, 0.5)
    clean = lfseg.read(saved(tmp_path / "clean.tif", image), white=saved(tmp_path / "w.tif", 900 * white))
    (folder := tmp_path / "day").mkdir()
    shade, glow = np.linspace(0.6, 1, len(image)), np.random.default_rng(0).integers(100, 130, image.shape)
    saved(folder / "Sample.tif", image * shade + glow)
    light, dark = (
        saved(folder / "WHITE.TIF", 900 * white * shade + glow),
        saved(folder / "Dark frame.tif", glow),
    )
    field = lfseg.read(folder)
    ratio = field.views[5, 5] / clean.views[5, 5]
    assert ratio.std() < 0.003 * ratio.mean()
    assert lfseg.read(folder, white="none", dark="none").views[5, 5].std() > 1.2 * field.views[5, 5].std()
    for frame, kind in ((light, "white"), (dark, "dark")):
        with pytest.raises(lfseg.FormatError, match=f"is a {kind} frame"):
            lfseg.read(frame)
    with pytest.raises(lfseg.FormatError, match=r"white frame.*shape"):
        lfseg.read(folder, white=saved(tmp_path / "small.tif", white[:50]))
    saved(folder / "flat.tif", 800 * white)
    with pytest.raises(lfseg.FormatError, match="Several white frames"):
        lfseg.read(folder)


def test_a_name_alone_makes_no_frame(tmp_path):
    image = sensor(11.3)[0]
    alone = lfseg.read(saved(tmp_path / "dark_room.tif", image))
    saved(tmp_path / "white_cat.tif", image[::-1, ::-1])
    np.testing.assert_array_equal(lfseg.read(tmp_path / "dark_room.tif").views, alone.views)
    assert not any("frame" in note for note in lfseg.read(tmp_path / "white_cat.tif").metadata["notes"])


def test_a_colour_filter_is_averaged_out(tmp_path):
    image = sensor(13.4, 1)[0]
    plain = lfseg.read(saved(tmp_path / "a.tif", image)).views[6, 6]
    bayer = np.tile([[1.4, 1], [1, 0.6]], np.add(image.shape, 1) // 2)[: len(image), : len(image)]
    ratio = lfseg.read(saved(tmp_path / "b.tif", image * bayer)).views[6, 6] / plain
    assert ratio.std() < 0.02


@pytest.mark.parametrize("change", ["highlights", "signed", "black level", "alpha"])
def test_the_views_do_not_depend_on_how_the_counts_are_stored(tmp_path, change):
    image = np.float32(sensor(11.3, 0.5)[0])
    hot = np.where(np.random.default_rng(0).random(image.shape) < 2e-4, 1e7, image)
    changed = {"highlights": hot, "signed": image - 3000, "black level": image + 3000}.get(change)
    np.save(tmp_path / "a.npy", image)
    np.save(tmp_path / "b.npy", np.dstack([image, np.ones_like(image)]) if changed is None else changed)
    plain, field = (lfseg.read(tmp_path / name) for name in ("a.npy", "b.npy"))
    assert field.weights is None and np.array_equal(field.missing, plain.missing)
    assert np.mean(np.abs(field.views - plain.views) > 10) < 0.002


def read_png(folder, image, name="a.png", **options):
    (folder / name).write_bytes(imagecodecs.png_encode(np.ascontiguousarray(image)))
    return lfseg.read(folder / name, order="as-stored", **options)


@pytest.mark.parametrize("options", [{}, {"layout": "lenslet", "grid": (9, 9)}])
@pytest.mark.parametrize("is_round", [False, True])
@pytest.mark.parametrize("cut", [(0, 0), (1, 1), (4, 7)])
def test_rectified_lenslets_come_out_unchanged_wherever_they_start(tmp_path, cut, is_round, options):
    views = render_scene(4, (9, 9), (48, 64), objects=5, disparity=(-0.8, 0.8)).views
    views = views * (np.hypot(*np.ogrid[-4:5, -4:5]) < (4.4 if is_round else 9))[..., None, None, None]
    image = views.transpose(2, 0, 3, 1, 4).reshape(9 * 48, 9 * 64, 3)[cut[0] :, cut[1] :]
    np.testing.assert_array_equal(
        read_png(tmp_path, image, **options).views, views[:, :, any(cut) :, any(cut) :]
    )


@pytest.mark.parametrize(("count", "side"), [(3, 96), (5, 60), (7, 48)])
def test_a_mosaic_of_round_views_is_no_lenslet_image(tmp_path, count, side):
    views = render_scene(4, (count, count), (side, side), objects=5, disparity=(-1, 1)).views
    views = views * (np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) < 0.48 * side)[..., None]
    field = read_png(tmp_path, views.swapaxes(1, 2).reshape(count * side, count * side, 3))
    np.testing.assert_array_equal(field.views, views)


@pytest.mark.parametrize("name", ["a_qs5x3a1.33.png", "a.png"])
@pytest.mark.parametrize("rounded", [np.floor, np.rint])
def test_a_quilt_whose_tiles_are_spread_over_it(tmp_path, rounded, name):
    views = render_scene(4, (1, 15), (49, 65), objects=5, disparity=(-0.8, 0.8)).views
    image = np.zeros((3 * 48 + 2, 5 * 64 + 4, 3), np.uint8)
    tops, lefts = (
        rounded(np.arange(n) * side / n).astype(int) for n, side in zip((3, 5), image.shape, strict=False)
    )
    for row, col in np.ndindex(3, 5):
        tile = image[tops[row] : tops[row] + 49, lefts[col] : lefts[col] + 65]
        tile[:] = views[0, 5 * (2 - row) + col, : len(tile), : tile.shape[1]]
    np.testing.assert_array_equal(read_png(tmp_path, image, name).views, views[:, :, :48, :64])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("microscopy/seaurchin", (17, 17, 69, 69)),
        ("microscopy/worm", (15, 15, 45, 30)),
        ("microscopy/GUVExperim1/Lightfield_GUVExperim1.tif", (15, 15, 28, 28)),
        ("single_image/lytro_raw_sensor", (10, 10, 379, 376)),
    ],
)
def test_real_images_open(data, name, shape):
    assert lfseg.read(data / name).shape == shape


@pytest.mark.parametrize(
    ("name", "kind"), [("dark_frame-W1200", "dark"), ("radiometry_frame-X383Y456W1200", "white")]
)
def test_real_frames_are_named(data, name, kind):
    with pytest.raises(lfseg.FormatError, match=f"is a {kind} frame"):
        lfseg.read(data / f"microscopy/seaurchin/{name}.tif")


def test_pages_of_lenslets_are_frames_and_no_views(tmp_path):
    path = saved(tmp_path / "a.tif", np.stack([sensor(9)[0]] * 9))
    with pytest.raises(lfseg.FormatError, match=r"Each page.*--layout lenslet"):
        lfseg.read(path)
    assert len(source := lfseg.inspect(path, "lenslet")) == 9 and source.grid == (9, 9)
