"""Soft outlines: how much of each pixel an object covers, and its colour there."""
