"""A job for the tests of datasets, in a module that workers can import."""

import os
import signal

import numpy as np


def scale(source, output, progress, factor):
    """Multiply an array. An input named ``fatal`` kills its first worker half way through writing."""
    values = np.load(source)
    marker = source.with_suffix(".died")
    if source.stem == "fatal" and not marker.exists():
        marker.touch()
        output.write_bytes(b"half")
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    np.save(output, values * factor)
