"""Light fields through time: a lazy list of projects, and the tracker that follows objects through them."""

from lfseg.sequence.autosave import SequenceAutosave
from lfseg.sequence.sequence import Sequence

__all__ = ["Sequence", "SequenceAutosave"]
