"""The scenes with truth. The constants of depth were chosen on those with `fit`, and no weight on any."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs
from PIL import Image
from scipy import io, ndimage, optimize

import lfseg
from benchmarks.common import data
from benchmarks.real.devices import DEVICES, capture
from benchmarks.real.rooms import room
from lfseg.geometry import Cameras

BORDER = 15  # pixels that the HCI benchmark does not score
DESK = np.s_[240:315, 100:300]  # bare desk in the centre view of desk_crop
_RECIPES = hashlib.sha1(
    b"".join(Path(__file__).with_name(f).read_bytes() for f in ("rooms.py", "devices.py"))
)


class Truth(NamedTuple):
    field: lfseg.LightField
    #: For some views, their disparity. It is NaN where it is unknown or not scored.
    disparity: dict | None = None
    #: The centre view's objects from 1, and 0 for all the rest; or the same for all views.
    labels: np.ndarray | None = None


class Case(NamedTuple):
    name: str
    fit: bool
    load: Callable[[], Truth]
    #: Bad pixels are counted at each of these errors.
    tolerances: tuple[float, ...] = (0.07,)
    rendered: bool = False


def _picture(name):
    return np.array(Image.open(data(name)))


def _inside_border(disparity):
    return np.pad(np.float32(disparity[BORDER:-BORDER, BORDER:-BORDER]), BORDER, constant_values=np.nan)


@functools.lru_cache(1)
def _read(name):
    return lfseg.read(data(name))


def hci(name, central=9, noise=0):
    source, part = _read(f"hci2016/{name}"), slice(4 - central // 2, 5 + central // 2)
    views = np.asarray(source.views[part, part])
    if noise:
        grain = np.random.default_rng(0).standard_normal(views.shape, np.float32)
        views = np.clip(views + noise * grain + 0.5, 0, 255).astype(np.uint8)
    field = lfseg.LightField(views, name=name)
    return Truth(field, {field.centre: _inside_border(np.asarray(source.true_disparity))})


def kitchen():
    """Only the row, the column and the diagonals are there. Glass and mirrors are not scored."""
    folder = "hci2016_partial/kitchen"
    views, cameras = np.zeros((9, 9, 512, 512, 3), np.uint8), Cameras.ideal((9, 9))
    cameras.usable[:] = False
    for path in data(folder).glob("input_Cam*.png"):
        view = divmod(int(path.stem[-3:]), 9)
        views[view], cameras.usable[view] = np.array(Image.open(path))[..., :3], True
    truth = _inside_border(io.loadmat(data(f"{folder}/1_kitchen_gt_disp.mat"))["file_in"])
    truth[_picture(f"{folder}/invalid/input_Cam040_invalid_ver2.png")[..., 3] > 0] = np.nan
    return Truth(lfseg.LightField(views, cameras=cameras, name="kitchen"), {(4, 4): truth})


def middlebury(name, shrink, per_step=12):
    """A row of seven, with the measured depth of views 1 and 5 in `per_step` grey levels for each pixel."""
    views = [Image.open(data(f"middlebury/{name}/view{col}.png")).convert("RGB") for col in range(7)]
    height, width = views[0].height // shrink, views[0].width // shrink
    views = np.stack([view.reduce(shrink, (0, 0, width * shrink, height * shrink)) for view in views])
    truth = {}
    for col in (1, 5):
        grey = np.atleast_3d(_picture(f"middlebury/{name}/disp{col}.png"))[..., 0]
        grey = grey[shrink // 2 :: shrink, shrink // 2 :: shrink]
        truth[0, col] = np.where(grey > 0, grey / np.float32(per_step), np.nan)[:height, :width]
    return Truth(lfseg.LightField(views[None], name=name), truth)


def shot():
    """The blank background cannot be matched, and is not scored."""
    field = _read("blender_addon/shot_01")
    labels = np.asarray(field.true_labels)
    return Truth(field, {field.centre: np.where(labels > 0, field.true_disparity, np.nan)}, labels)


def desk():
    """The truth is the one plane that best aligns the desk in all views, so it owes nothing to our depth."""
    field = _read("plenopticam/desk_crop")
    grey = np.asarray(field.views, np.float32).mean(-1)
    detail = ndimage.gaussian_filter(grey, 1.5, axes=(2, 3)) - ndimage.gaussian_filter(grey, 6, axes=(2, 3))
    y, x = np.mgrid[DESK]
    basis = np.stack([np.ones(y.shape), (y - y.mean()) / 100, (x - x.mean()) / 100], -1)

    def disagreement(plane):
        at, steps = (basis @ plane)[::2, ::2], np.subtract(list(np.ndindex(field.grid)), field.centre)
        seen = [
            ndimage.map_coordinates(
                view, [y[::2, ::2] - at * down, x[::2, ::2] - at * right], order=1, mode="nearest"
            )
            for view, (down, right) in zip(detail.reshape(-1, *field.size), steps, strict=True)
        ]
        return (seen - np.mean(seen, 0)).ravel()

    truth = np.full(field.size, np.nan)
    truth[DESK] = basis @ optimize.least_squares(disagreement, [0.3, 0.1, 0.1], diff_step=0.02, xtol=1e-3).x
    return Truth(field, {field.centre: truth})


def labelled(folder):
    """A capture whose five objects are model-labelled."""
    return Truth(_read(folder), labels=_picture(f"labels/{Path(folder).name}.png"))


def pens():
    return Truth(_read("hci2016/pens"), labels=io.loadmat(data("labels/pens.mat"))["outLabel"])


def captured_room(seed, device, size=(320, 400)):
    """A rendered room as one of `DEVICES` records it. The wall and the floor have the label 0."""
    path = (
        platformdirs.user_cache_path("lfseg-benchmarks")
        / f"{_RECIPES.hexdigest()[:8]} {seed} {device} {size}.npz"
    )
    if not path.exists():
        scene = room(seed, DEVICES[device].grid, size, DEVICES[device].disparity)
        path.parent.mkdir(parents=True, exist_ok=True)
        views = capture(scene.views, DEVICES[device], seed)
        np.savez(
            draft := path.with_suffix(".draft.npz"), views=views, depth=scene.disparity, labels=scene.labels
        )
        draft.replace(path)
    with np.load(path) as kept:
        field = lfseg.LightField(
            kept["views"], name=path.stem, true_disparity=kept["depth"], true_labels=kept["labels"]
        )
    return Truth(
        field, {field.centre: field.true_disparity[field.centre]}, np.maximum(field.true_labels, 2) - 2
    )


def room_cases(seeds):
    """One room for each seed, through the devices in turn. Seeds under 100 are for fitting."""
    devices = [list(DEVICES)[seed % len(DEVICES)] for seed in seeds]
    return [
        Case(
            f"room {seed}, {device}",
            seed < 100,
            functools.partial(captured_room, seed, device),
            (DEVICES[device].tolerance,),
            True,
        )
        for seed, device in zip(seeds, devices, strict=True)
    ]


def depth_cases():
    bind, real = functools.partial, []
    for name in ("cotton", "pens", "antinous"):
        real += [
            Case(name, True, bind(hci, name), (0.07, 0.03, 0.01)),
            Case(f"{name} 5x5", True, bind(hci, name, 5)),
            Case(f"{name} 3x3", True, bind(hci, name, 3)),
            Case(f"{name}, noise of 8", True, bind(hci, name, noise=8)),
        ]
    real += [
        Case("Reindeer", True, bind(middlebury, "Reindeer_third", 1), (0.25,)),
        Case("Books", True, bind(middlebury, "Books", 3), (0.25,)),
        Case("kitchen", True, kitchen, (0.07, 0.03)),
        *(
            Case(name, False, bind(middlebury, f"{name}_half", 1, 8), (0.25,))
            for name in ("Flowerpots", "Midd2", "Plastic")
        ),
        Case("shot_01", False, shot),
        Case("desk_crop", False, desk, (0.15,)),
    ]
    return (real if data("") else []) + room_cases([*range(5), *range(100, 105)])


def object_cases():
    real = [
        Case("pens", False, pens),
        Case("general_11", False, functools.partial(labelled, "lytro_views/general_11")),
        Case("Dolls", False, functools.partial(labelled, "camera_array/Dolls")),
        Case("shot_01", False, shot),
    ]
    return (real if data("") else []) + room_cases(range(100, 105))
