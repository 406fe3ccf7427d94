"""Films, bursts and rigs from a shaking hand; near and far on real captures; and the time for cameras."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.transform import warp

import lfseg
from benchmarks.common import data, seconds, table
from lfseg.geometry import Cameras
from lfseg.reading.inference.order import infer_order
from lfseg.samples import render_scene

MARGIN = 24
BORDER = 15
CAPTURES = [
    "lytro_epinet/2067",
    "lytro_views/general_11",
    "plenopticam/desk_crop",
    "single_image/IMG_0001_stuv",
    "single_image/lytro_raw_sensor",
    "camera_array/Dolls",
    "stanford_gantry/LegoKnights_17x17_jpg",
    "linear_1xN/mansion/images",
    "linear_1xN/Banana",
    "middlebury/Books",
    "middlebury/Reindeer_third",
    "mpo/HNI_0001.MPO",
    "video/good_input.mp4",
    "microscopy/GUVExperim1",
    "microscopy/seaurchin",
    "microscopy/worm",
]
_OPEN = """import sys, time, lfseg, psutil, threading
peak, done = [0], threading.Event()
def watch():
    while not done.wait(0.02): peak[0] = max(peak[0], psutil.Process().memory_info().rss)
threading.Thread(target=watch).start()
start = time.perf_counter()
try: lfseg.read(sys.argv[1])
finally: done.set()
print(time.perf_counter() - start, time.process_time(), peak[0] / 1e9)"""


def shake(rng, size, amount):
    """From the pixels of a frame to those of the steady one: up to 1 degree about each axis, and 2 pixels."""
    lens = np.array([[max(size), 0, (size[1] - 1) / 2], [0, max(size), (size[0] - 1) / 2], [0, 0, 1]])
    turn = Rotation.from_rotvec(amount * rng.uniform(-1, 1, 3), degrees=True).as_matrix()
    shift = np.eye(3)
    shift[:2, 2] = amount * rng.uniform(-2, 2, 2)
    return shift @ lens @ turn @ np.linalg.inv(lens)


def seen(picture, matrix, order=3):
    """What a shaken frame shows of a picture that has a margin."""
    size, inward = np.subtract(picture.shape[:2], 2 * MARGIN), [[1, 0, MARGIN], [0, 1, MARGIN], [0, 0, 1]]
    return warp(picture.astype(np.float32), inward @ matrix, output_shape=size, order=order, mode="edge")


def save_film(file, frames, size):
    import av

    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", 30, options={"crf": "17", "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = size
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame))))
        container.mux(stream.encode())
    return file


def bad_pixels(field, truth):
    """The share, in percent, that is off by half a pixel in the outermost view. Disparity has no set unit."""
    inner = np.s_[BORDER:-BORDER, BORDER:-BORDER]
    found, truth = np.ravel(lfseg.estimate_disparity(field)[field.centre][inner]), truth[inner].ravel()
    good = np.ones(len(found), bool)
    for _ in range(5):
        errors = np.abs(found - np.polyval(np.polyfit(truth[good], found[good], 1), truth))
        good = errors <= np.quantile(errors, 0.8)
    return 100 * float(np.mean(errors * field.cameras.reach > 0.5))


def shaken(kind, seed, size, folder):
    """The bad pixels of a steady capture, of a shaken one, and of that one left as it is."""
    grid, reach = {"film": ((1, 41), 0.3), "burst": ((1, 9), 1.5), "rig": ((3, 3), 4.0)}[kind]
    rng = np.random.default_rng(seed)
    positions = Cameras.ideal(grid).positions + rng.uniform(-0.2, 0.2, (*grid, 2))
    scene = render_scene(
        seed, grid, np.add(size, 2 * MARGIN).tolist(), disparity=(-reach, reach), positions=positions
    )
    views, truths = (each.reshape(-1, *each.shape[2:]) for each in (scene.views, scene.disparity))
    for amount, rectify in ((0, True), (1, True), (1, False)):
        rng = np.random.default_rng(seed)
        matrices = [shake(rng, size, amount) for _ in views]
        frames = [seen(*pair).round().astype(np.uint8) for pair in zip(views, matrices, strict=True)]
        if kind == "film":
            field = lfseg.read(save_film(folder / "film.mp4", frames, size), rectify=rectify)
            middle = field.source.chosen[field.source.views[field.centre]]
        else:
            for number, frame in enumerate(frames):
                Image.fromarray(frame).save(folder / f"photo_{number}.png", compress_level=1)
            field, middle = lfseg.read(folder, rectify=rectify), len(frames) // 2
        yield bad_pixels(field, seen(truths[middle], matrices[middle], order=0))


def long_film(file, size, count):
    """Three layers of a rendered scene that slide past at their own speeds, under a shaking hand."""
    rng, (height, width) = np.random.default_rng(0), size
    layers = [render_scene(k, (1, 1), (height // 2 + 20, width * 2), 30) for k in range(3)]
    pictures = [each.views[0, 0].repeat(2, 0).repeat(2, 1) for each in layers]
    masks = [each.labels[0, 0].repeat(2, 0).repeat(2, 1) % 5 == 2 for each in layers]
    grain = rng.integers(0, 5, (height + 16, width, 3), np.uint8)
    rolls = ndimage.gaussian_filter1d(rng.normal(0, 2, count), 3)

    def frame(number):
        windows = [np.s_[20 : 20 + height, number * speed : number * speed + width] for speed in (2, 3, 4)]
        picture = Image.fromarray(pictures[0][windows[0]] // 2 + grain[rng.integers(16) :][:height])
        for k in (1, 2):
            picture.paste(Image.fromarray(pictures[k][windows[k]]), Image.fromarray(masks[k][windows[k]]))
        return np.array(picture.rotate(rolls[number]))

    return save_film(file, map(frame, range(count)), size)


def near_and_far():
    rows = []
    for name in filter(data, CAPTURES):
        field = lfseg.read(data(name))
        found = infer_order(lfseg.LightField(field.views[::-1, ::-1], linear=field.linear))
        reversed_ = "in doubt" if found.doubt else "put right" if any(found.order) else "PASSES"
        cameras = seconds(lambda: lfseg.LightField(field.views, linear=field.linear).cameras)  # noqa: B023
        rows.append([name, "in doubt" if field.metadata["doubt"] else "sure", reversed_, cameras])
    table("Near and far in real captures", ["Capture", "As read", "Reversed", "Seconds for cameras"], rows)


def shaking(quick):
    rows, size = [], (160, 208) if quick else (360, 480)
    for kind in ("film", "burst", "rig"):
        with tempfile.TemporaryDirectory() as folder:
            runs = [
                list(shaken(kind, seed, size, Path(folder))) for seed in range(100, 101 if quick else 103)
            ]
        steady, turned, left = np.mean(runs, axis=0)
        rows.append([kind, steady, turned, turned / steady, left])
    header = ["Capture", "Steady", "Shaken", "Ratio", "Shaken and not rectified"]
    table("Bad pixels, in percent, with 1 degree and 2 pixels of shake", header, rows)


def opening(quick):
    size, count = ((270, 480), 90) if quick else ((1080, 1920), 600)
    with tempfile.TemporaryDirectory() as folder:
        file = long_film(Path(folder, "long.mp4"), size, count)
        done = subprocess.run([sys.executable, "-c", _OPEN, file], capture_output=True, text=True, check=True)
        row = [f"{count // 30} s at {size[0]}p", file.stat().st_size / 1e6, *map(float, done.stdout.split())]
    table("Opening a film", ["Film", "MB", "Seconds", "CPU seconds", "Peak GB"], [row])


def masks_on_photos(quick):
    """A true mask of one photo, carried to the others through each photo's map."""
    rows, size = [], (192, 256) if quick else (360, 480)
    for seed in range(100, 101 if quick else 103):
        scene = render_scene(seed, (1, 9), np.add(size, 2 * MARGIN).tolist(), objects=4, disparity=(-2, 2))
        rng = np.random.default_rng(seed)
        matrices = [shake(rng, size, 1) for _ in range(9)]
        truth = np.array(
            [[seen(*pair, order=0) for pair in zip(scene.labels[0], matrices, strict=True)]], np.uint8
        )
        with tempfile.TemporaryDirectory() as folder:
            for col, matrix in enumerate(matrices):
                photo = seen(scene.views[0, col], matrix).round().astype(np.uint8)
                Image.fromarray(photo).save(Path(folder, f"photo_{col}.png"), compress_level=1)
            field = lfseg.read(folder)
        depth, row = lfseg.estimate_disparity(field), [seed]
        for col in (0, 4, 8):
            view = lfseg.io.view_from_input(field, (0, col))
            mask = lfseg.io.from_files(truth[0, col], field, view=view)
            found = np.asarray(
                lfseg.io.to_files(lfseg.propagate_labels(field, mask, depth, view=view), field)
            )
            both, either = (
                [join(found == k, truth == k).sum() for k in np.unique(mask)[1:]]
                for join in (np.minimum, np.maximum)
            )
            row.append(np.mean(np.divide(both, either)))
        rows.append(row)
    header = ["Scene", "From the first photo", "From the middle one", "From the last"]
    table("IoU of masks on the nine photos of a shaken burst (target: 0.9)", header, rows)


