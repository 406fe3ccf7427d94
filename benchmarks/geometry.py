"""How often cameras, view order, grid and layout are inferred rightly, and how long that takes."""

import io
from collections import Counter

import numpy as np
import skimage.data
from PIL import Image
from scipy import ndimage

from benchmarks.common import seconds, table
from lfseg import LightField, LightFieldError
from lfseg.geometry import Cameras
from lfseg.reading.inference.layout import infer_layout
from lfseg.reading.inference.order import infer_grid, infer_order
from lfseg.samples import render_scene
from lfseg.source import ViewOrder

GRIDS = [(2, 2), (3, 3), (3, 4), (4, 4), (5, 5), (2, 6), (7, 5), (1, 9), (9, 9)]
SIDES = [32, 48, 64, 96, 128, 192]
TEXTURES = ["white noise", "smooth noise", "chequers", "plain"]
FAMILIES = ["rendered", "glossy and noisy", *TEXTURES]
PHOTOS = "astronaut brick camera cat cell checkerboard coffee coins grass gravel horse page rocket text"
#: Each gives positions and offsets from a random generator and the ideal positions.
FAULTS = {
    "unequal steps": lambda rng, ideal: (ideal * (rng.choice([0.39, 0.6, 0.85, 1.25, 2]), 1), None),
    "uneven spacing": lambda rng, ideal: (ideal + rng.uniform(-0.25, 0.25, ideal.shape), None),
    "drift of half a pixel": lambda rng, ideal: (None, rng.normal(0, 0.5, ideal.shape)),
    "unrectified": lambda rng, ideal: (
        ideal + rng.uniform(-0.2, 0.2, ideal.shape),
        rng.normal(0, 4, ideal.shape),
    ),
}


