"""Ways to get labels, and the one way in which they are carried to all views."""

from lfseg.labelling.propagate import propagate_labels
from lfseg.labelling.scribbles import segment_scribbles

__all__ = ["propagate_labels", "segment_scribbles"]
