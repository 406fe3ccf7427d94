"""The network in numba, against the plain one in torch that is trained."""

import numpy as np
import pytest

import lfseg
from lfseg.depth import network
from lfseg.depth.photometry import Photometry
from lfseg.depth.pyramid import Pyramid
from lfseg.depth.refining import refine
from lfseg.depth.stack import build_stacks

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(("grid", "size", "count"), [((5, 5), (160, 96), 20), ((1, 3), (32, 64), 16)])
def test_the_shipped_network_is_the_one_that_is_trained(grid, size, count):
    from training.network import Network

    field = lfseg.samples.render_scene(1, grid, size, 6, noise=2).field
    pyramid = Pyramid(field, field.centre)
    views = pyramid.views(16, 0, 1)
    stacks = build_stacks(pyramid, views, 1, Photometry.even(len(views)))
    found = [network.match(stacks.copy(), np.linspace(-5, 5, count))]
    for _ in range(2):
        found.append(refine(lambda: stacks[0], found[-1]))

    poses, angles = np.ones((len(views), 4), np.float32), np.arange(8) * np.pi / 4
    places = poses[:, :2] = stacks[0].poses[:, :2]
    poses[:, 3] = (
        places @ [np.sin(angles), np.cos(angles)] > 0.3 * np.hypot(*places.T)[:, None]
    ) @ 2 ** np.arange(8)
    pictures = np.float32([field.picture(*view) * field.cameras.gains[view] / 255 for view in views])
    given = (torch.from_numpy(each)[None] for each in (pictures.transpose(0, 3, 1, 2).copy(), poses))
    with torch.no_grad():
        _, estimates, doubt, outlines = Network().load()(
            *given, torch.tensor([-5.0]), torch.tensor([5.0]), count
        )

    pairs = [(ours.disparity, theirs[0, 0]) for ours, theirs in zip(found, estimates, strict=True)]
    pairs += [
        (np.log(found[-1].error()) / 10, (doubt[0, 0] - 2) / 10),
        (found[-1].outlines(), (2 * outlines[0] - 3).sigmoid()),
    ]
    for ours, theirs in pairs:
        assert np.quantile(np.abs(ours - theirs.numpy()), 0.9) < 0.02
