"""From strokes to a label for each of a few thousand regions."""
