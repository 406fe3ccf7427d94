"""Boundaries between labels, ray by ray: placed between pixels in one view, then seen from the others."""
