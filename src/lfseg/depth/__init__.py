"""Disparity: for one view by matching, and for all views as bundles of rays."""

from lfseg.depth.all_views import estimate_disparity, find_bundles
from lfseg.depth.bundles import Bundles, Disparity, Points
from lfseg.depth.refine import refine_disparity
from lfseg.depth.single_view import estimate_view_disparity

__all__ = [
    "Bundles",
    "Disparity",
    "Points",
    "estimate_disparity",
    "estimate_view_disparity",
    "find_bundles",
    "refine_disparity",
]
