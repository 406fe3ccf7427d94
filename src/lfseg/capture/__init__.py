"""Views from what a camera took: images of lenslets, and hand-held frames."""
