"""Files: reading light fields, labels and disparity, and writing results."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("lfseg", __file__)
