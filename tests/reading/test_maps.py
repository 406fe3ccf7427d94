import numpy as np
import pytest
import scipy.io
import skimage.data
from PIL import Image, ImageDraw

import lfseg
from lfseg.io import read_disparity, read_labels
from lfseg.writing.exports import Target

INKS = [(0, 0, 255), (0, 200, 0), (255, 0, 0), (255, 255, 0)]
LINES = [(10, 10, 110, 20), (12, 40, 60, 85), (80, 40, 120, 80), (70, 88, 120, 92)]


def strokes(width, inks=INKS):
    """A clear layer with anti-aliased strokes, and each stroke's cover."""
    layer, covers = Image.new("RGBA", (128, 96)), []
    for ink, line in zip(inks, LINES, strict=False):
        large = Image.new("L", (1024, 768))
        ImageDraw.Draw(large).line([8 * end for end in line], 255, int(8 * width))
        stroke = Image.new("RGBA", layer.size, ink)
        stroke.putalpha(large.reduce(8))
        layer.alpha_composite(stroke)
        covers.append(np.asarray(large.reduce(8)) / 255)
    return layer, np.array(covers)


def check(labels, covers, share=0.97):
    assert labels.max() == len(covers)
    for label, cover in enumerate(covers, 1):
        assert (labels[cover > 0.9] == label).mean() >= share
        assert (cover[labels == label] > 0).mean() >= share


@pytest.mark.parametrize("width", [1.5, 6])
@pytest.mark.parametrize("ground", ["clear", "black", "white", "view"])
@pytest.mark.parametrize("saved", ["png", "palette", "webp"])
def test_each_painted_colour_is_one_label(tmp_path, scene, width, ground, saved):
    image, covers = strokes(width)
    if ground != "clear":
        under = (
            Image.fromarray(scene.views[2, 2]) if ground == "view" else Image.new("RGB", image.size, ground)
        )
        image = Image.alpha_composite(under.convert("RGBA"), image).convert("RGB")
    path = tmp_path / f"a.{'png' if saved == 'palette' else saved}"
    (image.quantize(256, dither=Image.Dither.NONE) if saved == "palette" else image).save(
        path, quality=90, lossless=True
    )
    if (saved, ground) == ("palette", "view"):  # 256 colours hold neither the view nor the inks
        with pytest.raises(lfseg.FormatError, match="too many colours"):
            read_labels(path, field=scene.field)
    else:
        check(read_labels(path, field=scene.field), covers, 0.9)


@pytest.mark.parametrize(("ink", "ground"), [("white", "black"), ("black", "white"), ("black", None)])
def test_a_soft_grey_stroke_is_one_label(tmp_path, ink, ground):
    image, covers = strokes(5, [ink])
    if ground:
        image = Image.alpha_composite(Image.new("RGBA", image.size, ground), image).convert("L")
    image.save(tmp_path / "a.png")
    check(read_labels(tmp_path / "a.png"), covers)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "LA", "I;16"])
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_ids_are_kept(tmp_path, scene, mode, name):
    ids = np.array([0, 0, 3, 7, 8, 200], np.uint8)[scene.labels[2, 2]]
    ids[3, 5:30], ids[50, 50] = 9, 11
    image = Image.fromarray(ids).convert(mode)
    if mode == "P":
        image.putpalette(np.random.default_rng(0).integers(1, 255, 768, np.uint8).tobytes())
    image.save(tmp_path / name)
    np.testing.assert_array_equal(read_labels(tmp_path / name, field=scene.field), ids)


