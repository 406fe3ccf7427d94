"""Render a batch of rooms, and spoil the views as cameras do."""

import math
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from training.launch import DEVICE, blur, launch
from training.rooms import SIDE


class Batch(NamedTuple):
    """Disparity is in pixels of a view at a distance of 1 from the reference."""

    #: ``(rooms, views, 3, side, side)`` uint8, the reference first.
    views: torch.Tensor
    #: ``(rooms, 1, side, side)``, for the reference. The sky is thing -1.
    disparity: torch.Tensor
    things: torch.Tensor


def capture(bank, rooms, poses, parallax, side=SIDE):
    """`poses` are ``(rooms, views, 3 or more)``: y, x and whether used. 8 must divide `side`.

    `parallax` is each room's range of disparity. The faults are drawn from torch's generator.
    """
    rooms = rooms.copy()
    rooms["focal"] *= side / SIDE
    rooms["middle"] *= side / SIDE
    focal = torch.tensor(rooms["focal"].copy(), device=DEVICE)
    records = torch.tensor(rooms.view(np.float32), device=DEVICE)
    nearness, things = torch.empty(2, len(rooms), 1, side, side, device=DEVICE)
    launch("truth", things.numel(), records, bank, nearness, things, side)
    far, near = nearness.flatten(1).aminmax(dim=1)
    span = torch.maximum(near - far, 0.15 * near).clamp(min=0.02)
    gain, focus = parallax / span, far + span * (torch.rand_like(far) * 1.4 - 0.3)

    faults = _Faults(poses)
    cameras = faults.cameras(gain / focal, focus, parallax)
    light = torch.empty(*poses.shape[:2], 3, side, side, device=DEVICE)
    launch("render", light.numel() // 3, records, bank, cameras, light, poses.shape[1], side)
    views = faults.developed(faults.exposed(light))
    return Batch(views, (nearness - focus.view(-1, 1, 1, 1)) * gain.view(-1, 1, 1, 1), things)


class _Faults:
    """About half of the rooms are seen by a `real` camera, and the others by a nearly ideal one."""

    def __init__(self, poses):
        self.poses, (self.count, self.views) = poses, poses.shape[:2]
        self.real = self.chance(0.55)
        self.outer = poses[..., :2].square().sum(-1)[..., None, None, None] / 2

    def uniform(self):
        return torch.rand(self.count, 1, 1, 1, 1, device=DEVICE)

    def between(self, low, high):
        return low * (high / low) ** self.uniform()

    def chance(self, share):
        return (self.uniform() < share).float()

    def sometimes(self, share, low, high):
        return self.chance(share) * self.between(low, high)

    def normal(self, *shape):
        return torch.randn(self.count, *shape, device=DEVICE)

    def for_each_view(self, values):
        return values.view(-1, 1, 1).expand(-1, self.views, 1)

    def cameras(self, baseline, focus, parallax):
        """The records of `tracer.cu`."""
        askew = self.normal(self.views, 6) * (self.real * self.sometimes(0.6, 0.01, 0.16)).view(-1, 1, 1)
        aperture = (self.real * self.sometimes(0.35, 0.05, 0.3)).flatten().minimum(3.5 / parallax)
        fields = [
            self.poses[..., :2] * baseline.view(-1, 1, 1),
            self.for_each_view(focus),
            self.poses[..., 2:3],
            askew * (self.outer[..., 0, 0] > 0),
            self.for_each_view(aperture * baseline),
        ]
        return torch.cat(fields, -1)

    def exposed(self, light):
        """Blurred, and with a brightness that differs between views, colours and parts of the frame."""
        real, views = self.real, self.views
        sigma = torch.lerp(self.between(0.1, 0.55), self.between(0.3, 1.15), real)
        light = blur(light, sigma * (1 + real * self.sometimes(0.4, 0.1, 0.7) * self.outer))
        mean = light[:, :1].clamp(max=1).mean((2, 3, 4), keepdim=True).clamp(min=0.03)
        exposure = 0.22 / mean * self.between(0.4, 2.2) * (1 - 0.85 * self.chance(0.1))
        shading = sum(self.normal(views, 1, n, n) + 0.3 * self.normal(views, 3, n, n) for n in (1, 3))
        gains = (exposure * torch.exp(shading * real * self.between(0.002, 0.05))).flatten(1, 2)
        return light * F.interpolate(gains, light.shape[-2:], mode="bilinear", align_corners=True).view_as(
            light
        )

    def noise(self, size):
        """Of each view, shared by the views on one side, and fixed in the frame, as behind lenslets."""
        own = self.normal(self.views, 1, *size) + self.normal(self.views, 3, *size) * self.between(0.2, 1.5)
        shared = self.normal(3, 1, *size) + 0.5 * self.normal(3, 3, *size)
        sided = self.poses[..., :2] * self.sometimes(0.35, 0.1, 1).view(-1, 1, 1)
        mix = torch.cat([sided, self.for_each_view(self.sometimes(0.45, 0.1, 1))], -1)
        noise = own + torch.einsum("bvk,bkchw->bvchw", mix * self.real.view(-1, 1, 1), shared)
        noise = blur(noise, self.between(0.25, 0.9))
        strength = torch.lerp(self.between(0.15, 2.5), self.between(0.5, 11), self.real) / 255
        strength = strength * (1 + self.real * self.sometimes(0.4, 0.2, 1.5) * self.outer)
        return noise * strength / noise[:, :1].std((2, 3, 4), keepdim=True)

    def developed(self, light):
        """With glare, a tone curve, noise and sharpening. Some are compressed, and some are grey."""
        picture = (light + self.sometimes(0.3, 0.001, 0.04)).clamp_(1e-5, 1.1) ** (1 / self.between(1.6, 2.5))
        contrast = (picture - picture[:, :1].mean((2, 3, 4), keepdim=True)) * self.sometimes(0.35, 0.2, 0.8)
        picture = torch.maximum(0.4 * picture, picture + contrast)
        in_shadows = (1 + (0.5 - picture) * (2 * self.uniform() - 0.6)).clamp_(min=0.2)
        picture += self.noise(picture.shape[-2:]) * in_shadows
        picture += (picture - blur(picture, 1.0)) * self.real * self.sometimes(0.3, 0.2, 1.2)
        compressed = self.chance(1 / 6).flatten() > 0
        picture[compressed] = _like_jpeg(picture[compressed], self.between(1, 7)[compressed])
        picture = torch.lerp(picture, picture.mean(2, keepdim=True), self.chance(0.08))
        return picture.clamp_(0, 1).mul_(255).round_().byte()


def _like_jpeg(pictures, coarseness):
    """With the cosines of each block of 8x8 rounded, the finer ones more coarsely."""
    k, blocks = torch.arange(8, device=DEVICE), pictures.shape[-1] // 8
    cosines = torch.cos((2 * k + 1) * k[:, None] * math.pi / 16) * torch.where(k == 0, 8**-0.5, 0.5)[:, None]
    transform = torch.block_diag(*[cosines] * blocks)
    steps = coarseness * (1 + 0.45 * (k + k[:, None])).repeat(blocks, blocks) / 255
    return transform.T @ (torch.round(transform @ pictures @ transform.T / steps) * steps) @ transform
