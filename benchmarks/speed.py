"""The main job beside the peers: by stage, by thread count, and as a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import psutil

import lfseg
from benchmarks.common import SEEDS, cluttered, data, seconds, table, yardstick


def main_job(views):
    return np.asarray(lfseg.segment(views).labels(200))


def seeds(views):
    """Seconds for OpenCV's SEEDS on each view in turn, on one thread."""
    cv2.setNumThreads(1)
    engine = cv2.ximgproc.createSuperpixelSEEDS(views.shape[3], views.shape[2], 3, 200, 4)

    def every_view():
        for view in views.reshape(-1, *views.shape[2:]):
            engine.iterate(cv2.cvtColor(view, cv2.COLOR_RGB2Lab), 4)
            engine.getLabels()

    return seconds(every_view, 1, warm=False)


def stages(views):
    """Seconds for each stage of the main job, in order."""
    marks = [time.perf_counter()]

    def timed(result):
        marks.append(time.perf_counter())
        return result

    field = lfseg.LightField(views)
    timed(field.cameras)
    disparity = timed(lfseg.estimate_disparity(field))
    timed(np.asarray(disparity.index))
    hierarchy = timed(lfseg.segment(field, disparity))
    timed(np.asarray(hierarchy.labels(200)))
    return np.diff(marks)


def process(*words, **environment):
    """The wall seconds and the peak GB of one ``lfseg`` command, whose memory is sampled every 10 ms."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "lfseg", *map(str, words)]
    child = psutil.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL)
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.01)
    if child.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak / 1e9


def run(quick=False):
    size = (128, 128) if quick else (512, 512)
    scenes = {"cluttered": cluttered(SEEDS[0], size=size).views}
    for name in [] if quick else ["hci2016/pens", "lytro_epinet/2067"]:
        if path := data(name):
            scenes[path.name] = lfseg.read(path).views

    totals, parts = [], []
    for name, views in scenes.items():
        ours = seconds(lambda views=views: main_job(views), 7)
        with mock.patch.dict(os.environ, LFSEG_THREADS="1"):
            alone = seconds(lambda views=views: main_job(views), 5)
            labels = main_job(views)
        slic, fastest = yardstick(views, every_view=True), seeds(views)
        same = "yes" if np.array_equal(labels, main_job(views)) else "NO"
        totals.append([name, ours, slic, fastest, slic / ours, fastest / ours, alone / ours, same])
        parts.append([name, *np.median([stages(views) for _ in range(5)], axis=0)])
    header = ["Scene", "lfseg, s", "SLIC, s", "SEEDS, s", "SLIC / lfseg", "SEEDS / lfseg", "One thread / all"]
    table("Depth, the hierarchy and one level of all views", [*header, "Same labels"], totals)
    header = ["Scene", "Cameras", "Depth", "Rays to bundles", "Graph and hierarchy", "One level"]
    table("Seconds by stage", header, parts)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        views, project = folder / "views", folder / "a.lfseg"
        lfseg.io.write_views(views, scenes["cluttered"])
        commands = {
            "--help": ["--help"],
            "info": ["info", views],
            "depth": ["depth", views, "-o", folder / "d.npy", "--overwrite"],
            "segment": ["segment", views, "-o", project, "--overwrite"],
            "export labels": ["export", project, "labels", "-o", folder / "l.npy", "--overwrite"],
        }
        rows = [
            [f"`lfseg {title}`", *np.median([process(*words) for _ in range(4)][1:], axis=0)]
            for title, words in commands.items()
        ]
        if not quick:
            first = process(*commands["segment"], NUMBA_CACHE_DIR=str(folder / "cache"))
            rows.append(["`lfseg segment`, first run", *first])
        table("Whole processes, from PNGs", ["Command", "Seconds", "Peak GB"], rows)
