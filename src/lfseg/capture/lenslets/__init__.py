"""Images of microlenses: finding their lattice, and resampling them to views."""
