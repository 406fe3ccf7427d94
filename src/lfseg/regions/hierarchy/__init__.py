"""The hierarchy of regions: the objective of Li and Heidrich, its greedy optimiser, and the merge tree."""

from lfseg.regions.hierarchy.segmentation import Options, segment, segment_graph
from lfseg.regions.hierarchy.tree import Hierarchy

__all__ = ["Hierarchy", "Options", "segment", "segment_graph"]
