"""Estimators: views in, and one view's disparity and confidence out."""
