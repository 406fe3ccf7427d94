"""Bring labels that were drawn on a smaller copy of a view to full size."""

import math

import numpy as np

from lfseg.edits.marks import stretched
from lfseg.labelling.outlines.sharpen import sharpen
from lfseg.lightfield import View
from lfseg.scene import Scene


def enlarged(scene: Scene, labels: np.ndarray, view: View) -> np.ndarray:
    """The labels of a smaller copy of `view` at full size, with their edges where the views show them."""
    values, size = np.unique(labels), scene.field.size
    ids = stretched(values.searchsorted(labels).astype(np.int32), size)
    for _ in range(math.ceil(size[0] / len(labels) / 2)):  # an edge is out by up to half a small pixel
        ids = sharpen(scene, ids, np.empty(0, np.intp), view=view)
    return values.take(ids)
