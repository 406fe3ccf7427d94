"""Labels from a picture: indexed, grey, or painted in colours with soft edges, perhaps over the view."""

import numpy as np

from lfseg.core.errors import FormatError

_NOISE = 40.0  # distance in 8-bit RGB that JPEG, and the gamma of a blended edge, may put a colour off by
_UNCHANGED = 24  # in one channel: the most by which saving changes a pixel that was not painted
_SUPPORT = 4  # pixels that must share a colour for it to be paint
_MOST_INKS = 32
_BLACK, _WHITE = 0, 0xFFFFFF


def painted_labels(picture: np.ndarray, view: np.ndarray | None, indices: np.ndarray | None) -> np.ndarray:
    """The labels in an ``(H, W, C)`` picture, which may be a copy of `view` and may have palette `indices`."""
    alpha = picture[..., -1] if picture.shape[2] in (2, 4) else None
    colours = picture[..., : 3 if picture.shape[2] > 2 else 1]
    clear = None if alpha is None or alpha.min() == alpha.max() != 0 else alpha <= alpha.max() // 2
    grey = bool((colours == colours[..., :1]).all())
    if colours.dtype != np.uint8:
        if grey and clear is None:
            return colours[..., 0]
        colours = (colours // 257).astype(np.uint8)
    rgb = np.broadcast_to(colours, (*colours.shape[:2], 3))
    if view is not None and clear is None:
        under = np.broadcast_to(np.atleast_3d(view), rgb.shape)
        changed = np.abs(rgb.astype(np.int16) - under).max(axis=2) > _UNCHANGED
        if _is_copy(rgb, under, changed):
            return _by_ink(rgb, changed, under)
    codes = _codes(rgb)
    blank = _ground(codes) if clear is None else clear
    if indices is not None and not indices[blank].any() and _is_flat(codes, ~blank):
        return indices
    ground = rgb[blank][0] if blank.any() and clear is None else None
    if grey and (clear is None or not (codes[~blank] == _BLACK).any()):
        paper = ground is not None and ground[0] > _UNCHANGED and (codes == _BLACK).any()
        if not paper and (_is_flat(codes, ~blank) or not _is_soft(codes, blank)):
            return colours[..., 0] if clear is None else colours[..., 0] * ~clear
    if _is_flat(codes, ~blank):
        labels = np.zeros(codes.shape, np.uint32)
        labels[~blank] = np.unique(codes[~blank], return_inverse=True)[1] + 1
        return labels.astype(np.min_scalar_type(labels.max()))
    if ground is None:
        return _by_ink(rgb, ~blank, None)
    painted = np.abs(rgb.astype(np.int16) - ground).max(axis=2) > _UNCHANGED
    return _by_ink(rgb, painted, np.broadcast_to(ground, rgb.shape))


def _codes(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def _ground(codes: np.ndarray) -> np.ndarray:
    """Black is no label; nor is white, where it covers most of the picture."""
    white = codes == _WHITE
    return white if white.mean() > 0.5 else codes == _BLACK


def _is_copy(rgb: np.ndarray, under: np.ndarray, changed: np.ndarray) -> bool:
    """Whether much of the view still shows. Black and white prove nothing, since grounds have them too."""
    telling = (under.max(axis=2) > 2 * _UNCHANGED) & (under.min(axis=2) < 255 - 2 * _UNCHANGED)
    same = telling & ~changed
    if not telling.any() or same.sum() < 0.25 * telling.sum():
        return False
    # Labels may happen to lie near the view's colours, but they do not follow its texture.
    return bool((rgb == under).all(axis=2)[telling].mean() > 0.25 or _cores(_codes(rgb))[same].mean() < 0.8)


def _cores(codes: np.ndarray) -> np.ndarray:
    """The top left pixels of 2x2 blocks of one colour."""
    cores = np.zeros(codes.shape, bool)
    corner = codes[:-1, :-1]
    cores[:-1, :-1] = (corner == codes[1:, :-1]) & (corner == codes[:-1, 1:]) & (corner == codes[1:, 1:])
    return cores


def _is_flat(codes: np.ndarray, painted: np.ndarray) -> bool:
    """Whether nearly every colour fills an area, as in a map of labels and not at a blended edge."""
    used = len(np.unique(codes[painted]))
    filled = len(np.unique(codes[painted & _cores(codes)]))
    return filled == used or (used > _MOST_INKS and filled > 0.9 * used)


def _is_soft(codes: np.ndarray, blank: np.ndarray) -> bool:
    """Whether grey values are the soft edges of a few strokes, and not thin labels with ids of their own."""
    values, counts = np.unique(codes[~blank] & 0xFF, return_counts=True)
    filled = len(np.unique(codes[~blank & _cores(codes)]))
    gaps = values[-1] > 1.2 * len(values) or len(values) > 4 * _MOST_INKS
    return bool(blank.any() and gaps and len(counts) > 8 and filled < len(counts) / 2 and values[-1] > 127)


def _by_ink(rgb: np.ndarray, painted: np.ndarray, under: np.ndarray | None) -> np.ndarray:
    """Find the few colours that were painted with, and give each the pixels that it covers by over half."""
    pixels = rgb[painted].astype(np.float32)
    ground = None if under is None else under[painted].astype(np.float32)
    coarse = _codes(rgb) >> 3 & 0x1F1F1F
    inks = _find_inks(pixels, ground, coarse[painted], _solid(rgb)[painted])
    found, least = np.zeros(len(pixels), np.uint8), np.full(len(pixels), np.inf, np.float32)
    for label, ink in enumerate(sorted(inks, key=tuple), 1):
        cover, miss = _blend(pixels, ground, ink)
        miss += 0.1 * np.linalg.norm(pixels - ink, axis=1)  # dark red is no half of red where both are inks
        better = miss < least
        found[better], least[better] = np.where(cover > 0.5, label, 0)[better], miss[better]
    labels = np.zeros(painted.shape, np.uint8)
    labels[painted] = found if ground is None else found * (least < 2 * _NOISE)
    return labels


def _solid(rgb: np.ndarray) -> np.ndarray:
    """The pixels whose four neighbours have nearly their colour."""
    padded = np.pad(rgb.astype(np.int16), ((1, 1), (1, 1), (0, 0)), "edge")
    neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    return np.logical_and.reduce([np.abs(each - rgb).max(axis=2) <= 4 for each in neighbours])


def _find_inks(
    pixels: np.ndarray, ground: np.ndarray | None, coarse: np.ndarray, solid: np.ndarray
) -> list[np.ndarray]:
    """Take the likeliest colour left, set aside all that it explains, and go on until only specks remain."""
    inks: list[np.ndarray] = []
    bins = np.unique(coarse, return_inverse=True)[1]
    strength = np.ones(len(pixels)) if ground is None else np.linalg.norm(pixels - ground, axis=1)
    open_, blended = np.ones(len(pixels), bool), np.zeros(len(pixels), bool)
    while open_.any():
        filled = np.bincount(bins, open_ & solid)
        if filled.max() >= max(_SUPPORT, 0.01 * blended.sum() / max(len(inks), 1)):
            best = filled.argmax()
        else:  # a thin stroke, whose purest colour is the one farthest from the ground
            left = open_ & ~blended
            counts = np.bincount(bins, left)
            if counts.max() < max(_SUPPORT, 0.01 * len(pixels) / max(len(inks), 1)):
                break
            best = np.where(
                counts >= max(_SUPPORT, counts.max() / 4), np.bincount(bins, left * strength**4), 0
            ).argmax()
        if len(inks) == _MOST_INKS:
            break
        ink = np.median(pixels[open_ & (bins == best)], axis=0)
        open_ &= (bins != best) & (np.linalg.norm(pixels - ink, axis=1) > _NOISE)
        for other in (ground, *inks):
            blended |= _blend(pixels, other, ink)[1] < _NOISE
        inks.append(ink)
    if len(inks) == _MOST_INKS or (len(pixels) > 100 * _SUPPORT and (open_ & ~blended).mean() > 0.5):
        raise FormatError(
            "It has too many colours to be labels. Paint with opaque colours on black, white, a clear layer, "
            "or a copy of the view."
        )
    return inks


def _blend(pixels: np.ndarray, ground: np.ndarray | None, ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of ink over the ground that best explains each pixel, and how far that still misses."""
    if ground is None:
        return np.ones(len(pixels)), np.linalg.norm(pixels - ink, axis=1)
    towards, seen = ink - ground, pixels - ground
    cover = np.clip((seen * towards).sum(axis=-1) / np.maximum((towards**2).sum(axis=-1), 1), 0, 1)
    return cover, np.linalg.norm(seen - cover[:, None] * towards, axis=1)
