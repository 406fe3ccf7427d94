"""Where the cameras of a light field stand, found from its pixels."""

from lfseg.geometry.calibration import estimate_cameras
from lfseg.geometry.cameras import Cameras

__all__ = ["Cameras", "estimate_cameras"]
