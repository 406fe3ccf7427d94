import numpy as np
from scipy import ndimage

from lfseg.labelling.clicks.evidence import Evidence, Parts
from lfseg.labelling.clicks.surfaces import find_surfaces


def test_surfaces_of_flat_cards_are_their_connected_parts():
    levels = np.random.default_rng(0).integers(0, 3, (9, 11)).repeat(3, 0).repeat(5, 1)
    parts = sum(ndimage.label(levels == level)[0] * 3 + level * (levels == level) for level in range(3))
    surfaces = find_surfaces(np.float32(2 * levels))
    assert len(np.unique(parts)) == len(np.unique(parts * 1000 + surfaces)) == surfaces.max() + 1


def test_a_pen_stays_apart_from_the_slanted_wall_that_it_leans_on():
    y, x = np.mgrid[:96, :64]
    pen = (abs(x - 30) < 4) & (y < 80)
    surfaces = find_surfaces(np.float32(0.03 * x + pen * (80 - y) / 10))
    assert len(np.unique(surfaces[pen & (y < 64)])) == len(np.unique(surfaces[~pen & (y < 64)])) == 1
    assert surfaces[10, 30] != surfaces[10, 10]


def test_the_outline_of_a_card_at_the_frame():
    card = np.zeros((20, 30), bool)
    card[:10, 10:20] = True
    parts = Parts.of(np.int32(card))
    evidence = Evidence(np.float32(3 * card), np.float32(card / 4), parts, parts)
    assert np.allclose(evidence.measure(card), (100, 30, 0.9, 9 / 9.25, 0.5, 0))
    assert np.allclose(evidence.measure(card | True), (600, 0, 0, 0, 0, 30))
