"""Follow the centre view's objects from one frame to the next."""
