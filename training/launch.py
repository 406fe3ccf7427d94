"""Runs `kernels.cu` and `tracer.cu` on torch tensors: through CuPy on a GPU, and through g++ elsewhere."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch

SOURCES = [Path(__file__).with_name(name) for name in ("kernels.cu", "tracer.cu")]
GPU = torch.cuda.is_available()
DEVICE = "cuda" if GPU else "cpu"
_BLOCK = 128
_FLAGS = "-xc++", "-O3", "-march=native", "-fno-math-errno", "-fopenmp", "-shared", "-fPIC"

if GPU:
    import cupy


@functools.cache
def _compiled():
    code = "".join(path.read_text() for path in SOURCES)
    if GPU:
        return cupy.RawModule(code=code, options=("--use_fast_math",))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernels.so"
        subprocess.run(["g++", *_FLAGS, "-", "-o", library], input=code, text=True, check=True)
        return ctypes.CDLL(str(library))


def launch(name, count, *arguments):
    """Run a kernel for each index below `count`. Arguments are integers, or contiguous 32-bit tensors."""
    assert all(a.is_contiguous() and a.element_size() == 4 for a in arguments if torch.is_tensor(a)), name
    if GPU:
        values = [np.uint64(a.data_ptr()) if torch.is_tensor(a) else np.int32(a) for a in arguments]
        with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
            _compiled().get_function(name)((-(-count // _BLOCK),), (_BLOCK,), (np.int64(count), *values))
    else:
        values = [ctypes.c_void_p(a.data_ptr()) if torch.is_tensor(a) else a for a in arguments]
        getattr(_compiled(), name)(ctypes.c_long(count), *values)


def blur(images, sigma):
    """A Gaussian over the last two axes. `sigma` is a number, or a tensor with one for each image."""
    shape = (*images.shape[:-2], 1, 1)
    sigmas = sigma.expand(shape).contiguous() if torch.is_tensor(sigma) else images.new_full(shape, sigma)
    for down in (0, 1):
        source, images = images.contiguous(), images.new_empty(images.shape)
        launch("blur", images.numel(), source, sigmas, images, *images.shape[-2:], down)
    return images