def test_a_map_in_many_close_colours_keeps_them_apart(tmp_path):
    ids = np.arange(300).reshape(15, 20).repeat(4, 0).repeat(4, 1)
    colours = np.stack([ids // 256 + 9, ids % 256, ids * 0], axis=2).astype(np.uint8)
    Image.fromarray(colours).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_labels(tmp_path / "a.png"), ids + 1)


def test_hard_thin_strokes_in_shades_of_one_colour_stay_apart(tmp_path):
    picture = np.zeros((40, 40, 3), np.uint8)
    picture[5, 5:30], picture[20, 5:30], picture[30, 30] = (128, 0, 0), (255, 0, 0), (255, 255, 0)
    Image.fromarray(picture).save(tmp_path / "a.png")
    labels = read_labels(tmp_path / "a.png")
    assert (labels[5, 9], labels[20, 9], labels[30, 30], np.count_nonzero(labels)) == (1, 2, 3, 51)


def test_a_colour_has_one_label_in_all_views(tmp_path, scene):
    labels = scene.labels[:2, :2].copy()
    labels[0, 0] = labels.max()
    palette = np.array([(0, 0, 0), (0, 0, 90), *INKS], np.uint8)
    for row, col in np.ndindex(2, 2):
        Image.fromarray(palette[labels[row, col]]).save(tmp_path / f"seg_{row}_{col}.png")
    np.testing.assert_array_equal(read_labels(tmp_path), labels)


@pytest.mark.parametrize("soft", [False, True])
def test_a_dab_counts_beside_large_strokes(tmp_path, scene, soft):
    layer = strokes(25, INKS[:1])[0] if soft else Image.new("RGBA", (128, 96))
    layer.paste((*INKS[0], 255), (0, 40, 128, 70))
    layer.paste((*INKS[2], 255), (50, 85, 52, 87))
    Image.alpha_composite(Image.fromarray(scene.views[2, 2]).convert("RGBA"), layer).save(tmp_path / "a.png")
    labels = read_labels(tmp_path / "a.png", field=scene.field)
    assert (labels[50, 50], labels[85, 50], (labels == 2).sum(), labels.max()) == (1, 2, 4, 2)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.JPG", {}), ("a.png", {"format": "JPEG"}), ("a.webp", {}), ("a.tif", {"compression": "jpeg"})],
)
def test_a_lossy_file_is_refused_by_its_bytes(tmp_path, scene, name, options):
    ids = Image.fromarray(scene.labels[2, 2] * 40)
    ids.save(tmp_path / name, **options)
    with pytest.raises(lfseg.FormatError, match=f"{name} is compressed with loss.*PNG"):
        read_labels(tmp_path / name)
    ids.save(tmp_path / "exact.jpg", "PNG")
    np.testing.assert_array_equal(read_labels(tmp_path / "exact.jpg"), ids)


@pytest.mark.parametrize(
    ("opacities", "ground"), [((0.3,) * 4, "view"), ((1, 0.4, 0.7, 1), "view"), ((1, 0.4, 0.7, 1), "clear")]
)
def test_strokes_that_are_not_opaque_are_refused(tmp_path, opacities, ground):
    view, (layer, covers) = skimage.data.astronaut()[100:196, 150:278], strokes(6)
    layer.putalpha(Image.fromarray((255 * np.tensordot(opacities, covers, 1).clip(0, 1)).astype(np.uint8)))
    if ground == "view":
        layer = Image.alpha_composite(Image.fromarray(view).convert("RGBA"), layer)
    layer.save(tmp_path / "a.png")
    with pytest.raises(lfseg.FormatError, match=r"a\.png: Near y=.*full opacity"):
        read_labels(tmp_path / "a.png", view)


def test_the_blend_where_faint_strokes_cross_is_no_label(tmp_path):
    picture, covers = np.zeros((96, 128, 3)), strokes(9)[1]
    for ink, cover in zip(INKS, (covers[0], covers[0, ::-1].T.repeat(2, 1)[:96, 64:]), strict=False):
        picture += cover[..., None] / 2 * (ink - picture)
    Image.fromarray(np.rint(picture).astype(np.uint8)).save(tmp_path / "a.png")
    with pytest.raises(lfseg.FormatError, match="not opaque"):
        read_labels(tmp_path / "a.png")


@pytest.mark.parametrize("part", [{}, {"central": 3, "shrink": 2}])
@pytest.mark.parametrize("stored", [np.s_[::-1], np.s_[1:4, ::-1]])
@pytest.mark.parametrize("turned", [False, True])
def test_a_map_is_taken_in_the_order_that_its_edges_show(tmp_path, scene, part, stored, turned):
    def as_stored(array):
        return array[stored].swapaxes(0, 1) if turned else array[stored]

    np.save(tmp_path / "views.npy", as_stored(scene.views))
    field = lfseg.read(tmp_path / "views.npy", **part)
    kept = np.s_[1:4, 1:4, 1::2, 1::2] if part else stored[0] if isinstance(stored, tuple) else np.s_[:]
    for read, values, scale in (read_labels, scene.labels, 1), (read_disparity, scene.disparity, 2):
        wanted = values[kept] / (scale if part else 1)
        whole = values[stored[0] if isinstance(stored, tuple) else np.s_[:]]
        for saved in as_stored(values), lfseg.io.in_input_order(wanted, field), wanted, whole:
            np.save(tmp_path / "map.npy", saved)
            for likely in False, True:
                found = read(tmp_path / "map.npy", field=field, input_order=likely)
                np.testing.assert_array_equal(found, wanted)


