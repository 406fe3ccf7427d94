"""Pictures made from a segmentation: section 7 of Li and Heidrich."""

from lfseg.effects.flattening import Flattener, flatten
from lfseg.effects.matting.all_views import Matte, matte
from lfseg.effects.pictures import expose, for_display
from lfseg.effects.refocusing import Refocuser, focus_at, refocus
from lfseg.effects.sketching import STYLES, draw, sketch

__all__ = [
    "STYLES",
    "Flattener",
    "Matte",
    "Refocuser",
    "draw",
    "expose",
    "flatten",
    "focus_at",
    "for_display",
    "matte",
    "refocus",
    "sketch",
]
