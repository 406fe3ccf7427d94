"""Boundaries between the labels of one view, placed where the views show them."""
