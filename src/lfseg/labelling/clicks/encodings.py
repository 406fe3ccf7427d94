"""The model at work on the views of one light field."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from lfseg.core.lazy import BlockCache
from lfseg.core.masks import Crop
from lfseg.core.progress import Progress, report, span
from lfseg.core.threads import thread_count
from lfseg.labelling.clicks import model
from lfseg.lightfield import LightField, View

if TYPE_CHECKING:
    from lfseg.labelling.clicks.network import Encoding, Network

_MOST_BYTES = 768 << 20  # a view takes up to 16 MB


class Encodings:
    """Encodes each view once, on whichever thread asks first."""

    def __init__(self, field: LightField) -> None:
        self._field = field
        self._kept: Any = BlockCache(_MOST_BYTES)
        self._lock = threading.Lock()

    def begin(self, name: str, view: View, progress: Progress) -> None:
        """Get a model, which may be refused. Load it and encode a view while the caller finds depth."""
        model.obtain(name, progress)
        height, width = self._field.size

        def encode() -> None:
            with suppress(Exception):  # whoever needs the view meets the same error
                self.of(name, view, np.s_[0:height, 0:width], None)

        if thread_count() > 1:
            threading.Thread(target=encode).start()

    def of(self, name: str, view: View, crop: Crop, progress: Progress) -> tuple["Network", "Encoding"]:
        """The model of some name, and what it makes of a crop of a view."""
        network = model.load(name, span(progress, 0, 0.5))

        def encode() -> "Encoding":
            report(progress, "Encoding the view", 0.5)
            picture = self._field.picture(*view)
            is_close_up = picture[crop].size < picture.size  # which is there for its detail
            return network.encode(picture[crop], full=is_close_up)

        with self._lock:
            return network, self._kept.get((name, view, *((part.start, part.stop) for part in crop)), encode)
