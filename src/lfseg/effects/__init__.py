"""Pictures made from a segmentation: section 7 of Li and Heidrich."""

from lfseg.effects.flattening import Flattener, flatten
from lfseg.effects.pictures import for_display
from lfseg.effects.refocusing import Refocuser, focus_at, refocus
from lfseg.effects.sketching import STYLES, draw, sketch

__all__ = [
    "STYLES",
    "Flattener",
    "Refocuser",
    "draw",
    "flatten",
    "focus_at",
    "for_display",
    "refocus",
    "sketch",
]
