"""Labels from a picture: indexed, grey, or painted in colours with soft edges, perhaps over the view."""

import numpy as np

from lfseg.core.errors import FormatError
from lfseg.io.blurred import HALO, check_told_apart
from lfseg.io.opacity import clear_pixels, made_opaque

_NOISE = 40.0  # distance in 8-bit RGB that JPEG, and the gamma of a blended edge, may put a colour off by
_UNCHANGED = 24  # in one channel: the most by which saving changes a pixel that was not painted
_SUPPORT = 4  # pixels that must share a colour for it to be paint
_MOST_INKS = 32
_SPARSE = 0.1  # the share of ground from which blended greys are strokes, and not small regions


def painted_labels(
    picture: np.ndarray, view: np.ndarray | None, indices: np.ndarray | None, jpeg: bool
) -> np.ndarray:
    """The labels in an ``(H, W, C)`` picture, which may be a copy of `view`, or have palette `indices`."""
    alpha = picture[..., -1] if picture.shape[2] in (2, 4) else None
    colours = picture[..., : 3 if picture.shape[2] > 2 else 1]
    clear = None if alpha is None or alpha.min() == alpha.max() != 0 else clear_pixels(colours, alpha)
    grey = bool((colours == colours[..., :1]).all())
    if colours.dtype != np.uint8:
        if grey and clear is None:
            return colours[..., 0]
        colours = (colours // 257).astype(np.uint8)
    rgb = np.broadcast_to(colours, (*colours.shape[:2], 3))
    if view is not None and clear is None:
        under = np.broadcast_to(np.atleast_3d(view), rgb.shape)
        if _is_copy(rgb, under):
            return _over_view(rgb, under)
    ground = np.broadcast_to(_ground(rgb), rgb.shape)
    if jpeg:
        return _from_jpeg(rgb, ground)
    codes = _codes(rgb)
    blank = (rgb == ground).all(axis=2) if clear is None else clear
    soft = _is_soft(codes, ~blank)
    if indices is not None and not soft and not indices[blank].any():
        return indices
    black_ink = (codes[~blank] == 0).any() and (clear is not None or ground.any())
    if grey and not (soft and blank.mean() > _SPARSE) and not black_ink:
        return colours[..., 0] if clear is None else colours[..., 0] * ~clear
    if not soft:
        return _by_code(codes, ~blank)
    if clear is not None:
        return _by_ink(rgb, ~clear, None)
    return _by_ink(rgb, _changed(rgb, ground), ground)


def _from_jpeg(rgb: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """No value of a JPEG is exact, so its greys are colours like any other, and not ids."""
    labels = _by_ink(rgb, _changed(rgb, ground), ground)
    if not labels.any() and (rgb != rgb[0, 0]).any():
        raise FormatError("Its greys lie too close together to survive JPEG. Save the labels as PNG.")
    return labels


def _over_view(rgb: np.ndarray, under: np.ndarray) -> np.ndarray:
    """The labels in a copy of the view. Hard strokes in a lossless file count to the last pixel."""
    changed, codes, edited = _changed(rgb, under), _codes(rgb), (rgb != under).any(axis=2)
    opaque = made_opaque(rgb, under, changed)
    painted = edited & np.isin(codes, codes[changed])
    hard = (edited & ~painted).sum() <= painted.sum() / 10
    if hard and np.array_equal(opaque, rgb) and not _is_soft(codes, painted):
        return _by_code(codes, painted)
    return _by_ink(opaque, _changed(opaque, under), under)


def _changed(rgb: np.ndarray, under: np.ndarray, by: int = _UNCHANGED) -> np.ndarray:
    return np.abs(rgb.astype(np.int16) - under).max(axis=2) > by


def _by_code(codes: np.ndarray, painted: np.ndarray) -> np.ndarray:
    labels = np.zeros(codes.shape, np.uint32)
    labels[painted] = np.unique(codes[painted], return_inverse=True)[1] + 1
    return labels.astype(np.min_scalar_type(labels.max()))


def _codes(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def _ground(rgb: np.ndarray) -> np.ndarray:
    """Black is no label, unless white covers most of the picture and takes its place."""
    paper = (rgb.min(axis=2) > 255 - _UNCHANGED).mean() > 0.5
    return np.full(3, 255 * paper, np.uint8)


def _is_copy(rgb: np.ndarray, under: np.ndarray) -> bool:
    """Whether much of the view still shows. Black and white prove nothing, since grounds have them too."""
    telling = (under.max(axis=2) > 2 * _UNCHANGED) & (under.min(axis=2) < 255 - 2 * _UNCHANGED)
    same = telling & ~_changed(rgb, under)
    if not telling.any():
        return False
    if (rgb == under).all(axis=2)[telling].mean() > 0.25:
        return True
    # Labels may happen to lie near the view's colours, but they do not follow its texture.
    return bool(same.sum() > 0.6 * telling.sum() and _cores(_codes(rgb))[same].mean() < 0.8)


def _cores(codes: np.ndarray) -> np.ndarray:
    """The top left pixels of 2x2 blocks of one colour."""
    cores = np.zeros(codes.shape, bool)
    corner = codes[:-1, :-1]
    cores[:-1, :-1] = (corner == codes[1:, :-1]) & (corner == codes[:-1, 1:]) & (corner == codes[1:, 1:])
    return cores


def _is_soft(codes: np.ndarray, painted: np.ndarray) -> bool:
    """Whether most colours are blends at an edge: they fill no area, and mostly lie against other paint."""
    used, colour = np.unique(codes[painted], return_inverse=True)
    paint = np.where(painted, codes, -1)
    touching = np.logical_or.reduce([(each != paint) & (each >= 0) for each in _neighbours(paint)])
    fringe = np.bincount(colour, touching[painted]) > np.bincount(colour) / 2
    fringe[colour[_cores(codes)[painted]]] = False
    return bool(fringe.sum() > len(used) / 2)


def _neighbours(picture: np.ndarray) -> tuple[np.ndarray, ...]:
    padded = np.pad(picture, [(1, 1), (1, 1), (0, 0)][: picture.ndim], "edge")
    return padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]


def _by_ink(rgb: np.ndarray, painted: np.ndarray, under: np.ndarray | None) -> np.ndarray:
    """Find the few colours that were painted with, and give each the pixels that it covers by over half."""
    pixels = rgb[painted].astype(np.float32)
    ground = None if under is None else under[painted].astype(np.float32)
    lossless = under is None or ((rgb != under).any(axis=2) & ~painted).sum() <= painted.sum()
    inks = _find_inks(rgb, painted, pixels, ground, bool(lossless))
    found, least = np.zeros(len(pixels), np.uint8), np.full(len(pixels), np.inf, np.float32)
    inks.sort(key=lambda ink: (*np.rint(ink / 64), *ink))
    for label, ink in enumerate(inks, 1):
        cover, miss = _blend(pixels, ground, ink)
        distance = np.linalg.norm(pixels - ink, axis=1)  # dark red is no half of red where both are inks
        miss = miss * (distance > _NOISE) + 0.1 * distance
        better = miss < least
        found[better], least[better] = np.where(cover > 0.5, label, 0)[better], miss[better]
    labels = np.zeros(painted.shape, np.uint8)
    labels[painted] = found if ground is None else found * (least < 2 * _NOISE)
    plain = painted if under is None else _changed(rgb, under, 2 * _UNCHANGED)
    smeared = not lossless and len(np.unique(_codes(rgb))) > 256  # a palette or greys keep thin strokes
    check_told_apart(labels, np.array(inks), plain, smeared)
    return labels


def _find_inks(
    rgb: np.ndarray, painted: np.ndarray, pixels: np.ndarray, ground: np.ndarray | None, lossless: bool
) -> list[np.ndarray]:
    """Take the likeliest colour left, set aside all that it explains, and go on until only specks remain."""
    bins = np.unique(_codes(rgb >> 3)[painted], return_inverse=True)[1]
    exact = np.unique(_codes(rgb)[painted], return_inverse=True)[1]
    steps = [np.abs(each - rgb).max(axis=2) for each in _neighbours(rgb.astype(np.int16))]
    solid = np.maximum.reduce(steps)[painted] <= 4
    strength = np.full(len(pixels), 255.0) if ground is None else np.linalg.norm(pixels - ground, axis=1)
    distance, blended = np.full(len(pixels), np.inf), np.zeros(len(pixels), bool)
    inks: list[np.ndarray] = []
    while len(inks) < _MOST_INKS and (free := (distance > _NOISE) & (strength > 1.5 * _NOISE)).any():
        enough = max(_SUPPORT, 0.01 * (distance <= _NOISE).sum() / max(len(inks), 1))
        votes = np.bincount(bins, free & solid)
        if votes.max() < enough:  # a thin stroke, whose purest colour is the one farthest from the ground
            free &= ~blended
            counts = np.bincount(bins, free)
            votes = np.bincount(bins, free * strength**4) * (counts >= max(enough, counts.max() / 4))
        chosen = free & (bins == votes.argmax())
        if not votes.any():  # without JPEG's noise, an exact colour is a dab, however small beside the rest
            votes = np.bincount(exact, free)
            if not lossless or votes.max() < _SUPPORT:
                break
            chosen = exact == votes.argmax()
        ink = np.median(pixels[chosen], axis=0)
        distance = np.minimum(distance, np.linalg.norm(pixels - ink, axis=1))
        near = np.zeros_like(painted)
        near[painted] = distance <= _NOISE
        for _ in range(HALO):
            near = np.logical_or.reduce([near, *_neighbours(near)])
        blended |= near[painted] | (_blend(pixels, ground, ink)[1] < _NOISE)
        inks.append(ink)
    if len(inks) == _MOST_INKS or (painted.mean() > 0.5 and np.median(distance) > _NOISE / 4):
        raise FormatError(
            "It has too many colours to be labels. Paint with a few colours on black, white, a clear layer, "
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
