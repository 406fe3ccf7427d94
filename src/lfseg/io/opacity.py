"""Strokes that let what lies under them show through. Each stroke may have an opacity of its own."""

import numpy as np

_FAINT = 0.1  # the least opacity that is paint, and the least share of the view that shows through it
_PAIRS = 8  # pairs of neighbours that it takes to tell a stroke's opacity
_NOISY_PAIRS = 40  # and to tell it in a JPEG
_STEP = 6  # in 8 bits: the least difference within such a pair in the view
_LOSSY = 0.75  # the share of pixels that differ from the view, from which saving has changed them
_SHADES = 4  # in each channel, by which strokes that touch are told apart


def clear_pixels(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Where a layer has at most half the opacity of the stroke that the pixel belongs to."""
    from scipy import ndimage

    visible = alpha > _FAINT * alpha.max()
    strokes = ndimage.label(visible, np.ones((3, 3)))[0][visible].astype(np.int64)
    for channel in colours[visible].T:
        strokes = strokes * _SHADES + channel // ((np.iinfo(colours.dtype).max + 1) // _SHADES)
    strokes = np.unique(strokes, return_inverse=True)[1]
    peaks = np.zeros(len(strokes), alpha.dtype)
    np.maximum.at(peaks, strokes, alpha[visible])
    clear = ~visible
    clear[visible] = alpha[visible] <= peaks[strokes] // 2
    return clear


def made_opaque(rgb: np.ndarray, under: np.ndarray, painted: np.ndarray) -> np.ndarray:
    """A painted copy of the view `under` as it would be at full opacity.

    Inside a stroke ``rgb = opacity * ink + (1 - opacity) * under``, so the steps between neighbours there are
    ``1 - opacity`` times those of the view. A stroke too small or too plain to tell follows the others.
    """
    from scipy import ndimage

    strokes, count = ndimage.label(ndimage.binary_dilation(painted, iterations=2))
    lossy = (rgb != under).any(axis=2).mean() > _LOSSY  # JPEG smears the view into a stroke's rim
    inside = ndimage.binary_erosion(painted, np.ones((3, 3)), iterations=2 if lossy else 1)
    owners, ratios = [], []
    for first, second in (np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]):
        pairs = inside[first] & inside[second]
        seen, behind = (each[first][pairs].astype(np.float32) - each[second][pairs] for each in (rgb, under))
        energy = (behind**2).sum(axis=1)
        telling = energy >= _STEP**2
        owners.append(strokes[first][pairs][telling])
        ratios.append((seen * behind).sum(axis=1)[telling] / energy[telling])
    owner, ratio = np.concatenate(owners), np.concatenate(ratios)
    enough = _NOISY_PAIRS if lossy else _PAIRS
    if len(ratio) < enough:
        return rgb
    showing = np.full(count + 1, np.median(ratio))
    told = np.flatnonzero(np.bincount(owner) >= enough)
    showing[told] = ndimage.median(ratio, owner, told)
    opacity = np.where((showing > _FAINT) & (showing < 1 - _FAINT), 1 - showing, 1).astype(np.float32)
    opacity[0] = 1
    opaque = under + (rgb.astype(np.float32) - under) / opacity[strokes][..., None]
    return np.rint(opaque).clip(0, 255).astype(np.uint8)
