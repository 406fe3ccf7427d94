"""Depth, regions and objects for every view of a 4D light field.

The public names are listed in ``__init__.pyi`` and imported on first use, so that the command starts at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
