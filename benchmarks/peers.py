"""Other ways to cut a light field into regions, to measure lfseg against."""

import numpy as np
from scipy.spatial import KDTree
from skimage.color import rgb2lab
from skimage.segmentation import slic

from lfseg.core.lazy import Lookup

_DEPTH_SPAN = 100  # the range of disparities counts as much as black against white
_COMPACTNESS = 10


def watershed_hierarchy(view):
    """Higra's watershed hierarchy by volume on one view in Lab, as a function from a count to labels."""
    import higra as hg

    grid = hg.get_4_adjacency_graph(view.shape[:2])
    weights = hg.weight_graph(grid, rgb2lab(view), hg.WeightFunction.L2)
    tree, altitudes = hg.watershed_hierarchy_by_volume(grid, weights)
    cuts = hg.HorizontalCutExplorer(tree, altitudes)
    return lambda regions: cuts.horizontal_cut_from_num_regions(regions).labelisation_leaves(tree)


def slic_view(view, regions):
    """scikit-image's SLIC on one view."""
    return slic(view, regions)


def slic_stack(views, regions):
    """SLIC on the views stacked as a video, in snake order so that each frame is next to the last."""

    def snake(array):
        array = array.copy()
        array[1::2] = array[1::2, ::-1]
        return array

    return snake(slic(snake(views).reshape(-1, *views.shape[2:]), regions).reshape(views.shape[:4]))


def super_rays(bundles, regions):
    """The idea of Hog et al. (2017): SLIC on the centre's colour and disparity, carried to all views.

    A point that the centre cannot see takes the label of the nearest one that it can, in place and depth.
    """
    points, size = bundles.points, bundles.index.shape[2:]
    pixels = size[0] * size[1]
    depth = _DEPTH_SPAN * (points.disparity - points.disparity.min()) / (np.ptp(points.disparity) or 1)
    features = np.column_stack([rgb2lab(points.colour[:pixels]), depth[:pixels]]).reshape(*size, 4)
    # SLIC scales its input to 0..1, so its usual compactness of 10 Lab units is scaled alike.
    centre = slic(features, regions, compactness=_COMPACTNESS / np.ptp(features), convert2lab=False).ravel()
    places = np.column_stack([points.y, points.x, depth])
    nearest = KDTree(places[:pixels]).query(places[pixels:])[1]
    return Lookup(bundles.index, np.concatenate([centre, centre[nearest]]))
