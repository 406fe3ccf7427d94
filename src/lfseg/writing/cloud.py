"""Point clouds, as binary PLY."""

import json
from pathlib import Path

import numpy as np

from lfseg.core.staging import atomic
from lfseg.project.measuring import Cloud
from lfseg.writing.forms import Facts, stamped

_PROPERTIES = {"float": ("<f4", "x y z"), "uchar": ("u1", "red green blue"), "int": ("<i4", "object")}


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
