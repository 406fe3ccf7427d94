"""Whole objects from clicks: a pretrained model offers masks of one view, and the light field judges them."""
