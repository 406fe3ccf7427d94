"""Objects followed through time, beside optical flow and SAM 2.1's video tracker; depth's flicker; memory."""

import gc
import os
import tempfile
import time
from importlib.util import find_spec

import numpy as np
import psutil

import lfseg
from benchmarks.common import SEEDS, data, table
from lfseg.core.masks import grown
from lfseg.labelling.clicks import model
from lfseg.samples import render_moving_scene

FRAMES, SCORED, SIZE = 24, 12, (256, 256)


def scene(seed, **options):
    """A moving scene's light fields, and its labels with 0 for the backdrop."""
    fields = list(render_moving_scene(seed, FRAMES, size=SIZE, **options))
    return fields, np.stack([field.true_labels * (field.true_labels > 1) for field in fields])


def iou(found, truth):
    """The mean over the objects, each taken over all the last frames and views at once."""
    found, truth = np.asarray(found[-SCORED:]), truth[-SCORED:]
    masks = ((found == number, truth == number) for number in np.unique(truth)[1:])
    return float(np.mean([(one & other).sum() / (one | other).sum() for one, other in masks]))


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def tracked(fields, first, name):
    """From the centre view's labels in the first frame. The cameras are found from the pixels."""
    sequence = lfseg.Sequence.open([field.views for field in fields])
    sequence[0].import_labels(first[1, 1])
    sequence.track(start=0, model=name)
    return sequence


def flowed(fields, first):
    """Chained DIS optical flow, in each view from that view's true labels."""
    import cv2

    flow, found = (
        cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
        np.stack(len(fields) * [first]),
    )
    places = np.dstack(np.indices(SIZE, np.float32)[::-1])
    for view in np.ndindex(first.shape[:2]):
        greys = [cv2.cvtColor(field.picture(*view), cv2.COLOR_RGB2GRAY) for field in fields]
        for at in range(1, len(fields)):
            back = places + flow.calc(greys[at], greys[at - 1], None)
            found[at][view] = cv2.remap(found[at - 1][view], back, None, cv2.INTER_NEAREST)
    return found


def video_tracked(fields, first):
    """SAM 2.1's video tracker in the centre view, and its CPU seconds without loading."""
    import torch
    from torch.nn.functional import interpolate
    from transformers import Sam2VideoInferenceSession, Sam2VideoModel

    tracker = Sam2VideoModel.from_pretrained(model.obtain(model.DEFAULT), use_safetensors=True)
    side, numbers, start = 2 * [tracker.config.image_size], np.unique(first[1, 1])[1:], time.process_time()
    video = torch.from_numpy(np.stack([field.picture(1, 1) for field in fields])).permute(0, 3, 1, 2) / 255
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    session = Sam2VideoInferenceSession(
        (interpolate(video, side, mode="bilinear") - mean) / spread, *SIZE, dtype=torch.float32
    )
    for at, number in enumerate(numbers):
        mask = interpolate(torch.from_numpy(first[1, 1] == number)[None, None].float(), side, mode="bilinear")
        session.add_mask_inputs(session.obj_id_to_idx(at), 0, (mask > 0.5).float())
    session.obj_with_new_inputs = list(range(len(numbers)))
    with torch.inference_mode():
        logits = [tracker(session, at).pred_masks.float() for at in range(len(fields))]
    logits = np.stack([interpolate(each, SIZE, mode="bilinear")[:, 0].numpy() for each in logits])
    return numbers[logits.argmax(1)] * (logits.max(1) > 0), time.process_time() - start


def flicker(fields, truth, sequence):
    """The mean change of disparity between frames, 4 pixels or more from all that moves."""
    still, frames = ~grown(truth[-5:, 1, 1].any(0), 4), range(FRAMES - 4, FRAMES)
    alone = [lfseg.estimate_view_disparity(sequence[at].field) for at in frames]
    steady = [sequence[at].disparity[1, 1] for at in frames]
    return [float(np.abs(np.diff(maps, axis=0))[:, still].mean()) for maps in (alone, steady)]


