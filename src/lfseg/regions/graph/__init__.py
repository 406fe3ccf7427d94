"""The graphs of a light field: of its points, of regions made of those, and the affinities between them."""

from lfseg.regions.graph.adjacency import bundle_adjacency
from lfseg.regions.graph.affinity import parting_chances
from lfseg.regions.graph.bundles import bundle_graph
from lfseg.regions.graph.points import PointGraph
from lfseg.regions.graph.regions import Graph, region_graph

__all__ = ["Graph", "PointGraph", "bundle_adjacency", "bundle_graph", "parting_chances", "region_graph"]
