"""The graphs of a light field: bundles or rays as nodes, the edges between them, and their affinities."""

from lfseg.graph.adjacency import bundle_edges

__all__ = ["bundle_edges"]
