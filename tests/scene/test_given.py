import numpy as np
import pytest

import lfseg
from lfseg import build_scene
from lfseg.samples import render_scene


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: d[:-1], "shape"),
        (lambda d: np.where(d > 0, np.nan, d), "NaN"),
        (lambda d: d > 0, "real numbers"),
        (lambda d: -d, "sign"),
        (lambda d: 4 * d, "scale"),
        (lambda d: d / 2, "scale"),
        (lambda d: (d - d.min()) / np.ptp(d), "normalised"),
        (lambda d: d[::-1, ::-1], "flipped"),
        (lambda d: d + 2, "offset"),
        (lambda d: (d - d.min()) / np.ptp(d) * 255, "scale"),
    ],
)
def test_a_bad_map_is_named(scene, spoil, cause):
    with pytest.raises(lfseg.InputError, match=cause):
        build_scene(scene.field, spoil(scene.disparity[2, 2]))


@pytest.mark.parametrize(
    "rough", [np.zeros_like, np.round, lambda d: d + np.random.default_rng(0).normal(0, 0.3, d.shape)]
)
def test_a_rough_map_is_taken_as_it_is(scene, rough):
    given = rough(scene.disparity[2, 2]).astype(np.float32)
    np.testing.assert_array_equal(build_scene(scene.field, given).disparity[2, 2], given)


@pytest.mark.parametrize("form", [lambda d: d, np.asarray, lambda d: d[2, 2]], ids=["lazy", "4D", "2D"])
@pytest.mark.parametrize(
    "use",
    [
        lfseg.segment,
        lambda field, d: lfseg.propagate_labels(field, np.ones((96, 128), int), d),
        lambda field, d: lfseg.refocus(field, 0, mask=np.eye(96, 128, dtype=bool), disparity=d),
        lambda field, d: lfseg.Project(field).use_disparity(d),
    ],
)
def test_a_disparity_of_another_scene_is_refused(scene, form, use):
    other = render_scene(9, grid=(5, 5), size=(96, 128), objects=4)
    with pytest.raises(lfseg.InputError, match="another scene"):
        use(scene.field, form(lfseg.estimate_disparity(other.field)))


def test_a_normalised_map_is_refused_where_the_true_range_is_similar():
    scene = render_scene(4, (5, 5), (96, 128), objects=4, disparity=(-0.3, 0.9))
    true = scene.disparity[2, 2]
    with pytest.raises(lfseg.InputError, match="normalised"):
        build_scene(scene.field, (true - true.min()) / np.ptp(true))


def test_a_retouched_copy_takes_the_depth_and_keeps_its_own_colours(scene):
    original, negative = build_scene(scene.field), 255 - scene.views
    rebuilt = build_scene(negative, original.disparity)
    np.testing.assert_array_equal(rebuilt.depth(), original.depth())
    np.testing.assert_array_equal(rebuilt.confidence[2, 2], original.confidence[2, 2])
    assert (
        np.median(np.abs(rebuilt.points.colour[rebuilt.shown()] - rebuilt.field.picture(2, 2).astype(int)))
        == 0
    )


def test_a_users_confidence_is_kept_and_checked(scene):
    trust = np.float32(scene.labels[2, 2] > 1)
    built = build_scene(scene.field, scene.disparity[2, 2], confidence=trust)
    np.testing.assert_array_equal(built.confidence[2, 2], trust)
    with pytest.raises(lfseg.InputError, match="from 0 to 1"):
        build_scene(scene.field, scene.disparity[2, 2], confidence=2 * trust)
