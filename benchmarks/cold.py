"""The first object in a new process, beside SAM 2.1 as it is usually loaded and run on one view."""

import os
import subprocess
import sys
import time

import numpy as np

from benchmarks.common import data, table

_OURS = """
import sys, numpy, lfseg
project = lfseg.Project(lfseg.read(sys.argv[1]))
assert numpy.asarray(project.click([(*project.field.centre, 190, 270)])).any()
"""
# Without torchvision, which the usual processor needs and whose import would only add to its time.
_USUAL = """
import sys, pathlib, numpy, torch
from PIL import Image
from torch.nn.functional import interpolate
from transformers import Sam2Model
model = Sam2Model.from_pretrained(sys.argv[2])
files = sorted(pathlib.Path(sys.argv[1]).glob("*.png"))
picture = Image.open(files[len(files) // 2]).convert("RGB")
pixels = numpy.float32((numpy.array(picture.resize((1024, 1024))) / 255 - 0.45) / 0.225)
with torch.inference_mode():
    found = model(
        pixel_values=torch.tensor(pixels).permute(2, 0, 1)[None],
        input_points=torch.tensor([[[[270 * 1024 / picture.width, 190 * 1024 / picture.height]]]]),
    )
assert (interpolate(found.pred_masks[0], picture.size[::-1], mode="bilinear") > 0).any()
"""


def _timed(code, *words):
    """The wall seconds and the CPU seconds of a new process."""
    usual = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, "-c", code, *words], check=True, capture_output=True, env=usual)
    return np.subtract((time.perf_counter(), sum(os.times()[2:4])), before)


def run(quick=False):
    from lfseg.labelling.clicks import model

    rows, folder = [], model.obtain(model.DEFAULT)
    for name in ["lytro_views/general_11", "lytro_epinet/2067"][: 1 if quick else 2]:
        if path := data(name):
            _timed(_OURS, path)  # compiles the kernels and converts the model, which happens once
            runs = [
                [_timed(code, path, folder) for code in (_OURS, _USUAL)] for _ in range(1 if quick else 3)
            ]
            ours, usual = np.median(runs, axis=0)
            rows.append([name, ours[0], usual[0], usual[0] / ours[0], ours[1], usual[1]])
    header = [
        "Capture",
        "lfseg, all views",
        "SAM 2.1, one view",
        "Times as fast",
        "CPU, lfseg",
        "CPU, SAM 2.1",
    ]
    table("Seconds from a new process to one clicked object", header, rows)
