"""The objects of a scene that glows: its bright things. The model would outline the dark too."""

import numpy as np
import scipy

_BLUR = 0.7  # pixels
_FAINTEST = 0.1  # the share of the brightest light that a thing must reach
_ABOVE_NOISE = 5  # times the median noise, by which it must rise above the dark and above any dip beside it
_DIP = 0.7  # the share of the fainter peak below which the light must fall between two things
_RIM = 0.4  # the share of its own peak at which a thing ends


def bright_things(picture: np.ndarray, most: int) -> np.ndarray:
    """``(H, W)`` labels from 1 for the `most` things with the most light in a picture, and 0 for the dark."""
    from skimage.morphology import reconstruction
    from skimage.segmentation import watershed

    grey = picture.max(axis=-1).astype(np.float32)
    light = scipy.ndimage.gaussian_filter(grey, _BLUR)
    noise = _ABOVE_NOISE * max(np.median(np.abs(grey - light)), 0.25)
    light = np.maximum(light - np.quantile(light, 0.25), 0)
    # Each peak is cut down, and what is left floods the picture. Only a peak that stands alone stays dry.
    lowered = np.minimum(_DIP * light, light - noise)
    flooded = reconstruction(lowered, light)
    least = max(_FAINTEST * np.quantile(light, 0.999), noise)
    peaks, count = scipy.ndimage.label((flooded == lowered) & (light > least), np.ones((3, 3)))
    things = watershed(-light, peaks, mask=light > _RIM * least)
    heights = np.zeros(count + 1)
    np.maximum.at(heights, things, light)
    things[light < _RIM * heights.take(things)] = 0
    kept = 1 + np.argsort(-np.bincount(things.ravel(), light.ravel(), count + 1)[1:], kind="stable")[:most]
    numbers = np.zeros(count + 1, np.uint8)
    numbers[kept] = np.arange(1, len(kept) + 1)
    return numbers.take(things)
