"""The main job beside the peers: by stage, by thread count, and as a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import psutil

import lfseg
from benchmarks.common import SEEDS, cluttered, data, seconds, table, yardstick
from lfseg.core.threads import thread_count

_CAPTURES = ["hci2016/pens", "lytro_epinet/2067", "lytro_views/general_11"]


def main_job(views):
    """From a plain array, so that the cameras are estimated each time."""
    return np.asarray(lfseg.segment(views).labels(200))


def seeds(views, threads):
    """Seconds for OpenCV's SEEDS on every view, with the views shared among some threads."""
    cv2.setNumThreads(1)
    stack = views.reshape(-1, *views.shape[2:])

    def share(first):
        engine = cv2.ximgproc.createSuperpixelSEEDS(views.shape[3], views.shape[2], 3, 200, 4)
        for view in stack[first::threads]:
            engine.iterate(cv2.cvtColor(view, cv2.COLOR_RGB2Lab), 4)
            engine.getLabels()

    with ThreadPoolExecutor(threads) as pool:
        return seconds(lambda: list(pool.map(share, range(threads))), warm=False)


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


def empty_cache(folder):
    """The environment of a first run, wherever the kernels are usually kept."""
    return {"NUMBA_CACHE_DIR": str(folder), "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}


def beside_peers(name, views):
    ours = seconds(lambda: main_job(views), 5)
    labels = main_job(views)
    with mock.patch.dict(os.environ, LFSEG_THREADS="1"):
        same = "yes" if np.array_equal(labels, main_job(views)) else "NO"
        alone = seconds(lambda: main_job(views), warm=False)
    peers = seeds(views, 1), seeds(views, thread_count()), yardstick(views)
    return [name, ours, alone, *peers, *np.divide(peers, ours), same]


def whole_processes(source, folder, quick):
    project = folder / "a.lfseg"
    commands = {
        "--help": ["--help"],
        "info": ["info", source],
        "depth": ["depth", source, "-o", folder / "d.npy", "--overwrite"],
        "segment": ["segment", source, "-o", project, "--overwrite"],
        "export labels": ["export", project, "labels", "-o", folder / "l.npy", "--overwrite"],
    }
    for title, words in commands.items():
        yield [f"`lfseg {title}`", *min(process(*words) for _ in range(2))]
    if not quick:
        yield [
            "`lfseg segment`, first run",
            *process(*commands["segment"], **empty_cache(folder / "cache")),
        ]


def run(quick=False):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = [] if quick else [path for path in map(data, _CAPTURES) if path]
        if not sources:
            sources = [folder / "cluttered"]
            lfseg.io.write_views(sources[0], cluttered(SEEDS[0], size=(128 if quick else 512,) * 2).views)
        scenes = {path.name: np.asarray(lfseg.read(path).views) for path in sources}

        peers = ["SEEDS, one thread", "SEEDS, all cores", "SLIC"]
        times = [f"{who}, s" for who in ["lfseg", "lfseg, one thread", *peers]]
        header = ["Scene", *times, *(f"{peer} / lfseg" for peer in peers), "Same labels on one thread"]
        rows = [beside_peers(*scene) for scene in scenes.items()]
        table("Cameras, depth, the hierarchy and one level of all views", header, rows)
        header = ["Scene", "Cameras", "Depth", "Rays to points", "Graph and hierarchy", "One level"]
        rows = [
            [name, *np.median([stages(views) for _ in range(3)], axis=0)] for name, views in scenes.items()
        ]
        table("Seconds by stage", header, rows)
        rows = list(whole_processes(sources[0], folder, quick))
        table(f"Whole processes, from the PNGs of {sources[0].name}", ["Command", "Seconds", "Peak GB"], rows)
