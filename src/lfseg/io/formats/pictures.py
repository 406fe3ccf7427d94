"""Single pictures: PNG, JPEG, TIFF, BMP, WebP, GIF, PPM and PFM, told apart by their first bytes."""

import json
import struct
import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image, ImageOps, ImageSequence

from lfseg.core.errors import FormatError, OutputError
from lfseg.io.formats import netpbm, tiff
from lfseg.io.formats.base import TAG, Contents, Entry, decoding

SUFFIXES = (".png", ".tif", ".tiff", ".ppm", ".pgm", ".pnm", ".pfm", ".bmp", ".webp", ".jpg", ".jpeg", ".gif")
_JPEG = b"\xff\xd8\xff"
_PILLOW = {b"\x89PNG": "Png", _JPEG: "Jpeg", b"BM": "Bmp", b"RIFF": "WebP", b"GIF8": "Gif"}
_PILLOW |= dict.fromkeys(tiff.MAGIC, "Tiff")
_PNG_HEADER = 33  # bytes of the signature and the IHDR chunk
_ORIENTATION = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)


def contents(path: Path) -> Contents:
    """The picture in a file, at its full depth of bits."""
    with decoding(path):
        start = _first_bytes(path)
        if start.startswith(tiff.MAGIC) and (found := tiff.contents(path)):
            return found
        if start.startswith(netpbm.MAGIC):
            return netpbm.contents(path)
        with _open(path, start) as image:
            return Contents({"": _entry(path, image)}, image.info)


def palette_indices(path: Path) -> np.ndarray | None:
    """The indices of a picture with a palette; None for any other."""
    with decoding(path):
        start = _first_bytes(path)
        if not start.startswith(tuple(_PILLOW)) or (start.startswith(tiff.MAGIC) and tiff.contents(path)):
            return None
        with _open(path, start) as image:
            return _frames(image, np.array) if image.mode == "P" else None


def is_jpeg(path: Path) -> bool:
    """Whether the file holds a JPEG, whatever its name."""
    with decoding(path):
        return _first_bytes(path).startswith(_JPEG)


def write_png(path: Path, picture: np.ndarray, tag: dict[str, Any] | None = None) -> None:
    """Write 8 or 16 bits, with `tag` as a text chunk."""
    picture = picture[..., 0] if picture.shape[2:] == (1,) else picture
    data = imagecodecs.png_encode(np.ascontiguousarray(picture), level=1, filter=imagecodecs.PNG.FILTER.SUB)
    chunk = b""
    if tag:
        body = f"tEXt{TAG}\0{json.dumps(tag)}".encode()
        chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    path.write_bytes(data[:_PNG_HEADER] + chunk + data[_PNG_HEADER:])


def write_bytes(path: Path, picture: np.ndarray) -> None:
    """Write an 8-bit picture in the format that the suffix names."""
    if path.suffix.lower() not in (".jpg", ".jpeg", ".webp", ".bmp", ".ppm"):
        raise OutputError(
            f"A picture is written as .png, .tif, .jpg, .webp, .bmp or .npy, not as {path.name}."
        )
    image = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    image.save(path, quality=95, lossless=True)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _open(path: Path, start: bytes) -> Any:
    """Pillow's reader, without the cap on pixels of ``Image.open``, which large mosaics pass."""
    name = next((name for magic, name in _PILLOW.items() if start.startswith(magic)), None)
    if name is None:
        cause = "is not a picture or an array in a format that lfseg reads" if start else "is empty"
        raise FormatError(f"{path} {cause}.")
    return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(path)


def _entry(path: Path, image: Any) -> Entry:
    grey = Image.getmodebase(image.mode) == "L"
    size = image.size[::-1]
    if image.format == "PNG":  # Pillow would keep only 8 of a colour picture's 16 bits
        stored = image.tile[0].args
        channels = (1 if grey or stored.startswith("LA") else 3) + image.has_transparency_data
        dtype = np.dtype(np.uint16 if ";16" in stored else np.uint8)
        return Entry((*size, channels)[: 2 + (channels > 1)], dtype, lambda: _decode_png(path))
    mode = ("L" if grey else "RGB") + "A" * image.has_transparency_data
    size = size[::-1] if image.getexif().get(_ORIENTATION) in _QUARTER_TURNS else size

    def shown(frame: Any) -> np.ndarray:
        ImageOps.exif_transpose(frame, in_place=True)
        return np.asarray(frame if frame.mode == mode else frame.convert(mode))

    def load() -> np.ndarray:
        with _open(path, _first_bytes(path)) as opened:
            return _frames(opened, shown)

    return Entry((*_pages(image), *size, *[len(mode)] * (mode != "L")), np.dtype(np.uint8), load)


def _pages(image: Any) -> tuple[int, ...]:
    """The leading axis of a TIFF stack. The further frames of other formats are previews or animation."""
    return (image.n_frames,) if image.format == "TIFF" and image.n_frames > 1 else ()


def _frames(image: Any, decode: Callable[[Any], np.ndarray]) -> np.ndarray:
    return np.stack([*map(decode, ImageSequence.Iterator(image))]) if _pages(image) else decode(image)


def _decode_png(path: Path) -> np.ndarray:
    return imagecodecs.png_decode(path.read_bytes())
