"""What files do not state: the layout, the grid and the order of their views."""
