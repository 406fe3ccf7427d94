"""An object that has been clicked on, and not kept yet."""

from typing import NamedTuple

import numpy as np

from lfseg.edits.prompts import Prompts
from lfseg.edits.store import Labels

#: What clicks do to the rays of their object: add them, leave them in it, or take them out. Others are 0.
ADDED, LEFT, REMOVED = 1, 2, 3


class Clicked(NamedTuple):
    """Its prompts, and the readings of them between which `grow` and `shrink` step."""

    label: int
    prompts: Prompts
    #: ``(1, n, H, W)``: from the least to the largest, each as what it does to the view of the prompts.
    readings: Labels
    chosen: int
    #: The last state that the user stepped to. More clicks go on from it.
    preferred: "Clicked | None" = None

    @property
    def changes(self) -> np.ndarray:
        """The chosen reading, as ``(H, W)`` uint8."""
        return self.readings[0, self.chosen].astype(np.uint8)

    def stepped(self, by: int) -> "Clicked":
        """At a larger or a smaller reading, if there is one."""
        if not 0 <= self.chosen + by < self.readings.shape[1]:
            return self
        stepped = self._replace(chosen=self.chosen + by, preferred=None)
        return stepped._replace(preferred=stepped)
