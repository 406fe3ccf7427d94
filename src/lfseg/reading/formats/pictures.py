"""Single pictures: PNG, JPEG, HEIC, MPO, TIFF, BMP, WebP, GIF, PPM and PFM, told by their first bytes."""

from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import jpeg_factory

from lfseg.core.errors import FormatError
from lfseg.reading.formats import netpbm, png, tiff
from lfseg.reading.formats.base import ORIENTATION, Listing, StoredArray, decoding

#: Of the formats that may be saved with loss, and of all.
LOSSY = (".jpg", ".jpeg", ".webp", ".gif", ".heic", ".heif")
SUFFIXES = (".png", ".tif", ".tiff", ".ppm", ".pgm", ".pnm", ".pfm", ".bmp", *LOSSY)
_JPEG = b"\xff\xd8\xff"
_HEIF = b"ftyp"  # after four bytes of length
_TIFF_JPEGS = (6, 7)
_MPO_ENTRIES = 0xB002
_PILLOW = {b"BM": "Bmp", b"RIFF": "WebP", b"GIF8": "Gif"} | dict.fromkeys(tiff.MAGIC, "Tiff")


def contents(path: Path) -> Listing:
    """The picture in a file, at its full depth of bits and the right way up."""
    with decoding(path):
        start = _first_bytes(path)
        if start.startswith(tiff.MAGIC) and (found := tiff.contents(path)):
            return found
        if start.startswith((*netpbm.MAGIC, png.MAGIC)):
            return (png if start == png.MAGIC else netpbm).contents(path)
        with _open(path) as image:
            mode = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
            mode += "A" * image.has_transparency_data
            return Listing({"": _entry(path, image, mode)}, image.info)


def palette_indices(path: Path) -> np.ndarray | None:
    """The indices of a picture with a palette; None for any other."""
    with decoding(path):
        start = _first_bytes(path)
        if not start.startswith((png.MAGIC, *_PILLOW)) or (
            start.startswith(tiff.MAGIC) and tiff.contents(path)
        ):
            return None
        with _open(path) as image:
            return np.asarray(_entry(path, image, "P").open()) if image.mode == "P" else None


def is_lossy(path: Path) -> bool:
    """Whether the file holds a JPEG, also inside a TIFF, a HEIC or a lossy WebP, whatever its name."""
    with decoding(path):
        start = _first_bytes(path)
        if start.startswith(tiff.MAGIC):
            import tifffile

            with tifffile.TiffFile(path) as file:
                return file.pages.first.compression in _TIFF_JPEGS
        return (
            start.startswith(_JPEG)
            or start.endswith(_HEIF)
            or (start.startswith(b"RIFF") and b"VP8L" not in path.read_bytes())
        )


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _open(path: Path) -> Any:
    """Pillow's reader, without the cap on pixels of ``Image.open``, which large mosaics pass."""
    start = _first_bytes(path)
    if start.startswith((png.MAGIC, _JPEG)):
        return png.opened(path) if start == png.MAGIC else jpeg_factory(path)  # type: ignore[arg-type]
    if start.endswith(_HEIF):
        from pi_heif.as_plugin import HeifImageFile

        return HeifImageFile(BytesIO(path.read_bytes()))
    name = next((name for magic, name in _PILLOW.items() if start.startswith(magic)), None)
    if name is None:
        cause = "is not a picture or an array in a format that lfseg reads" if start else "is empty"
        raise FormatError(f"{path} {cause}.")
    # Given a path, Pillow maps a plain TIFF into memory, and then garbles a quarter turn.
    source = BytesIO(path.read_bytes()) if name == "Tiff" else path
    return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(source)


def _entry(path: Path, image: Any, mode: str) -> StoredArray:
    frames = _views(path, image)

    def load() -> np.ndarray:
        with _open(path) as opened:
            pictures = []
            for frame in frames:
                opened.seek(frame)
                pictures.append(np.array(opened if opened.mode == mode else opened.convert(mode)))
            return np.stack(pictures) if stack else pictures[0]

    stack = len(frames) > 1
    shape = (*[len(frames)] * stack, image.height, image.width, *[len(mode)] * (len(mode) > 1))
    entry = StoredArray(shape, np.dtype(np.uint8), load, alpha=mode.endswith("A"))
    tag = image.getexif().get(ORIENTATION, 1)  # Pillow turns a TIFF itself
    return entry._replace(tags=(tag,)) if image.format == "TIFF" else entry.upright(tag, int(stack))


def _views(path: Path, image: Any) -> list[int]:
    """The pages of a TIFF, or the views of a stereo camera. Any other frames are previews or animation."""
    if image.format != "MPO":
        return list(range(image.n_frames)) if image.format == "TIFF" else [image.tell()]
    kinds = [each["Attribute"]["MPType"] for each in image.mpinfo[_MPO_ENTRIES]]
    named = [at for at, kind in enumerate(kinds) if "Disparity" in kind or "Multi-Angle" in kind]
    others = [at for at, kind in enumerate(kinds) if "Thumbnail" not in kind]
    return named or (others if path.suffix.lower() == ".mpo" else [0])
