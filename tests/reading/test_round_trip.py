"""One rendered scene, saved by other software in every layout, order and depth of bits, reads back equal."""

import h5py
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
import zarr
from PIL import Image

import lfseg
from lfseg.samples import render_scene
from lfseg.source import ViewOrder

NAMES = {
    "hci": "input_Cam{index:03}",
    "gantry": "out_{row:02}_{col:02}_-{row}81.9092_11{col}3.37_",
    "inria": "lf_{row1}_{col1}",
    "urban": "{row1}_{col1}",
    "epinet": "2067_{row1:02}_{col1:02}",
    "rrcc": "{row1:02}{col1:02}",
    "unpadded": "Frame {index}",
    "both": "IMG_{index:04}_r{row}_c{col}",
    "signed": "cam_{above}_{left}",
}


def save_picture(path, picture):
    if path.suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(picture)))
    elif path.suffix == ".tif":
        tifffile.imwrite(path, picture, photometric="rgb", byteorder=">")
    elif path.suffix == ".ppm":
        top = next(top for top in (255, 1023, 65535) if picture.max() <= top)
        head = f"P6\n# comment\n{picture.shape[1]} {picture.shape[0]}\n{top}\n"
        path.write_bytes(head.encode() + picture.astype(picture.dtype.newbyteorder(">")).tobytes())
    else:
        Image.fromarray(picture).save(path, lossless=True)


def save(kind, path, views, rng):
    rows, cols, height, width, _ = views.shape
    suffixes = [".png", ".tif", ".ppm"] + [".bmp", ".webp"] * (views.dtype == np.uint8)
    suffix = ".tif" if views.dtype.kind == "f" else str(rng.choice(suffixes))
    if kind in NAMES:
        path.mkdir()
        for index, (row, col) in enumerate(np.ndindex(rows, cols)):
            numbers = {"row1": row + 1, "col1": col + 1, "above": row - 2, "left": col - 2}
            name = NAMES[kind].format(index=index, row=row, col=col, **numbers)
            save_picture(path / (name + suffix), views[row, col])
        return path
    if kind in ("lenslet", "mosaic"):
        axes = (2, 0, 3, 1, 4) if kind == "lenslet" else (0, 2, 1, 3, 4)
        save_picture(path.with_suffix(suffix), views.transpose(axes).reshape(rows * height, cols * width, 3))
        return path.with_suffix(suffix)
    path = path.with_suffix("." + kind.split("-")[0])
    if kind == "npy":
        np.save(path, views.astype(views.dtype.newbyteorder(">")))
    elif kind == "npy-stack":
        np.save(path, views.reshape(-1, height, width, 3))
    elif kind == "npy-pixels-first":
        np.save(path, views.transpose(2, 3, 0, 1, 4))
    elif kind == "npy-planar":
        np.save(path, views.transpose(0, 1, 4, 2, 3))
    elif kind == "npy-reversed":
        np.save(path, views.T)
    elif kind == "npy-planar-stack":
        np.save(path, np.moveaxis(views.reshape(-1, height, width, 3), 3, 1))
    elif kind == "npz":
        np.savez_compressed(path, capture=views, exposure=np.ones(3))
    elif kind == "tif":
        tifffile.imwrite(path, views, photometric="rgb")
    elif kind == "tif-pages":
        with tifffile.TiffWriter(path) as file:
            for view in views.reshape(-1, height, width, 3):
                file.write(view, photometric="rgb")
    elif kind == "mat":
        scipy.io.savemat(path, {"LF": views, "RectOptions": {"Precision": "single"}})
    elif kind == "mat-struct":
        scipy.io.savemat(path, {"LF": {"LF": views, "name": "scene"}}, do_compression=True)
    elif kind in ("mat-7.3", "h5"):
        with h5py.File(path, "w", userblock_size=512) as file:
            file["LF"] = views if kind == "h5" else views.T
    else:
        zarr.create_array(path, data=views, chunks=(1, 1, height, width, 3))
    return path


KINDS = [*NAMES, "lenslet", "mosaic", "npy", "npy-stack", "npy-pixels-first", "npy-planar", "npz", "tif"]
KINDS += ["tif-pages", "mat", "mat-struct", "mat-7.3", "h5", "zarr", "npy-reversed", "npy-planar-stack"]


@pytest.fixture(scope="module")
def views():
    return render_scene(2, grid=(5, 5), size=(96, 128), objects=6, kind="mixed").views


def at_depth(views, bits):
    if bits == "float":
        return (views / 255).astype(np.float32)
    return views if bits == 8 else (views * (((1 << bits) - 1) / 255)).astype(np.uint16)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_every_layout_order_and_depth_reads_back_equal(tmp_path, views, kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    wanted = at_depth(views, [8, 16, 10, "float"][(seed + KINDS.index(kind)) % 4])
    snake = rng.integers(3)
    order = ViewOrder(snake == 1, snake == 2, *(rng.random(3) < 0.5)) if seed else ViewOrder()
    stored = order.undo(wanted)
    field = lfseg.read(save(kind, tmp_path / "scene", stored, rng))
    assert field.views.dtype == wanted.dtype
    np.testing.assert_array_equal(np.asarray(field.views), wanted)
    np.testing.assert_array_equal(lfseg.io.in_input_order(field.views, field), stored)
    assert np.abs(field.picture(1, 3).astype(int) - views[1, 3]).max() <= 1


@pytest.mark.parametrize("name", ["toy_qs3x2a1.33.png", "toy.png"])
def test_a_quilt_is_one_row_from_its_bottom_left(tmp_path, name):
    views = render_scene(2, grid=(1, 6), size=(96, 128), objects=6).views
    tiles = views.reshape(2, 3, 96, 128, 3)[::-1]
    save_picture(tmp_path / name, tiles.swapaxes(1, 2).reshape(192, 384, 3))
    options = {} if "_qs" in name else {"layout": "quilt", "grid": (2, 3)}
    np.testing.assert_array_equal(lfseg.read(tmp_path / name, **options).views, views)


def test_jpeg_pleno_names_the_column_first(tmp_path, views):
    for row, col in np.ndindex(3, 5):
        save_picture(tmp_path / f"{col:03}_{row:03}.ppm", views[row, col])
    np.testing.assert_array_equal(lfseg.read(tmp_path, order="as-stored").views, views[:3])
