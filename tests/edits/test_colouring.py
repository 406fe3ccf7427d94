import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

from lfseg import Project


def test_neighbours_differ_in_colour_and_a_chosen_colour_stays():
    tiles = 1 + np.random.default_rng(0).permutation(144).reshape(12, 12)
    project = Project(np.zeros((1, 1, 120, 120)))
    project.describe(100, colour="#ee3323")
    project.import_labels(tiles.repeat(10, 0).repeat(10, 1), carry=False)
    colours = np.array([[*bytes.fromhex(entry.colour[1:])] for entry in project.catalogue.values()])
    lab = rgb2lab(colours / 255)[tiles - 1]
    for lines in lab, lab.swapaxes(0, 1):
        assert deltaE_ciede2000(lines[1:], lines[:-1]).min() >= 15
    assert project.catalogue[100].colour == "#ee3323"
