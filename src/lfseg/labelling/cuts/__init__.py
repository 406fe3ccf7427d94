"""The energy of Hog et al. on the bundles, and the graph cuts that minimise it."""
