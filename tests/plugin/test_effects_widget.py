import numpy as np
import pytest
from PIL import Image

import lfseg


@pytest.fixture
def effects(window, scene):
    from lfseg.plugin.widgets.tabs.effects import EffectsWidget

    window.open(scene.field, segment=False)
    window.panel.tabs.setCurrentIndex(2)
    widget = window.part(EffectsWidget)
    yield widget
    for control in widget.controls:
        control.value = {"by": "regions", "exposure": 0, "choke": 0, "feather": 0}.get(control.name, 1)
    widget.effect.value = "refocus"


def shown(window, effect):
    window.settle()
    assert window.document.layers[effect].visible
    return np.asarray(window.document.layers[effect].data)


def select(window, scene, number):
    window.project.import_labels(np.where(np.isin(scene.labels, (2, 3)), scene.labels, 0))
    window.document.chosen = [number]
    window.bench.refresh(window.document)


def test_the_preview_ends_on_the_sliders_last_step(window, effects, scene):
    assert not window.bench.jobs.busy and window.project.scene is None
    for focus in (0.2, 0.4, -0.5):
        effects.controls.focus.value = focus
    np.testing.assert_array_equal(shown(window, "refocus")[0, 0], lfseg.refocus(scene.field, -0.5))
    window.press(effects.original)
    assert not window.document.layers["refocus"].visible


def test_a_click_sets_the_focus_and_picks_nothing(window, effects, scene):
    from scipy.ndimage import distance_transform_edt

    window.press(effects.aim)
    inside = distance_transform_edt(np.pad(scene.labels[2, 2] == 2, 1))[1:-1, 1:-1]
    ray = (2, 2, *np.unravel_index(inside.argmax(), inside.shape))
    window.click(ray)
    assert effects.controls.focus.value == pytest.approx(scene.disparity[ray], abs=0.1)
    assert window.project.objects.is_empty
    window.press(effects.aim)
    assert window.bench.on_click is None


def test_clicks_pick_again_on_another_tab(window, effects):
    window.project.segment()
    window.press(effects.aim)
    window.panel.tabs.setCurrentIndex(0)
    window.click((2, 2, 40, 40))
    assert window.project.objects[2, 2, 40, 40] and window.bench.on_click is None


def test_the_selected_objects_are_the_mask_and_the_preview_follows_them(window, effects, scene):
    effects.controls.blur.value = 4
    for number in (2, 3):
        select(window, scene, number)
        assert f"Object {number}" in effects.hint.value
        picture, mask = shown(window, "refocus")[0, 0], scene.labels[2, 2] == number
        assert np.median(picture[mask] == scene.views[2, 2][mask]) == 1
        assert effects.controls.focus.value == pytest.approx(np.median(scene.disparity[2, 2][mask]), abs=0.1)


def test_seeing_past_nothing_says_what_to_do(window, effects):
    effects.effect.value = "see past"
    window.settle()
    assert len(window.messages) == 1 and "Select the objects" in window.messages[0]


def test_a_sketch_is_a_layer_of_all_views_and_exports(window, effects, scene, tmp_path, monkeypatch):
    select(window, scene, 2)
    effects.effect.value = "pencil"
    effects.controls.lines.value = 2
    views, project = shown(window, "pencil"), window.project
    labels = project.hierarchy.labels(window.document.regions)
    expected = lfseg.sketch(scene.field, labels, scene.labels == 2, lines=2, disparity=project.disparity)
    np.testing.assert_array_equal(views, expected.views)
    for form, name in (("picture", "a.png"), ("light field", "a.npy"), ("parallax", "a.webp")):
        monkeypatch.setattr(
            "lfseg.plugin.widgets.tabs.effect_exports.ask_save", lambda *_, name=name: tmp_path / name
        )
        window.choose(effects.export, f"As a {form}")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), views)
    with Image.open(tmp_path / "a.png") as still, Image.open(tmp_path / "a.webp") as loop:
        np.testing.assert_array_equal(still, views[2, 2])
        assert loop.n_frames > 4


@pytest.fixture
def export(window, effects, tmp_path, monkeypatch):
    def choose(entry, name):
        monkeypatch.setattr("lfseg.plugin.widgets.tabs.effect_exports.ask_save", lambda *_: tmp_path / name)
        window.choose(effects.export, entry)
        return Image.open(tmp_path / name)

    effects.exports.seconds.value, effects.exports.fps.value = 0.5, 10
    return choose


def test_the_untouched_picture_is_brightened_and_filmed(window, effects, scene, export):
    effects.effect.value, effects.controls.exposure.value = "untouched", 1
    bright = lfseg.effects.for_display(scene.field, scene.views[2, 2], 1)
    np.testing.assert_array_equal(shown(window, "untouched")[2, 2], bright)
    with export("As a parallax", "a.gif") as loop:
        assert loop.n_frames == 5


def test_a_cut_out_is_shown_on_checks_and_exported_as_shown(window, effects, scene, export):
    select(window, scene, 2)
    effects.effect.value, effects.controls.exposure.value = "cut-out", 1
    bright = lfseg.effects.for_display(scene.field, scene.views[2, 2], 1)
    with export("As a cut-out", "a.png") as image:
        rgba, alpha = np.array(image), lfseg.matte(scene.field, scene.labels == 2, window.project.scene)[2, 2]
    np.testing.assert_array_equal(rgba[..., 3], np.rint(255 * alpha))
    np.testing.assert_array_equal(rgba[alpha == 1, :3], bright[alpha == 1])
    effects.controls.choke.value = 2
    preview = shown(window, "cut-out")[2, 2]
    with export("As a cut-out", "a.png") as image:
        choked = np.array(image)[..., 3]
    assert choked.sum() < 0.9 * rgba[..., 3].sum() and set(np.unique(preview[choked == 0])) == {150, 200}
    np.testing.assert_array_equal(preview[choked == 255], bright[choked == 255])


def test_what_cannot_be_seen_past_is_said_and_not_exported(window, effects, scene, export):
    select(window, scene, 2)
    effects.effect.value = "see past"
    effects.controls.focus.value = round(float(np.median(scene.disparity[2, 2][scene.labels[2, 2] == 2])), 2)
    assert set(np.unique(shown(window, "see past")[0, 0][scene.labels[2, 2] == 2])) == {150, 200}
    assert effects.gap.native.isVisible() and "never see behind 100%" in effects.gap.value
    with pytest.raises(FileNotFoundError):
        export("As a picture", "a.png")


def test_a_refocus_exports_films_and_a_stack(window, effects, scene, export):
    select(window, scene, 2)
    window.document.chosen = [2, 3]
    effects.controls.focus.value = -0.5
    window.settle()
    window.choose(effects.export, "Start a focus pull")
    effects.controls.focus.value = 1
    window.settle()
    for entry in ("parallax", "focus pull from Object 3 to Object 2", "focus pull from -0.50"):
        with export(f"As a {entry}", "a.webp") as film:
            assert film.n_frames >= 3
    with export("As a focal stack", "a.tif") as stack:
        assert stack.n_frames >= 8
    assert all("Wrote" in message for message in window.messages)
