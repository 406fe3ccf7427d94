"""Checks on labels that were told from blended colours, which JPEG and faint strokes can make ambiguous."""

import numpy as np

from lfseg.core.errors import FormatError

HALO = 3  # pixels about a stroke in which JPEG makes colours of its own
_LEAST_PATCH = 24  # pixels
_ALIKE = 100.0  # distance in 8-bit RGB within which two colours may be one, smeared
_ENTANGLED = 0.3  # the share of a label's rim that must lie by a like colour for the two to be in doubt
_THIN = 0.8  # the share of a label that is rim, from which its colour does not survive JPEG


def check_told_apart(labels: np.ndarray, inks: np.ndarray, painted: np.ndarray, smeared: bool) -> None:
    """Refuse labels that leave out some of what is plainly `painted`, or may have split one colour in two.

    Label ``n`` has the colour ``inks[n - 1]``. Colours are `smeared` where the file was compressed with loss.
    """
    from scipy import ndimage

    pieces = ndimage.label(painted & ~_about(labels > 0), np.ones((3, 3)))[0]
    lost = (pieces > 0) & (np.bincount(pieces.ravel()) >= _LEAST_PATCH)[pieces]
    if lost.any():
        raise _doubt("a stroke is too faint to tell its colour", lost)
    for label, ink in enumerate(inks, 1):
        own = labels == label
        rim = own & ~ndimage.binary_erosion(own)
        if smeared and rim.sum() > _THIN * own.sum():
            raise _doubt("a stroke is too thin to tell its colour", own)
        alike = np.flatnonzero(np.linalg.norm(inks - ink, axis=1) < _ALIKE) + 1
        if len(alike) > 1:
            seam = rim & _about(np.isin(labels, alike) & ~own)
            if seam.sum() > _ENTANGLED * rim.sum():
                raise _doubt("two like colours may be one label or two", seam)


def _about(mask: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return ndimage.maximum_filter(mask, 2 * HALO + 1)


def _doubt(what: str, where: np.ndarray) -> FormatError:
    y, x = np.argwhere(where)[0]
    return FormatError(
        f"Near y={y}, x={x}, {what}. Paint opaque strokes in clearly different colours, and save them "
        "from the paint program as PNG, not JPEG."
    )
