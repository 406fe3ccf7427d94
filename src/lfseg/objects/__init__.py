"""Objects: picked, painted, scribbled or propagated, and kept ray by ray under one undo history."""

from lfseg.objects.propagate import propagate_labels
from lfseg.objects.scribbles import segment_scribbles

__all__ = ["propagate_labels", "segment_scribbles"]
