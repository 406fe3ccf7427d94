"""PNG, at its full depth of bits. Text and profiles of any size are passed over unread."""

from io import BytesIO
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL.PngImagePlugin import PngImageFile

from lfseg.reading.formats.base import ORIENTATION, TAG, Listing, StoredArray

MAGIC = b"\x89PNG\r\n\x1a\n"
_DESCRIBING = (b"IHDR", b"PLTE", b"tRNS", b"gAMA", b"sRGB", b"eXIf")


def contents(path: Path) -> Listing:
    """The one picture. Pillow reads its header, but would keep only 8 of a colour picture's 16 bits."""
    with opened(path, pixels=False) as image:
        stored = str(image.tile[0].args)
        alpha = image.has_transparency_data
        channels = (3 if stored.startswith(("RGB", "P")) else 1) + alpha
        gamma = 0.45 if "srgb" in image.info else image.info.get("gamma")
        entry = StoredArray(
            (image.height, image.width, channels)[: 2 + (channels > 1)],
            np.dtype(np.uint16 if ";16" in stored else np.uint8),
            lambda: imagecodecs.png_decode(_essentials(path, pixels=True)),
            alpha=alpha,
            linear=None if gamma is None else gamma == 1,
        )
        found = Listing({}, {TAG: image.info.get(TAG, {})})
        if image.mode == "P" and found.tag.get("content") == "labels":
            entry = StoredArray(entry.shape[:2], entry.dtype, lambda: np.array(opened(path)))
        return found._replace(arrays={"": entry.upright(orientation(image))})


def opened(path: Path, pixels: bool = True) -> PngImageFile:
    """The picture in Pillow, or its header alone."""
    return PngImageFile(BytesIO(_essentials(path, pixels)))


def orientation(image: PngImageFile) -> Any:
    """The orientation tag. Where there is no Exif, Pillow would decode the pixels to look behind them."""
    return image.getexif().get(ORIENTATION) if "exif" in image.info else None


def _essentials(path: Path, pixels: bool) -> bytes:
    """The file with only the chunks that describe the picture, our own tag, and then the pixels."""
    ours = f"tEXt{TAG}\0".encode()
    header, data = [MAGIC], []
    with path.open("rb") as file:
        at = file.seek(len(MAGIC))
        while len(start := file.read(4 + len(ours))) >= 8 and start[4:8] != b"IEND":
            size = int.from_bytes(start[:4]) + 12
            file.seek(at)
            if start[4:8] in _DESCRIBING or start[4:] == ours:
                header.append(file.read(size))
            elif pixels and start[4:8] == b"IDAT":
                data.append(file.read(size))
            at = file.seek(at + size)
    return b"".join([*header, *(data or [b"\0\0\0\0IDAT"]), b"\0\0\0\0IEND\xaeB`\x82"])
