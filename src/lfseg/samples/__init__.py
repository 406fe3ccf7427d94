"""Rendered light fields with exact labels and disparity in every view."""

from lfseg.samples.garden import sample
from lfseg.samples.render import Scene
from lfseg.samples.scenes import render_scene

__all__ = ["Scene", "render_scene", "sample"]
