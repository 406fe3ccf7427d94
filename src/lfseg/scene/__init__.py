"""The scene: its points, and how each camera sees them."""

from lfseg.scene.all_views import estimate_disparity, estimate_view_disparity, find_bundles
from lfseg.scene.bundles import Bundles, Disparity, Points
from lfseg.scene.refine import refine_disparity

__all__ = [
    "Bundles",
    "Disparity",
    "Points",
    "estimate_disparity",
    "estimate_view_disparity",
    "find_bundles",
    "refine_disparity",
]
