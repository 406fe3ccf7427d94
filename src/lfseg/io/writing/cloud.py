"""Point clouds, as binary PLY."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lfseg.io.writing.forms import Facts, stamped
from lfseg.io.writing.staging import atomic

_PROPERTIES = {"float": ("<f4", "x y z"), "uchar": ("u1", "red green blue"), "int": ("<i4", "object")}


class Cloud(NamedTuple):
    """Points as the centre camera has them: x to the right, y down and z away from it."""

    #: ``(n, 3)`` float32 ``(x, y, z)``, ``(n, 3)`` uint8 sRGB, and ``(n,)`` int32 with 0 for no object.
    positions: np.ndarray
    colours: np.ndarray
    objects: np.ndarray
    #: The unit of the positions, in words.
    unit: str


def write_cloud(path: str | Path, cloud: Cloud, *, facts: Facts = None, overwrite: bool = False) -> None:
    """Write a PLY, whose comments give the unit and the `facts`."""
    columns = [(kind, name, dtype) for kind, (dtype, names) in _PROPERTIES.items() for name in names.split()]
    values = [*cloud.positions.T, *cloud.colours.T, cloud.objects]
    header = [
        *("ply", "format binary_little_endian 1.0", f"comment unit: {cloud.unit}"),
        "comment axes: x right, y down, z away from the camera",
        *(f"comment lfseg {name}: {json.dumps(value)}" for name, value in stamped({}, facts).items()),
        f"element vertex {len(cloud.objects)}",
        *(f"property {kind} {name}" for kind, name, _ in columns),
        "end_header\n",
    ]
    vertices = np.rec.fromarrays(values, [column[1:] for column in columns])
    with atomic(path, overwrite) as staged:
        staged.write_bytes("\n".join(header).encode() + vertices.tobytes())
