from copy import copy
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

from lfseg import FormatError, Sequence
from lfseg.cli.main import main


def test_a_sequence_of_version_3_opens():
    sequence = Sequence.open(Path(__file__).with_name("version-3") / "rig.lfseg")
    expected = np.load(Path(__file__).with_name("version-3.npz"))
    assert len(sequence) == 3 and not sequence.unsaved
    for time, frame in enumerate(sequence[:]):
        assert np.array_equal(frame.field.views, expected["views"][time])
        assert np.array_equal(frame.objects, expected["objects"][time])
        assert np.allclose(frame.disparity, expected["disparity"][time], atol=1e-3)
        assert frame.catalogue[1].name == "ball" and frame.class_of == {1: "toy"}
        assert frame.field.depth_scale.metres(np.zeros(1)) == pytest.approx(2)
        assert ("your corrections of depth" in frame.work.described()) == (time == 1)


@pytest.fixture
def saved(clip, tmp_path):
    mosaics = np.concatenate(np.moveaxis(clip.views[:, 0], 1, 0), axis=2)
    tifffile.imwrite(tmp_path / "a.tif", mosaics, metadata={"axes": "TYXS"}, photometric="rgb")
    clip.rig(tmp_path / "a")
    return tmp_path


@pytest.mark.parametrize("suffix", ["", ".tif"])
def test_a_video_that_is_renamed_is_found_and_never_replaced(saved, clip, suffix, capsys):
    options = {"layout": "mosaic", "grid": (1, 3)} if suffix else {}
    Sequence.open(saved / f"a{suffix}", **options).save(saved / "a.lfseg")
    video = (saved / f"a{suffix}").rename(saved / f"b{suffix}")
    assert np.array_equal(Sequence.open(saved / "a.lfseg")[5].field.views, clip.views[5])
    file = video if suffix else video / "cam1/0004.png"
    assert main(["depth", str(saved / "a.lfseg"), "-o", str(file), "--overwrite"]) == 1
    assert "would replace the input" in capsys.readouterr().err


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_video_that_fades_in_is_not_blown_out_by_its_first_frame(clip, tmp_path, on_disk):
    faded = copy(clip)
    faded.views = np.concatenate([clip.views[:1] // 8, clip.views[1:]])
    faded.views[0, 0, 2] *= not on_disk  # a camera that starts late
    Sequence.open(faded.rig(tmp_path / "rig") if on_disk else faded.views).save(tmp_path / "a.lfseg")
    field = Sequence.open(tmp_path / "a.lfseg")[5].field
    assert np.array_equal(field.picture(0, 1), clip.views[5, 0, 1]) and field.cameras.usable.all()


def test_a_sequence_does_not_open_on_another_video(saved, clip):
    Sequence.open(saved / "a").save(saved / "a.lfseg")
    for file in saved.glob("a/*/*.png"):
        file.write_bytes(imagecodecs.png_encode(255 - imagecodecs.imread(file)))
    with pytest.raises(FormatError, match="has other pictures now"):
        Sequence.open(saved / "a.lfseg")
