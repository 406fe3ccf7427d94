"""What napari's canvas shows of a light field, and what the mouse and the keys do on it."""
