"""What napari's canvas shows of a light field."""
