"""Labels from a lossless picture: indexed, grey, or painted in colours, perhaps over the view."""

import numpy as np
from PIL import Image
from scipy import ndimage

from lfseg.reading.painted.strokes import ALIKE, apart, blocks, codes, stroke_labels

_RINGING = 0.2  # of an edge's contrast: how far a filter may overshoot
_SPARSE = 0.1  # the share of ground from which blended greys are strokes, and not small regions


def painted_labels(picture: np.ndarray, view: np.ndarray | None, indices: np.ndarray | None) -> np.ndarray:
    """The labels in an ``(H, W, C)`` picture, which may be a copy of `view`, or have palette `indices`."""
    colours, alpha = picture[..., : 3 if picture.shape[2] > 2 else 1], picture[..., -1:]
    layer = picture.shape[2] in (2, 4) and not alpha.min() == alpha.max() != 0
    grey = bool((colours == colours[..., :1]).all())
    if grey and not layer and colours.dtype != np.uint8:
        return colours[..., 0]
    rgb = as_rgb(colours)
    if layer:
        opacity = alpha / max(alpha.max(), 1)
        shown = np.rint(np.concatenate([rgb * opacity, 255 * opacity], axis=2)).astype(np.uint8)
        ground = np.zeros(4, np.uint8)
    elif view is not None and is_copy(rgb, as_rgb(view)):
        return _over_view(rgb, as_rgb(view))
    else:  # black is no label, unless white covers most of the picture and takes its place
        shown, ground = rgb, np.full(3, 255 * ((rgb.min(axis=2) > 255 - ALIKE).mean() > 0.5), np.uint8)

    painted = apart(shown, ground) > 0
    soft = (layer and bool((shown[painted, 3] < 255).any())) or _is_soft(codes(shown), painted)
    if indices is not None and not soft and not indices[~painted].any():
        return indices
    if grey and not (soft and (~painted).mean() > _SPARSE) and rgb[painted, 0].all():
        return rgb[..., 0] * (painted | (not layer))
    if soft:
        return stroke_labels(shown, np.broadcast_to(ground, shown.shape))
    return _by_colour(codes(rgb), painted)


def _over_view(rgb: np.ndarray, view: np.ndarray) -> np.ndarray:
    colours, change = codes(rgb), apart(rgb, view)
    inks = np.unique(rgb[change > ALIKE], axis=0)
    painted = (change > 0) & np.isin(colours, codes(inks))
    hard = (
        not _is_soft(colours, painted)
        and len(inks) < 32
        and (apart(inks[:, None], inks) <= ALIKE).sum() == len(inks)
    )
    return (
        _by_colour(colours, painted)
        if hard and np.array_equal(painted, change > 0)
        else stroke_labels(rgb, view)
    )


def _by_colour(colours: np.ndarray, painted: np.ndarray) -> np.ndarray:
    labels = np.zeros(painted.shape, np.uint32)
    labels[painted] = np.unique(colours[painted], return_inverse=True)[1] + 1
    return labels.astype(np.min_scalar_type(labels.max()))


def as_rgb(picture: np.ndarray) -> np.ndarray:
    """8 or 16 bits, grey or in colour, as ``(H, W, 3)`` uint8."""
    picture = np.atleast_3d(picture)[..., :3]
    picture = (picture // 257 if picture.dtype == np.uint16 else picture).astype(np.uint8, copy=False)
    return picture if picture.shape[2] == 3 else picture[..., :1].repeat(3, axis=2)


def is_copy(rgb: np.ndarray, view: np.ndarray) -> bool:
    """Whether much of the view still shows. Black and white prove nothing, since grounds have them too."""
    telling = (view.max(axis=2) > 2 * ALIKE) & (view.min(axis=2) < 255 - 2 * ALIKE)
    differences = apart(rgb, view)
    same = telling & (differences <= ALIKE)
    if (differences[telling] == 0).sum() > telling.sum() / 4:
        return True
    # Labels may happen to lie near the view's colours, but they do not follow its texture.
    return bool(same.sum() > 0.6 * telling.sum() and blocks(codes(rgb))[same].mean() < 0.8)


def with_pure_inks(redrawn: np.ndarray, view: np.ndarray, unblended: np.ndarray) -> np.ndarray:
    """A painted picture that was redrawn as the view was, without the rings that this puts about strokes."""
    changed = apart(redrawn, view) > ALIKE
    ink = changed & (apart(unblended, view) > ALIKE)
    ink &= np.isin(codes(unblended), codes(unblended)[ink & blocks(codes(unblended))])
    return np.where(ink[..., None], unblended, view) if 4 * ink.sum() > changed.sum() else redrawn


def as_shrunk(view: np.ndarray, picture: np.ndarray) -> np.ndarray | None:
    """The view as a smaller picture had it before it was painted on, if that is a copy of it.

    Programs shrink in many ways, so any colour counts that lies among those of the view about a pixel.
    """
    rgb, view = as_rgb(picture), as_rgb(view)
    size, reach = rgb.shape[1::-1], 2 * -(-len(view) // len(rgb)) + 1
    shrunk = np.array(Image.fromarray(view).resize(size))
    if not is_copy(rgb, shrunk):
        return None
    low, high = (
        np.array(Image.fromarray(each(view, (reach, reach, 1))).resize(size, Image.Resampling.NEAREST), float)
        for each in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    among = rgb.clip(low - _RINGING * (high - low), high + _RINGING * (high - low)).astype(np.uint8)
    paint = blocks(codes(rgb)) & (apart(rgb, shrunk) > ALIKE) | (apart(rgb, among) > ALIKE)
    return np.where(paint[..., None], shrunk, rgb)


def _is_soft(colours: np.ndarray, painted: np.ndarray) -> bool:
    """Whether most colours are blends at an edge: they fill no area, and mostly lie against other paint."""
    used, colour = np.unique(colours[painted], return_inverse=True)
    highest = ndimage.maximum_filter(np.where(painted, colours, -1), 3)
    lowest = ndimage.minimum_filter(np.where(painted, colours, colours.max()), 3)
    fringe = np.bincount(colour, (highest != lowest)[painted]) > np.bincount(colour) / 2
    fringe[colour[blocks(colours)[painted]]] = False
    return bool(fringe.sum() > len(used) / 2)