def cards(rng, cameras, size, texture, reach):
    """Flat cards before a wall, drawn without the package's renderer."""
    margin = int(np.abs(cameras.positions).max() * (reach + 0.5) + np.abs(cameras.offsets).max()) + 4
    canvas = np.add(size, 2 * margin)
    views = np.zeros((*cameras.usable.shape, *size, 3))
    levels = np.sort(rng.uniform(-reach, reach, 4))
    levels[[0, -1]] = -reach, reach
    for k, disparity in enumerate(levels.round() if reach > 1 and rng.random() < 0.5 else levels):
        grain = rng.normal(size=(*canvas, 3))
        if texture == "smooth noise":
            grain = ndimage.gaussian_filter(grain, (rng.uniform(1, 3),) * 2 + (0,))
        elif texture == "chequers":
            grain = (np.indices(canvas) // rng.integers(4, 12)).sum(0)[..., None] % 2 * 2.0 - 1
        layer = np.ones((*canvas, 4))
        contrast = 0 if texture == "plain" else np.exp(rng.uniform(np.log(4), np.log(40)))
        layer[..., :3] = rng.uniform(70, 180, 3) + contrast * grain / grain.std()
        if k:
            extent = (rng.uniform(0.2, 0.45, 2) * size).astype(int)
            top, left = margin + (rng.uniform(0.05, 0.95, 2) * (size - extent)).astype(int)
            inside = np.zeros((*canvas, 1))
            inside[top : top + extent[0], left : left + extent[1]] = 1
            layer *= inside
        for view in np.ndindex(views.shape[:2]):
            corner = margin + float(disparity) * cameras.positions[view] - cameras.offsets[view]
            (y, x), (v, u) = np.divmod(corner, 1)
            part = layer[int(y) : int(y) + size[0] + 1, int(x) : int(x) + size[1] + 1]
            part = part[:-1] * (1 - v) + part[1:] * v
            part = part[:, :-1] * (1 - u) + part[:, 1:] * u
            views[view] = views[view] * (1 - part[..., 3:]) + part[..., :3]
    return views.round().clip(0, 255).astype(np.uint8)


def draw(seed, family, fault=None):
    """A scene of a random grid, size and baseline: its views, true cameras and greatest disparity."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    grid = GRIDS[rng.integers(len(GRIDS))]
    side = SIDES[rng.integers(2 if fault else 0, len(SIDES))]
    size = (side, side + side // 4 * int(rng.integers(2)))
    reach = float(np.exp(rng.uniform(np.log(0.4), np.log(max(side / 6 / (max(grid) // 2), 1)))))
    cameras = Cameras.ideal(grid)
    if fault:
        cameras = Cameras.given(grid, *FAULTS[fault](rng, cameras.positions))
    if family in TEXTURES:
        return cards(rng, cameras, size, family, reach), cameras, reach
    options = {"gloss": 1.0, "noise": 6.0} if family != "rendered" else {}
    kind = ("flat", "mixed", "cluttered")[seed % 3]
    scene = render_scene(
        seed,
        grid,
        size,
        6,
        kind,
        (-reach, reach),
        positions=cameras.positions,
        offsets=cameras.offsets,
        **options,
    )
    return scene.views, cameras, reach


def misplacement(found, truth, reach):
    """The mean distance, in pixels, between where two sets of cameras put the nearest and farthest points.

    Disparity is free to take the value that suits `found`, as it is in matching.
    """
    distances = []
    for disparity in (-reach, reach):
        wanted = truth.offsets - disparity * truth.positions - found.offsets
        nearest = np.vdot(wanted, found.positions) / np.vdot(found.positions, found.positions)
        distances.append(np.linalg.norm(wanted - nearest * found.positions, axis=2).mean())
    return float(np.mean(distances))


def judge_order(views, rng, indexed):
    """What inference makes of the views in a random order, with their grid or only a running index."""
    snake = rng.integers(4)
    order = ViewOrder(snake == 0, snake == 1, *(rng.random(3) < 0.5))
    numbers = np.arange(views.shape[0] * views.shape[1]).reshape(views.shape[:2])
    stored = order.undo(views)
    found = (
        infer_grid(LightField(stored.reshape(1, -1, *views.shape[2:])))
        if indexed
        else infer_order(LightField(stored))
    )
    result = found.order.apply(order.undo(numbers).reshape(found.grid))
    if np.array_equal(result, numbers):
        return "right"
    if not found.doubt:
        return "wrong"
    return "near and far in doubt" if np.array_equal(result, numbers[::-1, ::-1]) else "undecided"


def single_images(views):
    """The views as each kind of single image that suits their grid, with its ``(rows, cols)``."""
    rows, cols, height, width, _ = views.shape
    shape = (rows * height, cols * width, 3)
    yield ("lenslet", (rows, cols)), views.transpose(2, 0, 3, 1, 4).reshape(shape)
    yield ("mosaic", (rows, cols)), views.swapaxes(1, 2).reshape(shape)
    if (rows, cols) == (1, 9):
        yield (
            ("quilt", (3, 3)),
            views.reshape(3, 3, height, width, 3)[::-1].swapaxes(1, 2).reshape(3 * height, -1, 3),
        )


def judge_layout(image, truth):
    try:
        return "right" if infer_layout(image)[:2] == truth else "wrong"
    except LightFieldError:
        return "undecided"


def photos():
    """Ordinary pictures: as they are, heavily compressed, and enlarged in two ways."""
    for name in PHOTOS.split():
        pixels = getattr(skimage.data, name)()
        photo = Image.fromarray(pixels).convert("RGB")
        compressed = io.BytesIO()
        photo.save(compressed, "JPEG", quality=15)
        enlarged = [photo.resize((k * photo.width, k * photo.height), how) for k, how in ((3, 0), (2, 2))]
        yield from map(np.asarray, [photo, Image.open(compressed), *enlarged])


def inference(seeds):
    outcomes = ["right", "near and far in doubt", "undecided", "wrong"]
    tallies, kept = {}, []
    for family in FAMILIES:
        exact = unchanged = 0
        for seed in seeds:
            views, cameras, _ = draw(seed, family)
            field, rng = LightField(views), np.random.default_rng(seed)
            exact += all(map(np.array_equal, field.cameras, cameras))
            unchanged += not any(infer_order(field).order)
            verdicts = [
                ("order", judge_order(views, rng, False)),
                ("grid and order", judge_order(views, rng, True)),
            ]
            verdicts += [(truth[0], judge_layout(image, truth)) for truth, image in single_images(views)]
            for what, verdict in verdicts:
                group = "textured" if family not in ("chequers", "plain") else "chequered or plain"
                tallies.setdefault((group, what), Counter())[verdict] += 1
        kept.append([family, len(seeds), exact, unchanged])
    table(
        "Light fields that are already right",
        ["Scenes", "Count", "Cameras exactly ideal", "Order kept"],
        kept,
    )
    rows = [[*key, *(tally[outcome] for outcome in outcomes)] for key, tally in tallies.items()]
    table("Inference on reading", ["Scenes", "What", *map(str.capitalize, outcomes)], rows)
    verdicts = [judge_layout(photo, None) for photo in photos()]
    table("Ordinary photos", ["Count", "Refused"], [[len(verdicts), verdicts.count("undecided")]])


def calibration(seeds):
    rows = []
    for fault in FAULTS:
        errors = []
        for family in FAMILIES[:4]:
            for seed in seeds:
                views, truth, reach = draw(seed, family, fault)
                pair = (Cameras.ideal(views.shape[:2]), LightField(views).cameras)
                errors.append([misplacement(cameras, truth, reach) for cameras in pair])
        ideal, found = np.transpose(errors)
        rows.append([fault, len(errors), np.median(ideal), np.median(found), np.quantile(found, 0.9)])
    header = ["Fault", "Scenes", "Ideal grid, median", "Estimated, median", "Estimated, 90th percentile"]
    table("Misplacement of points, in pixels", header, rows)


def speed(size):
    ideal = render_scene(100, size=size).views
    drift = np.random.default_rng(0).normal(0, 0.5, (9, 9, 2))
    drifting = render_scene(100, size=size, offsets=drift - drift[4, 4]).views
    # Copies of a plane at no disparity take no memory, and cost the tracker as much as any scene.
    large = np.broadcast_to(ideal[4, 4].repeat(2, 0).repeat(2, 1), (17, 17, 2 * size[0], 2 * size[1], 3))
    jobs = {
        "Cameras of an ideal grid": lambda: LightField(ideal).cameras,
        "The same at 17x17 and twice the size": lambda: LightField(large).cameras,
        "Cameras of a grid that drifts": lambda: LightField(drifting).cameras,
        "Order": lambda: infer_order(LightField(ideal)),
        "Grid and order": lambda: infer_grid(LightField(ideal.reshape(1, 81, *size, 3))),
    }
    for (kind, _), image in single_images(ideal):
        jobs[f"Layout of a {kind} image"] = lambda image=image: infer_layout(image)
    rows = [[name, seconds(job)] for name, job in jobs.items()]
    table(f"Time at 9x9x{size[0]}x{size[1]}", ["Job", "Seconds"], rows)


def run(quick: bool = False) -> None:
    inference(range(100, 102 if quick else 140))
    calibration(range(100, 101 if quick else 108))
    speed((128, 128) if quick else (512, 512))
