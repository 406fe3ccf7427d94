"""The hierarchy of regions, for a light field or for any weighted graph."""

from lfseg.regions.hierarchy import Hierarchy, Options, segment, segment_graph

__all__ = ["Hierarchy", "Options", "segment", "segment_graph"]
