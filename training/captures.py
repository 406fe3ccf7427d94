"""Rooms as light fields, for fitting what comes after depth. Rendering is dear, so they are kept on disk."""

import functools
import hashlib
from pathlib import Path

import numpy as np
import platformdirs
import torch

import lfseg
from lfseg.geometry import Cameras
from training.camera import capture
from training.launch import DEVICE
from training.rooms import room
from training.textures import between, texture

CACHE = platformdirs.user_cache_path("lfseg-training")
_TEXTURES = 96
_RECIPE = "camera.py", "captures.py", "rooms.py", "textures.py", "tracer.cu"
_texture = functools.cache(texture)


def captured_room(seed, side, textures=_TEXTURES):
    """A light field with the true disparity and labels of its centre view. Labels start at 1."""
    recipe = hashlib.sha1(b"".join(Path(__file__).with_name(name).read_bytes() for name in _RECIPE))
    path = CACHE / recipe.hexdigest()[:8] / f"{seed} {side}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(draft := path.with_suffix(".draft.npz"), **_rendered(seed, side, textures))
        draft.replace(path)
    with np.load(path) as kept:
        cameras = Cameras.ideal(kept["usable"].shape)._replace(usable=kept["usable"])
        return lfseg.LightField(
            kept["views"], cameras=cameras, true_disparity=kept["disparity"], true_labels=kept["labels"]
        )


def _rendered(seed, side, textures):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    square, cross, row = np.ones((3, 3)), [[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.ones((1, 5))
    usable = np.array([square, square, cross, row][rng.integers(4)], bool)
    places, reach = Cameras.ideal(usable.shape).positions[usable], max(usable.shape) // 2
    order = np.argsort(np.abs(places).sum(1), kind="stable")
    poses = torch.tensor(np.column_stack([places[order] / reach, np.ones(len(order), np.float32)]))
    bank = torch.tensor(np.stack([_texture(each) for each in range(textures)]), device=DEVICE)
    parallax = torch.tensor([between(rng, 2, 20)], dtype=torch.float32, device=DEVICE)
    made = capture(bank, room(rng, textures)[None], poses[None].to(DEVICE), parallax, side)
    pictures, disparity, things = (each[0].cpu().numpy() for each in made)
    views = np.zeros((*usable.shape, side, side, 3), np.uint8)
    views[usable] = np.moveaxis(pictures, 1, -1)[np.argsort(order)]
    return {
        "views": views,
        "usable": usable,
        "disparity": disparity[0] / reach,
        "labels": np.uint8(things[0] + 2),
    }
