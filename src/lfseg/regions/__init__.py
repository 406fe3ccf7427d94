"""Regions that agree across views: the graph of a scene, and the hierarchy on it."""
