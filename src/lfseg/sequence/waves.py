"""Run the tracker away from each frame that the user has labelled or corrected.

A wave carries some objects forwards and then backwards. It lets go of one at the next frame in which the user
has fixed it, where another wave has brought it with less strain, or where the two have come to agree.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress, report, span
from lfseg.edits.changes import with_model
from lfseg.edits.store import Labels
from lfseg.labelling.carry import carry_labels
from lfseg.sequence.frame import Frame
from lfseg.sequence.ledger import Ledger
from lfseg.sequence.state import State, Trail, Wave
from lfseg.sequence.store import new_name, remove
from lfseg.sequence.tracking.aid import aided
from lfseg.sequence.tracking.moment import Moment
from lfseg.sequence.tracking.tracker import Tracked, Tracker

_CHECKPOINT = 5.0  # seconds of work that a kill may cost
_ASKED = 2  # the model sees one frame in so many, since it takes ten times as long as all the rest
_AGREED = 3  # frames in a row
_STRAIN = 0.05  # of a frame without any doubt
_LEAST_REST = 0.01  # the share of a view that is not labelled, under which its largest object is the rest


class Run(NamedTuple):
    """One call of `Sequence.track`."""

    ledger: Ledger
    frame: Callable[[int], Frame]
    frames: int
    model: str
    #: Puts the state on disk, where it outlasts a kill.
    keep: Callable[[], None]


def run_waves(run: Run, progress: Progress) -> None:
    """Go on with the wave that was cut short, and then start one for each frame with fresh objects."""
    ledger, state = run.ledger, run.ledger.state
    waiting = [state.wave.origin] if state.wave else []
    waiting += sorted(at for at, record in state.records.items() if record.fresh)
    epoch = ledger.epoch
    for turn, origin in enumerate(waiting):
        ledger.change(partial(_begun, origin, run.model), amend=True, frame=origin)
        part = span(progress, turn / len(waiting), (turn + 1) / len(waiting))
        while wave := ledger.shared.wave:
            _Leg(run, wave, epoch).go(part)


def _begun(origin: int, model: str, state: State) -> State:
    if state.wave:
        return state
    record = state.record(origin)
    trails = {**record.trails, **dict.fromkeys(record.fresh, Trail(origin, model, 0.0, 0.0, ""))}
    wave = Wave(origin, model, record.fresh, 1, origin, dict.fromkeys(record.fresh, 0.0), None)
    return state.with_record(origin, record._replace(fresh=frozenset(), trails=trails))._replace(wave=wave)


class _Leg:
    """A wave on its way in one direction."""

    def __init__(self, run: Run, wave: Wave, epoch: int) -> None:
        self.run, self.wave, self.epoch = run, wave, epoch
        first = run.frame(wave.origin)
        self.first = first.objects[first.field.centre]
        numbers, areas = np.unique(self.first, return_counts=True)
        rest = 0 if (self.first == 0).mean() >= _LEAST_REST else int(numbers[areas.argmax()])
        self.absent = wave.numbers - set(numbers.tolist())
        self.tracker = Tracker(rest)
        self.agreed: Counter[int] = Counter()

    def go(self, progress: Progress) -> None:
        run, wave, kept = self.run, self.wave, time.monotonic()
        ahead = range(wave.frame + wave.way, run.frames if wave.way > 0 else -1, wave.way)
        done = abs(wave.frame - wave.origin) + (wave.way < 0) * (run.frames - 1 - wave.origin)
        try:
            for turn, index in enumerate(ahead, done):
                if not self._hold_on(index):
                    break
                self._step(
                    index, _in_frame(index, span(progress, turn / run.frames, (turn + 1) / run.frames))
                )
                if time.monotonic() - kept > _CHECKPOINT:
                    self._checkpoint()
                    kept = time.monotonic()
        except BaseException:
            if run.ledger.epoch == self.epoch:
                self._checkpoint()
            raise
        back = wave._replace(way=-1, frame=wave.origin, strains=dict.fromkeys(wave.numbers, 0.0), memory=None)
        self._set(back if wave.way > 0 else None)

    def _hold_on(self, index: int) -> bool:
        """Let go of the objects that are not to be carried into a frame. False if that leaves none."""
        record, wave = self.run.ledger.shared.record(index), self.wave

        def goes_on(number: int, strain: float) -> bool:
            trail = record.trails.get(number)
            if number in record.fixed or self.agreed[number] >= _AGREED:
                return False
            if (
                trail and (wave.origin - trail.origin) * wave.way >= 0
            ):  # it came through what is now corrected
                return True
            return number not in self.absent and (not trail or strain + _STRAIN <= trail.strain)

        self.wave = wave._replace(strains=dict(filter(lambda each: goes_on(*each), wave.strains.items())))
        return bool(self.wave.strains)

    def _step(self, index: int, progress: Progress) -> None:
        run, ledger = self.run, self.run.ledger
        report(progress, "Tracking", 0)
        if not self.tracker.layers:
            self._start(span(progress, 0, 0))
        frame = run.frame(index)
        scene = frame.analysis.depth(span(progress, 0, 0.5)).scene
        view, fixed = scene.field.centre, ledger.state.record(index).fixed
        old, wave = frame.objects[view], self.wave
        asks = wave.model and (index - wave.origin) % _ASKED == 0
        aid = partial(aided, wave.model, wave.strains) if asks else None
        tracker, tracked = self.tracker.step(Moment.of(scene), old, fixed, aid)
        new = _merged(old, tracked.labels, self.wave.strains, fixed)
        carried = Labels(scene.field.shape).combined(carry_labels(scene, new, view), lambda _, new: new)
        carried.all_runs(span(progress, 0.8, 1))
        with ledger.lock:
            self._check()
            ledger.change(partial(self._with, frame, old, tracked, carried), amend=True, frame=index)
            trails = ledger.shared.record(index).trails
            strains = {number: trails[number].strain for number in self.wave.strains}
            self.wave, self.tracker = self.wave._replace(frame=index, strains=strains), tracker

    def _with(self, frame: Frame, old: np.ndarray, tracked: Tracked, carried: Labels, state: State) -> State:
        """The state with a frame's tracked objects. What the user has fixed there, even just now, stays."""
        record, edits, wave = state.record(frame.index), frame.history.edits, self.wave
        trails = dict(record.trails)
        for number, strain in wave.strains.items():
            doubt, reason = tracked.doubts.get(number, (0.0, ""))
            was, differs = trails.get(number), (old == number) != (tracked.labels == number)
            same = was and was.origin != wave.origin and was.model == wave.model
            same = same and not ndimage.binary_erosion(differs, np.ones((2, 2))).any()
            self.agreed[number] = self.agreed[number] + 1 if same else 0
            trails[number] = Trail(wave.origin, wave.model, strain + _STRAIN + doubt, doubt, reason)
        rule = partial(_merged, numbers=wave.strains, fixed=record.fixed)
        edits = edits._replace(objects=edits.objects.patched(carried.runs, rule))
        piece = self.run.ledger.write_edits(with_model(edits, wave.model))
        return state.with_record(frame.index, record.with_edits(piece)._replace(trails=trails))

    def _start(self, progress: Progress) -> None:
        store, wave = self.run.ledger.store, self.wave
        if wave.memory and store.find(wave.memory):
            with store.reading(wave.memory) as piece:
                self.tracker = self.tracker.loaded(piece)
        else:
            frame = self.run.frame(wave.frame)
            labels, scene = frame.objects[frame.field.centre], frame.analysis.depth(progress).scene
            self.tracker, _ = self.tracker.step(Moment.of(scene), labels, np.unique(labels).tolist())

    def _checkpoint(self) -> None:
        store, old = self.run.ledger.store, self.wave.memory
        if self.tracker.layers:
            self.wave = self.wave._replace(memory=store.write(new_name("memory"), self.tracker.save))
        self._set(self.wave)
        if old and old != self.wave.memory:
            remove(store.scratch / old)

    def _set(self, wave: Wave | None) -> None:
        with self.run.ledger.lock:
            self._check()
            self.run.ledger.change(lambda state: state.changed(wave=wave), amend=True)
        self.run.keep()

    def _check(self) -> None:
        if self.run.ledger.epoch != self.epoch:
            raise InputError("Tracking has stopped, since the objects changed in all frames. Track again.")


def _in_frame(index: int, progress: Progress) -> Progress:
    """With the frame's number for every stage."""
    return lambda _, fraction: report(progress, f"Tracking frame {index}", fraction)


def _merged(old: np.ndarray, new: np.ndarray, numbers: Collection[int], fixed: Collection[int]) -> np.ndarray:
    """The `old` labels, but the `new` ones wherever either has one of some objects. `fixed` ones stay."""
    moved, held = list(numbers), list(fixed)
    takes = (np.isin(old, moved) | np.isin(new, moved)) & ~np.isin(old, held)
    return np.where(takes, np.where(np.isin(new, held), 0, new), old)
