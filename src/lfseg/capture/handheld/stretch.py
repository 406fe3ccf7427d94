"""Choose the frames of a film, or the photos of a burst, that make the best row of views."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lfseg.capture.handheld.poses import Motion
from lfseg.core.errors import FormatError, NotALightField
from lfseg.core.progress import Progress
from lfseg.core.threads import thread_map
from lfseg.geometry.tracking import Tracker

_PARALLAX = 24.0  # pixels of a thumbnail between near and far, at either end of a stretch
_OVERLAP = 0.8  # of the frame, that either end shares with the middle
_LEAST = 9  # frames in a stretch, if so many overlap
_CANDIDATES = 13
_APART = 15  # frames between candidates, at least
_MOST_TRACKED = 120
_UNEVEN = 0.3  # the share of sharpness that is worth one whole step of uneven spacing
_OFF_MIDDLE = 0.25  # how much less a stretch counts at an end of the film, where the hand is less steady


class _Stretch(NamedTuple):
    """The frames that could be tied to a middle one, and where each stands along the path."""

    frames: np.ndarray
    #: In pixels of parallax from the middle frame, rising with time.
    along: np.ndarray
    merit: float = 0.0
    fault: str = ""


def choose_frames(thumbnails: Sequence[np.ndarray], count: int, whole: bool, progress: Progress) -> list[int]:
    """Up to `count` sharp, evenly spaced frames in their order along the path.

    They span the best stretch, or if `whole` as much of all as overlaps the middle.
    """
    total, reach = len(thumbnails), np.inf if whole else _PARALLAX
    sharpness = np.array([_sharpness(each) for each in thumbnails])
    parts = 1 if whole else min(total // _APART, _CANDIDATES) | 1
    middles = [(2 * part + 1) * total // (2 * parts) for part in range(parts)]
    middles = [_sharpest(sharpness, np.abs(np.arange(total) - middle) / 2) for middle in middles]
    probes = thread_map(lambda at: _probe(thumbnails, at, reach), middles, progress, "Choosing frames")

    def merit(k: int) -> float:
        off_middle = _OFF_MIDDLE * abs(2 * middles[k] / total - 1)
        return probes[k].merit * np.sqrt(np.median(sharpness[probes[k].frames])) * (1 - off_middle)

    best = max(range(parts), key=merit)
    if not probes[best].merit:
        faults = [probe.fault for probe in probes]
        raise no_light_field(max(faults, key=faults.count))
    frames = _spaced(probes[best].frames.min(), probes[best].frames.max())
    frames, along, _, fault = _measure(_tracker(thumbnails, middles[best]), frames, reach)
    if fault:
        raise no_light_field(fault)
    aims, step = np.linspace(along.min(), along.max(), count, retstep=True)
    chosen: dict[int, None] = {}
    for aim in aims[np.argsort(np.abs(aims - aims.mean()).round(6), kind="stable")][: len(frames)]:
        taken = np.isin(np.arange(len(frames)), list(chosen))
        chosen[_sharpest(sharpness[frames], np.where(taken, np.inf, np.abs(along - aim) / step))] = None
    return [int(frames[k]) for k in sorted(chosen, key=lambda k: along[k])]


def no_light_field(fault: str) -> FormatError:
    """The refusal of a film or a burst, for a `Motion.fault`."""
    return NotALightField(f"This is no light field: {fault}. Slide the camera sideways past a still scene.")


def _sharpness(image: np.ndarray) -> int:
    """The sum of squared second differences, which motion blur along either axis lowers."""
    values = image.astype(np.int32)
    return sum(int(np.square(np.diff(values, 2, axis)).sum(dtype=np.int64)) for axis in (0, 1)) + 1


def _sharpest(sharpness: np.ndarray, steps: np.ndarray) -> int:
    """The best frame of those within a step of an aim, or else the nearest."""
    near = steps <= max(steps.min(), 1)
    return int(np.argmax(np.where(near, sharpness / sharpness[near].max() - _UNEVEN * steps, -np.inf)))


def _spaced(first: int, last: int) -> np.ndarray:
    return np.unique(np.linspace(first, last, _MOST_TRACKED).round().astype(int))


def _tracker(thumbnails: Sequence[np.ndarray], middle: int) -> Tracker:
    return Tracker(lambda _, frame: np.repeat(thumbnails[frame][..., None], 3, axis=2), (0, middle))


def _probe(thumbnails: Sequence[np.ndarray], middle: int, reach: float) -> _Stretch:
    """Go outwards from a frame in growing steps, for as long as the frames overlap it."""
    tracker, frames = _tracker(thumbnails, middle), []
    overlap = _OVERLAP if np.isfinite(reach) else 0
    for end in (0, len(thumbnails) - 1):
        frame = middle
        while frame != end:
            step = min(abs(frame - middle) // 2 + 1, abs(end - frame))
            frame += step if end else -step
            frames.append(frame)
            tracks = tracker.follow(np.array([(0, frame)]))
            shifts = np.abs(tracks.shifts[tracks.found]) / tracker.size
            if len(shifts) and np.median(shifts, axis=0).max() > 1 - overlap:
                break
    return _measure(tracker, np.array(frames, int), reach)


def _measure(tracker: Tracker, frames: np.ndarray, reach: float) -> _Stretch:
    middle = tracker.view[1]
    frames = frames[frames != middle]
    motion = Motion(tracker, tracker.follow(np.stack([0 * frames, frames], axis=1)))
    if fault := motion.fault():
        return _Stretch(np.array([middle]), np.zeros(1), fault=fault)
    frames = np.append(frames[motion.known], middle)
    # Rounded, so that the last bits of the processor's linear algebra do not reach the choice.
    parallax = np.vstack([motion.parallax()[motion.known].round(3), np.zeros(3)])
    farthest = parallax[np.square(parallax[:, :2]).sum(1).argmax(), :2]
    along = (parallax[:, :2] * farthest).sum(1) / np.sqrt(np.square(farthest).sum())
    along *= -1 if (along * (frames - middle)).sum() < 0 else 1
    # The stretch ends with the first frame out of reach, but a few views are better than none.
    nearest = np.sort(np.abs(frames - middle))[:_LEAST].max()
    ends = frames[(np.abs(along) > reach) & (np.abs(frames - middle) >= nearest)]
    within = (frames >= ends[ends < middle].max(initial=0)) & (
        frames <= ends[ends > middle].min(initial=1 << 30)
    )
    frames, along, parallax = frames[within], along[within], parallax[within]
    sideways = np.abs(parallax[:, :2]).sum() / np.abs(parallax).sum()
    merit = np.ptp(along.clip(-reach, reach)) * sideways**2 * np.sqrt(motion.reliable.sum())
    return _Stretch(frames, along, float(merit))
