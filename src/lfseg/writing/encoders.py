"""Arrays as the bytes of each format, written view by view where the format allows."""

import io
import json
import math
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.lib import format as npy_format
from PIL import Image

from lfseg.core.errors import OutputError
from lfseg.core.lazy import Array, view_of
from lfseg.core.progress import Progress, span
from lfseg.core.threads import bands, thread_map
from lfseg.reading.formats import png
from lfseg.reading.formats.base import ORIENTATION, TAG

#: That MATLAB takes in one variable of version 5.
MOST_MAT_BYTES = 2**31 - 1024
_INDEXED = b"\3"  # the colour type in a PNG's IHDR
_HEADER = 33  # bytes of the signature and the IHDR chunk
_CLASSIC_LIMIT = (1 << 32) - (1 << 26)
_VIEWS_AT_ONCE = 8


def blocks(array: Array, progress: Progress) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """The index and the values of each view in turn, made on all cores. A single picture is one block."""
    if len(array.shape) < 4:
        yield (), np.ascontiguousarray(array)
        return
    places = list(np.ndindex(array.shape[:2]))
    for start, stop in bands(len(places), _VIEWS_AT_ONCE):
        yield from thread_map(
            lambda place: (place, np.ascontiguousarray(view_of(array, *place))),
            places[start:stop],
            span(progress, start / len(places), stop / len(places)),
            "Writing",
        )


def write_npy(path: Path, array: Array, progress: Progress = None) -> None:
    """Write view by view."""
    header = {"descr": npy_format.dtype_to_descr(array.dtype), "fortran_order": False, "shape": array.shape}
    with path.open("wb") as file:
        npy_format.write_array_header_1_0(file, header)
        for _, values in blocks(array, progress):
            file.write(values.astype(array.dtype, copy=False).data)


def write_tiff(
    path: Path, array: Array, tag: dict[str, Any], progress: Progress = None, turned: int = 1
) -> None:
    """Write one page for each view, with the shape and `tag` in the description. `turned` is as for PNGs."""
    import tifffile

    channels = array.shape[-1] if len(array.shape) in (3, 5) else 1
    alpha = channels in (2, 4) and tag.get("content") in ("cutout", "picture")
    tifffile.imwrite(
        path,
        (values for _, values in blocks(array, progress)),
        shape=array.shape,
        dtype=array.dtype,
        photometric="rgb" if channels == 3 or (alpha and channels == 4) else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if alpha else None,
        bigtiff=math.prod(array.shape) * array.dtype.itemsize > _CLASSIC_LIMIT,
        metadata={TAG: tag},
        extratags=[(ORIENTATION, "H", 1, turned, False)] * (turned != 1),
    )


def write_tiff_stack(path: Path, page: Callable[[int], np.ndarray], count: int, tag: dict[str, Any]) -> None:
    """Write grey or RGB pictures, made one at a time, as the planes of a stack."""
    import tifffile

    first = page(0)
    tifffile.imwrite(
        path,
        (page(number) if number else first for number in range(count)),
        shape=(count, *first.shape),
        dtype=first.dtype,
        photometric="rgb" if first.ndim == 3 else "minisblack",
        bigtiff=count * first.nbytes > _CLASSIC_LIMIT,
        metadata={"axes": "ZYXS"[: first.ndim + 1], TAG: tag},
    )


def write_hdf5(path: Path, array: Array, tag: dict[str, Any], progress: Progress = None) -> None:
    """Write one dataset, named for its content, with a chunk for each view."""
    import h5py

    chunks = (1, 1, *array.shape[2:]) if len(array.shape) > 3 else array.shape
    packing = {"compression": "gzip", "compression_opts": 1} if tag["content"] == "labels" else {}
    with _Forbearing(path, "w+") as handle, h5py.File(handle, "w") as file:
        file.attrs[TAG] = json.dumps(tag)
        dataset = file.create_dataset(tag["content"], array.shape, array.dtype, chunks=chunks, **packing)
        dataset.attrs.update({name: value for name, value in tag.items() if isinstance(value, str)})
        for place, values in blocks(array, progress):
            dataset[place] = values
            if handle.error:
                break
    if handle.error:
        raise handle.error


class _Forbearing(io.FileIO):
    """A file that keeps its error for later. HDF5 crashes the process as it closes a file that has failed."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        with self._noting():
            while rest:
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        with self._noting():
            return super().truncate(size)
        return 0

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = error.with_traceback(None)


def write_mat(path: Path, array: np.ndarray, tag: dict[str, Any]) -> None:
    """Write version 5: views as ``LF``, anything else under the name of its content, and `tag` as text."""
    from scipy.io import savemat

    savemat(path, {"LF" if tag["content"] == "views" else tag["content"]: array, TAG: json.dumps(tag)})


def write_pfm(path: Path, values: np.ndarray) -> None:
    """Write ``(H, W)`` floats: little-endian, and the bottom row first."""
    header = f"Pf\n{values.shape[1]} {values.shape[0]}\n-1\n".encode()
    path.write_bytes(header + values[::-1].astype("<f4").tobytes())


def write_png(
    path: Path, picture: np.ndarray, tag: dict[str, Any] | None = None, palette: bytes = b"", turned: int = 1
) -> None:
    """Write 8 or 16 bits, with `tag` as a text chunk. An RGB `palette` makes indices of 8 bits of grey.

    `turned` is the orientation tag under which the pixels are stored.
    """
    picture = picture[..., 0] if picture.shape[2:] == (1,) else picture
    data = imagecodecs.png_encode(np.ascontiguousarray(picture), level=1, filter=imagecodecs.PNG.FILTER.SUB)
    header = bytes(data[:_HEADER])
    if palette:
        header = png.MAGIC + _chunk(header[12:25] + _INDEXED + header[26:29]) + _chunk(b"PLTE" + palette)
    if turned != 1:
        header += _chunk(b"eXIfMM\0*" + struct.pack(">IHHHIH6x", 8, 1, ORIENTATION, 3, 1, turned))
    text = _chunk(f"tEXt{TAG}\0{json.dumps(tag)}".encode()) if tag else b""
    path.write_bytes(header + text + data[_HEADER:])


def _chunk(body: bytes) -> bytes:
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


def write_picture(path: Path, picture: np.ndarray) -> None:
    """Write an 8-bit picture in the format that the suffix names."""
    if path.suffix.lower() not in (".jpg", ".jpeg", ".webp", ".bmp", ".ppm"):
        raise OutputError(
            f"A picture is written as .png, .tif, .jpg, .webp, .bmp or .npy, not as {path.name}."
        )
    image = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    save_image(path, image, quality=95, lossless=True)


def save_image(path: Path, image: Image.Image, **options: Any) -> None:
    """Pillow's ``save``. Given a file, it would not notice that only a part of it fitted on the disk."""
    coded = io.BytesIO()
    image.save(coded, Image.registered_extensions()[path.suffix.lower()], **options)
    path.write_bytes(coded.getvalue())