def test_scribbles_show_no_order_so_their_file_or_the_caller_says_it(tmp_path, scene):
    np.save(tmp_path / "views.npy", scene.views[::-1])
    field = lfseg.read(tmp_path / "views.npy")
    marks = np.zeros(field.shape, np.uint8)
    marks[0, 1, 10:14, 5:90] = 1
    lfseg.io.write_labels(tmp_path / "marks", marks)
    np.testing.assert_array_equal(read_labels(tmp_path / "marks", field=field), marks)
    np.testing.assert_array_equal(read_labels(tmp_path / "marks", field=field, input_order=True), marks[::-1])
    (tmp_path / "marks/labels.lfseg.json").unlink()  # as another tool would have left it
    np.testing.assert_array_equal(read_labels(tmp_path / "marks", field=field), marks[::-1])
    for name in "a.npy", "a.tif", "a.h5", "a.mat", "a":
        Target(tmp_path / name).write_labels(marks, field, None)
        np.testing.assert_array_equal(read_labels(tmp_path / name, field=field), marks)


@pytest.mark.parametrize("grid", [(4, 1), (1, 4)])
def test_a_folder_of_one_row_or_column_reads_back(tmp_path, scene, grid):
    labels = scene.labels[: grid[0], : grid[1]]
    lfseg.io.write_labels(tmp_path, labels)
    np.testing.assert_array_equal(read_labels(tmp_path), labels)


@pytest.mark.parametrize("name", ["a.npy", "folder"])
def test_a_large_map_stays_on_the_disk(tmp_path, scene, monkeypatch, name):
    monkeypatch.setattr("lfseg.reading.formats.base._ALWAYS_FITS", 1000)
    lfseg.io.write_disparity(tmp_path / name, scene.labels)
    for read in (read_disparity, read_labels)[: 1 + (name == "a.npy")]:
        values = read(tmp_path / name)
        assert not isinstance(values, np.ndarray)
        np.testing.assert_array_equal(values, scene.labels)


def test_a_photograph_is_not_labels(tmp_path, scene):
    Image.fromarray(scene.views[2, 2]).save(tmp_path / "a.png")
    with pytest.raises(lfseg.FormatError, match=r"a\.png.*too many colours"):
        read_labels(tmp_path / "a.png")
    assert not read_labels(tmp_path / "a.png", field=scene.field).any()


def test_floats_are_labels_only_if_whole(tmp_path, scene):
    scipy.io.savemat(tmp_path / "a.mat", {"result": scene.labels.astype(float)})
    np.save(tmp_path / "b.npy", scene.disparity)
    np.testing.assert_array_equal(read_labels(tmp_path / "a.mat"), scene.labels)
    with pytest.raises(lfseg.FormatError, match="not whole"):
        read_labels(tmp_path / "b.npy")


def test_maps_follow_the_part_that_was_read(tmp_path, scene):
    np.save(tmp_path / "views.npy", scene.views)
    np.save(tmp_path / "d.npy", scene.disparity.reshape(25, 96, 128))
    field = lfseg.read(tmp_path / "views.npy", central=3, shrink=2)
    wanted = scene.disparity[1:4, 1:4, 1::2, 1::2] / 2
    np.testing.assert_array_equal(read_disparity(tmp_path / "d.npy", field), wanted)
    layer, covers = strokes(6)
    Image.alpha_composite(Image.fromarray(scene.views[2, 2]).convert("RGBA"), layer).save(tmp_path / "a.png")
    check(read_labels(tmp_path / "a.png", field=field), covers[:, 1::2, 1::2], 0.9)


def test_a_big_endian_pfm_is_read_bottom_up(tmp_path):
    (tmp_path / "a.PFM").write_bytes(b"Pf\r\n2 2\r\n1.0\r\n" + np.arange(4, dtype=">f4").tobytes())
    np.testing.assert_array_equal(read_disparity(tmp_path / "a.PFM"), [[2, 3], [0, 1]])


def test_grey_levels_are_not_taken_for_disparity(tmp_path, scene):
    Image.fromarray(scene.views[0, 0, ..., 0]).save(tmp_path / "a.png")
    with pytest.raises(lfseg.FormatError, match="scale is unknown"):
        read_disparity(tmp_path / "a.png")
