import numpy as np
from skimage.color import rgb2lab

from lfseg.core.colour import to_lab


def test_lab_is_scikit_images():
    rgb = np.random.default_rng(0).integers(0, 256, (50, 50, 3), np.uint8)
    rgb[0, :2] = [[0] * 3, [255] * 3]
    np.testing.assert_allclose(to_lab(rgb), rgb2lab(rgb), atol=0.02)
