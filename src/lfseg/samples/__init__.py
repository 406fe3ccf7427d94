"""Rendered light fields with exact labels and disparity in every view."""

from lfseg.samples.garden import moving_sample, sample
from lfseg.samples.moving import MovingScene, render_moving_scene
from lfseg.samples.render import Scene
from lfseg.samples.scenes import render_scene

__all__ = ["MovingScene", "Scene", "moving_sample", "render_moving_scene", "render_scene", "sample"]
