"""Light fields through time, and the work on them."""

import hashlib
import operator
import threading
from collections import abc, deque
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self
from weakref import WeakValueDictionary

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Box, LazyArray
from lfseg.core.progress import Progress, report, span
from lfseg.labelling.clicks import model as models
from lfseg.lightfield import View
from lfseg.project.container import damage_named, is_sequence
from lfseg.reading.reader import inspect
from lfseg.sequence.fields import Fields
from lfseg.sequence.frame import Frame
from lfseg.sequence.ledger import Ledger
from lfseg.sequence.state import State
from lfseg.sequence.steady import Depths
from lfseg.sequence.store import Store, read_manifest
from lfseg.sequence.waves import Run, run_waves
from lfseg.source import Source

_IN_MEMORY = 3  # frames
_LEAST_DOUBT = 0.1


class FrameDoubt(NamedTuple):
    """A frame in which a tracked object may be wrong."""

    frame: int
    view: View
    label: int
    reason: str
    #: About the share of the object that is in doubt, from 0 to 1.
    score: float


class Sequence(abc.Sequence):
    """The frames of a light field video. ``sequence[t]`` is a `Project`, and only a few are in memory.

    All frames share the cameras, the list of objects and one undo history. Make one with `open`.

    Examples
    --------
    >>> scene = lfseg.samples.moving_sample(frames=8, size=(96, 96))
    >>> sequence = Sequence.open(scene)
    >>> sequence[0].import_labels(scene[0].true_labels == 7)
    >>> sequence.track(model=False)
    >>> bool(sequence[7].objects[0, 0].any())
    True
    """

    def __init__(self, fields: Fields, store: Store, manifest: dict[str, Any]) -> None:
        self.fields, self.store, self._key = fields, store, manifest["key"]
        state = State.from_json(manifest["state"]) if "state" in manifest else State()
        self.ledger = Ledger(store, state, fields.first.shape)
        self.depths = Depths(store, manifest.get("settings", {}))
        #: Whether unsaved work is left to be offered to the next session. `SequenceAutosave` sets it.
        self.is_autosaved = False
        self.classes: tuple[str, ...] = tuple(manifest.get("classes", ()))
        self.view_state: dict[str, Any] = manifest.get("view_state", {})
        self._frames: WeakValueDictionary[int, Frame] = WeakValueDictionary()
        self._recent: deque[Frame] = deque(maxlen=_IN_MEMORY)
        self._busy, self._writing = threading.Lock(), threading.RLock()
        #: What tells the last run of `track`, and the state in which it was cut short.
        self._run: str | None = None
        self._stopped: State | None = None

    @classmethod
    def open(cls, source: Any, *, progress: Progress = None, **options: Any) -> Self:
        """Open the frames of a rig, films, a time series or a saved sequence. Frames are read on demand.

        Parameters
        ----------
        source
            A path or a `Source`; a list of light fields; or an array ``(frames, rows, cols, H, W[, C])``.
        **options, progress
            As for `lfseg.read`.
        """
        is_path = isinstance(source, str | Path)
        if options and (not is_path or is_sequence(source)):
            raise InputError(
                f"These frames are already read, so {next(iter(options))} does not apply to them."
            )
        if is_path and is_sequence(source):
            path = Path(source).expanduser().resolve()
            with damage_named(path):
                manifest = read_manifest(path)
                store = Store(manifest["key"], path)
                return cls(Fields.of_saved(store, manifest), store, manifest)
        source = inspect(source, progress=progress, **options) if is_path else source
        return cls.of(Fields.of_source(source) if isinstance(source, Source) else Fields.of_list(source))

    @classmethod
    def of(cls, fields: Fields) -> Self:
        return cls(fields, Store(key := fields.key(), None), {"key": key})

    def __len__(self) -> int:
        return self.fields.frames

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        if not -len(self) <= (index := operator.index(index)) < len(self):
            raise IndexError(
                f"The frames are counted from 0 to {len(self) - 1}, so there is no frame {index}."
            )
        index %= len(self)
        page = self.ledger.page(index, lambda: self.fields.read(index))
        with self.ledger.lock:
            frame = self._frames.get(index) or Frame(self, page)
            self._frames[index] = frame
            if frame not in self._recent:
                self._recent.append(frame)
        return frame

    def __repr__(self) -> str:
        return (
            f"<Sequence {self.name!r} of {len(self)} frames with {len(self.ledger.shared.catalogue)} objects>"
        )

    @property
    def name(self) -> str:
        return self.fields.first.name.rsplit("@", 1)[0]

    @property
    def numbers(self) -> abc.Sequence[int]:
        """The number that each frame has in the files, or else its place."""
        return (self.fields.source and self.fields.source.numbers) or range(len(self))

    @property
    def objects(self) -> LazyArray:
        """``(frames, rows, cols, H, W)`` int32: each ray's object, or 0. It is read as it is indexed."""
        return _Objects(self)

    @property
    def corrected(self) -> list[int]:
        """The frames in which you have made or corrected objects. Tracking leaves those as they are."""
        return sorted(index for index, record in self.ledger.state.records.items() if record.fixed)

    @property
    def is_cut_short(self) -> bool:
        """Whether `track` was stopped, and has more to do."""
        return self.ledger.shared.wave is not None

    @property
    def is_due(self) -> bool:
        """Whether objects have been made or corrected that `track` has not carried yet."""
        return self.is_cut_short or self.ledger.has_new_objects

    def track(
        self,
        start: int | None = None,
        *,
        model: str | Path | Literal[False] | None = None,
        progress: Progress = None,
    ) -> None:
        """Carry objects forwards and backwards through all frames and views, as one step of undo.

        What you made or corrected in any frame stays as it is, and is carried to the frames around it. A call
        does only what is left to do, so after a correction, a Cancel or a kill it goes on from there.

        Parameters
        ----------
        start
            A frame with objects, which are carried as they lie there, whether you made them or not.
        model
            As for `lfseg.find_objects`, or False for none. By default it helps if it is downloaded already.
        progress
            Called as ``progress(stage, fraction)``. What it raises ends the call, and finished frames stay.
        """
        name = _model(model, progress)
        if start is not None and not (
            isinstance(start, int | np.integer) and -len(self) <= start < len(self)
        ):
            raise InputError(f"The start is a frame from 0 to {len(self) - 1}, not {start!r}.")
        with self._busy:
            with self.ledger.lock:
                before = self.ledger.state
                state = before if start is None else self._started(before, start % len(self), name)
                if not any(record.fixed or record.trails for record in state.records.values()):
                    raise InputError("No frame has objects to track. Label one, and keep its preview.")
                if not state.wave and not any(record.fresh for record in state.records.values()):
                    return
                if not state.wave:
                    self._run = self._digest(state, name)
                    state = self._resumed(state)
                self.ledger.change(lambda _: state, amend=before is self._stopped)
            try:
                run_waves(Run(self.ledger, self.__getitem__, len(self), name, self.keep), progress)
            finally:
                self._stopped = self.ledger.shared if self.is_cut_short else None
        report(progress, "Tracking", 1)

    def estimate_depth(self, *, progress: Progress = None, **options: Any) -> None:
        """Find the depth of every frame that lacks it, steady where nothing moves. `track` does so too.

        The options are those of `lfseg.estimate_disparity`, and hold for all frames from then on.
        """
        for index, frame in enumerate(self):
            share = span(progress, index / len(self), (index + 1) / len(self))
            report(share, "Estimating depth", 0)
            if frame.work.depth is None:
                frame.analysis.results = frame.analysis.results._replace(
                    depth=frame.analysis.estimate(frame.analysis.field, share, options or None),
                    hierarchy=None,
                )

    def review(self) -> list[FrameDoubt]:
        """The frames in which tracked objects are in doubt, worst first. Of neighbours, the worst stands.

        ``sequence[t].review()`` then ranks the views of one frame.
        """
        state, view = self.ledger.state, self.fields.first.centre

        def score(index: int, number: int) -> tuple[float, int]:
            record = state.record(index)
            trail = None if number in record.fixed else record.trails.get(number)
            return trail.doubt if trail else 0.0, -index

        doubts = [
            FrameDoubt(index, view, number, trail.reason, trail.doubt)
            for index, record in state.records.items()
            for number, trail in record.trails.items()
            if score(index, number)
            >= max((_LEAST_DOUBT, -index), *(score(index + k, number) for k in (-1, 1)))
        ]
        return sorted(doubts, key=lambda doubt: (-doubt.score, doubt.frame))

    def undo(self) -> bool:
        """Take back the last edit of any frame, or the last `track`. False if there is none."""
        return self.ledger.undo()

    def redo(self) -> bool:
        """Make again what was last taken back. False if there is nothing."""
        return self.ledger.redo()

    @property
    def path(self) -> Path | None:
        """Where the sequence was last saved, or opened from."""
        return self.store.saved

    @property
    def unsaved(self) -> bool:
        """Whether there is work that is not saved."""
        return self.ledger.unsaved

    def save(
        self, path: str | Path | None = None, overwrite: bool = False, progress: Progress = None
    ) -> None:
        """Save all frames' work and depth as a folder, ``NAME.lfseg``, as `Project.save` does.

        Frames that were read from files stay in those, so move the two together. Others are saved with it.
        """
        if (path := path or self.path) is None:
            raise InputError("This sequence has not been saved yet, so give a path.")
        with self._writing:
            self.store.check(path := Path(path).expanduser().resolve(), overwrite)
            pieces = self.fields.pieces(self.store, self._key, span(progress, 0, 0.5))
            state = self.ledger.state
            spare = [self.depths.piece(index, state.swapped) for index in range(len(self))]
            spare += [state.wave.memory] if state.wave and state.wave.memory else []
            present = {*pieces, *state.pieces, *filter(self.store.find, spare)}
            manifest = self._manifest(state) | self.fields.facts(self._key, path)
            self.store.save(path, manifest, present, overwrite, span(progress, 0.5, 1))
            self.keep()

    def keep(self, finished: bool = False) -> None:
        """Leave autosaved work on disk for a later session, and a run that is cut short or `finished`."""
        with self._writing:
            state = self.ledger.state
            is_due = state.wave or any(record.fresh and record.trails for record in state.records.values())
            is_due = (self.is_autosaved or finished or is_due) and state.revision != self.store.revision
            facts = {"run": self._run, "offered": self.is_autosaved}
            self.store.keep(self._manifest(state) | facts if is_due else None)

    def take_over(self, orphan: Path, manifest: dict[str, Any]) -> None:
        """Take in the work that an ended session left, as one step of undo."""
        with damage_named(orphan):
            state = State.from_json(manifest["state"])
        self.store.take_pieces(orphan)
        self.ledger.change_all(lambda _: state)
        self.depths.settings, self.classes = manifest["settings"], tuple(manifest["classes"])

    def _manifest(self, state: State) -> dict[str, Any]:
        shared = {"settings": self.depths.settings, "classes": self.classes, "view_state": self.view_state}
        return shared | {"state": state.to_json()}

    def _started(self, state: State, index: int, model: str) -> State:
        """With the objects of a frame due to be tracked, unless they have been from there."""
        record, present = state.record(index), self.ledger.edits(index).objects.counts()
        if not present:
            raise InputError(
                f"Frame {index} has no objects to track. Label it, and keep its clicks or scribbles."
            )
        done = {
            number for number, trail in record.trails.items() if (trail.origin, trail.model) == (index, model)
        }
        due = present.keys() - done
        return state.with_record(index, record._replace(fresh=record.fresh | due)) if due else state

    def _digest(self, state: State, model: str) -> str:
        """Tells a run by all that it starts from."""
        digest = hashlib.sha256(repr((model, state.swapped, self.depths.settings)).encode())
        for index, record in sorted(state.records.items()):
            if record.fixed or record.fresh or record.depth or not record.trails:
                edits = self.ledger.edits(index)
                digest.update(repr((index, sorted(record.fresh), record.depth, edits.clicked)).encode())
                for runs in (*edits.objects.all_runs(), *edits.scribbles.all_runs()):
                    digest.update(np.concatenate(runs).data)
        return digest.hexdigest()

    def _resumed(self, state: State) -> State:
        """The state as far as an ended session got with the same run, if one did."""
        for orphan, manifest in self.store.orphans():
            if manifest["run"] == self._run and not manifest["offered"]:
                further = State.from_json(manifest["state"])
                self.store.take_pieces(orphan)
                state = state.changed(records=further.records, wave=further.wave)
                self.store.keep(self._manifest(state) | {"run": self._run, "offered": self.is_autosaved})
                self.store.drop(orphan)
        return state


class _Objects(LazyArray):
    def __init__(self, sequence: Sequence) -> None:
        super().__init__((len(sequence), *sequence.ledger.shape), np.int32)
        self._ledger = sequence.ledger

    def read(self, box: Box) -> np.ndarray:
        return np.stack([self._ledger.edits(index).objects[box[1:]] for index in range(len(self))[box[0]]])


def _model(model: str | Path | Literal[False] | None, progress: Progress) -> str:
    """The model's name, or "" for none. Only one that is asked for by name is downloaded."""
    name = "" if model is False else models.model_name(model)
    if not name or (model is None and not (models.is_installed() and models.local_folder(name))):
        return ""
    models.load(name, span(progress, 0, 0))
    return name
