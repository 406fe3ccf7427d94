"""What the mouse, the keys and the layers of the user do to the workbench."""