def memory(count):
    """Resident megabytes at some frames of a long run."""
    scene, used = render_moving_scene(SEEDS[0], count, (1, 3), (48, 64), objects=2, speed=1), {}

    def note(stage, _):
        if stage in {f"Tracking frame {at}" for at in (count // 10, count // 2, count - 1)} - used.keys():
            used[stage] = psutil.Process().memory_info().rss / 1e6

    sequence = lfseg.Sequence.open(scene)
    sequence[0].import_labels(scene[0].true_labels * (scene[0].true_labels > 1))
    gc.collect()
    sequence.track(model=False, progress=note)
    table(
        "Memory in a long run, MB", [stage.removeprefix("Tracking ") for stage in used], [list(used.values())]
    )


def along_rows():
    """A real row of views as the video of a rig that glides. The truth is five regions of the whole row."""
    rows = []
    for name, shrink, cols in ("mansion/images", 1, range(4, 48, 3)), ("Banana", 3, range(2, 20)):
        if path := data(f"linear_1xN/{name}"):
            field = lfseg.read(path, shrink=shrink)
            truth = np.asarray(lfseg.segment(field).labels(25))[0, cols]
            areas = np.bincount(truth[0].ravel())
            truth *= np.isin(truth, np.flatnonzero((areas > 300) & (areas < truth[0].size / 10))[::2][:5])
            sequence = lfseg.Sequence.open([field.views[:, col - 1 : col + 2] for col in cols])
            sequence[0].import_labels(truth[0])
            sequence.track(model=False)
            rows.append([name, iou(sequence.objects[:, 0, 1], truth)])
    table(f"Real rows as videos, without the model, the last {SCORED} frames", ["", "IoU, centre"], rows)


def run(quick=False):
    """``LFSEG_PEER=1`` adds the video tracker, on one scene. That takes over ten minutes on one core."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LFSEG_STATE"] = folder
        accuracy(SEEDS[:1] if quick else (*SEEDS, SEEDS[-1] + 1))
        along_rows()
        memory(100 if quick else 1000)


def accuracy(seeds):
    names = {"lfseg without the model": False}
    names |= {"lfseg with the model": model.DEFAULT} if model.is_installed() else {}
    rows, steadiness = [], []
    for seed in seeds:
        fields, truth = scene(seed, hiding=seed % 2 == 1)

        def add(name, found, seconds):
            centre = found if found.ndim == 3 else found[:, 1, 1]
            whole = iou(found, truth) if found.ndim == 5 else ""  # noqa: B023
            rows.append([name, seed, whole, iou(centre, truth[:, 1, 1]), seconds / FRAMES])  # noqa: B023

        for title, name in names.items():
            tracked(fields[:2], truth[0], name)  # compiles, and loads the model
            sequence, seconds = timed(tracked, fields, truth[0], name)
            add(title, np.asarray(sequence.objects), seconds)
        steadiness.append(flicker(fields, truth, sequence))
        lfseg.segment(sequence[0].field)
        rows.append(["Depth and regions", seed, "", "", timed(lfseg.segment, sequence[1].field)[1]])
        if find_spec("cv2"):
            add("Chained optical flow", *timed(flowed, fields, truth[0]))
        if os.environ.get("LFSEG_PEER") and seed == seeds[0]:
            add("SAM 2.1's video tracker", *video_tracked(fields, truth[0]))
    header = ["", "Seed", "IoU, all views", "IoU, centre", "CPU seconds a frame"]
    table(
        f"Five objects in 3x3 views of {SIZE[0]}x{SIZE[1]}, the last {SCORED} of {FRAMES} frames",
        header,
        sorted(rows),
    )
    table(
        "Flicker of still disparity, in pixels", ["Frames alone", "In a sequence"], [np.mean(steadiness, 0)]
    )
