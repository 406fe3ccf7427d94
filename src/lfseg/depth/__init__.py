"""Estimators: views in, and one view's disparity and confidence out."""

from lfseg.depth.single_view import estimate_view_disparity

__all__ = ["estimate_view_disparity"]
