"""The ``lfseg`` command: a thin front on the library."""
