"""Graph cuts, which minimise a Potts energy: each node pays for its label, and neighbours for differing.

The nodes are the regions of `coarse`, whose costs are learned odds and whose weights follow the outlines.
Hog et al. minimise the same form on every bundle and free ray, with costs from Gaussian mixtures of colour
and depth, and weights from the contrast between neighbours.
"""
