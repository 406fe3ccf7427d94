"""A sequence in the viewer: the frame that the time slider is at, and the job that tracks."""

import time
from functools import partial

from lfseg.core.errors import InputError
from lfseg.core.progress import Progress
from lfseg.plugin import clicking, editing, files
from lfseg.plugin.canvas import layers
from lfseg.plugin.canvas.orientation import AXES
from lfseg.plugin.changes import same
from lfseg.plugin.document import Document
from lfseg.plugin.messages import reported, tell
from lfseg.plugin.workbench import Workbench
from lfseg.samples import moving_sample
from lfseg.sequence import Sequence

TRACKING = "Tracking"
#: The jobs that need not end before the user goes to another frame.
_AHEAD = (clicking.PREPARING, "Segmenting", "Preparing")
_RESTING = 0.7  # seconds in one frame, after which it is made ready for clicks


class _Paused(Exception):
    """Tracking gives way to what the user has asked for meanwhile."""


def open_moving_sample(bench: Workbench) -> None:
    bench.jobs.run("Rendering the sample", lambda _: Sequence.open(moving_sample())[0], bench.open)


def follow_slider(bench: Workbench) -> None:
    """Work on the frame that the time slider is at, once what is under way in the last one has ended."""
    document, dims = bench.current, bench.viewer.dims
    if document is None or document.sequence is None or dims.ndim <= len(AXES):
        return
    place = document.layers["views"].world_to_data(dims.point)[0]
    index = min(max(round(float(place)), 0), len(document.sequence) - 1)
    if index == document.frame:
        return
    for title in _AHEAD:
        bench.jobs.overtake(title, document)
    if not document.pending and not bench.jobs.has_other(TRACKING, writes=False):
        with reported():
            _turn(bench, document, index)
        return

    def go() -> None:
        wanted, document.wanted = document.wanted, None
        if wanted is not None:
            editing.when_kept(bench, document, partial(_turn, bench, document, wanted))

    document.wanted = index
    bench.jobs.soon(lambda: go_to_frame(bench, document, document.frame))
    bench.jobs.after(go, document)


def go_to_frame(bench: Workbench, document: Document, index: int) -> None:
    """Move the time slider."""
    if document is bench.current:
        world = document.layers["views"].data_to_world((index, 0, 0, 0, 0))[0]
        bench.viewer.dims.set_point(bench.viewer.dims.ndim - len(AXES) - 1, world)


def _turn(bench: Workbench, document: Document, index: int) -> None:
    document.turn_to(index)
    go_to_frame(bench, document, index)
    bench.drop(document, *document.layers.keys() - set(layers.ROLES))  # effects show one frame
    editing.edited(bench, document)


def watch(bench: Workbench) -> None:
    """Show what tracking has done to this frame, and get a frame ready once the user rests on it."""
    document = bench.current
    if document is None or document.sequence is None or bench.dragging:
        return
    if bench.jobs.has(TRACKING, document):
        if not same(document.drawn, document.state):
            editing.edited(bench, document)
    elif document.turned and time.monotonic() - document.turned > _RESTING and not bench.jobs.busy:
        document.turned = None
        if bench.eager:
            files.get_ready(bench, document)


def track(bench: Workbench, document: Document) -> None:
    """Keep any preview, and carry all new and corrected objects through the frames."""
    if (sequence := document.sequence) is None:
        raise InputError("This light field is no video, so there is nothing to track.")

    def work(progress: Progress) -> bool:
        def giving_way(stage: str, fraction: float) -> None:
            assert progress is not None
            progress(stage, fraction)
            if bench.jobs.has_other(TRACKING):
                raise _Paused

        try:
            sequence.track(model=bench.model or False, progress=giving_way)
        except _Paused:
            return False
        return True

    def done(finished: bool) -> None:
        editing.edited(bench, document)
        if not finished:
            bench.jobs.after(start, document)
        elif doubts := len(sequence.review()):
            tell(f"The objects are in all frames. Places in doubt: {doubts}. Shift+T goes to each.")
        else:
            tell("The objects are in all frames.")

    def start() -> None:
        bench.jobs.run(TRACKING, work, done, owner=document)
        bench.changed.emit()

    if not bench.jobs.has(TRACKING, document):
        bench.jobs.overtake(clicking.PREPARING, document)
        clicking.load_model(bench)
        editing.when_kept(bench, document, start)


def next_doubt(bench: Workbench, document: Document) -> None:
    """Go to the frame that is most in doubt, or to the next one after this."""
    doubts = document.sequence.review() if document.sequence else []
    if not doubts:
        tell("No frame is in doubt.")
        return
    here = next((at for at, each in enumerate(doubts) if (each.frame, each.label) == document.doubt), -1)
    doubt = doubts[(here + 1) % len(doubts)]
    document.doubt = doubt.frame, doubt.label
    go_to_frame(bench, document, doubt.frame)
    editing.choose(bench, document, [doubt.label], armed=True)
    tell(f"{document.project.catalogue[doubt.label].name} in frame {doubt.frame}: {doubt.reason}.")
