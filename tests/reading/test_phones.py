"""Photos and films as phones and camcorders write them."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image
from skimage.color import rgb2lab

import lfseg
from lfseg import FormatError
from lfseg.reading.formats import film
from lfseg.reading.formats.film import Film
from lfseg.samples import render_scene

PHOTO = skimage.data.astronaut()[40:168:2, 160:352:2]
#: Each frame shows its own number.
FRAMES = [np.full((64, 96, 3), 20 + 5 * number, np.uint8) for number in range(40)]


@pytest.fixture
def av():
    return pytest.importorskip("av")


def write(av, path, frames, codec="libx264", options=None, prepare=lambda stream: None, **properties):
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "Kuche"
        stream = container.add_stream(codec, 25, options=options or {})
        for name, value in ({"height": 64, "width": 96, "pix_fmt": "yuv420p"} | properties).items():
            setattr(stream.codec_context, name, value)
        prepare(stream)
        for frame in frames:
            frame = av.VideoFrame.from_ndarray(np.array(frame)) if isinstance(frame, np.ndarray) else frame
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def copy(av, source, target, packets):
    """The same film, with its packets changed and not decoded."""
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in packets([each for each in old.demux() if each.size]):
            packet.stream = stream
            new.mux(packet)
    return target


def numbers(frames, order):
    return [round((frames[at].mean() - 20) / 5) for at in order]


def test_a_burst_of_heic_photos_opens_upright():
    """The files hold the middle row of this scene, on their sides."""
    field = lfseg.read(Path(__file__).with_name("heic"))
    views = render_scene(3, grid=(5, 5), size=(96, 128), objects=4).views[2:3]
    assert field.views.shape == views.shape and np.abs(field.views - views.astype(int)).mean() < 6
    with pytest.raises(FormatError, match="compressed with loss"):
        lfseg.io.read_labels(field.source.paths[0])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx265"), ("a.mts", "libx264"), ("a.avi", "mpeg4")]
)
def test_frames_are_the_same_in_any_order_and_a_late_one_needs_no_early_ones(
    av, tmp_path, name, codec, monkeypatch
):
    frames = Film(write(av, tmp_path / name, FRAMES, codec, {"g": "8", "bf": "2"}))
    order, decoded, whole = [*range(39, -1, -1), *np.random.default_rng(0).permutation(40)], [], film._decoded
    with av.open(str(tmp_path / name)) as container:
        in_turn = [frame.to_ndarray(format="rgb24").mean() for frame in container.decode(video=0)]
    assert len(frames) == 40
    np.testing.assert_allclose([frames[at].mean() for at in order], np.take(in_turn, order), atol=2)
    monkeypatch.setattr(
        film, "_decoded", lambda *given: (decoded.append(1) or each for each in whole(*given))
    )
    frames[0], frames[37]
    assert len(decoded) < 24 or name == "a.avi"  # which has no times to seek by


def test_a_trimmed_film_starts_with_packets_that_give_no_frame(av, tmp_path):
    options = {"x265-params": "keyint=12:min-keyint=12:open-gop=1:bframes=4:b-adapt=0:scenecut=0:log-level=0"}
    whole = write(av, tmp_path / "a.mkv", FRAMES, "libx265", options)
    kept = []

    def trimmed(packets):
        kept.extend(packets[[at for at, each in enumerate(packets) if each.is_keyframe][1] :])
        return kept

    frames = Film(copy(av, whole, tmp_path / "b.mkv", trimmed))
    assert numbers(frames, range(len(frames))) == list(range(12, 40)) and len(kept) > 28


def test_two_packets_for_each_frame_are_one_frame(av, tmp_path, monkeypatch):
    """A camcorder codes each field apart. No encoder here does, so the second packets are made up."""
    path, index = write(av, tmp_path / "a.mts", FRAMES, options={"g": "8", "flags": "+ildct"}), film._index

    def doubled(path):
        count, times, *rest = index(path)
        return 2 * count, sorted([*times, *(time + 1800 for time in times)]), *rest

    monkeypatch.setattr(film, "_index", doubled)
    assert (len(Film(path)), numbers(Film(path), [39, 3, 20])) == (40, [39, 3, 20])


def test_a_title_in_latin_1_does_no_harm(av, tmp_path):
    path = write(av, tmp_path / "a.avi", FRAMES[:3], "mpeg4")
    path.write_bytes(path.read_bytes().replace(b"Kuche", "Küche".encode("latin-1")))
    assert len(Film(path)) == 3


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_turned_or_mirrored_film_with_wide_pixels(av, tmp_path, degrees, mirrored):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    path = write(
        av,
        tmp_path / "a.mov",
        [PHOTO],
        options={"crf": "8"},
        prepare=prepare,
        sample_aspect_ratio=Fraction(4, 3),
    )
    shown = np.rot90(np.array(Image.fromarray(PHOTO).resize((128, 64))), degrees // 90)[
        :, :: -1 if mirrored else 1
    ]
    assert np.abs(Film(path)[0] - shown.astype(int)).mean() < 6


def test_a_film_of_high_dynamic_range_keeps_its_colours(av, tmp_path):
    """HLG as ITU-R BT.2100 has it, with white at 203 of 1,000 cd/m2."""
    light = np.where(PHOTO > 10, ((PHOTO / 255 + 0.055) / 1.055) ** 2.4, PHOTO / 255 / 12.92)
    shown = (
        0.203
        * light
        @ np.transpose([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
    )
    scene = shown * np.maximum(shown @ (0.2627, 0.678, 0.0593), 1e-9)[..., None] ** (-0.2 / 1.2)
    signal = np.where(
        scene < 1 / 12, np.sqrt(3 * scene), 0.17883 * np.log(np.maximum(12 * scene - 0.28467, 1e-9)) + 0.55991
    )
    frame = av.VideoFrame.from_ndarray(np.uint16(65535 * signal), "rgb48le").reformat(
        format="yuv444p10le", dst_colorspace=9
    )
    tags = {"pix_fmt": "yuv444p10le", "color_trc": 18, "color_primaries": 9, "colorspace": 9}
    found = Film(
        write(
            av,
            tmp_path / "a.mov",
            [frame],
            "libx265",
            {"x265-params": "lossless=1:bframes=0:log-level=0"},
            **tags,
        )
    )[0]
    assert np.linalg.norm(rgb2lab(found) - rgb2lab(PHOTO), axis=2).mean() < 2.5


def test_a_fault_of_our_own_is_not_called_damage(av, tmp_path, monkeypatch):
    path = write(av, tmp_path / "a.mp4", FRAMES[:3])
    monkeypatch.setattr(film, "thread_count", None)
    with pytest.raises(TypeError):
        lfseg.read(path)
    monkeypatch.undo()
    monkeypatch.setattr(Film, "_pixels", None)
    with pytest.raises(TypeError):
        lfseg.read(path, frames=[0, 2])


def test_a_refusal_names_what_a_folder_holds(tmp_path):
    for name in ("0.exr", "1.EXR", "notes.txt"):
        (tmp_path / name).touch()
    with pytest.raises(FormatError, match=r"holds only 2 \.exr files, 1 \.txt file, which"):
        lfseg.read(tmp_path)
