from collections import Counter

import numpy as np

from lfseg.regions.graph import bundle_adjacency
from lfseg.regions.graph.adjacency import DOWN, reference_views
from lfseg.scene import build_scene


def test_bundles_touch_where_one_is_first_seen(scene):
    scene = build_scene(scene.field, scene.disparity)
    views, (pairs, lengths, rays, ways) = np.stack(reference_views(scene)), bundle_adjacency(scene)
    seen, expected = set(), Counter()
    for view in views:
        for one, other in ((view[:-1], view[1:]), (view[:, :-1], view[:, 1:])):
            found = zip(one.ravel().tolist(), other.ravel().tolist(), strict=True)
            expected.update((a, b) for a, b in found if a != b and not (a in seen and b in seen))
        seen.update(view.flat)
    assert Counter(map(tuple, pairs.tolist())) == expected
    assert len(np.unique(pairs)) == len(scene)
    assert np.array_equal(views.take([rays, rays + np.where(ways == DOWN, views.shape[2], 1)]).T, pairs)
    np.testing.assert_allclose(lengths, np.where(rays < views[0].size, 1, 1 / 3))
