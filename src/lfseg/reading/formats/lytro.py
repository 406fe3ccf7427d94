"""Lytro's own files, which lfseg recognises in order to say why it cannot open them."""

import re
from pathlib import Path

from lfseg.core.errors import FormatError
from lfseg.reading.formats.base import Listing

SUFFIXES = (".lfp", ".lfr")
_LARGEST = 1 << 28  # bytes that are searched; an Illum's file has a fifth of this
_SENSOR_IMAGE = re.compile(rb'"frame"\s*:\s*\{[^}]*?"imageRef"\s*:\s*"(sha1-\w+)"')


def contents(path: Path) -> Listing:
    """Always a refusal. A focal stack lists its pictures, and names a sensor image that it does not hold."""
    with path.open("rb") as file:
        data = file.read(_LARGEST)
    sensor = _SENSOR_IMAGE.search(data)
    if b"focusStack" in data and not (sensor and data.count(sensor[1]) > 1):
        raise FormatError(
            f"{path} is a Lytro focal stack: photos at several focuses, which hold no rays. "
            "Decode the raw file of this shot with LFToolbox, PlenoptiCam or Lytro Power Tools."
        )
    raise FormatError(
        f"{path} is a Lytro raw file, which needs that camera's own calibration images. Decode it with "
        "LFToolbox, PlenoptiCam or Lytro Power Tools, and open the .mat, the views or the ESLF image."
    )
