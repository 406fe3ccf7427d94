import numpy as np

from lfseg.edits.runs import Runs
from lfseg.edits.store import Labels


def test_rays_past_32_bits_cost_only_their_own_chunks():
    shape = (70, 70, 1024, 1024)
    rays = np.array([5, 2**32 + 7, 2**32 + 8, np.prod(shape) - 1])
    labels = Labels(shape).painted(rays, np.array([1, 2, 2, 3]))
    assert len(labels.chunks) == 3
    assert [each.tolist() for each in labels.rays()] == [rays.tolist(), [1, 2, 2, 3]]
    assert labels[np.unravel_index(rays[1], shape)] == 2
    assert labels[69, :, 1023, 1023].tolist() == [0] * 69 + [3]


def test_a_patch_is_made_once_and_only_for_the_views_that_are_read():
    asked = []
    labels = Labels((3, 3, 4, 4)).patched(lambda view: asked.append(view) or Runs.filled(16, view))
    assert labels[1, :, 2, 0].tolist() == [3, 4, 5]
    assert labels[1, 1].max() == 4
    assert asked == [3, 4, 5]


def test_a_long_chain_of_unread_edits_needs_no_recursion():
    labels = Labels((1, 1, 50, 50))
    for ray in range(2500):
        labels = labels.painted(np.array([ray]), 1)
    assert labels.counts() == {1: 2500}
