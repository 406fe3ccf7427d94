"""One module for each file format. They turn bytes into arrays, and know nothing of view order."""
