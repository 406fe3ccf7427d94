"""From marks on one picture to the masks that they may mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks.choice import Answer, Candidate, answers_in, candidates, enlarged, ranked
from lfseg.labelling.clicks.evidence import Evidence, iou
from lfseg.labelling.clicks.mending import cleaned, honouring

if TYPE_CHECKING:
    from lfseg.labelling.clicks.network import Encoding, Network

_MOST_TURNS = 8  # after which the remaining clicks are given together
_SURE = 1.0  # the logit past which the model has placed an outline itself
_IN_FRONT = 0.5  # the share of its outline from which a surface may be a thing, and is not the ground
_SAME = 0.9  # the IoU from which two masks are one reading


#: Gives a mask with its outline where the views show it, but for the pixels of a second mask.
Placer: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Start(NamedTuple):
    """A mask to go on from."""

    #: Those that it answers.
    marks: tuple[Mark, ...]
    mask: np.ndarray
    #: What the model made of them, if it was asked.
    logits: np.ndarray | None = None


class Outliner(ABC):
    """Takes marks in turn as a user gives them, each from the mask before. So one more costs one turn."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._turns: dict[tuple[bytes, tuple[Mark, ...]], list[Start]] = {}

    @abstractmethod
    def _answers(self, marks: Sequence[Mark], start: Start | None) -> list[Answer]:
        """For one turn."""

    @abstractmethod
    def _finished(self, marks: Sequence[Mark], found: list[Start]) -> list[np.ndarray]:
        """The readings, from what the last turn found."""

    def readings(self, marks: Sequence[Mark], start: Start | None = None) -> list[np.ndarray]:
        """Masks that differ and that honour the marks, the likeliest first."""
        found, earlier, self._turns = [start] if start else [], self._turns, {}
        while waiting := [mark for mark in marks if not start or mark not in start.marks]:
            if start is None:
                waiting = [mark for mark in waiting if mark.kind > MarkKind.INSIDE] or waiting[:1]
            elif len(self._turns) < _MOST_TURNS:
                waiting = [mark for mark in waiting if start.mask[mark.y, mark.x] != mark.kind][:1] or waiting
            given = (*start.marks, *waiting) if start else tuple(waiting)
            key = np.packbits(start.mask).tobytes() if start else b"", given
            found = self._turns[key] = earlier.get(key) or self.best(given, self.candidates(given, start))
            start = found[0]
        return self._finished(marks, found)

    def candidates(self, marks: Sequence[Mark], start: Start | None = None) -> list[Candidate]:
        """All that there is to choose from in one turn."""
        return candidates(self.evidence, self._answers(marks, start), marks, start.mask if start else None)

    def best(self, marks: tuple[Mark, ...], found: list[Candidate]) -> list[Start]:
        """The likeliest candidate, then the other readings that differ."""
        found = ranked(found, lone=len(marks) == 1)
        starts = [
            Start(marks, found[0].mask, found[0].logits)
            if found
            else Start(marks, np.zeros(self.evidence.depth.shape, bool))
        ]
        for mask, _, form, logits, traits in found:
            plausible = form in ("given", "extended") or (form == "surface" and traits.front > _IN_FRONT)
            if plausible and differs(mask, [each.mask for each in starts]):
                starts.append(Start(marks, mask, logits))
        return [
            each._replace(mask=honouring(cleaned(each.mask, self.evidence), marks, self.evidence))
            for each in starts
        ]


class ModelOutliner(Outliner):
    """Asks the model."""

    def __init__(self, evidence: Evidence, network: "Network", encoding: "Encoding", place: Placer) -> None:
        super().__init__(evidence)
        self._network, self._encoding, self._place = network, encoding, place

    def _answers(self, marks: Sequence[Mark], start: Start | None) -> list[Answer]:
        # Given a mended mask, the model would hold on to whatever depth got wrong.
        hint = None if start is None else start.mask if start.logits is None else start.logits
        return answers_in(self._network.decode(self._encoding, marks, hint), self._encoding.size)

    def _finished(self, marks: Sequence[Mark], found: list[Start]) -> list[np.ndarray]:
        _, mask, logits = found[0]
        if logits is not None:
            sure = (enlarged(logits, mask.shape) * np.where(mask, 1, -1)) > _SURE
            mask = honouring(self._place(mask, sure), marks, self.evidence)
        return [mask, *(each.mask for each in found[1:])]


def differs(mask: np.ndarray, others: list[np.ndarray]) -> bool:
    """Whether a mask is another reading than each of the others."""
    return all(iou(mask, other) < _SAME for other in others)
