"""The model at work on the views of one light field."""

import threading
from typing import TYPE_CHECKING, Any

from lfseg.core.lazy import BlockCache
from lfseg.core.masks import Crop
from lfseg.core.progress import Progress, report, span
from lfseg.labelling.clicks import model
from lfseg.lightfield import LightField, View

if TYPE_CHECKING:
    from lfseg.labelling.clicks.network import Encoding, Network

_MOST_BYTES = 768 << 20  # a view takes 8 MB in bfloat16


class Encodings:
    """Encodes each view once, on whichever thread asks first."""

    def __init__(self, field: LightField) -> None:
        self._field = field
        self._kept: Any = BlockCache(_MOST_BYTES)
        self._lock = threading.Lock()

    def of(self, name: str, view: View, crop: Crop, progress: Progress) -> tuple["Network", "Encoding"]:
        """The model of some name, and what it makes of a crop of a view."""
        network = model.load(name, span(progress, 0, 0.5))

        def encode() -> "Encoding":
            report(progress, "Encoding the view", 0.5)
            return network.encode(self._field.picture(*view)[crop])

        with self._lock:
            return network, self._kept.get((name, view, *((part.start, part.stop) for part in crop)), encode)
