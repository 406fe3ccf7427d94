"""The scene: its points, and how each camera sees them."""

from lfseg.scene.all_views import build_scene, estimate_disparity, estimate_scene, estimate_view_disparity
from lfseg.scene.points import Points
from lfseg.scene.refine import refine_disparity
from lfseg.scene.scene import Disparity, Scene, scene_behind

__all__ = [
    "Disparity",
    "Points",
    "Scene",
    "build_scene",
    "estimate_disparity",
    "estimate_scene",
    "estimate_view_disparity",
    "refine_disparity",
    "scene_behind",
]
