"""Reading, inference included, beside decoding the same PNGs one after another; and export."""

import tempfile
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

import lfseg
from benchmarks.common import SEEDS, data, seconds, table
from lfseg.samples import render_scene

TARGET = 1.5


def run(quick: bool = False) -> None:
    scene = render_scene(SEEDS[0], size=(128, 128) if quick else (512, 512), kind="mixed")
    repeats = 1 if quick else 5
    with tempfile.TemporaryDirectory() as scratch:
        folders = {
            "rendered, row and column in the names": _saved(Path(scratch, "a"), scene.views, "{1}_{2}.png"),
            "rendered, running index, rows flipped": _saved(Path(scratch, "b"), scene.views[::-1], "{0}.png"),
        }
        folders |= {name: data(f"hci2016/{name}") for name in ("cotton", "antinous") if not quick}
        table(
            f"Reading 81 PNGs (target: at most {TARGET} times the faster plain decoder)",
            ["Input", "lfseg.read, s", "imagecodecs in turn, s", "Pillow in turn, s", "Ratio"],
            [[name, *_reading(folder, repeats)] for name, folder in folders.items() if folder],
        )
        table(
            "Export of {}x{}x{}x{}, seconds".format(*scene.labels.shape),
            ["Form", "Labels", "Disparity", "Views", "Reading the views back"],
            [_exporting(Path(scratch), form, scene) for form in (".npy", ".tif", ".h5", "")],
        )


def _saved(folder, views, pattern):
    folder.mkdir()
    for index, place in enumerate(np.ndindex(views.shape[:2])):
        (folder / pattern.format(index, *place)).write_bytes(imagecodecs.png_encode(views[place]))
    return folder


def _reading(folder, repeats):
    files = sorted(folder.glob("input_Cam*.png")) or sorted(folder.glob("*.png"))
    ours = seconds(lambda: lfseg.read(folder), repeats)
    plain = seconds(lambda: [imagecodecs.png_decode(file.read_bytes()) for file in files], repeats)
    pillow = seconds(lambda: [np.asarray(Image.open(file)) for file in files], repeats)
    return ours, plain, pillow, ours / min(plain, pillow)


def _exporting(scratch, form, scene):
    jobs = [
        partial(lfseg.io.write_labels, scratch / f"labels{form}", scene.labels),
        partial(lfseg.io.write_disparity, scratch / f"disparity{form}", scene.disparity),
        partial(lfseg.io.write_views, scratch / f"views{form}", scene.field),
        partial(lfseg.read, scratch / f"views{form}"),
    ]
    return [form or "folder", *(seconds(job, 1, warm=False) for job in jobs)]
