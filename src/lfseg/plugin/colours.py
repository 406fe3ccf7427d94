"""The colours of regions and objects."""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap, label_colormap

from lfseg.core.lazy import view_of
from lfseg.edits.catalogue import make_entry
from lfseg.lightfield import LightField
from lfseg.regions.hierarchy import Hierarchy

_CLEAR = (0.0, 0.0, 0.0, 0.0)
_PALE, _DARK = (1.0, 1.0, 0.9, 1.0), (0.0, 0.0, 0.0, 0.8)
_PALETTE_SIZE = 1021
_LONGEST_TABLE = 4096
_COARSE = 4096  # regions; up to this level, means are added up from those of this level


def class_colour(number: int) -> str:
    """That of the class with a number, or for 0 that of objects without one."""
    return make_entry(number).colour if number else "#c0c0c0"


def contour_colours() -> CyclicLabelColormap:
    """A pale line beside a dark one shows on any surface, and leaves the strong colours to the objects."""
    return CyclicLabelColormap(colors=np.array([_CLEAR, _PALE, _DARK]))


def random_colours() -> CyclicLabelColormap:
    """A colour that depends on the id alone, and so stays put as the level moves."""
    return CyclicLabelColormap(colors=_palette())


@cache
def _palette() -> np.ndarray:
    return np.array(label_colormap(_PALETTE_SIZE).colors)


def object_colours(colours: Mapping[int, str], count: int) -> CyclicLabelColormap | DirectLabelColormap:
    """Some objects' own `colours`, and for the other numbers up to `count` those that they would get."""
    if count > _LONGEST_TABLE:
        colours = {number: make_entry(number).colour for number in range(1, _PALETTE_SIZE)} | dict(colours)
        return DirectLabelColormap(color_dict=dict([(None, "white"), (0, "transparent"), *colours.items()]))
    # A table is far quicker than a dictionary, for which napari also has to compile a kernel.
    codes = "".join(
        (colours.get(number) or make_entry(number).colour)[1:] + "ff" for number in range(1, count + 1)
    )
    table = np.frombuffer(bytes(4) + bytes.fromhex(codes), np.uint8).reshape(-1, 4)
    return CyclicLabelColormap(colors=table / 255)


class MeanColours:
    """The mean colour of each region at any level, over the centre view and the corners."""

    def __init__(self, field: LightField, hierarchy: Hierarchy) -> None:
        self.hierarchy = hierarchy
        rows, cols = field.grid
        size = hierarchy.n_leaves + 1
        sums = np.zeros((4, size))  # of red, green, blue and 1
        for view in {field.centre, (0, 0), (0, cols - 1), (rows - 1, 0), (rows - 1, cols - 1)}:
            if field.cameras.usable[view]:
                leaves = hierarchy.leaves.take(view_of(hierarchy.index, *view)).ravel()
                sums += _add_up(leaves, [*field.picture(*view).reshape(-1, 3).T, None], size)
        self._fine = sums
        self._coarse = self._at(min(_COARSE, hierarchy.n_leaves), sums)

    def colormap(self, regions: int) -> CyclicLabelColormap:
        sums = self._at(regions, self._coarse if regions <= _COARSE else self._fine)
        colours = np.ones((regions + 1, 4), np.float32)
        colours[:, :3] = (sums[:3] / (255 * np.maximum(sums[3], 1))).T
        colours[0] = _CLEAR
        return CyclicLabelColormap(colors=colours)

    def _at(self, regions: int, sums: np.ndarray) -> np.ndarray:
        """Sums for the ids of one level, added up into those of a coarser one."""
        finer = sums.shape[1] - 1
        ids = np.arange(finer + 1, dtype=np.int32)
        top = Hierarchy(ids, ids, self.hierarchy.parents[: finer + 1])
        return _add_up(top.table(regions), sums, regions + 1)


def _add_up(ids: np.ndarray, values: Iterable[np.ndarray | None], size: int) -> np.ndarray:
    return np.array([np.bincount(ids, each, size) for each in values])