def frames_of_films(quick):
    count, size = (100, (96, 128)) if quick else (1000, (192, 256))
    views, rows = render_scene(100, (2, 2), size).views, []
    with tempfile.TemporaryDirectory() as folder:
        for camera, view in enumerate(views.reshape(4, *size, 3)):
            save_film(Path(folder, f"cam{camera}.mp4"), (np.roll(view, at, 1) for at in range(count)), size)
        frames = lfseg.io.Frames(lfseg.inspect(folder))
        orders = {
            "forwards": range(count),
            "backwards": range(count)[::-1],
            "at random": np.random.default_rng(0).permutation(count)[:30],
        }
        for name, order in orders.items():
            start, memory = time.process_time(), []
            for at in order:
                frames[at]
                memory.append(psutil.Process().memory_info().rss / 1e6)
            rows.append(
                [
                    name,
                    1000 * (time.process_time() - start) / len(order),
                    memory[len(order) // 10],
                    memory[-1],
                ]
            )
        frames.close()
    header = ["Order", "CPU ms for a frame", "MB after a tenth", "MB at the end"]
    table("Reading {} frames from four films of {}x{}".format(count, *size), header, rows)


def run(quick: bool = False) -> None:
    shaking(quick)
    masks_on_photos(quick)
    opening(quick)
    frames_of_films(quick)
    if not quick:
        near_and_far()
